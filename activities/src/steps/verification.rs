//! Runs the checks on the latest commit, and records the verdict.

use std::sync::Arc;

use siesta_events::{
    Body, CheckName, CheckOutcome, CommitSha, Job, JobOutcome, NoticeCode, clip,
    payload::{JobRef, VerificationCompleted},
};
use siesta_history::{Blob, Repository};
use siesta_sandbox::Sandbox;
use siesta_verify::{Definitions, MANIFEST, NoVerdict, Report};

use super::ready_sandbox;
use crate::{
    Error, Result,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::Workspaces,
};

const NO_BROWSER: &str = "Chromium is not installed, so the page was not loaded in a browser, and could be blank. \
                          Install it and restart Siesta.";

struct Judgement {
    verdict: Result<Report, NoVerdict>,
    /// The parts of checks that the user's turn changed, when it is that turn's work that is judged.
    changed_checks: Vec<String>,
}

pub async fn verify(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let turn = fence.view(|_, job| Ok(job.turns.last().ok_or(Error::Superseded)?.id)).await?;
    let event = |suffix: &str, body| Write::event(format!("{turn}{suffix}"), None, body);
    let job_id = fence.input().address.job;
    let (job, epoch) = fence.take_over(vec![event("", Body::VerificationStarted(JobRef { job_id }))]).await?;
    let sandbox = sandbox.at_epoch(epoch);

    let repository = workspaces.repository(session.project).await?;
    let Judgement { verdict, changed_checks } =
        match fence.unless_cancelled(judge(&sandbox, &repository, &job, &session.commit)).await {
            Err(Error::Superseded) => {
                sandbox.end_processes().await?;
                return Ok(Writes::new());
            }
            judged => judged?,
        };
    // A sandbox that has stopped, or filled its disk, may be why a check failed.
    sandbox.require_room().await?;
    let Report { checks, screenshot } = match verdict {
        Ok(report) => report,
        Err(NoVerdict::Errored(why)) => return Ok(abandon_unchecked(&job, &why)),
        Err(NoVerdict::Interrupted(error)) => return Err(error.into()),
    };

    let mut writes = Writes::new();
    if let Some(jpeg) = screenshot {
        workspaces.save_blob(session.project, Blob::Screenshot(session.commit.as_str()), jpeg).await?;
        writes.push(Write::Screenshot(session.commit.clone()));
    }
    let outcome_of = |name| checks.iter().find(|check| check.name == name).map(|check| check.outcome);
    if outcome_of(CheckName::Preview) == Some(CheckOutcome::Passed) && !sandboxes.has_announced_preview(&session) {
        writes.push(Write::AnnouncePreview { generation: sandbox.name().generation });
    }
    if !changed_checks.is_empty() {
        let text = format!("This turn changed how the project is checked: {}.", clip(&changed_checks.join(", "), 1000));
        writes.push(event(":checks", Body::warning(NoticeCode::ChecksChanged, text)));
    }
    if outcome_of(CheckName::Render) == Some(CheckOutcome::Absent) {
        writes.push(event(":render", Body::warning(NoticeCode::RenderAbsent, NO_BROWSER)));
    }
    writes.push(event("", Body::VerificationCompleted(VerificationCompleted { job_id, checks })));
    Ok(writes)
}

/// Nothing was learned about the project, so a repair would be paid for with nothing to mend.
pub fn abandon_unchecked(job: &Job, why: &str) -> Writes {
    let text =
        format!("The checks could not be run: {}. The changes are committed, but not verified.", clip(why, 2000));
    let notice = Write::event(job.id, None, Body::warning(NoticeCode::ChecksErrored, text));
    vec![notice, Write::RequestSave, Write::EndJob(JobOutcome::Abandoned)]
}

async fn judge(sandbox: &Sandbox, repository: &Repository, job: &Job, commit: &CommitSha) -> Result<Judgement> {
    let users_commit = job.commits().next().unwrap_or(commit).as_str();
    let start = repository.parent(users_commit).await?;
    let at_start = definitions(repository, start.as_deref().unwrap_or(users_commit)).await?;
    let now = definitions(repository, commit.as_str()).await?;
    if users_commit != commit.as_str()
        && let Some(failure) = now.tampering(&at_start, &definitions(repository, users_commit).await?)
    {
        return Ok(Judgement { verdict: Ok(Report::failing(failure)), changed_checks: Vec::new() });
    }
    // An earlier worker's check may still be running.
    sandbox.end_processes().await?;
    // What an earlier commit changed, such as an import's last one, is no news to its owner.
    let changed_checks =
        if job.repairs() == 0 && job.kind.makes_its_commit() { now.changes_since(&at_start) } else { Vec::new() };
    Ok(Judgement { verdict: siesta_verify::run(sandbox, &now).await, changed_checks })
}

pub async fn definitions(repository: &Repository, commit: &str) -> Result<Definitions> {
    let manifest = repository.files(commit, vec![MANIFEST.into()]).await?.pop();
    let files = repository.entries(commit).await?.into_iter().map(|entry| (entry.path, entry.blob_id));
    Ok(Definitions::new(manifest.as_ref().map(|file| file.content.as_slice()), files.collect()))
}
