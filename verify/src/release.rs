//! Builds a checkpoint's release, and sees it work before anyone else is shown it.

use siesta_events::CheckName;
use siesta_sandbox::{Scratch, proto};

use crate::{
    Checkout, NoVerdict, Report, command, install, judge, kept_build,
    output::{self, Output},
    server_release::{self, ServerBuild},
    serving::Serving,
};

const HAS_A_SERVER: &str = "The app has a server, but no `start` script that runs it. Ask for one in a message.";

pub enum Release {
    Files(Vec<proto::File>),
    Server(ServerBuild),
    /// The reason, for the owner.
    Refused(String),
}

/// The tour and the flows run again, on these very files: an environment value may have changed since the checkpoint,
/// or differ live, and an app that worked with its dev server may not without it.
pub async fn build_release(checkout: &Checkout<'_>) -> Result<Release, NoVerdict> {
    let Checkout { room, commit, .. } = checkout;
    if commit.command_for(CheckName::Build).is_none() && !commit.starts_a_server() && commit.pages_folder().is_none() {
        return Ok(Release::Refused("Its package.json has no `build` script. Ask for one in a message.".into()));
    }
    let mut report = Report::default();
    if !report.passes(install::check(checkout).await?) || !report.passes(output::build(checkout).await?) {
        return Ok(refusal("The build failed:", &report));
    }
    room.disconnect().await?;
    release(checkout, output::find(checkout).await?).await
}

/// The same in a room where the checks have passed, without building again. It returns `None` if their build will not do.
pub async fn release_kept_build(checkout: &Checkout<'_>) -> Result<Option<Release>, NoVerdict> {
    match kept_build::restore(checkout).await? {
        Some(output) => release(checkout, output).await.map(Some),
        None => Ok(None),
    }
}

async fn release(checkout: &Checkout<'_>, Output { folder, server }: Output) -> Result<Release, NoVerdict> {
    let Checkout { room, commit, .. } = checkout;
    let mut report = Report::default();
    let is_surely_a_server = folder.is_none() || commit.has_own_server() && commit.surely_starts_a_server();
    if server.is_some() || (commit.starts_a_server() && is_surely_a_server) {
        return Ok(server_release::pack_and_try(checkout, server)
            .await?
            .map_or_else(Release::Refused, Release::Server));
    }
    let Some(folder) = folder else {
        return Ok(Release::Refused("The build wrote no index.html, and no `start` script runs a server.".into()));
    };

    let source = if folder.starts_with('/') { folder.clone() } else { command::quoted(&folder) };
    command::prepare(room, &format!("cp -rL {source} {}", Scratch::Site.path())).await?;
    let site = room.in_scratch(Scratch::Site);
    let proto::Inventory { entries, left_out, .. } = site.scan(Vec::new()).await?;
    if let Some(path) = left_out.first() {
        let why = format!("The build is past the limits of 20 MB a file, 200 MB and 20,000 files, at {path}.");
        return Ok(Release::Refused(why));
    }
    let files = site.fetch(entries.into_iter().map(|entry| entry.path).collect()).await?;

    let serving = Serving::Files { folder };
    // What an app with a server leaves of the template is not that app.
    let expects_app = commit.has_own_server() || commit.has_an_app_beyond(checkout.template);
    if !report.passes(judge::tour(checkout, &serving, expects_app).await?)
        || !report.passes(judge::flows(checkout, &serving).await?)
    {
        let server = if commit.has_own_server() { HAS_A_SERVER } else { "" };
        return Ok(refusal(format!("{server} The built site does not work:").trim_start(), &report));
    }
    if commit.has_own_server() && report.tour().is_none() {
        return Ok(Release::Refused(HAS_A_SERVER.into()));
    }
    Ok(Release::Files(files))
}

fn refusal(what: &str, report: &Report) -> Release {
    Release::Refused(format!("{what}\n{}", report.failure().map_or("", |failure| &failure.output)))
}
