//! The checks that use the app in a browser: the tour and the flows. `sandbox/browser/` carries them out.

use std::{collections::HashMap, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use siesta_events::{
    CheckName, CheckOutcome, CheckResult, clip,
    payload::{Image, Tried},
};
use siesta_sandbox::{Scratch, browser, proto};

use crate::{
    Checkout, NoVerdict, Report,
    findings::{self, Finding},
    result,
    serving::Serving,
};

/// These are past the program's own limits, and only end one that hangs.
const TOUR_TIMEOUT: Duration = Duration::from_secs(420);
const FLOWS_TIMEOUT: Duration = Duration::from_secs(1000);
const MAX_REPORT_BYTES: u32 = 1 << 20;
/// The app and its tests choose these words, and all of them go into the log.
const MAX_LINE_BYTES: usize = 400;
const MAX_TRIED: usize = 500;

/// `sandbox/browser/src/protocol.ts` has the same.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Checks(Vec<Check>),
    Errored(String),
}

#[derive(Deserialize)]
struct Check {
    name: CheckName,
    outcome: CheckOutcome,
    output: String,
    picture: Option<String>,
    #[serde(default)]
    advice: Vec<String>,
    #[serde(default)]
    tried: Vec<Attempt>,
    /// Set if the tour failed only on these, and the app works apart from them.
    #[serde(default)]
    flaws: Vec<String>,
}

#[derive(Deserialize)]
struct Attempt {
    title: String,
    outcome: CheckOutcome,
    picture: Option<String>,
}

/// The checks `start` and `render`. If an app is expected, the template's placeholder is a failure.
pub async fn tour(checkout: &Checkout<'_>, serving: &Serving, expects_app: bool) -> Result<Report, NoVerdict> {
    let lists_flaws = checkout.baseline.exists();
    let request = json!({"step": "tour", "serving": serving, "expectsApp": expects_app, "listsFlaws": lists_flaws});
    ask(checkout, request, TOUR_TIMEOUT).await
}

/// Whether the project's `dev` script serves a front page with nothing of Siesta's around it.
pub async fn has_working_dev_script(checkout: &Checkout<'_>) -> Result<bool, NoVerdict> {
    Ok(ask(checkout, json!({"step": "dev"}), TOUR_TIMEOUT).await?.failure().is_none())
}

/// The check `e2e`.
pub async fn flows(checkout: &Checkout<'_>, serving: &Serving) -> Result<Report, NoVerdict> {
    if checkout.commit.command_for(CheckName::E2e).is_none() && !checkout.commit.has_flows_without_a_script() {
        return Ok(checkout.commit.absent(CheckName::E2e).into());
    }
    ask(checkout, json!({"step": "flows", "serving": serving, "expectsApp": false}), FLOWS_TIMEOUT).await
}

async fn ask(checkout: &Checkout<'_>, mut request: Value, timeout: Duration) -> Result<Report, NoVerdict> {
    let pictures = Scratch::Pictures.path();
    request["pictures"] = pictures.as_str().into();
    let run = proto::Run {
        command: format!(
            r#"rm -rf {pictures}; exec /opt/node/bin/node {}/src/judge.ts "$JUDGE_REQUEST""#,
            browser::FOLDER
        ),
        env: HashMap::from([("JUDGE_REQUEST".into(), request.to_string())]),
        timeout_ms: timeout.as_millis() as u64,
        keep_bytes: MAX_REPORT_BYTES,
        ..Default::default()
    };
    let finished = checkout.room.run(run).await?.finish().await?.unless_disk_was_full()?;
    match finished.output.lines().rev().find_map(|line| serde_json::from_str(line).ok()) {
        Some(Answer::Checks(checks)) => with_pictures(checkout, checks).await,
        Some(Answer::Errored(why)) => Err(NoVerdict::Errored(why)),
        None => {
            let said = clip(&finished.output, 1000);
            Err(NoVerdict::Errored(format!("the browser gave no report. {} {said}", finished.ending())))
        }
    }
}

async fn with_pictures(checkout: &Checkout<'_>, checks: Vec<Check>) -> Result<Report, NoVerdict> {
    let tried = checks.iter().flat_map(|check| &check.tried).map(|tried| &tried.picture);
    let names: Vec<_> = checks.iter().map(|check| &check.picture).chain(tried).flatten().cloned().collect();
    let mut report = Report::default();
    let mut images = HashMap::new();
    for file in checkout.room.in_scratch(Scratch::Pictures).fetch(names).await? {
        if let Some(image) = Image::of_picture(&file.content, "page") {
            report.pictures.push((image.image_id.clone(), file.content));
            images.insert(file.path, image);
        }
    }
    let image = |name: Option<String>| images.get(&name?).cloned();
    for Check { name, outcome, output, picture, advice, tried, flaws } in checks {
        let tried = tried.into_iter().take(MAX_TRIED).map(|Attempt { title, outcome, picture }| Tried {
            title: clip(&title, MAX_LINE_BYTES).into(),
            outcome,
            picture: image(picture),
        });
        let check = CheckResult {
            picture: image(picture),
            advice: advice.iter().map(|line| clip(line, MAX_LINE_BYTES).into()).collect(),
            tried: tried.collect(),
            ..result(name, outcome, &output)
        };
        report.checks.push(weigh(checkout, check, flaws));
    }
    Ok(report)
}

/// An app that does not start or breaks in the tour fails, however long it has done so.
fn weigh(Checkout { commit, baseline, .. }: &Checkout<'_>, check: CheckResult, flaws: Vec<String>) -> CheckResult {
    let failed_flows = check.tried.iter().filter(|flow| flow.outcome == CheckOutcome::Failed);
    let failed_flows: Vec<_> = failed_flows.map(|flow| Finding::plain(&flow.title)).collect();
    let found = match check.name {
        CheckName::Render if !flaws.is_empty() => flaws.into_iter().map(Finding::plain).collect(),
        CheckName::E2e if failed_flows.is_empty() => findings::in_output(&check.output, commit),
        CheckName::E2e => failed_flows,
        _ => return check,
    };
    baseline.weigh(check, &found, commit)
}
