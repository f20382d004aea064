//! Publishing a checkpoint. It is built beside the workspace from its committed files alone, so none of the app's data
//! can end up in it.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use siesta_events::{Body, CheckName, CheckOutcome, CommitSha, FailureReason, Job, NewEvent, payload::SitePublished};
use siesta_history::Blob;
use siesta_sandbox::{Sandbox, Scratch, WORKSPACE, blob_id, proto};
use siesta_store::{Fence, SessionRow};
use siesta_verify::{NoVerdict, run_command};
use siesta_workflows::Order;

use super::{running_turn, turn::turn_completed, verification::definitions};
use crate::{
    Error, Result, Runtime,
    sandboxes::{PACKAGE_FILES, workspace},
};

const OUTPUT_FOLDERS: &str = "dist build out .output/public";
const UPLOADS_AT_ONCE: usize = 8;

impl Runtime {
    pub(super) async fn publish(
        self: &Arc<Self>,
        order: &Order,
        session: &SessionRow,
        sandbox: &Sandbox,
        fence: Fence,
        job: &Job,
    ) -> Result<()> {
        let commit = &job.change.as_ref().ok_or(Error::Superseded)?.commit_sha;
        let sandbox = sandbox.clone().at_epoch(fence.epoch);
        let files = match self.unless_cancelled(order.address, self.build(&sandbox, session, commit)).await? {
            Ok(files) => files,
            Err(why) => {
                let message = format!("Nothing was published. {why}");
                return self.fail_turn_holding(order, Some(fence), FailureReason::Internal, message).await;
            }
        };
        let upload = async |proto::File { path, content, .. }| {
            let id = blob_id(&content);
            self.history.save_blob(session.project, Blob::Published(&id), content).await.map(|()| (path, id))
        };
        let files = futures::stream::iter(files).map(upload).buffer_unordered(UPLOADS_AT_ONCE).try_collect().await?;

        let turn = running_turn(job)?;
        let mut tx = self.store.lock_fenced(fence).await?;
        tx.add_release(session.project, job.id, commit, files).await?;
        tx.serve_release(session.project, Some(job.id)).await?;
        let url = self.settings.previews.site_url_for(&tx.site_key(session.project).await?);
        let published = SitePublished { url, release_id: job.id, commit_sha: commit.clone() };
        tx.append(NewEvent::new(job.id, Some(turn.id), Body::SitePublished(published))).await?;
        tx.append(turn_completed(turn, None)).await?;
        Ok(tx.commit().await?)
    }

    /// The inner error is the project's, for its owner.
    async fn build(
        &self,
        sandbox: &Sandbox,
        session: &SessionRow,
        commit: &CommitSha,
    ) -> Result<Result<Vec<proto::File>, String>> {
        let repository = self.repository(session.project).await?;
        let Some(build) = definitions(&repository, commit.as_str()).await?.site_build() else {
            return Ok(Err("Its package.json has no `build` script. Ask for one in a message.".into()));
        };
        let (source, site) = (Scratch::Source.path(), Scratch::Site.path());
        let run = async |command: String| match run_command(sandbox, CheckName::Build, &command).await {
            Ok(check) => Ok((check.outcome != CheckOutcome::Passed).then_some(check.output)),
            Err(NoVerdict::Errored(why)) => Ok(Some(why)),
            Err(NoVerdict::Interrupted(error)) => Err(error),
        };
        // An earlier worker's build may still be running.
        sandbox.end_processes().await?;
        run(format!("rm -rf {source} {site}")).await?;
        let paths = repository.entries(commit.as_str()).await?.into_iter().map(|entry| entry.path).collect();
        let files = workspace::to_sandbox(repository.files(commit.as_str(), paths).await?);
        sandbox.in_scratch(Scratch::Source).apply(Vec::new(), files).await?;

        let packages_of = |commit: &CommitSha| {
            let (repository, commit) = (repository.clone(), commit.to_string());
            async move { repository.files(&commit, PACKAGE_FILES.iter().map(ToString::to_string).collect()).await }
        };
        let install = match packages_of(commit).await? == packages_of(&session.commit).await? {
            true => format!("ln -s {WORKSPACE}/node_modules"),
            false => "npm install --no-save".into(),
        };
        let script = format!(
            "set -e; cd {source}; {install}; {build}
             for out in {OUTPUT_FOLDERS}; do [ -f $out/index.html ] && exec cp -rL $out {site}; done
             echo 'The build left no index.html in any of: {OUTPUT_FOLDERS}. Only static sites can be published.'; exit 1"
        );
        if let Some(output) = run(script).await? {
            return Ok(Err(format!("The build failed:\n{output}")));
        }
        let output = sandbox.in_scratch(Scratch::Site);
        let proto::Inventory { entries, left_out } = output.scan(Vec::new()).await?;
        if let Some(path) = left_out.first() {
            return Ok(Err(format!(
                "The build is past the limits of 20 MB a file, 200 MB and 20,000 files, at {path}."
            )));
        }
        let files = output.fetch(entries.into_iter().map(|entry| entry.path).collect()).await?;
        run(format!("rm -rf {source} {site}")).await?;
        Ok(Ok(files))
    }
}
