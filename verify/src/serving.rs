//! How a built commit is served while it is judged: as it would be once published, wherever it could be.

use std::path::Path;

use serde::Serialize;
use siesta_sandbox::{PREVIEW_PORT, Sandbox};

use crate::{Definitions, NoVerdict, command, output::Output};

pub const AS_BUILT: &str = "/tmp/as-built";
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

    pub fn is_dev_server(&self) -> bool {
        matches!(self, Self::Running { .. })
    }

    /// A static build's files in the copy that `keep_as_built` makes, where no test writes.
    pub fn as_built(&self) -> Option<Self> {
        let Self::Files { folder } = self else { return None };
        Some(Self::Files { folder: Path::new(AS_BUILT).join(folder).to_str()?.into() })
    }

    /// Ends the app, and throws away whatever it has written since `keep_as_built`.
    pub async fn start_afresh(&self, room: &Sandbox) -> Result<(), NoVerdict> {
        room.shut_down().await?;
        command::prepare(room, &restore_as_built()).await?;
        if self.is_dev_server() {
            room.start_preview().await?;
            room.probe().await?;
        }
        Ok(())
    }
}

/// The command that copies all but the packages aside.
pub fn keep_as_built() -> String {
    format!("mkdir {AS_BUILT} && {ALL_BUT_PACKAGES} -exec cp -a -t {AS_BUILT} {{}} +")
}

pub fn restore_as_built() -> String {
    format!("{ALL_BUT_PACKAGES} -exec rm -rf {{}} + && cp -a {AS_BUILT}/. .")
}
