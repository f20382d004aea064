//! Installing a project's packages, when the files that name them have changed.

use siesta_events::{Body, NewEvent, NoticeCode, clip};
use siesta_sandbox::{MAX_FILE_BYTES, Sandbox, template};
use siesta_verify::{
    MANIFEST,
    install::{self, Ending},
};

use crate::Result;

#[derive(Debug, PartialEq, Eq)]
pub enum Install {
    NotNeeded,
    Done,
    Failed { output: String },
}

/// `written` are the paths that have just been written to the workspace.
pub async fn install_packages(sandbox: &Sandbox, written: &[String]) -> Result<Install> {
    if !written.iter().any(|path| install::decides_packages(path)) {
        return Ok(Install::NotNeeded);
    }
    let finished = install::packages(sandbox).await?;
    Ok(match Ending::of(&finished) {
        Ending::Installed | Ending::StaleLock => Install::Done,
        _ => Install::Failed { output: clip(finished.plain_output().trim(), 1500).into() },
    })
}

/// As `install_packages`, in a new sandbox, which has the template's packages.
pub async fn install_over_template(sandbox: &Sandbox, written: Vec<String>) -> Result<Install> {
    let files = template::files();
    let original = files.iter().find(|file| file.path == MANIFEST);
    install_over(sandbox, written, original.map(|file| &*file.content)).await
}

/// As `install_packages`, in a sandbox that has the packages of an earlier manifest. A change of scripts leaves them right.
pub async fn install_over(sandbox: &Sandbox, mut written: Vec<String>, earlier: Option<&[u8]>) -> Result<Install> {
    if written.iter().any(|path| path == MANIFEST)
        && let Some(earlier) = earlier
        && let Ok(manifest) = sandbox.read(MANIFEST, MAX_FILE_BYTES).await
        && install::asks_for_the_same(&manifest.content, earlier)
    {
        written.retain(|path| path != MANIFEST);
    }
    install_packages(sandbox, &written).await
}

impl Install {
    /// What the model and the owner are told, which is nothing unless it failed.
    pub fn events(&self, scope: impl std::fmt::Display) -> Vec<NewEvent> {
        let Self::Failed { output } = self else { return Vec::new() };
        let text = format!("The project's packages could not be installed:\n{output}");
        let note = Body::note(format!("{text}\nMend that, and run `{}`.", install::COMMAND));
        let bodies = [note, Body::warning(NoticeCode::InstallFailed, text)];
        bodies.map(|body| NewEvent::new(format!("install:{scope}"), None, body)).into()
    }
}
