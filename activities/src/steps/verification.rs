//! Runs the checks on the latest commit, and records the verdict.

use std::sync::Arc;

use siesta_events::{
    Body, ChangeKind, CheckName, CheckOutcome, CommitSha, Job, JobOutcome, NewEvent, NoticeCode, clip,
    payload::{JobRef, VerificationCompleted},
};
use siesta_history::{Blob, Repository};
use siesta_sandbox::Sandbox;
use siesta_store::{Fence, SessionRow};
use siesta_verify::{Definitions, MANIFEST, NoVerdict, Report};
use siesta_workflows::Order;

use crate::{Error, Result, Runtime};

const NO_BROWSER: &str = "Chromium is not installed, so the page was not loaded in a browser, and could be blank. \
                          Install it and restart Siesta.";

impl Runtime {
    pub(super) async fn verify(self: &Arc<Self>, order: &Order) -> Result<()> {
        let (session, sandbox) = self.session_with_sandbox(order.address).await?;
        let (mut tx, job) = self.begin(order).await?;
        let turn = job.turns.last().ok_or(Error::Superseded)?.id;
        let fence = tx.raise_epoch();
        tx.append(NewEvent::new(turn, None, Body::VerificationStarted(JobRef { job_id: job.id }))).await?;
        tx.commit().await?;
        let checked = self.check(order, session, sandbox.at_epoch(fence.epoch), fence, job).await;
        self.unless_replaced(fence, checked).await
    }

    async fn check(&self, order: &Order, session: SessionRow, sandbox: Sandbox, fence: Fence, job: Job) -> Result<()> {
        let address = order.address;
        let turn = job.turns.last().ok_or(Error::Superseded)?.id;
        let event = |scope: &str, body| NewEvent::new(format!("{turn}{scope}"), None, body);
        let commit = session.commit.clone();
        let repository = self.repository(address.project).await?;
        let (verdict, changed_checks) =
            match self.unless_cancelled(address, judge(&sandbox, &repository, &job, &commit)).await {
                Err(Error::Superseded) => return Ok(sandbox.end_processes().await?),
                judged => judged?,
            };
        // A sandbox that has stopped, or filled its disk, may be why a check failed.
        sandbox.require_room().await?;
        let Report { checks, screenshot } = match verdict {
            Ok(report) => report,
            Err(NoVerdict::Errored(why)) => return self.abandon_unchecked(order, Some(fence), &why).await,
            Err(NoVerdict::Interrupted(error)) => return Err(error.into()),
        };
        if let Some(jpeg) = screenshot {
            self.history.save_blob(address.project, Blob::Screenshot(commit.as_str()), jpeg).await?;
            self.store.set_screenshot(address.project, &commit).await?;
        }
        let ended = |name, outcome| checks.iter().any(|check| (check.name, check.outcome) == (name, outcome));
        if ended(CheckName::Preview, CheckOutcome::Passed) && !self.has_announced_preview(&session) {
            self.announce_preview(address.session, &sandbox).await?;
        }

        let mut tx = self.store.lock_fenced(fence).await?;
        if !changed_checks.is_empty() {
            let text =
                format!("This turn changed how the project is checked: {}.", clip(&changed_checks.join(", "), 1000));
            tx.append(event(":checks", Body::warning(NoticeCode::ChecksChanged, text))).await?;
        }
        if ended(CheckName::Render, CheckOutcome::Absent) {
            tx.append(event(":render", Body::warning(NoticeCode::RenderAbsent, NO_BROWSER))).await?;
        }
        tx.append(event("", Body::VerificationCompleted(VerificationCompleted { job_id: job.id, checks }))).await?;
        Ok(tx.commit().await?)
    }

    /// Nothing was learned about the project, so a repair would be paid for with nothing to mend.
    pub(super) async fn abandon_unchecked(&self, order: &Order, held: Option<Fence>, why: &str) -> Result<()> {
        let text =
            format!("The checks could not be run: {}. The changes are committed, but not verified.", clip(why, 2000));
        let (tx, job) = self.begin_holding(order, held).await?;
        let notice = Body::warning(NoticeCode::ChecksErrored, text);
        self.complete_job(tx, order.address, JobOutcome::Abandoned, Some(NewEvent::new(job.id, None, notice))).await?;
        Ok(self.store.ask_for_save(order.address.session).await?)
    }
}

/// Also names the parts of checks that the user's turn changed, when it is that turn's work that is judged.
async fn judge(
    sandbox: &Sandbox,
    repository: &Repository,
    job: &Job,
    commit: &CommitSha,
) -> Result<(Result<Report, NoVerdict>, Vec<String>)> {
    let users_commit = job.commits().next().unwrap_or(commit).as_str();
    let start = repository.parent(users_commit).await?;
    let at_start = definitions(repository, start.as_deref().unwrap_or(users_commit)).await?;
    let now = definitions(repository, commit.as_str()).await?;
    if users_commit != commit.as_str()
        && let Some(failure) = now.tampering(&at_start, &definitions(repository, users_commit).await?)
    {
        return Ok((Ok(Report::failing(failure)), Vec::new()));
    }
    // An earlier worker's check may still be running.
    sandbox.end_processes().await?;
    let changed = if job.repairs() == 0 && !job.is_change(ChangeKind::Import) {
        now.changes_since(&at_start)
    } else {
        Vec::new()
    };
    Ok((siesta_verify::run(sandbox, &now).await, changed))
}

pub(super) async fn definitions(repository: &Repository, commit: &str) -> Result<Definitions> {
    let manifest = repository.files(commit, vec![MANIFEST.into()]).await?.pop();
    let files = repository.entries(commit).await?.into_iter().map(|entry| (entry.path, entry.blob_id));
    Ok(Definitions::new(manifest.as_ref().map(|file| file.content.as_slice()), files.collect()))
}
