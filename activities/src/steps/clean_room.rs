//! Where a commit is checked or built: a clean room that holds its files and nothing that any turn has touched.

use std::time::Duration;

use siesta_events::{CommitSha, EnvScope};
use siesta_history::Repository;
use siesta_sandbox::{Grant, Host, MAX_FILE_BYTES, Sandbox, SandboxError, blob_id, template};
use siesta_store::SessionRow;
use siesta_verify::{Baseline, Checkout, Definitions, MANIFEST, NoVerdict, Release, release_kept_build};

use crate::{
    Error, Result,
    journal::Fence,
    workspaces::{
        Workspaces,
        source::{check_out, definitions},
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
    /// Does `work` on a checkout of `commit`. A cancel cuts it short. When this returns the room is gone, or else only
    /// stopped, if `is_kept` says so of the verdict.
    pub async fn run<T, Work>(
        &self,
        fence: &Fence<'_>,
        commit: &CommitSha,
        work: Work,
        is_kept: fn(&T) -> bool,
    ) -> Result<Learned<T>>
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
        let ended = match &learned {
            Ok(Learned::Verdict(verdict)) if is_kept(verdict) => self.sandbox.stop_clean_room().await,
            _ => self.sandbox.close_clean_room(self.sandbox.epoch()).await,
        };
        ended.unwrap_or_else(warn_of_left_room);
        learned
    }

    /// Makes a release in the room that the last checks have left, if they built this very commit with the same values.
    /// Whatever goes wrong there, the answer is `None`, and a new room will show whether it was the project's fault.
    pub async fn release_kept_build(&self, fence: &Fence<'_>, commit: &CommitSha) -> Result<Option<Release>> {
        let Some(epoch) = self.session.sandbox.as_ref().and_then(|sandbox| sandbox.built_room) else { return Ok(None) };
        let Terms { grants, denied_hosts, baseline } = &self.terms(fence, commit).await?;
        // What the build fetched from an approved host may have changed since.
        if !grants.is_empty() {
            return Ok(None);
        }
        let (inputs, template) = (&self.inputs(commit), &own_template());
        let commit = &definitions(self.repository, commit.as_str()).await?;
        let releasing = async {
            let room = &self.sandbox.reopen_clean_room(epoch).await.ok()?;
            self.workspaces.give_env_to_room(room, self.session, self.side).await.ok()?;
            let checkout = Checkout { room, commit, template, baseline, denied_hosts, inputs };
            let release = release_kept_build(&checkout).await.ok()??;
            room.require_room().await.ok()?;
            Some(release).filter(|release| !matches!(release, Release::Refused(_)))
        };
        let release = fence.unless_cancelled(async { Ok(releasing.await) }).await;
        self.sandbox.close_clean_room(epoch).await.unwrap_or_else(warn_of_left_room);
        release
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
        let manifest = room.read(MANIFEST, MAX_FILE_BYTES).await?.content;
        let template = &Definitions::new(Some(&manifest), check_out(&room, self.repository, commit).await?);
        let inputs = &self.inputs(commit);
        let commit = &definitions(self.repository, commit.as_str()).await?;
        let Terms { denied_hosts, baseline, .. } = terms;
        let done = work(&Checkout { room: &room, commit, template, baseline, denied_hosts, inputs }).await;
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

    /// Names all that a build depends on, besides the packages that the commit names.
    fn inputs(&self, commit: &CommitSha) -> String {
        format!("{commit} {}", self.workspaces.env_digest(self.session, self.side))
    }
}

fn warn_of_left_room(error: SandboxError) {
    tracing::warn!(%error, "a clean room is left until the next, or until its sandbox goes");
}

/// What the template defines, as this version has it.
fn own_template() -> Definitions {
    let files = template::files();
    let manifest = files.iter().find(|file| file.path == MANIFEST).map(|file| file.content.as_slice());
    Definitions::new(manifest, files.iter().map(|file| (file.path.clone(), blob_id(&file.content))).collect())
}
