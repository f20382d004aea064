//! How a built commit is served while it is judged: as it would be once published, wherever it could be.

use serde::Serialize;
use siesta_events::CheckName::Build;
use siesta_sandbox::{PREVIEW_PORT, Sandbox};

use crate::{Definitions, NoVerdict, command};

pub const OUTPUT_FOLDERS: &str = "dist build out .output/public";
const AS_BUILT: &str = "/tmp/as-built";
const ALL_BUT_PACKAGES: &str = "find . -mindepth 1 -maxdepth 1 ! -name node_modules";

/// `sandbox/browser/src/protocol.ts` has the same.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Serving {
    Files { folder: String },
    Script,
    Running { url: String },
}

impl Serving {
    pub async fn of(room: &Sandbox, commit: &Definitions) -> Result<Self, NoVerdict> {
        Ok(match static_output(room, commit).await? {
            Some(folder) if !commit.has_own_server() => Self::Files { folder },
            _ if commit.has_start_script() => Self::Script,
            _ => Self::Running { url: format!("http://localhost:{PREVIEW_PORT}/") },
        })
    }

    /// Whether the app's code runs outside the browser, where it can leave files for the next check to find.
    pub fn has_data(&self) -> bool {
        !matches!(self, Self::Files { .. })
    }

    /// Ends the app, and throws away whatever it has written since `keep_as_built`.
    pub async fn start_afresh(&self, room: &Sandbox) -> Result<(), NoVerdict> {
        room.shut_down().await?;
        command::prepare(room, &format!("{ALL_BUT_PACKAGES} -exec rm -rf {{}} + && cp -a {AS_BUILT}/. .")).await?;
        if matches!(self, Self::Running { .. }) {
            room.start_preview().await?;
            room.probe().await?;
        }
        Ok(())
    }
}

pub async fn keep_as_built(room: &Sandbox) -> Result<(), NoVerdict> {
    let copy = format!("mkdir {AS_BUILT} && {ALL_BUT_PACKAGES} -exec cp -a -t {AS_BUILT} {{}} +");
    command::prepare(room, &copy).await.map(drop)
}

/// The folder in which the build has left a static site, if it has.
pub async fn static_output(room: &Sandbox, commit: &Definitions) -> Result<Option<String>, NoVerdict> {
    if commit.command_for(Build).is_none() {
        return Ok(None);
    }
    let find = format!("for out in {OUTPUT_FOLDERS}; do [ -f $out/index.html ] && exec echo $out; done; true");
    Ok(command::prepare(room, &find).await?.lines().next().map(str::to_owned))
}
