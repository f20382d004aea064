//! SiestaBench, from a task's file to its report. Every gate and every kind of error is made to fire.

use std::{fs, path::Path, time::Duration};

use clap::Parser;
use siesta_bench::{
    running::{self, Plan, Rig, Settings, judge_check},
    scoring::{report::SCRIPTED_WARNING, rubric, step::Action, task::Task},
};

use crate::harness::*;

const HEADING_TASK: &str = r#"
purpose = "A greeting."
prompts = ["Say hello, in secret words."]
pages = ["/"]
checks = [
  { name = "greets", category = "functional", required = true, steps = [{ do = "see", role = "heading", name = "Hello" }] },
  { name = "has source", category = "code", command = "test -f src/App.tsx" },
]"#;
const GREETING: &str = "export default function App() {\n  return <h1>Hello</h1>;\n}\n";

/// It keeps one mark in three places. Once it has been told to break, it cannot start on its own data.
const MARKS_SERVER: &str = r#"
import { createServer } from "node:http";
import { mkdirSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";

mkdirSync("data", { recursive: true });
const db = new DatabaseSync("data/app.db");
db.exec("CREATE TABLE IF NOT EXISTS visits (path TEXT)");
const visits = (path) => db.prepare("SELECT * FROM visits WHERE path = ?").all(path).length;
if (visits("/break") > 0) throw new Error("Unreadable data");
let remembered = 0;

createServer(({ url }, response) => {
  db.prepare("INSERT INTO visits VALUES (?)").run(url);
  if (url === "/mark") remembered = 1;
  response.setHeader("content-type", "text/html").end(`
    <p>Database ${visits("/mark")}<p>Memory ${remembered}<p id="own"></p>
    <script>
      if (location.pathname === "/mark") localStorage.mark = 1;
      own.append("Browser ", localStorage.mark ?? 0);
      // A restart loads the page again, which must not make a second mark.
      history.replaceState(null, "", "/");
    </script>`);
}).listen(process.env.PORT, process.env.HOST);
"#;
const MARKS_TASK: &str = r#"
purpose = "A mark."
prompts = ["Keep a mark."]
pages = ["/"]

[[checks]]
name = "in a database"
category = "functional"
steps = [
  { do = "goto", value = "/mark" },
  { do = "visitor", count = 2 },
  { do = "see", text = "Memory 1" },
  { do = "restart" },
  { do = "see", text = "Database 1" },
]

[[checks]]
name = "in memory, after that restart"
category = "functional"
steps = [{ do = "see", text = "Memory 1" }]

[[checks]]
name = "in the browser"
category = "functional"
steps = [
  { do = "goto", value = "/mark" },
  { do = "see", text = "Browser 1" },
  { do = "visitor", count = 2 },
  { do = "see", text = "Browser 1" },
]

[[checks]]
name = "starts on its own data"
category = "functional"
steps = [{ do = "goto", value = "/break" }, { do = "restart" }]

[[checks]]
name = "a command runs in the last sandbox"
category = "code"
command = "test -f data/app.db"
"#;

fn plan(out: &Path, arguments: &[&str]) -> Plan {
    Plan::try_parse_from([&["run", "--out", out.to_str().unwrap()], arguments].concat()).unwrap()
}

fn settings(pairs: &[(&str, &str)]) -> Settings {
    Settings(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
}

fn read_json(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn grades(grade: &str, screenshot: &str) -> Reply {
    let graded = json!({"grade": grade, "screenshot": screenshot, "evidence": "It is there."});
    Reply::calls(&[(rubric::TOOL, rubric::dimensions().map(|name| (name, graded.clone())).collect())])
}

/// A rig whose model and judge are one scripted server, at a dollar a call.
struct Bench {
    rig: Rig,
    model: ScriptedModel,
    out: tempfile::TempDir,
}

impl Bench {
    async fn start(arguments: &[&str]) -> Result<Self> {
        let (model, out) = (ScriptedModel::start().await?, tempfile::tempdir()?);
        let settings = settings(&[
            ("SIESTA_OUTAGE_SECONDS", "0"),
            NO_BROWSER,
            ("SIESTA_MODEL", "compatible/scripted"),
            ("SIESTA_MODEL_URL", &model.url),
            ("SIESTA_MODEL_PRICE", "0/10000"),
            ("SIESTA_JUDGE_URL", &model.url),
            ("SIESTA_MAX_STEPS", "6"),
        ]);
        Ok(Self { rig: Rig::start(binary(), &plan(out.path(), arguments), settings).await.unwrap(), model, out })
    }

    async fn hears(&mut self, replies: impl IntoIterator<Item = Reply>) -> Result<Value> {
        self.model.will(replies);
        Ok(json!(self.rig.attempt(&Task::parse("greeting", HEADING_TASK)?, self.out.path()).await))
    }
}

/// A turn that writes the greeting, empties the project's own checks, and then runs `command`.
fn greets(command: &str) -> Vec<Reply> {
    vec![Reply::calls(&[write("src/App.tsx", GREETING), run(&format!("{DROP_CHECKS} && {command}"))]), Reply::done()]
}

#[track_caller]
fn assert_errored(attempt: &Value, kind: &str) {
    assert_eq!([&attempt["status"], &attempt["error"]["kind"]], ["errored", kind], "{attempt:#}");
    assert_eq!(attempt.get("score"), None);
}

#[test]
fn every_shipped_task_is_valid_and_has_a_reference_for_each_prompt() -> Result<()> {
    let folder = plan("unused".as_ref(), &[]).tasks;
    let tasks = running::read_tasks(&folder)?;
    assert!(tasks.len() >= 16);
    for task in tasks {
        assert!(task.checks.iter().any(|check| check.required), "{}", task.name);
        if task.suites.iter().any(|suite| suite == "server") {
            let required = task.checks.iter().filter(|check| check.required);
            let actions: Vec<_> = required.flat_map(|check| &check.steps).map(|step| step.action).collect();
            assert!(actions.contains(&Action::Visitor) && actions.contains(&Action::Restart), "{}", task.name);
        }
        assert!(
            (1..=task.prompts.len()).all(|n| folder.join(format!("{}/reference/{n}", task.name)).is_dir()),
            "{}",
            task.name
        );
    }
    Ok(())
}

#[tokio::test]
async fn the_smoke_suite_passes_its_reference_and_fails_the_template() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let out = folder.path();
    let play = async |script| {
        running::run(binary(), &plan(out, &["--suite", "smoke", "--script", script]), settings(&[])).await
    };
    let reference = play("reference").await?;
    let perfect = json!({"browser": 1.0, "code": 1.0, "functional": 1.0, "objective": 1.0, "overall": 1.0, "passed": 1.0, "scripted": 1.0});
    assert_eq!(read_json(&out.join("reward.json")).ok(), Some(perfect), "{reference:#?}");
    assert_eq!(running::read_report(out)?, reference);
    let trajectory = &json!(reference)["tasks"][0]["attempts"][0]["trajectory"];
    let route =
        json!({"toolCalls": {"write_file": 1}, "toolFailures": 0, "commands": [], "filesTouched": ["src/App.tsx"]});
    assert_eq!([&trajectory["route"], &trajectory["inputTokens"]], [&route, &json!(2000)]);
    let page = fs::read_to_string(out.join("report.html"))?;
    assert_has(&page, SCRIPTED_WARNING);
    assert_eq!(page.matches("src=\"data:image/png;base64,iVBOR").count(), 2);
    siesta_events::ledger::verify(&fs::read_to_string(out.join("attempts/tally/1/ledger.jsonl"))?)?;

    let template = json!(play("nothing").await?);
    let attempt = &template["tasks"][0]["attempts"][0];
    assert_eq!([&attempt["status"], &attempt["score"]["gates"]], [&json!("failed"), &json!(["required_check"])]);
    assert_eq!(running::read_report(&out.join("earlier/1"))?, reference);
    Ok(())
}

#[tokio::test]
async fn a_run_that_is_set_up_wrongly_has_a_report_and_no_rewards() -> Result<()> {
    let out = tempfile::tempdir()?;
    let model = [
        ("SIESTA_MODEL", "compatible/x"),
        ("SIESTA_MODEL_URL", "http://127.0.0.1:9"),
        ("SIESTA_MODEL_KEY", "sk-secret"),
    ];
    let bad_setting = [&model[..], &[("SIESTA_MAX_STEPS", "many")]].concat();
    let cases: [(&[&str], &[_], &str); 3] = [
        (&[], &[], "SIESTA_MODEL"),
        (&["--judge", "compatible/y"], &model, "SIESTA_JUDGE_URL"),
        (&[], &bad_setting, "SIESTA_MAX_STEPS"),
    ];
    for (arguments, pairs, named) in cases {
        fs::write(out.path().join("reward.json"), "{}")?;
        running::run(binary(), &plan(out.path(), &[&["--suite", "smoke"], arguments].concat()), settings(pairs))
            .await?;
        let report = read_json(&out.path().join("report.json"))?;
        let attempt = &report["tasks"][0]["attempts"][0];
        assert_errored(attempt, "configuration");
        assert_has(&attempt["error"].to_string(), named);
        assert_lacks(&report.to_string(), "sk-secret");
        assert!(!out.path().join("reward.json").exists());
    }
    Ok(())
}

#[tokio::test]
async fn an_app_that_does_not_serve_or_build_fails_its_gate() -> Result<()> {
    let mut bench = Bench::start(&[]).await?;
    let unbuilt =
        bench.hears(greets("sed -i \"s/resolve:/build: { target: 'abacus' }, resolve:/\" vite.config.ts")).await?;
    let score = json!({"overall": 40.0, "objective": 100.0, "categories": {"functional": 100.0, "code": 100.0}, "gates": ["broken_build"]});
    assert_eq!([&unbuilt["status"], &unbuilt["score"]], [&json!("failed"), &score], "{unbuilt:#}");
    assert_eq!(unbuilt["trajectory"]["outcomes"], json!(["verified"]));

    let unserved = bench.hears([greets("rm index.html"), vec![Reply::done(); 3]].concat()).await?;
    assert_eq!(unserved["trajectory"]["repairs"], 3);
    assert_eq!(unserved["score"]["gates"], json!(["no_preview", "required_check", "broken_build"]), "{unserved:#}");
    assert_eq!(unserved["score"]["categories"], json!({"functional": 0.0, "code": 100.0}));
    Ok(())
}

#[tokio::test]
async fn only_what_a_server_has_stored_reaches_a_second_visitor_after_a_restart() -> Result<()> {
    let mut bench = Bench::start(&[]).await?;
    // A step that fails waits for a tenth of this.
    bench.rig.browser.navigation_timeout = Duration::from_secs(20);
    bench.model.will([Reply::calls(&[write("server.js", MARKS_SERVER)])]);
    bench.model.will(greets("npm pkg set scripts.dev='node server.js'"));
    let attempt = json!(bench.rig.attempt(&Task::parse("marks", MARKS_TASK)?, bench.out.path()).await);

    let checks = &attempt["observed"]["checks"];
    let passed: Vec<_> = (0..5).map(|index| checks[index]["passed"].as_bool()).collect();
    assert_eq!(passed, [true, false, false, false, true].map(Some), "{attempt:#}");
    assert_eq!(checks[1]["detail"], "Step 1 (see) failed: no text \"Memory 1\" is visible.");
    assert_eq!(checks[2]["detail"], "Step 4 (see) failed: no text \"Browser 1\" is visible.");
    let stayed_down = checks[3]["detail"].to_string();
    assert_has(&stayed_down, "Step 2 (restart) failed: the app did not come back");
    assert_has(&stayed_down, "Unreadable data");
    Ok(())
}

#[tokio::test]
async fn each_error_is_laid_at_the_right_door() -> Result<()> {
    let mut bench = Bench::start(&[]).await?;
    let refusal =
        Reply::frames([json!({"choices": [{"delta": {"refusal": "No."}, "finish_reason": "content_filter"}]})]);
    assert_errored(&bench.hears([refusal]).await?, "agent");
    assert_errored(&bench.hears(vec![Reply::calls(&[run("true")]); 6]).await?, "agent");
    let too_long = Reply::frames([json!({"choices": [{"delta": {"content": "And"}, "finish_reason": "length"}]})]);
    assert_errored(&bench.hears(vec![too_long; 4]).await?, "agent");
    assert_errored(&bench.hears([Reply::error(401, "Wrong key.")]).await?, "configuration");
    assert_errored(&bench.hears([Reply::error(503, "Overloaded.")]).await?, "model");

    // It answers the probe, and never a browser.
    let stalls = "export default { plugins: [{ name: 'stall', configureServer(server) {
        server.middlewares.use((asked, _, next) => /Chrome/.test(asked.headers['user-agent']) || next());
    } }] };";
    bench.rig.browser.navigation_timeout = Duration::from_secs(5);
    bench.model.will([Reply::calls(&[write("vite.config.ts", stalls)])]);
    assert_errored(&bench.hears(greets("true")).await?, "browser");

    let sandboxes = bench.rig.stack.data().join("sandboxes");
    until("the deleted projects' sandboxes to go", || fs::remove_dir(&sandboxes).is_ok()).await?;
    fs::write(&sandboxes, "")?;
    assert_errored(&bench.hears([Reply::calls(&[run("true")])]).await?, "sandbox");
    fs::remove_file(&sandboxes)?;
    fs::create_dir(&sandboxes)?;

    bench.rig.stack.stop_up().await?;
    assert_errored(&bench.hears([]).await?, "runtime");
    Ok(())
}

