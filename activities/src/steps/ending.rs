//! A job's end. A failed turn is undone first, and the app's data is saved.

use std::sync::Arc;

use siesta_events::{Body, CheckName, Job, JobKind, JobOutcome, NoticeCode, Verdict, clip, payload::JobCheckpointed};

use super::{gate, planning, shelve_now};
use crate::{
    Result,
    error::Remedy,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::{Install, Workspaces, install_packages, merging, source},
};

/// Undoing a `.gitignore` uncovers files that must go too, after they have been shelved.
const UNDO_PASSES: usize = 3;

pub async fn end_job(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    outcome: JobOutcome,
) -> Result<Writes> {
    let job = fence.job().await?;
    if job.has_failed() && !merging::was_refused_untouched(&job) {
        match undo_failed_turn(fence, sandboxes, workspaces).await {
            Ok(()) => {}
            Err(error) if error.remedy() == Remedy::Retry => return Err(error),
            // The next job must not build on a failed turn's files, and a new sandbox has none of them.
            Err(error) => {
                tracing::warn!(%error, "a failed turn cannot be undone, so its sandbox is retired");
                fence.write(vec![Write::RetireSandbox]).await?;
            }
        }
    }
    let mut writes = save_app_data(fence, sandboxes, workspaces, &job).await?;
    writes.extend(gate::close(&job));
    let verdict = fence.view(|fold, _| Ok(fold.jobs.attempts().map(|attempts| attempts.verdict))).await?;
    let planning = planning::start_plan(fence, &job, outcome).await?;
    // A job that draws up a plan is not meant to change a file.
    let has_only_planned = planning.is_some() && outcome == JobOutcome::Unverified;
    let closing = if has_only_planned { Vec::new() } else { closing_events(&job, outcome, verdict.as_ref()) };
    let (before, after) = planning.map_or((Vec::new(), None), |planning| (planning.before, planning.after));
    writes.extend(closing.into_iter().map(|body| Write::event(job.id, None, body)));
    let of_plan = |body| Write::event(format!("plan:{}", job.id), None, body);
    writes.extend(before.into_iter().map(of_plan));
    writes.push(Write::EndJob(outcome));
    writes.extend(card(&job, outcome, verdict.as_ref()));
    writes.extend(after.map(of_plan));
    Ok(writes)
}

/// What the log says of an outcome, just before `job.completed`. `verdict` is that on the session's latest commit.
fn closing_events(job: &Job, outcome: JobOutcome, verdict: Option<&Verdict>) -> Vec<Body> {
    match outcome {
        JobOutcome::Verified => {
            let checkpoint = job.commits().last().cloned();
            let checkpoint = checkpoint.map(|commit_sha| JobCheckpointed { job_id: job.id, commit_sha });
            advice_note(job).into_iter().chain(checkpoint.map(Body::JobCheckpointed)).collect()
        }
        // No plan, second look or publication is meant to change a file.
        JobOutcome::Unverified if job.plan.is_some() || !job.kind.judges_the_app(outcome) => Vec::new(),
        JobOutcome::Unverified if job.merges.is_some() => {
            vec![Body::info(NoticeCode::NothingChanged, "Nothing changed: the remote's branch has nothing new.")]
        }
        JobOutcome::Unverified => {
            let text = match verdict {
                Some(Verdict::Failed(check)) => {
                    format!("Nothing changed: no file was written, and the check `{}` still fails.", check.name)
                }
                _ => "Nothing changed: no file was written, so nothing was checked.".into(),
            };
            vec![Body::info(NoticeCode::NothingChanged, text)]
        }
        JobOutcome::Exhausted => {
            let notice = Body::warning(NoticeCode::RepairsExhausted, exhausted_notice(job));
            failure_note(job).into_iter().chain([notice]).collect()
        }
        JobOutcome::Abandoned if !job.pull_conflicts().is_empty() => {
            let text = format!(
                "The branch conflicts with this session in {}. Nothing was changed. The agent can resolve that, in a paid job.",
                clip(&job.pull_conflicts().join(", "), 2000)
            );
            vec![Body::warning(NoticeCode::MergeConflict, text)]
        }
        JobOutcome::Abandoned => Vec::new(),
    }
}

