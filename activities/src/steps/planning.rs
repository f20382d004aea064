//! The plan that a job starts as it ends, if its model answered with milestones.

use siesta_agent::milestones;
use siesta_events::{
    Body, Job, JobKind, JobOutcome, NoticeCode, PolicyMode,
    payload::{PlanCompleted, PlanOutcome, PlanPause, PlanPaused, PlanStarted},
};

use crate::{Result, journal::Fence};

const ANOTHER_IS_RUNNING: &str = "This request is large enough for a plan of its own, and another is running. Send it again when that one has \
     ended, or add its milestones to that one.";

/// The events that go on either side of the job's `job.completed`.
pub struct Planning {
    pub before: Vec<Body>,
    pub after: Option<Body>,
}

/// It is `None` for a job that drew up no plan.
pub async fn start_plan(fence: &Fence<'_>, job: &Job, outcome: JobOutcome) -> Result<Option<Planning>> {
    let may_plan = job.kind == JobKind::Build && job.part.is_none() && outcome != JobOutcome::Abandoned;
    let milestones = job.turns.first().filter(|_| may_plan).map(|turn| milestones::parse(&turn.last_text));
    let Some(milestones) = milestones.filter(|milestones| !milestones.is_empty()) else { return Ok(None) };

    let mut before = Vec::new();
    let open = fence.view(|fold, _| {
        let open = fold.plan.clone().filter(|plan| plan.outcome.is_none());
        Ok(open.map(|plan| (fold.jobs.get(plan.id).and_then(|job| job.author), plan)))
    });
    match open.await? {
        Some((_, open)) if open.paused.is_none() => {
            let notice = Body::warning(NoticeCode::PlanNotStarted, ANOTHER_IS_RUNNING);
            return Ok(Some(Planning { before: vec![notice], after: None }));
        }
        // Its owner left it standing, and has asked for something else.
        Some((author, open)) => before.push(Body::PlanCompleted(PlanCompleted {
            plan_id: open.id,
            outcome: PlanOutcome::Stopped,
            by_another: author != job.author,
        })),
        None => {}
    }
    let policy = fence.session().await?.policy;
    let cap_usd = fence.limits().dollars_per_job.min(policy.job_cap_usd.unwrap_or(f64::INFINITY));
    let mode = match (job.mode, policy.mode) {
        (PolicyMode::Ask, _) | (PolicyMode::Plan, PolicyMode::Ask) => PolicyMode::Ask,
        _ => PolicyMode::Auto,
    };
    before.push(Body::PlanStarted(PlanStarted { plan_id: job.id, milestones, cap_usd, mode }));

    let paused = |reason, text: &str| {
        Some(Body::PlanPaused(PlanPaused { plan_id: job.id, reason, text: text.into(), by_another: false }))
    };
    let after = match (job.mode, outcome) {
        (_, JobOutcome::Exhausted) => paused(PlanPause::Failed, "The job that drew the plan up fails a check."),
        (PolicyMode::Auto, _) => None,
        _ => paused(PlanPause::Proposed, "Look the plan over, and start it when you are ready."),
    };
    Ok(Some(Planning { before, after }))
}
