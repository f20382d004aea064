//! The load driver works, and many users at once lose nothing. Its times are not looked at.

use siesta_bench::load::{self, Plan, Scenario};

use crate::harness::*;

#[tokio::test(flavor = "multi_thread")]
async fn ten_users_get_every_event_once_and_a_warm_job_needs_one_round_trip_to_temporal() -> Result<()> {
    let figures = load::run(
        binary(),
        &Plan { scenarios: vec![Scenario::Zero], users: Some(10), against: None, rounds: 1, chart: None },
    )
    .await?;
    assert_eq!(figures[0].value, 100.0, "{}", figures[0]);
    assert_has(&figures[2].name, "1 regular");
    Ok(())
}
