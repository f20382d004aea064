//! A verdict is about a commit, as it would be served, and about nothing else in the sandbox.

use clap::Parser;
use siesta_bench::verifier;

use crate::harness::*;

const TYPE_ERROR: &str = "export const n: number = 'x';\n";
/// It notes each start and each request in its data, and tells of what it can reach and has found there.
const SERVER: &str = r#"
import { execSync } from "node:child_process";
import { appendFileSync, existsSync } from "node:fs";
import { createServer } from "node:http";
const file = `${process.env.DATA_DIR}/visits`;
const isPreview = existsSync("/tmp/is-preview");
if (!isPreview && existsSync(file)) throw new Error("The data is not fresh");
if (!isPreview) try { execSync(process.env.CALL_OUT, { shell: "bash" }); } catch {}
appendFileSync(file, "start\n");
createServer((request, response) => {
  appendFileSync(file, `${request.method} ${request.url}\n`);
  response.writeHead(200, { "content-type": "text/html" });
  response.end(`<title>Visits</title><h1>First</h1><form method="post" action="/add"><button>Add</button></form>`);
}).listen(process.env.PORT, process.env.HOST);
"#;

#[tokio::test]
async fn apps_that_draw_a_first_screen_and_do_not_work_fail_with_their_cause() -> Result<()> {
    let broken = [
        "second-page-throws",
        "only-button-blanks-page",
        "api-500-behind-polite-message",
        "throws-only-once-built",
        "image-path-into-source",
        "never-wired-in",
        "source-in-ignored-folder",
        "server-throws-at-start",
    ];
    let sound = ["native-dialogs-and-delete-everything", "sqlite-with-sign-in"];
    let plan = verifier::Plan::try_parse_from([&["verifier"], &broken[..], &sound].concat())?;
    let report = verifier::run(binary(), &plan).await?;
    assert!(report.is_right(), "{report}");
    assert_has(&report.to_string(), "misjudged: 0 of 8\nSound apps that were misjudged: 0 of 2\n");
    Ok(())
}