#[tokio::test]
async fn the_judge_sees_only_screenshots_and_the_purpose_and_must_cite_them() -> Result<()> {
    let mut bench = Bench::start(&["--judge", "compatible/judge"]).await?;
    let answers = vec![grades("excellent", "invented.png"), grades("moderate", "1-phone.png")];
    let judged = bench.hears([greets("true"), answers].concat()).await?;
    assert_eq!([&judged["score"]["product"], &judged["score"]["overall"]], [55.0, 5500f64.sqrt()], "{judged:#}");
    assert_eq!(
        [&judged["judgement"]["judge"], &judged["judgement"]["rubricVersion"]],
        [&json!("compatible/judge"), &json!(1)]
    );
    let asked = bench.model.received()[2].json["messages"].to_string();
    assert_eq!(asked.matches("data:image/png;base64,iVBOR").count(), 2);
    assert_has(&asked, "A greeting.");
    ["secret words", "App.tsx"].iter().for_each(|withheld| assert_lacks(&asked, withheld));

    let unjudged = bench.hears([greets("true"), vec![grades("superb", "1-phone.png"), Reply::done()]].concat()).await?;
    assert_errored(&unjudged, "evaluator");
    assert_eq!(unjudged["observed"]["checks"][0]["passed"], true);
    Ok(())
}

