//! All that a step can change in Postgres.

use siesta_commands::site_settings::site_url;
use siesta_events::{
    ApprovedHost, Body, CommitSha, JobId, JobOutcome, NewEvent, ServerRelease, TurnId, UnfinishedJob,
    payload::{SitePublished, ToolCall, ToolResult},
};
use siesta_sandbox::PreviewBase;
use siesta_store::{PackKind, PackRecord, SessionTx, SiteFile};
use siesta_workflows::JobAddress;

use crate::{Result, sandboxes};

pub type Writes = Vec<Write>;

#[derive(Clone)]
pub enum Write {
    Event(NewEvent),
    /// Logs a tool call and its result, without running it.
    DeclineTool {
        turn: TurnId,
        call: ToolCall,
        output: String,
    },
    /// Records a commit that has been uploaded, and moves the session's branch to it.
    Commit(CommitSha),
    /// Records a commit that has been uploaded, off the branch.
    Shelf(CommitSha),
    /// A turn has ended, so its work in progress must not come back with a later sandbox.
    ForgetSnapshotShelf,
    /// Makes the picture that was uploaded for this commit the project's.
    Screenshot(CommitSha),
    /// Records the job's release, whose files have been uploaded, serves it, and logs `site.published`.
    Release {
        turn: TurnId,
        commit: CommitSha,
        files: Vec<SiteFile>,
    },
    /// Records the job's release, which has been uploaded, and asks the project's live app to switch to it.
    ServerRelease {
        commit: CommitSha,
        files: Vec<SiteFile>,
        server: ServerRelease,
        /// Those that the session may reach.
        hosts: Vec<ApprovedHost>,
    },
    /// Logs `preview.ready`, if that sandbox is still the session's and has not been announced.
    AnnouncePreview {
        generation: u64,
    },
    /// Records that the clean room of this epoch holds a build that may be published.
    KeepBuiltRoom {
        epoch: u64,
    },
    /// Takes the sandbox out of use, until it can be saved.
    RetireSandbox,
    /// Makes the sandbox's save timer due.
    RequestSave,
    /// Ends the job, and starts the next in the queue.
    EndJob(JobOutcome),
    /// Says on the project's card why the job that has just ended failed.
    Cause(String),
    /// Shows this on the project's card, in place of the outcome of the job that has just ended.
    CardOutcome(JobOutcome),
    /// Names the project after its app, unless its owner has named it.
    AppTitle(String),
}

pub struct JobEnd {
    pub outcome: JobOutcome,
    /// The job that was started in its place, and now needs a workflow.
    pub next: Option<UnfinishedJob>,
    /// The session's open plan, which now has something to decide.
    pub plan: Option<JobId>,
}

impl Write {
    /// `scope` tells this event from the session's others of its type.
    pub fn event(scope: impl std::fmt::Display, turn: Option<TurnId>, body: Body) -> Self {
        Self::Event(NewEvent::new(scope, turn, body))
    }
}

impl From<NewEvent> for Write {
    fn from(event: NewEvent) -> Self {
        Self::Event(event)
    }
}

pub(super) async fn apply(
    tx: &mut SessionTx,
    JobAddress { project, job, .. }: JobAddress,
    previews: &PreviewBase,
    writes: Writes,
) -> Result<Option<JobEnd>> {
    let mut end = None;
    for write in writes {
        match write {
            Write::Event(event) => _ = tx.append(event).await?,
            Write::DeclineTool { turn, call, output } => decline_tool(tx, turn, call, output).await?,
            Write::Commit(tip) => tx.record_pack(project, &PackRecord { tip, kind: PackKind::Commit }).await?,
            Write::Shelf(tip) => tx.record_pack(project, &PackRecord { tip, kind: PackKind::Shelf }).await?,
            Write::ForgetSnapshotShelf => tx.forget_snapshot_shelf().await?,
            Write::Screenshot(commit) => tx.set_screenshot(project, &commit).await?,
            Write::Release { turn, commit, files } => {
                tx.add_release(project, job, &commit, files, None).await?;
                tx.serve_release(project, Some(job)).await?;
                tx.withdraw_releases(project).await?;
                let url = site_url(previews, &tx.site_address(project).await?);
                let published = SitePublished { url, release_id: job, commit_sha: commit };
                tx.append(NewEvent::new(job, Some(turn), Body::SitePublished(published))).await?;
            }
            Write::ServerRelease { commit, files, server, hosts } => {
                tx.add_release(project, job, &commit, files, Some(&server)).await?;
                tx.ensure_app(project, hosts).await?;
                tx.ask_for_release(project, job).await?;
            }
            Write::AnnouncePreview { generation } => sandboxes::announce_preview(tx, previews, generation).await?,
            Write::KeepBuiltRoom { epoch } => tx.keep_built_room(epoch).await?,
            Write::RetireSandbox => sandboxes::retire(tx).await?,
            Write::RequestSave => tx.request_save().await?,
            Write::Cause(cause) => tx.set_last_cause(&cause).await?,
            Write::CardOutcome(outcome) => tx.set_last_outcome(outcome).await?,
            Write::AppTitle(title) => tx.set_app_title(project, &title).await?,
            Write::EndJob(outcome) => {
                let next = tx.end_job(job, outcome).await?;
                end = Some(JobEnd { outcome, next, plan: tx.state().open_plan().map(|plan| plan.id) });
            }
        }
    }
    Ok(end)
}

async fn decline_tool(tx: &mut SessionTx, turn: TurnId, call: ToolCall, output: String) -> Result<()> {
    let id = call.tool_call_id.clone();
    let result = ToolResult {
        tool_call_id: id.clone(),
        tool_name: call.tool_name.clone(),
        ok: false,
        output,
        source_digest: None,
        picture: None,
    };
    let event = |body| NewEvent::new(&id, Some(turn), body);
    Ok(tx.decline_tool(event(Body::ToolCall(call)), event(Body::ToolResult(result))).await?)
}
