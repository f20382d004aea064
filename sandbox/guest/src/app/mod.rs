//! The guest's part in a live app: it keeps the server running, lets visitors in or holds them, and offers the data for
//! saving. It has no key to anything, so a worker fetches all that leaves the sandbox.

mod changes;
mod data;
mod databases;
mod door;
mod listening;
mod log;
mod release;
mod replicas;
mod seeds;
mod supervisor;

use std::{io, sync::Arc, time::Duration};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use siesta_sandbox::proto::{AppStatus, Failure, Hold, Launched, app_call::Call, reply::Kind};
use tokio::net::UnixStream;

use crate::{
    mail::Mailroom,
    processes::Processes,
    refused,
    reply::{DONE, send},
};
use data::Data;
use door::{Door, Visit};
use log::Log;
use supervisor::Supervisor;

pub struct App {
    processes: Arc<Processes>,
    mailroom: Arc<Mailroom>,
    door: Door,
    supervisor: Supervisor,
    data: Arc<Data>,
    log: Arc<Log>,
    /// A call that changes anything waits for the one before it, whose worker may have died.
    changing: tokio::sync::Mutex<()>,
}

/// Whether a call is refused once a later worker has taken over.
pub fn changes_anything(call: &Call) -> bool {
    matches!(call, Call::Hold(_) | Call::Install(_) | Call::Launch(_) | Call::Open(_) | Call::AdoptReplicas(_))
}

impl App {
    pub fn new(processes: Arc<Processes>, mailroom: Arc<Mailroom>) -> io::Result<Arc<Self>> {
        // Each visitor's connection takes two descriptors, and the usual soft limit is 1,024.
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, most.min(1 << 14), most)?;
        let log = Arc::<Log>::default();
        let door = Door::default();
        Ok(Arc::new(Self {
            data: Data::watch(processes.clone(), log.clone())?,
            supervisor: Supervisor::new(processes.clone(), door.clone(), log.clone()),
            processes,
            mailroom,
            door,
            log,
            changing: Default::default(),
        }))
    }

    /// The app is not idle until this is dropped.
    pub fn keep_awake(&self) -> Visit {
        self.door.begin_visit(true)
    }

    pub async fn serve(&self, call: Call, mut connection: UnixStream) -> io::Result<()> {
        let _turn = if changes_anything(&call) { Some(self.changing.lock().await) } else { None };
        let reply = match call {
            Call::Connect(connect) => return self.door.admit(connection, connect.is_stream, &self.data).await,
            Call::Status(_) => {
                let (log, mail) = (self.log.take(), self.mailroom.take_waiting());
                Ok(Kind::AppStatus(AppStatus { log, mail, ..self.status() }))
            }
            Call::Peek(_) => Ok(Kind::AppStatus(self.status())),
            Call::Hold(hold) => self.hold(hold).await,
            Call::Install(install) => {
                done(release::install(&self.processes, install).await, "the release cannot be unpacked")
            }
            Call::Launch(launch) => {
                self.mailroom.set_sends(launch.sends_mail);
                self.data.start_replicating();
                Ok(Kind::Launched(Launched { failure: self.supervisor.launch(launch).await.err().unwrap_or_default() }))
            }
            Call::Open(_) => {
                self.door.open();
                Ok(DONE)
            }
            Call::SaveData(save) => {
                let saved = self.data.clone().save(save, &mut connection).await;
                saved.map(Kind::Digest).map_err(|error| refused(format!("the data cannot be saved: {error}")))
            }
            Call::ReadReplica(read) => done(replicas::send_file(&read, &mut connection).await, "a replica is gone"),
            Call::AdoptReplicas(_) => done(replicas::adopt(&self.processes).await, "a database cannot be restored"),
            Call::MailResult(result) => {
                self.mailroom.report(result);
                Ok(DONE)
            }
        };
        send(&mut connection, reply).await
    }

    fn status(&self) -> AppStatus {
        AppStatus {
            release: release::installed(),
            launch: self.supervisor.launch_id(),
            idle_ms: self.door.idle_for().as_millis() as u64,
            is_crashing: self.supervisor.is_crashing(),
            ..self.data.status()
        }
    }

    async fn hold(&self, Hold { if_idle_ms }: Hold) -> Result<Kind, Failure> {
        if if_idle_ms.is_some_and(|least| self.door.idle_for() < Duration::from_millis(least)) {
            return Err(refused("it is in use"));
        }
        self.door.close().await;
        self.data.stop_replicating();
        self.supervisor.stop().await;
        Ok(DONE)
    }
}

fn done(result: io::Result<()>, what: &str) -> Result<Kind, Failure> {
    result.map(|()| DONE).map_err(|error| refused(format!("{what}: {error}")))
}
