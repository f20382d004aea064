//! Flows: they accumulate, and a repair cannot get around one.

use crate::harness::*;

fn counter(step: i32) -> (&'static str, Value) {
    let source = format!(
        r#"import {{ useState }} from "react";
export default function App() {{
  const [count, setCount] = useState(0);
  return <main><h1>Count: {{count}}</h1><button onClick={{() => setCount(count + {step})}}>Add</button></main>;
}}
"#
    );
    write("src/App.tsx", &source)
}

fn flow(expected: &str) -> String {
    format!(
        r#"import {{ expect, test }} from "@playwright/test";
test("Add one to the count", async ({{ page }}) => {{
  await page.goto("/");
  await page.getByRole("button", {{ name: "Add" }}).click();
  await expect(page.getByRole("heading")).toHaveText("{expected}", {{ timeout: 3000 }});
}});
"#
    )
}

const FLOW: &str = "e2e/count.e2e.ts";
const BUILD_ONLY: &str = "npm pkg delete scripts.typecheck scripts.lint scripts.test";

#[tokio::test]
async fn a_repair_may_correct_its_own_flow_and_no_later_job_breaks_it_in_silence() -> Result<()> {
    with_up(&[], async |world| {
        world.model.will_do(&[run(BUILD_ONLY), counter(1), write(FLOW, &flow("Total: 1"))]);
        world.model.will_do(&[run(&format!("rm {FLOW}"))]);
        world.model.will_do(&[write(FLOW, &flow("Total: 1").replace("test(", "test.skip("))]);
        let log = world.does(&[write(FLOW, &flow("Count: 1"))]).await?;
        assert_eq!(failed_checks(&log), ["e2e", "e2e", "e2e", ""]);
        for (number, part) in ["Add one to the count", "deleted e2e/count", "skipped"].into_iter().enumerate() {
            assert_has(output_of(&log, number, "e2e"), part);
        }
        assert_has(&world.requests()[2]["messages"].to_string(), "data:image/");
        assert_notice(&log, "tests_corrected");
        let tried = &check_of(&log, 3, "e2e")["tried"][0];
        assert_eq!([&tried["title"], &tried["outcome"]], ["Add one to the count", "passed"]);
        let picture = world.session.get(&format!("/images/{}", tried["picture"]["imageId"].as_str().unwrap())).await?;
        assert_has(picture.headers["content-type"].to_str()?, "image/");

        let with_one_more = |expected| flow(expected) + "test('More', () => expect(test.info().retry).toBe(0));\n";
        world.model.will_do(&[counter(2), write(FLOW, &with_one_more("Count: 1"))]);
        world.model.will_do(&[write(FLOW, &with_one_more("Count: 2"))]);
        let log = world.does(&[counter(1), write(FLOW, &with_one_more("Count: 1"))]).await?;
        assert_eq!(failed_checks(&log), ["e2e", "e2e", ""]);
        assert_has(output_of(&log, 1, "e2e"), "asked for earlier");
        assert_lacks(&json!(log.of("system.notice")).to_string(), "checks_changed");

        let log = world.does(&[counter(2), write(FLOW, &with_one_more("Count: 2"))]).await?;
        assert_ended(&log, "verified");
        assert_has(log.last_text("system.notice", "text"), FLOW);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_flow_that_fails_once_costs_no_repair_and_an_export_runs_it_without_siesta() -> Result<()> {
    with_up(&[], async |world| {
        let flaky = r#"import { expect, test } from "@playwright/test";
test("Only at the second try", () => expect(test.info().retry).toBe(1));"#;
        let files = [counter(1), write(FLOW, &flow("Count: 1")), write("e2e/flaky.e2e.ts", flaky)];
        let log = world.does(&[&[run(BUILD_ONLY)], &files[..]].concat()).await?;
        assert_eq!(failed_checks(&log), [""]);
        assert_has(&check_of(&log, 0, "e2e")["advice"].to_string(), "Only at the second try");

        let zip = world.stack.path("app.zip");
        world.siesta(&["export", &world.session.id, "-o", zip.to_str().unwrap()]).await?;
        zip::ZipArchive::new(std::fs::File::open(zip)?)?
            .extract_unwrapped_root_dir(world.stack.path("app"), |_| true)?;
        let chromium = "CHROMIUM=${SIESTA_CHROMIUM:-$(command -v chromium chromium-browser google-chrome | head -n 1)}";
        assert_has(&world.outside(&format!("cd app; npm ci; {chromium} npm run e2e -- count")).await?, "1 passed");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_deleted_test_is_not_forgotten_by_checking_again() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let failing =
            "import { expect, test } from 'vitest';\nconst sum = 1;\ntest('sum', () => expect(sum).toBe(2));\n";
        world.model.will_do(&[
            run("npm pkg delete scripts.typecheck scripts.lint scripts.build"),
            write("src/sum.test.ts", failing),
        ]);
        world.model.will_do(&[run("rm src/sum.test.ts")]);
        let log = world.hears([Reply::done(), Reply::done()]).await?;
        assert_eq!(failed_checks(&log), ["test"; 4]);
        assert_has(output_of(&log, 1, "test"), "deleted src/sum.test.ts");
        assert_exit(&world.stack.run(&["check", &world.session.id]).await?, 1, "deleted src/sum.test.ts");

        // A question buys no more repairs.
        world.model.will([Reply::done()]);
        let log = world.session.job("What went wrong?").await?;
        assert_ended(&log, "unverified");
        assert_has(log.last_text("system.notice", "text"), "`test` still fails");
        let card = &world.stack.api.get("/api/projects").await?.json["projects"][0];
        assert_eq!([&card["lastOutcome"], &card["lastCause"]], ["exhausted", "The test check fails."]);
        Ok(())
    })
    .await
}
