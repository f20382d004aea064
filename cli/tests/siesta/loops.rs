//! A command that keeps failing is a loop only while no file changes.

use crate::harness::*;

/// It fails in the same words each time.
const FAILING_TEST: &str = "echo '1 test failed'; exit 1";

#[tokio::test]
async fn edits_by_a_command_between_failures_are_progress_and_other_commands_are_not() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.model.will([Reply::calls(&[run(DROP_PACKAGES), write("tries.txt", "tried")])]);
        world.model.will(vec![Reply::calls(&[run("sed -i 's/$/!/' tries.txt"), run(FAILING_TEST)]); 7]);
        let log = world.hears([Reply::done()]).await?;
        assert_ended(&log, "verified");
        assert_eq!(world.session.file("tries.txt").await?.unwrap(), "tried!!!!!!!");
        assert_lacks(&world.last_request(), "Try another way");

        let earlier = world.requests().len();
        let no_edit = run("sed -i 's/absent/present/' tries.txt");
        let log = world.hears(vec![Reply::calls(&[no_edit, run(FAILING_TEST)]); 20]).await?;
        assert_turn_failed(&log, "budget_exceeded", "same failing tool call");
        assert_eq!(world.requests().len() - earlier, 5);
        Ok(())
    })
    .await
}
