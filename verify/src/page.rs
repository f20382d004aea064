//! The last two checks: the dev server answers, and the page draws something in a real browser.

use std::{collections::HashMap, sync::LazyLock, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use siesta_events::{
    CheckName::{Preview, Render},
    CheckOutcome::{Absent, Failed, Passed},
    CheckResult, clip,
};
use siesta_sandbox::{PREVIEW_PORT, Sandbox, front_page_status, proto};

use crate::{NoVerdict, result};

const LOADER: &str = include_str!("../assets/loader.mjs");
static RENDERER: LazyLock<String> = LazyLock::new(|| {
    let modules = serde_json::json!({
        "./browser.mjs": include_str!("../assets/browser.mjs"),
        "./exceptions.mjs": include_str!("../assets/exceptions.mjs"),
        "./judge.mjs": include_str!("../assets/judge.mjs"),
        "./look.mjs": include_str!("../assets/look.mjs"),
        "./page.mjs": include_str!("../assets/page.mjs"),
        "./render.mjs": include_str!("../assets/render.mjs"),
        "./report.mjs": include_str!("../assets/report.mjs"),
    });
    modules.to_string()
});
const RENDER_TIMEOUT: Duration = Duration::from_secs(120);
const RELAY_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REPORT_BYTES: u32 = 4 << 20;
const NO_BROWSER: &str = "no-browser";

#[derive(Deserialize)]
struct Rendered {
    outcome: String,
    output: String,
    screenshot: Option<String>,
}

/// Checks that the dev server serves its front page, both inside the sandbox and through the relay.
pub async fn probe(sandbox: &Sandbox) -> Result<CheckResult, NoVerdict> {
    let proto::Probed { status, log } = sandbox.probe().await?;
    match status {
        0 => return Ok(result(Preview, Failed, &format!("The dev server does not start. It printed:\n{log}"))),
        404 => {
            let why = "It has no page at /: an index.html, or a `dev` script that serves one, is missing";
            return Ok(result(Preview, Failed, &format!("The dev server answers 404. {why}. It printed:\n{log}")));
        }
        400.. => return Ok(result(Preview, Failed, &format!("The dev server answers {status}. It printed:\n{log}"))),
        _ => {}
    }
    // It answers inside, so from here on a failure is the sandbox's and not the project's.
    match tokio::time::timeout(RELAY_TIMEOUT, front_page_status(sandbox.relay().await?)).await {
        Ok(Ok(_)) => Ok(result(Preview, Passed, &format!("The dev server answers {status}."))),
        _ => Err(NoVerdict::Errored("the preview answers inside the sandbox, but cannot be reached".into())),
    }
}

/// Opens the page in Chromium. Returns the check, with a screenshot if it passed.
pub async fn render(sandbox: &Sandbox) -> Result<(CheckResult, Option<Vec<u8>>), NoVerdict> {
    let run = proto::Run {
        command: format!(
            r#"[ -n "$CHROMIUM" ] || exec echo {NO_BROWSER}; exec /opt/node/bin/node --input-type=module -e "$RENDERER_LOADER""#
        ),
        env: HashMap::from([
            ("RENDERER".into(), RENDERER.clone()),
            ("RENDERER_LOADER".into(), LOADER.into()),
            ("PREVIEW_URL".into(), format!("http://localhost:{PREVIEW_PORT}/")),
        ]),
        timeout_ms: RENDER_TIMEOUT.as_millis() as u64,
        keep_bytes: MAX_REPORT_BYTES,
        ..Default::default()
    };
    let finished = sandbox.run(run).await?.finish().await?.unless_disk_was_full()?;
    if finished.output.trim() == NO_BROWSER {
        return Ok((result(Render, Absent, "Chromium is not installed."), None));
    }
    let Some(rendered) = finished.output.lines().rev().find_map(|line| serde_json::from_str::<Rendered>(line).ok())
    else {
        let said = clip(&finished.output, 1000);
        return Err(NoVerdict::Errored(format!("the browser gave no report. {} {said}", finished.ending())));
    };
    match rendered.outcome.as_str() {
        "passed" => {
            let screenshot = rendered.screenshot.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
            Ok((result(Render, Passed, &rendered.output), screenshot))
        }
        "failed" => Ok((result(Render, Failed, &rendered.output), None)),
        _ => Err(NoVerdict::Errored(rendered.output)),
    }
}
