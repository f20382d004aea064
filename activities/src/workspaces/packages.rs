//! Installing a project's packages, when the files that name them have changed.

use std::time::Duration;

use siesta_events::{Body, NewEvent, NoticeCode, clip};
use siesta_sandbox::{Sandbox, proto};

use crate::Result;

pub const PACKAGE_FILES: &[&str] = &["package.json", "package-lock.json"];
/// With no lock file npm takes the packages that are there for one. If those conflict, it starts without them.
const INSTALL: &str =
    "npm install --no-save || { [ ! -e package-lock.json ] && rm -rf node_modules && npm install --no-save; }";
const INSTALL_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, PartialEq, Eq)]
pub enum Install {
    NotNeeded,
    Done,
    Failed { output: String },
}

/// `written` are the paths that have just been written to the workspace.
pub async fn install_packages(sandbox: &Sandbox, written: &[String]) -> Result<Install> {
    if !written.iter().any(|path| PACKAGE_FILES.contains(&path.as_str())) {
        return Ok(Install::NotNeeded);
    }
    let install = proto::Run {
        command: INSTALL.into(),
        timeout_ms: INSTALL_TIMEOUT.as_millis() as u64,
        keep_bytes: 1000,
        ..Default::default()
    };
    let finished = sandbox.run(install).await?.finish().await?.unless_disk_was_full()?;
    if finished.succeeded() {
        return Ok(Install::Done);
    }
    Ok(Install::Failed { output: clip(finished.plain_output().trim(), 1500).into() })
}

impl Install {
    /// What the model and the owner are told, which is nothing unless it failed.
    pub fn events(&self, scope: impl std::fmt::Display) -> Vec<NewEvent> {
        let Self::Failed { output } = self else { return Vec::new() };
        let text = format!("The project's packages could not be installed:\n{output}");
        let note = Body::note(format!("{text}\nMend that, and run `npm install`."));
        let bodies = [note, Body::warning(NoticeCode::InstallFailed, text)];
        bodies.map(|body| NewEvent::new(format!("install:{scope}"), None, body)).into()
    }
}
