//! Answers one call on one connection.

use std::{
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use siesta_sandbox::{
    Scratch, frame,
    proto::{Empty, Failure, Reply, Request, failure, reply::Kind, request::Call},
};
use tokio::net::UnixStream;

use crate::{
    commands, dev_server::DevServer, files::Workspace, inventory::Scanner, outcomes::Outcomes, processes::Processes,
    refused, search,
};

const DONE: Kind = Kind::Done(Empty {});

pub struct Guest {
    epoch: AtomicU64,
    workspace: Arc<Workspace>,
    scanner: Scanner,
    outcomes: Outcomes,
    processes: Arc<Processes>,
    dev_server: Arc<DevServer>,
}

impl Guest {
    pub fn new(workspace: &Path, processes: Arc<Processes>) -> io::Result<Self> {
        Ok(Self {
            epoch: AtomicU64::new(0),
            workspace: Workspace::open(workspace)?.into(),
            scanner: Scanner::default(),
            outcomes: Outcomes::default(),
            dev_server: DevServer::supervise(processes.clone()),
            processes,
        })
    }

    pub async fn serve(self: Arc<Self>, mut connection: UnixStream) -> io::Result<()> {
        let Request { epoch, call, scratch } = frame::read(&mut connection).await?;
        let Some(call) = call else {
            return send(&mut connection, Err(refused("this guest does not know that call"))).await;
        };
        // The owner's images are the same whoever brings them, and arrive before a step has its epoch.
        let is_fenced = changes_anything(&call) && scratch != Scratch::Attachments.name();
        if self.epoch.fetch_max(epoch, Ordering::SeqCst) > epoch && is_fenced {
            let fenced = Failure { kind: failure::Kind::Fenced.into(), message: String::new() };
            return send(&mut connection, Err(fenced)).await;
        }
        let workspace = match &*scratch {
            "" => self.workspace.clone(),
            name => Arc::new(Workspace::make(&Path::new("/tmp").join(name))?),
        };
        let reply = match call {
            Call::Ping(_) => Ok(DONE),
            Call::Read(read) => self.off_thread(move |_| workspace.read(&read).map(Kind::File)).await,
            Call::List(list) => self.off_thread(move |_| search::list(&workspace, &list).map(Kind::Lines)).await,
            Call::Search(query) => self.off_thread(move |_| search::search(&workspace, &query).map(Kind::Lines)).await,
            Call::Scan(scan) => {
                self.off_thread(move |guest| Ok(Kind::Inventory(guest.scanner.scan(&workspace, &scan)))).await
            }
            // Writes stay on this thread, so that none can still be under way once a higher epoch has been seen.
            Call::Apply(apply) => workspace.apply(&apply).map(|()| DONE),
            Call::Write(write) => {
                let (outcome, is_new) = self.outcomes.begin(&write.id);
                if is_new {
                    outcome.finish(workspace.write(&write).map_or_else(Kind::Failure, |()| DONE));
                }
                return outcome.send_to(&mut connection).await;
            }
            Call::Run(run) => {
                let (outcome, is_new) = self.outcomes.begin(&run.id);
                if is_new {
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
            Call::Halt(limit) => {
                self.processes.blame(limit);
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
                self.dev_server.restart();
                Ok(DONE)
            }
            Call::SetEnv(env) => {
                if self.processes.set_env(env.values) && self.dev_server.group().is_some() {
                    self.dev_server.restart();
                }
                Ok(DONE)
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
    matches!(call, Write(_) | Run(_) | Collect(_) | Stop(_) | EndProcesses(_) | Apply(_) | StartPreview(_))
}

async fn send(connection: &mut UnixStream, reply: Result<Kind, Failure>) -> io::Result<()> {
    frame::write(connection, &Reply { kind: Some(reply.unwrap_or_else(Kind::Failure)) }).await
}
