//! Answers one call on one connection.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use siesta_sandbox::{
    Scratch, disk, frame,
    proto::{AppCall, Failure, Reply, Request, failure, reply::Kind, request::Call},
};
use tokio::net::UnixStream;

use crate::{
    app::{self, App},
    commands,
    dev_server::DevServer,
    files::Workspace,
    flush,
    inspect::inspect,
    inventory::Scanner,
    outcomes::{Attempt, Outcomes},
    processes::{EnvUpdate, Processes},
    refused,
    reply::{DONE, send},
    restore::restore,
    save::Saver,
    search,
};

pub struct Guest {
    epoch: AtomicU64,
    workspace: Arc<Workspace>,
    scanner: Arc<Scanner>,
    saver: Arc<Saver>,
    outcomes: Outcomes,
    processes: Arc<Processes>,
    dev_server: Arc<DevServer>,
    /// Only a live app's sandbox has one.
    app: Option<Arc<App>>,
}

impl Guest {
    pub fn new(workspace: &Path, processes: Arc<Processes>, app: Option<Arc<App>>) -> io::Result<Self> {
        let workspace = Arc::new(Workspace::open(workspace)?);
        let scanner = Arc::<Scanner>::default();
        Ok(Self {
            epoch: AtomicU64::new(0),
            saver: Saver { workspace: workspace.clone(), scanner: scanner.clone(), chunker: Default::default() }.into(),
            workspace,
            scanner,
            outcomes: Outcomes::default(),
            dev_server: DevServer::supervise(processes.clone()),
            processes,
            app,
        })
    }

