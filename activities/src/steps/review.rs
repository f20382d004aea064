//! The end of a reviewer's turn. Its new flows are run on a clean checkout, and are committed only if one of them fails
//! and nothing else does. Whatever else it changed is put back.

use std::{collections::HashSet, sync::Arc};

use siesta_agent::policy::is_review_flow;
use siesta_events::{
    Body, CheckName, CheckOutcome, CommitSha, EnvScope, FailureReason, Job, Jobs, Turn, clip,
    payload::{JobRef, ReviewCompleted, VerificationCompleted},
};
use siesta_history::{NewCommit, Repository};
use siesta_sandbox::Sandbox;
use siesta_verify::{Report, install::decides_packages};

use super::{
    clean_room::{CleanRooms, Learned},
    commit::{complete_turn, files_changed, in_turn},
    ready_sandbox, running_turn, shelve_now,
    verification::save_pictures,
};
use crate::{
    Error, Result,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::{Install, Workspaces, install_packages, source},
};

/// How often a reviewer is asked to correct flows that prove nothing. After that, its report stands as advice.
const MAX_CORRECTIONS: u32 = 2;
const FLOWS_CONFIG: &str = "playwright.config.ts";
const COMMIT_MESSAGE: &str = "Add the flows that a second look found failing";

pub async fn judge(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let (job, epoch) = fence.take_over(Writes::new()).await?;
    let sandbox = sandbox.at_epoch(epoch);
    let turn = running_turn(&job)?;
    let repository = workspaces.repository(session.project).await?;
    let redactor = workspaces.redactor(&session);
    let message = COMMIT_MESSAGE.into();
    let changes =
        source::capture(&sandbox, &repository, &session.commit, &redactor, message, turn.replied_at).await?.changes;
    let changed = changes.delete.len() + changes.write.len();
    let is_a_flow = |path: &&String| path.starts_with("e2e/") || path.contains(".e2e.");
    let mut misplaced: Vec<_> = changes.write.iter().map(|file| &file.path).filter(is_a_flow).cloned().collect();
    let flows = only_flows(&repository, &session.commit, changes).await?;
    misplaced.retain(|path| flows.write.iter().all(|file| file.path != *path));
    let may_correct = turn.times_sent_back < MAX_CORRECTIONS;
    let correction = |note: String| vec![in_turn(turn, &format!(":flows:{}", turn.times_sent_back), Body::note(note))];
    // A finding must not be dropped for the name of its file.
    if may_correct && !misplaced.is_empty() {
        return Ok(correction(format!(
            "Only new files named e2e/review-NAME.e2e.ts are kept, so these changes of yours would be lost: {}. Put what \
             you are sending back in such a file, under a new title, undo the rest, and then give your report again.",
            clip(&misplaced.join(", "), 1000)
        )));
    }
    let has_other_changes = changed > flows.write.len();

    let mut finding = None;
    if let Some(commit) = source::upload_if_any(&repository, flows).await? {
        let rooms = CleanRooms {
            sandbox: &sandbox,
            session: &session,
            workspaces,
            repository: &repository,
            side: EnvScope::Preview,
        };
        let report = run_checks(fence, &rooms, &commit).await?;
        let earlier = fence.view(|fold, _| Ok(earlier_flows(&fold.jobs))).await?;
        match failed_flows(&report, &earlier) {
            Ok(titles) => finding = Some((commit, report, titles)),
            Err(note) if may_correct => return Ok(correction(note)),
            Err(_) => {}
        }
    }

    // The workspace may also hold what the app wrote.
    if has_other_changes {
        shelve_now(fence, workspaces, &sandbox, &job).await?;
    }
    put_back(&sandbox, &repository, finding.as_ref().map_or(&session.commit, |(commit, ..)| commit)).await?;
    let Some((commit, report, titles)) = finding else {
        return Ok([completed(&job, turn, Vec::new())].into_iter().chain(complete_turn(turn, None)).collect());
    };
    save_pictures(workspaces, &session, &report).await?;
    let mut writes = files_changed(turn, repository.diff(None, commit.as_str()).await?, &redactor);
    writes.push(completed(&job, turn, titles));
    writes.extend(complete_turn(turn, Some(commit)));
    let verification = VerificationCompleted { job_id: job.id, checks: report.checks };
    writes.push(Write::event(turn.id, None, Body::VerificationStarted(JobRef { job_id: job.id })));
    writes.push(Write::event(turn.id, None, Body::VerificationCompleted(verification)));
    Ok(writes)
}

