//! Putting a release into a sandbox, and starting it with what a live app is given.

use siesta_commands::site_settings::site_url;
use siesta_events::{EnvScope, JobId, ProjectId, ServerRelease};
use siesta_history::Blob;
use siesta_sandbox::{
    Grant, Scratch, address_variables,
    app::{AppSandbox, SMTP_PORT},
    proto,
};
use siesta_store::AppRow;

use super::AppRunner;
use crate::{Error, Result};

/// The launch of an app that has no server to run.
pub const NO_LAUNCH: &str = "none";

/// What a release is started for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Serve,
    /// It must be seen to work before it serves.
    Switch,
    /// It runs on a copy of the data, reaches no host and sends no mail.
    Trial,
}

impl Purpose {
    /// A server may listen first, and only then fail on its data.
    fn prove_ms(self) -> Option<u64> {
        match self {
            Self::Serve => None,
            Self::Switch => Some(100),
            Self::Trial => Some(1500),
        }
    }
}

impl AppRunner {
    /// It changes with anything that the published app would have to be started again for.
    pub(super) fn published_launch_id(&self, app: &AppRow) -> String {
        app.release.filter(|_| !app.owner_is_disabled).map_or(NO_LAUNCH.into(), |release| self.launch_id(app, release))
    }

    pub(super) fn launch_id(&self, app: &AppRow, release: JobId) -> String {
        let env = app.env.open_for(&self.sealer, EnvScope::Live);
        let url = site_url(&self.previews, &app.address);
        let sends_mail = self.settings.mailer.is_some();
        self.sealer.derive("launch", format_args!("{release} {env:?} {url} {:?} {sends_mail}", app.hosts))
    }

    pub(super) fn task_token(&self, project: ProjectId) -> String {
        self.sealer.derive("task token", project)
    }

    pub(super) async fn server_of(&self, project: ProjectId, release: JobId) -> Result<Option<ServerRelease>> {
        Ok(self.store.release(project, release).await?.and_then(|release| release.server))
    }

    pub(super) async fn required_server(&self, project: ProjectId, release: JobId) -> Result<ServerRelease> {
        self.server_of(project, release).await?.ok_or_else(|| Error::Internal("the release has no server".into()))
    }

    /// Copies a release's archive into the sandbox, which disturbs nothing that runs there.
    pub(super) async fn stage(
        &self,
        sandbox: &AppSandbox,
        project: ProjectId,
        release: JobId,
        server: &ServerRelease,
    ) -> Result<()> {
        for (index, id) in server.archive.iter().enumerate() {
            let content = self.history.blob(project, Blob::Published(id)).await?.into();
            let part = proto::File { path: format!("{release}/{index:04}"), kind: 0, content };
            sandbox.0.in_scratch(Scratch::Release).apply(Vec::new(), vec![part]).await?;
        }
        Ok(())
    }

    /// Starts the release that is unpacked, with the door still closed. Returns why it did not start, if it did not.
    pub(super) async fn launch(
        &self,
        sandbox: &AppSandbox,
        app: &AppRow,
        release: JobId,
        server: ServerRelease,
        purpose: Purpose,
    ) -> Result<Option<String>> {
        if purpose != Purpose::Trial {
            let grants = app.hosts.iter().filter_map(|approved| {
                Some(Grant { host: approved.host.parse().ok()?, by_operator: approved.by_operator })
            });
            self.provider.grant(sandbox.0.name(), &grants.collect::<Vec<_>>()).await?;
        }
        let values = app.env.open_for(&self.sealer, EnvScope::Live);
        let mut env = address_variables(&site_url(&self.previews, &app.address));
        env.insert("TASK_TOKEN".into(), self.task_token(app.project));
        if self.settings.mailer.is_some() && !values.contains_key("SMTP_URL") {
            env.insert("SMTP_URL".into(), format!("smtp://127.0.0.1:{SMTP_PORT}"));
        }
        sandbox.0.set_env(values, app.env.open_former(&self.sealer), None).await?;
        let launch = proto::Launch {
            id: self.launch_id(app, release),
            command: server.command,
            env,
            sends_mail: purpose != Purpose::Trial,
            prove_ms: purpose.prove_ms(),
        };
        Ok(sandbox.launch(launch).await?)
    }
}
