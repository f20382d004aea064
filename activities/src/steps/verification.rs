//! Runs the checks on the latest commit, and records the verdict.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use siesta_events::{
    Attempts, Body, CheckName, CheckOutcome, Decision, EffectId, EnvScope, Job, JobKind, JobOutcome, NoticeCode, clip,
    payload::{ApprovalRequested, JobRef, VerificationCompleted},
};
use siesta_history::{Blob, Repository};
use siesta_sandbox::Sandbox;
use siesta_store::SessionRow;
use siesta_verify::{Definitions, Earlier, MANIFEST, Report, changed_checks, is_test};

use super::{
    clean_room::{CleanRooms, Learned},
    gate, ready_sandbox,
};
use crate::{
    Error, Result,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::{Workspaces, install_packages, source::definitions},
};

const NO_BROWSER: &str = "The operator has turned the browser off (SIESTA_CHROMIUM), so the app was not tried in one, \
                          and could be blank.";
/// How the id of a request for hosts begins.
const CHECKS_REQUEST: &str = "checks-";
const UPLOADS_AT_ONCE: usize = 8;

/// What comparing the latest commit with those before it shows.
enum Comparison {
    Tampered(Report),
    /// The commit may be checked. It may have changed the checks in a way that its owner should hear of.
    Fair(Option<(NoticeCode, String)>),
}

pub async fn verify(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let (turn, attempts) = fence
        .view(|fold, job| job.turns.last().map(|turn| turn.id).zip(fold.jobs.attempts()).ok_or(Error::Superseded))
        .await?;
    let event = |suffix: &str, body| Write::event(format!("{turn}{suffix}"), None, body);
    let job_id = fence.input().address.job;
    let (job, epoch) = fence.take_over(vec![event("", Body::VerificationStarted(JobRef { job_id }))]).await?;
    let sandbox = sandbox.at_epoch(epoch);
    if has_been_given_hosts(&job) {
        fence.unless_cancelled(open_hosts_to_preview(fence, sandboxes, &sandbox)).await?;
    }

    let repository = workspaces.repository(session.project).await?;
    let mut writes = Writes::new();
    let report = match compare(&repository, &job, &attempts).await? {
        Comparison::Tampered(report) => report,
        Comparison::Fair(notice) => {
            writes.extend(notice.map(|(code, text)| event(":checks", Body::warning(code, text))));
            let rooms = CleanRooms {
                sandbox: &sandbox,
                session: &session,
                workspaces,
                repository: &repository,
                side: EnvScope::Preview,
            };
            let is_a_models_work = attempts.is_a_models_work;
            let checking = rooms.run(
                fence,
                &session.commit,
                |checkout| Box::pin(siesta_verify::run(checkout, is_a_models_work)),
                Report::has_a_good_build,
            );
            match checking.await? {
                Learned::Verdict(report) => report,
                Learned::Nothing(why) => return Ok(writes.into_iter().chain(abandon_unchecked(&job, &why)).collect()),
                Learned::NeedsHosts { command, hosts } => {
                    let hosts = hosts.iter().map(ToString::to_string).collect();
                    let tool_call_id = EffectId(format!("{CHECKS_REQUEST}{epoch}"));
                    return Ok(gate::ask(None, ApprovalRequested { job_id, tool_call_id, command, hosts }));
                }
            }
        }
    };

    if report.has_a_good_build() {
        writes.push(Write::KeepBuiltRoom { epoch });
    }
    writes.extend(save_pictures(workspaces, &session, &report).await?);
    let outcome_of = |name| report.check(name).map(|check| check.outcome);
    if outcome_of(CheckName::Preview) == Some(CheckOutcome::Passed) && !sandboxes.has_announced_preview(&session) {
        let probed = fence.unless_cancelled(async { Ok(siesta_verify::probe(&sandbox).await) }).await?;
        if probed.is_ok_and(|preview| preview.outcome == CheckOutcome::Passed) {
            writes.push(Write::AnnouncePreview { generation: sandbox.name().generation });
        }
    }
    if outcome_of(CheckName::Render) == Some(CheckOutcome::Absent) {
        writes.push(event(":render", Body::warning(NoticeCode::RenderAbsent, NO_BROWSER)));
    }
    writes.extend(old_failures(&report).into_iter().map(|body| event(":old", body)));
    writes.push(event("", Body::VerificationCompleted(VerificationCompleted { job_id, checks: report.checks })));
    Ok(writes)
}

fn has_been_given_hosts(job: &Job) -> bool {
    let answer = job.turns.last().and_then(|turn| turn.approval.as_ref()?.1.as_ref());
    answer.is_some_and(|answer| {
        answer.decision == Decision::Approved && answer.tool_call_id.0.starts_with(CHECKS_REQUEST)
    })
}

