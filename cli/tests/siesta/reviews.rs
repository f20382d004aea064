//! A second look, which can send work back only with a flow that fails.

use siesta_testkit::model::milestones;

use crate::harness::*;

const ONLY_FLOWS: &str =
    "npm pkg delete scripts.typecheck scripts.test; npm pkg set scripts.lint='! grep -rq untidy e2e'";

fn app(heading: &str) -> (&'static str, Value) {
    write("src/App.tsx", &format!("export default function App() {{\n  return <h1>{heading}</h1>;\n}}\n"))
}

fn flow(name: &str, expected: &str) -> (&'static str, Value) {
    let source = format!(
        r#"import {{ expect, test }} from "@playwright/test";
test("See {name}", async ({{ page }}) => {{
  await page.goto("/");
  await expect(page.getByRole("heading")).toContainText("{expected}", {{ timeout: 2000 }});
}});
"#
    );
    write(&format!("e2e/review-{name}.e2e.ts"), &source)
}

#[tokio::test]
async fn a_failing_flow_sends_work_back_and_the_next_round_looks_again() -> Result<()> {
    with_up(&[], async |world| {
        world.model.will([milestones(["Totals"])]);
        world.model.will_do(&[run(ONLY_FLOWS), app("Expenses")]);
        // Its own mending is thrown away, or its flow would pass.
        world.model.will_do(&[flow("total", "Total"), app("Total by the reviewer"), write("stray.txt", "")]);
        world.model.will_do(&[run("ls stray.txt; cat src/App.tsx"), app("Expenses and Total")]);
        // A change to a flow of the first round would be lost, so the reviewer is told.
        world.model.will_do(&[flow("total", "More")]);
        world.model.will_do(&[flow("total", "Total")]);
        world.session.send("Expenses, with a total").await?;
        let log = world.session.wait_for(1, "plan.completed").await?;
        assert_eq!(
            (log.last_text("plan.completed", "outcome"), failed_checks(&log)),
            ("verified", vec!["", "e2e", ""])
        );
        assert_eq!(log.all("review.completed", "failedFlows"), [&json!(["See total"]), &json!([])]);

        let seen_by_the_builder = results(&log)[5].1;
        ["No such file", "<h1>Expenses</h1>"].iter().for_each(|it| assert_has(seen_by_the_builder, it));
        let shelf = log.last_text("turn.shelved", "shelfSha");
        assert_has(&file_at(&world.session, shelf, "src/App.tsx").await?, "by the reviewer");
        assert!(world.session.file("e2e/review-total.e2e.ts").await?.is_some());
        let reviews = world.model.received().iter().map(|request| request.is_for_a_reviewer()).collect::<Vec<_>>();
        assert_eq!(reviews, [false, false, false, true, true, false, false, true, true, true, true]);
        assert_has(&world.last_request(), "would be lost: e2e/review-total.e2e.ts");
        let plan = world.session.get("/plan").await?.ok()?;
        assert_eq!(plan["plan"]["reviewSpend"]["usage"]["inputTokens"], 6000);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn flows_that_pass_or_break_another_check_send_nothing_back() -> Result<()> {
    with_up(&[], async |world| {
        assert_problem(&world.session.post("/review", json!({})).await?, 409, "not_verified", "passed its checks");
        world.does(&[run(ONLY_FLOWS), app("Expenses")]).await?;
        let commit = world.commit().await?;

        world.model.will_do(&[flow("expenses", "untidy")]);
        world.model.will_do(&[flow("expenses", "Expenses")]);
        world.model.will([Reply::calls(&[flow("expenses", "untidy")]), Reply::chat("Only advice.", &[])]);
        assert_has(&world.siesta(&["review", &world.session.id]).await?, "Nothing was sent back.");
        let log = world.session.log().await?;
        let notes: Vec<_> = log.all("context.note", "text").into_iter().filter_map(Value::as_str).collect();
        assert_has(notes[notes.len() - 2], "`lint` fails");
        assert_has(notes[notes.len() - 1], "your flows pass");
        assert_eq!((log.outcome(), log.last_text("review.completed", "report")), ("unverified", "Only advice."));
        assert_eq!((world.commit().await?, log.of("verification.completed").len()), (commit, 1));
        assert_has(&world.shell("ls e2e/review-*").await?, "No such file");
        Ok(())
    })
    .await
}
