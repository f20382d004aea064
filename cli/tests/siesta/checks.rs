//! Verification and repair.

use crate::harness::*;

const ALL_PASS: &str = "install:passed typecheck:passed lint:passed build:passed test:passed preview:passed start:absent render:passed e2e:absent";

fn app(body: &str) -> (&'static str, Value) {
    write("src/App.tsx", &format!("export default function App() {{\n  {body}\n}}\n"))
}

#[tokio::test]
async fn the_template_passes_and_a_fault_planted_for_each_check_fails_it() -> Result<()> {
    with_up(&[], async |world| {
        let good = world.does(&[write("notes.txt", "Nothing else is touched.")]).await?;
        assert_eq!(verdicts(&good), [ALL_PASS]);
        assert_eq!(good.all("job.checkpointed", "commitSha"), [&world.commit().await?]);
        let screenshot = world.stack.api.get(&format!("/api/projects/{}/screenshot", world.session.project)).await?;
        assert_has(siesta_events::prefix(&screenshot.text, 30), "JFIF");

        let test = "import { expect, test } from 'vitest';\ntest('sum', () => expect(1).toBe(2));\n";
        world.model.will_do(&[write("src/fault.ts", "export const n: number = 'x';\n")]);
        world.model.will_do(&[write("src/fault.ts", "debugger;\nexport {};\n")]);
        world.model.will_do(&[run("rm src/fault.ts; echo 'import \"./missing.css\";' >>src/main.tsx")]);
        world.model.will_do(&[run("sed -i '$d' src/main.tsx"), write("src/fault.test.ts", test)]);
        let log = world.session.job("The objective itself").await?;
        assert_ended(&log, "exhausted");
        assert_eq!(failed_checks(&log), ["typecheck", "lint", "build", "test"]);
        assert_eq!(log.all("turn.started", "source"), ["user", "verification", "verification", "verification"]);
        assert!(log.of("job.checkpointed").is_empty());

        let brief = log.last_text("turn.started", "brief");
        let places =
            ["The objective itself", "TS2322", "debugger", "missing.css"].map(|part| brief.find(part).unwrap());
        assert!(places.is_sorted(), "{brief}");
        assert_has(&world.last_request(), &json!(brief).to_string());
        let checkpoint = good.last_text("job.checkpointed", "commitSha");
        assert_eq!(world.session.get(&format!("/file?path=notes.txt&commit={checkpoint}")).await?.status, 200);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_page_that_throws_or_draws_nothing_fails_and_one_that_misses_the_network_does_not() -> Result<()> {
    with_up(&[], async |world| {
        let offline = r#"void fetch("https://api.example.invalid/data").catch(() => {});
  return <main><link rel="stylesheet" href="https://fonts.example.invalid/a.css" /><link rel="icon" href="/no.ico" /><h1>Hello</h1></main>;"#;
        world.model.will_do(&[app(r#"return <p>{(JSON.parse("null") as { name: string }).name}</p>;"#)]);
        world.model.will_do(&[app("return <div />;")]);
        let log = world.does(&[app(offline)]).await?;
        assert_ended(&log, "verified");
        assert_eq!(failed_checks(&log), ["render", "render", ""]);
        ["TypeError", "src/App.tsx:2"].iter().for_each(|part| assert_has(output_of(&log, 0, "render"), part));
        assert_has(&world.requests()[2]["messages"].to_string(), "data:image/jpeg");
        assert_has(&check_of(&log, 2, "render")["tried"].to_string(), "phone");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_preview_runs_and_is_judged_on_the_latest_config_though_vite_missed_the_change() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        // Vite misses a change that is made while it starts. This config makes it miss every one.
        let blind = "export default { server: { watch: { ignored: ['**/vite.config.ts'] } } };";
        let mut calls = vec![run(DROP_CHECKS)];
        for mark in ["/tmp/first", "/tmp/second"] {
            let marks = format!("import fs from 'node:fs'; fs.writeFileSync('{mark}', ''); {blind}");
            let waits = format!("timeout 60 sh -c 'until [ -e {mark} ]; do sleep 0.1; done' && sleep 2");
            calls.extend([write("vite.config.ts", &marks), run(&waits)]);
        }
        let log = world.does(&calls).await?;
        assert!(results(&log).iter().all(|(ok, _)| *ok), "{:?}", results(&log));
        assert_ended(&log, "verified");
        world.model.will_do(&[write("vite.config.ts", "throw new Error('Not a config');")]);
        let log = world.does(&[write("vite.config.ts", blind)]).await?;
        assert_eq!(failed_checks(&log), ["preview", ""]);
        assert_has(output_of(&log, 0, "preview"), "Not a config");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_repair_cannot_pass_by_changing_a_check_but_a_user_may_change_one() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.model.will_do(&[write("src/fault.ts", "export const n: number = 'x';\n")]);
        world.model.will_do(&[run("cp package.json /tmp; sed -i 's/tsc --noEmit/true/' package.json")]);
        world.model.will_do(&[write("package.json", "{ not json")]);
        let log = world.hears([Reply::done()]).await?;
        assert_ended(&log, "exhausted");
        assert_eq!(
            failed_checks(&log),
            ["typecheck", "typecheck", "install", "install"],
            "a repair that changes nothing still counts"
        );
        assert_has(output_of(&log, 1, "typecheck"), "`typecheck` script");
        assert_has(output_of(&log, 2, "install"), "package.json is not valid");

        assert_ended(&world.does(&[run("cp /tmp/package.json .; rm src/fault.ts")]).await?, "verified");
        let log = world.does(&[run(DROP_CHECKS)]).await?;
        assert_has(&verdicts(&log)[0], "typecheck:absent lint:absent build:absent test:absent preview:passed");
        assert_ended(&log, "verified");
        assert_notice(&log, "checks_changed");
        assert_notice(&log, "render_absent");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_run_that_learned_nothing_opens_no_repair() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        // With its working folder closed, the guest cannot start the next check.
        let log = world.does(&[run("npm pkg set scripts.typecheck='chmod 000 .'")]).await?;
        assert_ended(&log, "abandoned");
        assert_notice(&log, "checks_errored");
        assert_eq!((log.of("verification.completed").len(), log.of("turn.started").len()), (0, 1));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_test_that_fails_only_beside_the_tour_fails_no_check() -> Result<()> {
    with_up(&[], async |world| {
        let test = r#"import { expect, test } from "vitest";
test("has the machine to itself", async () => {
  const { execSync } = await import("node:" + "child_process");
  expect(execSync("grep -l 'judge[.]ts' /proc/[0-9]*/cmdline || true").toString()).toBe("");
});
"#;
        // The tour waits for this timer, and so is still there when the test looks.
        let slow = app("setTimeout(() => {}, 2500);\n  return <h1>Slow</h1>;");
        assert_eq!(verdicts(&world.does(&[slow, write("src/alone.test.ts", test)]).await?), [ALL_PASS]);
        Ok(())
    })
    .await
}
