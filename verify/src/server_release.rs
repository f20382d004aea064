//! Packs a built app that has a server, and sees it work.

use siesta_events::{CheckName, Task};
use siesta_sandbox::{
    Scratch,
    app::{DATA_FOLDER, SEED_TIME},
    proto,
};

use crate::{
    Checkout, MANIFEST, NoVerdict, Report, command, judge,
    serving::{self, Serving},
};

const PART_MEGABYTES: usize = 8;
const MAX_PARTS: usize = 64;
/// Where builds leave the scripts and styles of a page, and the path under which each is served.
const ASSET_FOLDERS: [(&str, &str); 2] =
    [("dist dist/client dist/public client/dist build", "assets"), (".next", "_next")];

/// Where flows and their runner leave files of their own.
const FLOW_OUTPUTS: [&str; 7] = ["e2e", "test", "tests", "test-results", "*playwright*", "*-report", "screenshots"];

pub struct ServerBuild {
    pub command: String,
    /// The parts of a `.tar.gz`, in order.
    pub archive: Vec<Vec<u8>>,
    /// What a tab that stays open may still ask for after the next release, by the path that it would ask.
    pub assets: Vec<proto::File>,
    pub tasks: Vec<Task>,
}

/// `command` takes the place of the `start` script. The inner error is the reason for a refusal, for the owner.
pub async fn pack_and_try(
    checkout: &Checkout<'_>,
    command: Option<String>,
) -> Result<Result<ServerBuild, String>, NoVerdict> {
    let Checkout { room, commit, .. } = checkout;
    let declared = commit.declared().map_err(NoVerdict::Errored)?;
    // It is packed first, because the app may write once it runs.
    let packed = command::run_command(room, CheckName::Build, &pack_script(declared.files.as_deref())).await?;
    if let Some(failure) = Report::from(packed).failure() {
        return Ok(Err(format!("Its files cannot be packed:\n{}", failure.output)));
    }
    let parts = command::prepare(room, &format!("ls {}", Scratch::Release.path())).await?;
    if parts.lines().count() > MAX_PARTS {
        let most = MAX_PARTS * PART_MEGABYTES;
        return Ok(Err(format!("Packed, it is past the limit of {most} MB. Name what it needs in `siesta.files`.")));
    }
    let parts = room.in_scratch(Scratch::Release).fetch(parts.lines().map(Into::into).collect()).await?;
    let assets = assets(checkout).await?;

    command::prepare(room, &serving::keep_as_built()).await?;
    let serving = Serving::Script { command: command.clone() };
    let mut report = Report::default();
    if report.passes(judge::tour(checkout, &serving, true).await?) {
        let mut written = written_outside_data(checkout).await?;
        if written.is_none() {
            serving.start_afresh(room).await?;
            report.passes(judge::flows(checkout, &serving).await?);
            written = written_outside_data(checkout).await?;
        }
        if let Some(path) = written {
            return Ok(Err(format!(
                "The app writes {path}, but only what is in DATA_DIR is kept. Ask for it to be written there."
            )));
        }
    }
    if let Some(failure) = report.failure() {
        return Ok(Err(format!("The built app does not work:\n{}", failure.output)));
    }
    let archive = parts.into_iter().map(|part| part.content).collect();
    Ok(Ok(ServerBuild {
        command: command.unwrap_or_else(|| commit.start_command()),
        archive,
        assets,
        tasks: declared.tasks,
    }))
}

fn pack_script(declared: Option<&[String]>) -> String {
    let paths = match declared {
        Some(files) => {
            files.iter().map(String::as_str).chain([MANIFEST]).map(command::quoted).collect::<Vec<_>>().join(" ")
        }
        None => ".".into(),
    };
    let folder = Scratch::Release.path();
    format!(
        "set -eo pipefail; mkdir {folder}
        [ ! -d {DATA_FOLDER} ] || find {DATA_FOLDER} -type f -exec touch -d @{SEED_TIME} {{}} +
        tar --create --exclude=./node_modules/.cache --exclude=./.next/cache {paths} | gzip -1 |
            split --bytes={PART_MEGABYTES}M --numeric-suffixes --suffix-length=4 - {folder}/"
    )
}

async fn assets(checkout: &Checkout<'_>) -> Result<Vec<proto::File>, NoVerdict> {
    let site = Scratch::Site.path();
    let [(client_folders, assets), (next_folder, next)] = ASSET_FOLDERS;
    // Only a folder with a page in it is known to be the client's. A server's bundle has `assets` too.
    let gather = format!(
        "mkdir -p {site}/{next}
        for out in {client_folders}; do [ -f $out/index.html ] && cp -r $out/{assets} {site}/; done
        cp -r {next_folder}/static {site}/{next}/; true"
    );
    command::prepare(checkout.room, &gather).await?;
    let site = checkout.room.in_scratch(Scratch::Site);
    let entries = site.scan(Vec::new()).await?.entries;
    Ok(site.fetch(entries.into_iter().map(|entry| entry.path).collect()).await?)
}

/// Live, all but the data is read-only, so such a write would fail there.
async fn written_outside_data(checkout: &Checkout<'_>) -> Result<Option<String>, NoVerdict> {
    let of_flows = FLOW_OUTPUTS.map(|name| format!("-o -name '{name}'")).join(" ");
    let find = format!(
        r"find . \( -path ./{DATA_FOLDER} -o -name .next -o -name node_modules {of_flows} \) -prune \
            -o -type f -newer {} -printf '%P\n' -quit",
        Scratch::Site.path()
    );
    Ok(command::prepare(checkout.room, &find).await?.lines().next().map(Into::into))
}