    pub async fn serve(self: Arc<Self>, mut connection: UnixStream) -> io::Result<()> {
        let Request { epoch, call, scratch } = frame::read(&mut connection).await?;
        let Some(call) = call else {
            return send(&mut connection, Err(refused(siesta_sandbox::UNKNOWN_CALL))).await;
        };
        // The owner's images are the same whoever brings them, and arrive before a step has its epoch.
        let is_fenced = changes_anything(&call) && scratch != Scratch::Attachments.name();
        // Ending a process disturbs no save, and a Stop must not wait for one.
        if is_fenced && !matches!(call, Call::Stop(_) | Call::Collect(_) | Call::EndProcesses(_)) {
            self.processes.unpaused().await;
        }
        if self.epoch.fetch_max(epoch, Ordering::SeqCst) > epoch && is_fenced {
            let fenced = Failure { kind: failure::Kind::Fenced.into(), message: String::new() };
            return send(&mut connection, Err(fenced)).await;
        }
        if scratch.is_empty() && leaves_the_template(&call) {
            self.dev_server.stop_if_warm().await;
        }
        let workspace = match &*scratch {
            "" => self.workspace.clone(),
            name => Arc::new(Workspace::make(&Path::new("/tmp").join(name))?),
        };
        let reply = match call {
            Call::Ping(_) => {
                let pong = Reply { kind: Some(DONE), disk_is_full: disk::is_full(&workspace.root) };
                return frame::write(&mut connection, &pong).await;
            }
            Call::Read(read) => self.off_thread(move |_| workspace.read(&read).map(Kind::File)).await,
            Call::List(list) => self.off_thread(move |_| search::list(&workspace, &list).map(Kind::Lines)).await,
            Call::Search(query) => self.off_thread(move |_| search::search(&workspace, &query).map(Kind::Lines)).await,
            Call::Scan(scan) => {
                self.off_thread(move |guest| Ok(Kind::Inventory(guest.scanner.scan(&workspace, &scan)))).await
            }
            // Writes stay on this thread, so that none can still be under way once a higher epoch has been seen.
            Call::Apply(apply) if !scratch.is_empty() => workspace.apply(&apply).map(|()| DONE),
            Call::Apply(apply) => {
                let paths = apply.delete.iter().chain(apply.write.iter().map(|file| &file.path)).map(PathBuf::from);
                flushed(workspace.apply(&apply).map(|()| paths.collect())).await
            }
            Call::Restore(pieces) => flushed(restore(&workspace, &pieces)).await,
            Call::Write(write) => {
                let (outcome, attempt) = self.outcomes.begin(&write.id);
                if attempt == Attempt::First {
                    let written = workspace.write(&write).map(|path| vec![path]);
                    outcome.finish(flushed(written).await.unwrap_or_else(Kind::Failure));
                }
                return outcome.send_to(&mut connection).await;
            }
            Call::Run(run) => {
                let (outcome, attempt) = self.outcomes.begin(&run.id);
                if attempt == Attempt::First {
                    commands::start(&self.processes, run, outcome.clone());
                }
                return outcome.send_to(&mut connection).await;
            }
            Call::Collect(id) => return self.outcomes.find_or_forbid(&id).send_to(&mut connection).await,
            Call::Stop(id) => {
                self.outcomes.find_or_forbid(&id).stop.cancel();
                Ok(DONE)
            }
            Call::EndProcesses(_) => {
                self.processes.end_all_but(self.dev_server.group()).await;
                Ok(DONE)
            }
            Call::ShutDown(_) => {
                self.dev_server.disable();
                self.processes.terminate_all().await;
                Ok(DONE)
            }
            Call::Survey(save) => {
                self.off_thread(move |guest| guest.saver.survey(&save.committed).map(Kind::Digest).map_err(unsaved))
                    .await
            }
            Call::Save(save) => {
                self.saver.clone().save(save, &self.processes, &mut connection).await.map(Kind::Digest).map_err(unsaved)
            }
            Call::Halt(limit) => {
                self.processes.record_limit_passed(limit);
                self.processes.end_all_but(None).await;
                Ok(DONE)
            }
            Call::Fetch(wanted) => {
                for file in wanted.paths.iter().filter_map(|path| workspace.fetch(path).ok()) {
                    send(&mut connection, Ok(Kind::File(file))).await?;
                }
                Ok(DONE)
            }
            Call::StartPreview(_) => {
                self.dev_server.start_or_restart();
                Ok(DONE)
            }
            Call::WarmUp(_) => {
                self.dev_server.warm_up().await.map(|()| DONE).map_err(|error| refused(error.to_string()))
            }
            Call::SetEnv(mut env) => {
                let address = self.dev_server.set_address(std::mem::take(&mut env.address));
                let updates = [address, self.processes.set_env(env)];
                if updates.contains(&EnvUpdate::Changed) && self.dev_server.group().is_some() {
                    self.dev_server.restart();
                }
                Ok(DONE)
            }
            Call::App(AppCall { call }) => match self.app.clone().zip(call) {
                Some((app, call)) => return app.serve(call, connection).await,
                None => Err(refused(siesta_sandbox::UNKNOWN_CALL)),
            },
            Call::Inspect(request) => {
                let _in_use = self.app.as_ref().map(|app| app.keep_awake());
                inspect(&self.processes, request, &mut connection).await.map(|()| DONE)
            }
            Call::Probe(_) => Ok(Kind::Probed(self.dev_server.probe().await)),
            Call::Relay(_) => match self.dev_server.connect().await {
                Some(mut dev_server) => {
                    send(&mut connection, Ok(DONE)).await?;
                    return tokio::io::copy_bidirectional(&mut connection, &mut dev_server).await.map(drop);
                }
                None => Err(refused(format!("the dev server is not running:\n{}", self.dev_server.log()))),
            },
        };
        send(&mut connection, reply).await
    }

    async fn off_thread(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> Result<Kind, Failure> + Send + 'static,
    ) -> Result<Kind, Failure> {
        tokio::task::spawn_blocking(move || work(&self)).await.unwrap_or_else(|error| Err(refused(error.to_string())))
    }
}

fn changes_anything(call: &Call) -> bool {
    use Call::*;
    if let App(AppCall { call: Some(call) }) = call {
        return app::changes_anything(call);
    }
    let writes = matches!(call, Write(_) | Apply(_) | Restore(_));
    writes || matches!(call, Run(_) | Collect(_) | Stop(_) | EndProcesses(_) | ShutDown(_) | StartPreview(_))
}

/// Whether a sandbox that was the template's own would no longer be, after this call.
fn leaves_the_template(call: &Call) -> bool {
    match call {
        Call::Apply(apply) => !apply.delete.is_empty() || !apply.write.is_empty(),
        Call::SetEnv(env) => !env.values.is_empty() || !env.former.is_empty(),
        call => matches!(call, Call::Write(_) | Call::Restore(_) | Call::Run(_)),
    }
}

async fn flushed(written: Result<Vec<PathBuf>, Failure>) -> Result<Kind, Failure> {
    flush::files(written?).await;
    Ok(DONE)
}

fn unsaved(error: io::Error) -> Failure {
    refused(format!("the workspace cannot be saved: {error}"))
}