/// The session's own install and dev server went without them too. If that install fails, so will the check.
async fn open_hosts_to_preview(fence: &Fence<'_>, sandboxes: &Sandboxes, sandbox: &Sandbox) -> Result<()> {
    sandboxes.grant(sandbox, &fence.view(|fold, _| Ok(fold.grants.clone())).await?).await?;
    install_packages(sandbox, &[MANIFEST.into()]).await?;
    Ok(sandbox.start_preview().await?)
}

/// What the owner and the model are told when failures that came with the import are first recorded.
fn old_failures(report: &Report) -> Vec<Body> {
    let recorded = report.checks.iter().filter(|check| !check.findings.is_empty());
    let names = recorded.clone().map(|check| format!("`{}`", check.name)).collect::<Vec<_>>().join(", ");
    if names.is_empty() {
        return Vec::new();
    }
    let notice = format!(
        "These checks already failed when the project was imported: {names}. What fails there today costs no repair \
         and bars no release, but anything new does. You can ask for it to be mended."
    );
    let mut note =
        format!("These checks failed at import: {names}. Add no failure, and mend these only if you are asked.");
    for check in recorded {
        note += &format!("\n\n`{}`:\n{}", check.name, clip(&check.output, 1000));
    }
    vec![Body::note(note), Body::warning(NoticeCode::OldFailures, notice)]
}

/// Nothing was learned about the project, so a repair would be paid for with nothing to mend.
pub fn abandon_unchecked(job: &Job, why: &str) -> Writes {
    let text = format!(
        "The checks could not be run: {}. The changes are committed, but not verified. Checking again is free.",
        clip(why.trim_end_matches('.'), 2000)
    );
    let notice = Write::event(job.id, None, Body::warning(NoticeCode::ChecksErrored, text));
    vec![notice, Write::RequestSave, Write::EndJob(JobOutcome::Abandoned)]
}

async fn compare(repository: &Repository, job: &Job, attempts: &Attempts) -> Result<Comparison> {
    let (asked, repairs) = attempts.commits.split_first().ok_or(Error::Superseded)?;
    let start = repository.parent(asked.as_str()).await?;
    let start = start.as_deref().unwrap_or(asked.as_str());
    let listed = |paths: Vec<String>| (!paths.is_empty()).then(|| clip(&paths.join(", "), 1000).into_owned());

    let Some((latest, earlier_repairs)) = repairs.split_last() else {
        // What an earlier job's commit changed, or an import's last one, is no news to its owner.
        let is_news =
            attempts.author == job.id && job.repairs() == 0 && !matches!(job.kind, JobKind::Import | JobKind::Check);
        if !is_news {
            return Ok(Comparison::Fair(None));
        }
        let changed =
            changed_checks(&with_tests(repository, asked.as_str()).await?, &with_tests(repository, start).await?);
        let advice = "That is fine if your request needed it. If not, ask why, or undo the job.";
        let text =
            listed(changed).map(|parts| format!("This job changed how the project is checked: {parts}. {advice}"));
        return Ok(Comparison::Fair(text.map(|it| (NoticeCode::ChecksChanged, it))));
    };
    let mut earlier = Earlier::new(with_tests(repository, start).await?, with_tests(repository, asked.as_str()).await?);
    for commit in earlier_repairs {
        earlier.add_repair(with_tests(repository, commit.as_str()).await?);
    }
    let now = with_tests(repository, latest.as_str()).await?;
    if let Some(failure) = earlier.tampering(&now) {
        return Ok(Comparison::Tampered(failure.into()));
    }
    let text = listed(earlier.corrected_tests(&now));
    let text = text.map(|tests| format!("A repair corrected a test that was written for this request: {tests}."));
    Ok(Comparison::Fair(text.map(|text| (NoticeCode::TestsCorrected, text))))
}

async fn with_tests(repository: &Repository, commit: &str) -> Result<Definitions> {
    let defined = definitions(repository, commit).await?;
    let tests = repository.files(commit, defined.paths().filter(|path| is_test(path)).cloned().collect()).await?;
    Ok(defined.with_tests(tests.into_iter().map(|file| (file.path, file.content))))
}

/// Returns the write that makes the front page the project's picture, if the tour has passed.
pub async fn save_pictures(workspaces: &Workspaces, session: &SessionRow, report: &Report) -> Result<Option<Write>> {
    let mut blobs: Vec<_> = report.pictures.iter().map(|(id, bytes)| (Blob::Image(id), bytes.as_slice())).collect();
    blobs.extend(report.front_page().map(|jpeg| (Blob::Screenshot(session.commit.as_str()), jpeg)));
    let uploads: Vec<_> =
        blobs.into_iter().map(|(blob, bytes)| workspaces.save_blob(session.project, blob, bytes.to_vec())).collect();
    futures::stream::iter(uploads).buffer_unordered(UPLOADS_AT_ONCE).try_collect::<()>().await?;
    if report.front_page().is_none() {
        return Ok(None);
    }
    if let Err(error) = workspaces.prune_screenshots(session.project).await {
        tracing::warn!(%error, "old screenshots are left until the next checks");
    }
    Ok(Some(Write::Screenshot(session.commit.clone())))
}
