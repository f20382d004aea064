//! Publishing a checkpoint. It is built beside the workspace from its committed files alone, so none of the app's data
//! can end up in it.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use siesta_events::{CheckName, CheckOutcome, CommitSha, FailureReason};
use siesta_history::{Blob, Repository};
use siesta_sandbox::{Sandbox, Scratch, WORKSPACE, blob_id, proto};
use siesta_store::SiteFile;
use siesta_verify::{NoVerdict, run_command};

use super::{commit::turn_completed, ready_sandbox, requested_commit, running_turn, verification::definitions};
use crate::{
    Error, Result,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::{PACKAGE_FILES, Workspaces, source::to_sandbox},
};

const OUTPUT_FOLDERS: &str = "dist build out .output/public";
const UPLOADS_AT_ONCE: usize = 8;

pub async fn publish(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let (job, epoch) = fence.take_over(Writes::new()).await?;
    let sandbox = sandbox.at_epoch(epoch);
    let commit = requested_commit(&job)?;
    let repository = workspaces.repository(session.project).await?;
    let built = fence.unless_cancelled(build(&sandbox, &repository, commit, &session.commit)).await?;

    let upload = async |proto::File { path, content, .. }| {
        let blob_id = blob_id(&content);
        workspaces.save_blob(session.project, Blob::Published(&blob_id), content).await?;
        Result::<_>::Ok(SiteFile { path, blob_id })
    };
    let files = futures::stream::iter(built).map(upload).buffer_unordered(UPLOADS_AT_ONCE).try_collect().await?;
    let turn = running_turn(&job)?;
    Ok(vec![Write::Release { turn: turn.id, commit: commit.clone(), files }, turn_completed(turn, None)])
}

/// Returns the site's files. `installed` is the commit whose packages the workspace has.
async fn build(
    sandbox: &Sandbox,
    repository: &Repository,
    commit: &CommitSha,
    installed: &CommitSha,
) -> Result<Vec<proto::File>> {
    let Some(build) = definitions(repository, commit.as_str()).await?.site_build() else {
        return Err(not_published("Its package.json has no `build` script. Ask for one in a message."));
    };
    let source = Scratch::Source.path();
    let site = Scratch::Site.path();
    let clean_up = format!("rm -rf {source} {site}");
    // An earlier worker's build may still be running.
    sandbox.end_processes().await?;
    output_if_failed(sandbox, &clean_up).await?;
    let paths = repository.entries(commit.as_str()).await?.into_iter().map(|entry| entry.path).collect();
    let files = to_sandbox(repository.files(commit.as_str(), paths).await?);
    sandbox.in_scratch(Scratch::Source).apply(Vec::new(), files).await?;

    let package_files = || PACKAGE_FILES.iter().map(ToString::to_string).collect();
    let has_same_packages = repository.files(commit.as_str(), package_files()).await?
        == repository.files(installed.as_str(), package_files()).await?;
    let install =
        if has_same_packages { format!("ln -s {WORKSPACE}/node_modules") } else { "npm install --no-save".into() };
    let script = format!(
        "set -e; cd {source}; {install}; {build}
         for out in {OUTPUT_FOLDERS}; do [ -f $out/index.html ] && exec cp -rL $out {site}; done
         echo 'The build left no index.html in any of: {OUTPUT_FOLDERS}. Only static sites can be published.'; exit 1"
    );
    if let Some(output) = output_if_failed(sandbox, &script).await? {
        return Err(not_published(&format!("The build failed:\n{output}")));
    }
    let output = sandbox.in_scratch(Scratch::Site);
    let proto::Inventory { entries, left_out } = output.scan(Vec::new()).await?;
    if let Some(path) = left_out.first() {
        let why = format!("The build is past the limits of 20 MB a file, 200 MB and 20,000 files, at {path}.");
        return Err(not_published(&why));
    }
    let files = output.fetch(entries.into_iter().map(|entry| entry.path).collect()).await?;
    output_if_failed(sandbox, &clean_up).await?;
    Ok(files)
}

async fn output_if_failed(sandbox: &Sandbox, command: &str) -> Result<Option<String>> {
    match run_command(sandbox, CheckName::Build, command).await {
        Ok(check) if check.outcome == CheckOutcome::Passed => Ok(None),
        Ok(check) => Ok(Some(check.output)),
        Err(NoVerdict::Errored(why)) => Ok(Some(why)),
        Err(NoVerdict::Interrupted(error)) => Err(error.into()),
    }
}

fn not_published(why: &str) -> Error {
    Error::turn_failed(FailureReason::Internal, format!("Nothing was published. {why}"))
}