/// Keeps the flows that are new. In a project that had none, it also keeps what `setup-flows` wrote.
async fn only_flows(repository: &Repository, parent: &CommitSha, mut changes: NewCommit) -> Result<NewCommit> {
    let committed: HashSet<_> =
        repository.entries(parent.as_str()).await?.into_iter().map(|entry| entry.path).collect();
    let is_new_flow = |path: &String| is_review_flow(path) && !committed.contains(path);
    let has_flows = changes.write.iter().any(|file| is_new_flow(&file.path));
    let sets_flows_up = !committed.contains(FLOWS_CONFIG) && changes.write.iter().any(|file| file.path == FLOWS_CONFIG);
    let is_setup = |path: &String| has_flows && sets_flows_up && (path == FLOWS_CONFIG || decides_packages(path));
    changes.write.retain(|file| is_new_flow(&file.path) || is_setup(&file.path));
    changes.delete.clear();
    Ok(changes)
}

async fn run_checks(fence: &Fence<'_>, rooms: &CleanRooms<'_>, commit: &CommitSha) -> Result<Report> {
    let why = match rooms.run(fence, commit, |checkout| Box::pin(siesta_verify::run(checkout, true)), |_| false).await?
    {
        Learned::Verdict(report) => return Ok(report),
        Learned::Nothing(why) => why,
        Learned::NeedsHosts { command, .. } => format!("`{command}` needs a host that has not been approved"),
    };
    let message = format!("The reviewer's flows could not be run: {}.", why.trim_end_matches('.'));
    Err(Error::turn_failed(FailureReason::Internal, message))
}

/// The titles of the flows that the commit under review had.
fn earlier_flows(jobs: &Jobs) -> HashSet<String> {
    let latest = jobs.0.iter().flat_map(|job| &job.turns).rev().find_map(|turn| turn.verification.as_ref());
    let flows = latest.into_iter().flat_map(|checks| &checks.checks).filter(|check| check.name == CheckName::E2e);
    flows.flat_map(|check| &check.tried).map(|flow| flow.title.clone()).collect()
}

/// The titles of the reviewer's flows that fail. If the run shows no such thing, the error says why, for the reviewer.
fn failed_flows(report: &Report, earlier: &HashSet<String>) -> Result<Vec<String>, String> {
    let Some(failure) = report.checks.iter().find(|check| check.is_a_bar()) else {
        return Err(
            "On a clean checkout your flows pass, so they send nothing back. Correct them or delete them, and \
                    then give your report again."
                .into(),
        );
    };
    let flows = failure.tried.iter().filter(|_| failure.name == CheckName::E2e);
    let failed = flows.filter(|flow| flow.outcome == CheckOutcome::Failed && !earlier.contains(&flow.title));
    let titles: Vec<_> = failed.map(|flow| flow.title.clone()).collect();
    if titles.is_empty() {
        return Err(format!(
            "With your flows, the check `{}` fails, and not because a flow with a title of its own found a fault. Correct \
             them or delete them, and then give your report again.\n{}",
            failure.name,
            clip(&failure.output, 4000)
        ));
    }
    Ok(titles)
}

async fn put_back(sandbox: &Sandbox, repository: &Repository, commit: &CommitSha) -> Result<()> {
    let reset = source::reset(sandbox, repository, commit).await?;
    if install_packages(sandbox, &reset.written).await? != Install::NotNeeded {
        sandbox.start_preview().await?;
    }
    Ok(())
}

fn completed(job: &Job, turn: &Turn, failed_flows: Vec<String>) -> Write {
    let report = clip(turn.last_text.trim(), 8000).into_owned();
    in_turn(turn, "", Body::ReviewCompleted(ReviewCompleted { job_id: job.id, report, failed_flows }))
}
