//! How a built commit is served while it is judged: as it would be once published, wherever it could be.

use serde::Serialize;
use siesta_sandbox::{PREVIEW_PORT, Sandbox};

use crate::{Definitions, NoVerdict, command, output::Output};

const AS_BUILT: &str = "/tmp/as-built";
const ALL_BUT_PACKAGES: &str = "find . -mindepth 1 -maxdepth 1 ! -name node_modules";

/// `sandbox/browser/src/protocol.ts` has the same.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Serving {
    Files {
        folder: String,
    },
    /// The `start` script, or else the command for a framework's server.
    Script {
        #[serde(skip_serializing_if = "Option::is_none")]
        command: Option<String>,
    },
    Running {
        url: String,
    },
}

impl Serving {
    pub fn of(output: Output, commit: &Definitions) -> Self {
        match output {
            Output { server: Some(command), .. } => Self::Script { command: Some(command) },
            Output { folder: Some(folder), .. } if !commit.has_own_server() => Self::Files { folder },
            _ if commit.has_start_script() => Self::Script { command: None },
            _ => Self::Running { url: format!("http://localhost:{PREVIEW_PORT}/") },
        }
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