/// What the project's card says besides the job's outcome, or in its place.
fn card(job: &Job, outcome: JobOutcome, verdict: Option<&Verdict>) -> Writes {
    if !job.kind.judges_the_app(outcome) {
        return Vec::new();
    }
    // An answer to a question leaves the app as good or as broken as it was.
    let changed_nothing = outcome == JobOutcome::Unverified && job.commits().next().is_none();
    match verdict {
        Some(Verdict::Passed) if changed_nothing => vec![Write::CardOutcome(JobOutcome::Verified)],
        Some(Verdict::Failed(check)) if changed_nothing => {
            vec![Write::CardOutcome(JobOutcome::Exhausted), Write::Cause(failing(&check.name))]
        }
        _ => cause(job, outcome).map(Write::Cause).into_iter().collect(),
    }
}

fn failing(check: &CheckName) -> String {
    format!("The {check} check fails.")
}

/// Why the job failed, short enough for its project's card.
fn cause(job: &Job, outcome: JobOutcome) -> Option<String> {
    if job.cancel_requested {
        return None;
    }
    match outcome {
        JobOutcome::Verified | JobOutcome::Unverified => None,
        JobOutcome::Exhausted => Some(failing(&job.failed_check()?.name)),
        JobOutcome::Abandoned if !job.pull_conflicts().is_empty() => {
            Some("The pulled branch conflicts with the app.".into())
        }
        JobOutcome::Abandoned => match &job.turns.last()?.failure_message {
            Some(message) => Some(clip(message, 400).into_owned()),
            None => Some("The checks could not be run.".into()),
        },
    }
}

fn failure_note(job: &Job) -> Option<Body> {
    let check = job.failed_check()?;
    Some(Body::note(format!("As the files stand, the check `{}` fails:\n{}", check.name, clip(&check.output, 2000))))
}

/// No repair is paid for advice, so the model hears it with the next message.
fn advice_note(job: &Job) -> Option<Body> {
    let checks = &job.turns.last()?.verification.as_ref()?.checks;
    let advice: Vec<_> = checks.iter().flat_map(|check| &check.advice).map(String::as_str).collect();
    let lead = "The checks passed, with this advice. Follow it where you next work on that part of the app:";
    (!advice.is_empty()).then(|| Body::note(format!("{lead}\n- {}", advice.join("\n- "))))
}

fn exhausted_notice(job: &Job) -> String {
    if job.kind.calls_a_model() {
        format!(
            "The checks still fail after {} repairs. The work is committed, and any earlier checkpoint is intact.",
            job.repairs()
        )
    } else if job.kind == JobKind::Check {
        "The checks fail on the latest commit, and no repair was paid for. Send a message to have it mended.".into()
    } else {
        "The checks fail on these files. They are committed as you asked, and no repair was paid for. Send a message to \
         have them mended."
            .into()
    }
}

/// Neither a cancel nor a save that fails holds the end up. The data is then still in the sandbox, for the timer.
async fn save_app_data(fence: &Fence<'_>, sandboxes: &Sandboxes, workspaces: &Workspaces, job: &Job) -> Result<Writes> {
    let session = fence.session().await?;
    let Some(sandbox) = sandboxes.of(&session) else { return Ok(Writes::new()) };
    if !job.cancel_requested {
        match fence.unless_cancelled(workspaces.save(&sandbox, session.id)).await {
            Ok(()) => return Ok(Writes::new()),
            Err(error) => tracing::warn!(%error, "the app's data will be saved by the timer"),
        }
    }
    Ok(vec![Write::RequestSave])
}

async fn undo_failed_turn(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<()> {
    if sandboxes.is_retiring(fence.session_id()).await? {
        return Ok(());
    }
    let Some(sandbox) = sandboxes.running(fence.session_id()).await? else { return Ok(()) };
    let (job, epoch) = fence.take_over(Writes::new()).await?;
    let sandbox = sandbox.at_epoch(epoch);
    let session = fence.session().await?;
    let repository = workspaces.repository(session.project).await?;
    let mut written = Vec::new();
    for _ in 0..UNDO_PASSES {
        shelve_now(fence, workspaces, &sandbox, &job).await?;
        let reset = source::reset(&sandbox, &repository, &session.commit).await?;
        written.extend(reset.written);
        if !reset.has_uncovered {
            break;
        }
    }
    if job.is_merging() {
        merging::take_back(&sandbox, &repository, &session.commit, &job).await?;
    }
    let install = install_packages(&sandbox, &written).await?;
    if install != Install::NotNeeded {
        // A failure is recorded at once, because another try would find nothing to reset, and so not install.
        fence.write(install.events(job.id).into_iter().map(Write::Event).collect()).await?;
        sandbox.start_preview().await?;
    }
    Ok(())
}
