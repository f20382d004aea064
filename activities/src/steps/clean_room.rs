//! Where a commit is checked or built: a clean room that holds its files and nothing that any turn has touched.

use std::time::Duration;

use siesta_events::{CommitSha, EnvScope};
use siesta_history::Repository;
use siesta_sandbox::{Grant, Host, MAX_FILE_BYTES, Sandbox, SandboxError};
use siesta_store::SessionRow;
use siesta_verify::{Baseline, Checkout, Definitions, MANIFEST, NoVerdict};

use crate::{
    Error, Result,
    journal::Fence,
    workspaces::{
        Workspaces,
        source::{definitions, to_sandbox},
    },
};

/// A browser can time out on a busy machine, so a run that learns nothing is made again after each of these.
const PAUSES_BETWEEN_RUNS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];
const OLD_HOST: &str = "the sandbox's host runs an earlier version of Siesta, which has no clean rooms";

pub struct CleanRooms<'a> {
    /// The session's sandbox, at the step's epoch.
    pub sandbox: &'a Sandbox,
    pub session: &'a SessionRow,
    pub workspaces: &'a Workspaces,
    pub repository: &'a Repository,
    /// Whose environment values the room gets.
    pub side: EnvScope,
}

/// What came of some work in a clean room.
pub enum Learned<T> {
    Verdict(T),
    /// Every run failed for a cause that is not the project's, which this gives.
    Nothing(String),
    /// The command that installs or builds it needs these hosts, which its owner has not been asked about.
    NeedsHosts {
        command: String,
        hosts: Vec<Host>,
    },
}

/// What the log says that bears on a run.
struct Terms {
    grants: Vec<Grant>,
    denied_hosts: Vec<Host>,
    baseline: Baseline,
}

impl CleanRooms<'_> {
    /// Does `work` on a checkout of `commit`. A cancel cuts it short, and the room is gone when this returns.
    pub async fn run<T, Work>(&self, fence: &Fence<'_>, commit: &CommitSha, work: Work) -> Result<Learned<T>>
    where
        Work: for<'a> Fn(&'a Checkout<'a>) -> futures::future::BoxFuture<'a, Result<T, NoVerdict>>,
    {
        let terms = self.terms(fence, commit).await?;
        let runs = async {
            let mut pauses = PAUSES_BETWEEN_RUNS.into_iter();
            loop {
                let learned = self.run_once(&terms, commit, &work).await?;
                let (Learned::Nothing(why), Some(pause)) = (&learned, pauses.next()) else { return Ok(learned) };
                tracing::warn!(why, "the checks could not be run, and will be tried again");
                tokio::time::sleep(pause).await;
            }
        };
        let learned = fence.unless_cancelled(runs).await;
        if let Err(error) = self.sandbox.close_clean_room().await {
            tracing::warn!(%error, "a clean room is left until the next, or until its sandbox goes");
        }
        learned
    }

    async fn terms(&self, fence: &Fence<'_>, commit: &CommitSha) -> Result<Terms> {
        let logged =
            fence.view(|fold, _| Ok((fold.grants.clone(), fold.denied_hosts.clone(), fold.jobs.old_failures())));
        let (grants, denied_hosts, old_failures) = logged.await?;
        let baseline = match old_failures {
            Some(old) if old.import == *commit => Baseline::AtImport,
            Some(old) => {
                let imported = definitions(self.repository, old.import.as_str()).await?;
                Baseline::SinceImport { imported, findings: old.findings }
            }
            None => Baseline::None,
        };
        Ok(Terms { grants, denied_hosts, baseline })
    }

    async fn run_once<T, Work>(&self, terms: &Terms, commit: &CommitSha, work: &Work) -> Result<Learned<T>>
    where
        Work: for<'a> Fn(&'a Checkout<'a>) -> futures::future::BoxFuture<'a, Result<T, NoVerdict>>,
    {
        let room = match self.sandbox.open_clean_room(&terms.grants).await {
            Err(SandboxError::Gone) if self.sandbox.ping().await.is_ok() => {
                return Ok(Learned::Nothing(OLD_HOST.into()));
            }
            room => room?,
        };
        self.workspaces.give_env_to_room(&room, self.session, self.side).await?;
        let (template, commit) = self.check_out(&room, commit).await?;
        let Terms { denied_hosts, baseline, .. } = terms;
        let done = work(&Checkout { room: &room, commit: &commit, template: &template, baseline, denied_hosts }).await;
        // A room that has stopped, or filled its disk, may be why a check failed.
        room.require_room().await?;
        match done {
            Ok(verdict) => Ok(Learned::Verdict(verdict)),
            Err(NoVerdict::Errored(why)) => Ok(Learned::Nothing(why)),
            Err(NoVerdict::NeedsHosts { command, hosts }) => Ok(Learned::NeedsHosts { command, hosts }),
            Err(NoVerdict::RegistryDown(why)) => Err(Error::RegistryDown(why)),
            Err(NoVerdict::Interrupted(error)) => Err(error.into()),
        }
    }

    /// Puts the commit's files in the place of the template's. Returns what each of the two defines.
    async fn check_out(&self, room: &Sandbox, commit: &CommitSha) -> Result<(Definitions, Definitions)> {
        let present = room.scan(Vec::new()).await?.entries.into_iter().map(|entry| (entry.path, entry.blob_id));
        let template = Definitions::new(Some(&room.read(MANIFEST, MAX_FILE_BYTES).await?.content), present.collect());
        let wanted = definitions(self.repository, commit.as_str()).await?;
        let files = self.repository.files(commit.as_str(), wanted.paths().cloned().collect()).await?;
        room.apply(template.paths().cloned().collect(), to_sandbox(files)).await?;
        Ok((template, wanted))
    }
}