#[tokio::test]
async fn a_cap_cancels_the_attempt_that_it_stops_and_those_after() -> Result<()> {
    let mut bench = Bench::start(&["--max-usd", "4"]).await?;
    let stopped = bench.hears(vec![Reply::calls(&[run("true")]); 5]).await?;
    assert_eq!(
        [&stopped["status"], &stopped["trajectory"]["costUsd"]],
        [&json!("cancelled"), &json!(2.0)],
        "{stopped:#}"
    );
    assert_eq!(bench.hears([]).await?["status"], "cancelled");
    assert_eq!(bench.model.received().len(), 2);
    Ok(())
}

#[tokio::test]
async fn a_judge_that_grades_every_design_alike_fails_its_check() -> Result<()> {
    let judge = ScriptedModel::answering(|_| grades("good", "1-desktop.png")).await?;
    let verdict =
        judge_check::run(binary(), "compatible/judge", &settings(&[("SIESTA_JUDGE_URL", &judge.url)])).await?;
    assert!(!verdict.tells_them_apart());
    let distinct: std::collections::BTreeSet<_> = judge.received().into_iter().map(|request| request.bytes).collect();
    assert_eq!((verdict.scores.len(), distinct.len()), (9, 9));
    Ok(())
}

#[tokio::test]
async fn a_bad_task_is_refused_by_file_and_field_and_leaves_no_earlier_reward() -> Result<()> {
    let (tasks, out) = (tempfile::tempdir()?, tempfile::tempdir()?);
    fs::create_dir(tasks.path().join("greeting"))?;
    fs::write(tasks.path().join("greeting/task.toml"), HEADING_TASK.replace("\"see\"", "\"admire\""))?;
    fs::write(out.path().join("reward.json"), "{}")?;
    let refused =
        running::run(binary(), &plan(out.path(), &["--tasks", tasks.path().to_str().unwrap()]), settings(&[])).await;
    assert_has(&format!("{:#}", refused.unwrap_err()), "greeting/task.toml: checks[0].steps[0].do");
    assert!(!out.path().join("reward.json").exists());
    Ok(())
}
