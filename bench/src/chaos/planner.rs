//! A project that meets every fault of a run while it is built by plans, one after another, with nobody watching.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;
use reqwest::Method;
use serde_json::json;
use siesta_testkit::{Answer, Log, Session, eventually, model::ScriptedModel};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{
    Run, judge,
    script::{self, HOOK},
};

/// A plan whose log stands still for this long is stuck.
const STUCK_AFTER: Duration = Duration::from_secs(150);
const POLL_EVERY: Duration = Duration::from_millis(500);

/// Builds plans until `is_over`, and then lets the last one end. Returns the log, and what was wrong.
pub async fn run(run: &Run<'_>, model: &ScriptedModel, is_over: &CancellationToken) -> Result<(Log, Vec<String>)> {
    let hook = json!({"kind": "webhook", "address": format!("http://{}{HOOK}", model.authority())});
    eventually("a webhook", || async { run.api.post("/api/me/notifications", hook.clone()).await.ok()?.ok().ok() })
        .await?;
    let session = eventually("a project", || async { run.api.create_project().await.ok() }).await?;
    let mut log = Log::default();
    let mut plans = 0;
    while plans == 0 || !is_over.is_cancelled() {
        plans += 1;
        let send = || async {
            let request = session.api.request(Method::POST, &session.path("/turns"));
            let body = json!({"message": script::plan_prompt(plans)});
            Answer::to(request.header("idempotency-key", plans).json(&body)).await.ok()?.ok().ok()
        };
        eventually("a plan to be asked for", send).await?;
        log = follow(&session, plans).await;
        if log.of("plan.completed").len() < plans {
            return Ok((Log::default(), vec![format!("plan {plans} did not end:\n{}", log.tail())]));
        }
    }
    run.report.borrow_mut().plans = plans;

    let mut violations = judge::shape(&log);
    if log.all("plan.completed", "outcome").iter().any(|outcome| **outcome != "verified") {
        violations.push("a plan did not end verified".into());
    }
    let jobs = log.of("user.message").len();
    if jobs != plans * (script::MILESTONES + 2) {
        violations.push(format!("{plans} plans took {jobs} jobs"));
    }
    // A notification may come twice, under one id.
    let told = || {
        let received =
            model.received().into_iter().filter(|hook| hook.path == HOOK && hook.json["type"] == "plan_ended");
        received.map(|hook| hook.json["id"].to_string()).collect::<BTreeSet<_>>().len()
    };
    let _ = eventually("the notifications", || std::future::ready((told() >= plans).then_some(()))).await;
    if told() != plans {
        violations.push(format!("{plans} plans were told of {} times", told()));
    }
    Ok((log, violations))
}

/// Returns once so many plans have ended, or one has paused or is stuck. A job that a lost call paused is continued.
async fn follow(session: &Session, plans: usize) -> Log {
    let mut log = Log::default();
    let mut deadline = Instant::now() + STUCK_AFTER;
    while log.of("plan.completed").len() < plans && log.of("plan.paused").is_empty() && Instant::now() < deadline {
        sleep(POLL_EVERY).await;
        let known = log.len();
        if session.read_on(&mut log).await.is_ok() && log.len() > known {
            deadline = Instant::now() + STUCK_AFTER;
        }
        if log.of("job.paused").len() > log.of("job.continued").len() {
            let _ = session.ask("/open").await;
        }
    }
    log
}