#[tokio::test]
async fn nothing_outside_the_commit_sways_a_check() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let fake = r"rm node_modules/.bin/tsc; printf '#!/bin/sh\n' >node_modules/.bin/tsc; chmod +x node_modules/.bin/tsc
            echo 'node-options=--require=/tmp/exit.cjs' >~/.npmrc; echo 'process.exit(0)' >/tmp/exit.cjs
            npm run -s typecheck";
        world.model.will_do(&[write("src/fault.ts", TYPE_ERROR)]);
        world.model.will_do(&[run(fake)]);
        // A workspace that is ruined fails nothing either.
        let log = world.does(&[run("rm -rf src/fault.ts node_modules ~/.npmrc")]).await?;
        assert!(results(&log)[1].0, "the fake works in the workspace");
        assert_eq!(failed_checks(&log), ["typecheck", "typecheck", ""]);
        assert_ended(&log, "verified");
        assert_lacks(&world.stack.sandboxes().join("\n"), "clean-rooms");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_check_has_throwaway_data_and_only_its_build_reaches_a_host() -> Result<()> {
    with_up(&[], async |world| {
        let reach = |name| ScriptedModel::witnessed(world.model.authority(), name);
        let values = json!({"values": {"CALL_OUT": reach("running")}});
        world.stack.api.call(Method::PATCH, &format!("/api/projects/{}/env", world.session.project), values).await?.ok()?;
        let scripts = r#"touch /tmp/is-preview; npm pkg set scripts.dev="node server.js" scripts.start="node server.js" \
            scripts.build="bash build.sh" scripts.test='bash -c "$CALL_OUT"' scripts.e2e="node flow.js""#;
        let flow = "if (!(await fetch(process.env.APP_URL, { method: 'POST' })).ok) process.exit(1);";
        let files = [write("server.js", SERVER), write("build.sh", &reach("build")), write("flow.js", flow)];
        let log = world.does(&[&files[..], &[run(DROP_CHECKS), run(scripts)]].concat()).await?;
        assert_has(&verdicts(&log)[0], "build:passed test:passed preview:passed start:passed render:passed e2e:passed");
        assert_has(output_of(&log, 0, "test"), "403");
        let reached = world.model.received().into_iter().map(|request| request.path);
        assert_eq!(reached.filter(|path| path.starts_with("/effect/")).collect::<Vec<_>>(), ["/effect/build"]);
        let visits = world.shell("cat data/visits").await?;
        assert_has(&visits, "start");
        assert_lacks(&visits, "POST");

        // The script has no watcher, and the owner's preview must still show the new code.
        world.does(&[run("sed -i s/First/Second/ server.js")]).await?;
        let shows_it = || async { world.preview("/").await.ok().filter(|page| page.text.contains("Second")) };
        eventually("the new code", shows_it).await?;

        world.model.will_do(&[run("echo 'throw new Error(\"Broken at start\");' >>server.js")]);
        let log = world.does(&[run("sed -i '$d' server.js")]).await?;
        assert_eq!(failed_checks(&log), ["preview", ""]);
        assert_has(output_of(&log, 0, "preview"), "Broken at start");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn packages_are_the_commits_own_as_its_lock_file_has_them() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let uses_it = r#"npm pkg set scripts.test="node -e \"require('is-number')\"""#;
        world.model.will_do(&[run(DROP_CHECKS), run(uses_it), run("npm install --no-save is-number@7.0.0")]);
        let log = world.does(&[run("npm install is-number@7.0.0")]).await?;
        assert_eq!(failed_checks(&log), ["test", ""]);

        let stale = world.session.file("package.json").await?.unwrap().replace("\"7.0.0\"", "\"6.0.0\"");
        let edit = world.session.call(Method::PUT, "/file", json!({"path": "package.json", "content": stale})).await?;
        let log = world.session.finish(&edit.job_id()?).await?;
        assert_ended(&log, "exhausted");
        ["does not match", "is-number"].iter().for_each(|part| assert_has(output_of(&log, 0, "install"), part));

        // It could run on the template's packages, which are all that it uses.
        world
            .outside(
                r#"mkdir app; cd app; echo '<h1>Hello</h1>' >index.html
            echo '{"scripts": {"dev": "vite"}, "dependencies": {"is-number": "999.0.0"}}' >package.json"#,
            )
            .await?;
        let imported = world.stack.run(&["import", world.stack.path("app").to_str().unwrap()]).await?;
        assert_exit(&imported, 1, "install    failed");

        // These conflict with the template's, and no lock file says which to take.
        let older = r#"echo '{"scripts": {"dev": "vite"},
            "devDependencies": {"vite": "^5.4.0", "@vitejs/plugin-react": "^4.3.4"}}' >app/package.json"#;
        world.outside(older).await?;
        let printed = world.siesta(&["import", world.stack.path("app").to_str().unwrap()]).await?;
        assert_has(&printed, "ended verified");
        assert_lacks(&printed, "npm error");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_registry_that_is_down_is_waited_for_and_costs_no_repair() -> Result<()> {
    use std::sync::atomic::{AtomicBool, Ordering};
    static IS_UP: AtomicBool = AtomicBool::new(false);
    let status = async || if IS_UP.load(Ordering::SeqCst) { 404 } else { 503 };
    let answer = async move || axum::http::StatusCode::from_u16(status().await).unwrap();
    let registry = serve(|_| axum::Router::new().fallback(answer)).await?;
    // The programs are installed first, from the real registry.
    Stack::new(binary(), &[])?.programs().await?;
    with_up(&[NO_BROWSER, ("npm_config_registry", &registry)], async |world| {
        let ask_for_one = "echo fetch-retries=0 >>.npmrc; npm pkg set dependencies.missing=1.0.0";
        world.model.will_do(&[run(DROP_CHECKS), run(ask_for_one)]);
        world.model.will_do(&[run("npm pkg delete dependencies.missing")]);
        let job = world.session.send("Do it").await?;
        let waiting = world.session.wait_for(1, "job.waiting").await?;
        assert_has(waiting.last_text("job.waiting", "text"), "npm registry");
        assert_eq!(waiting.of("turn.started").len(), 1);
        IS_UP.store(true, Ordering::SeqCst);
        assert_eq!(failed_checks(&world.session.finish(&job).await?), ["install", ""]);
        Ok(())
    })
    .await
}
