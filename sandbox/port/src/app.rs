//! The calls that only the guest of a live app answers, typed.

use std::time::Duration;

use crate::{
    ByteStream, Connection, Result, Sandbox, SandboxError, SaveStream,
    proto::{self, app_call::Call, reply::Kind, request},
    replies::{REPLY_TIMEOUT, next_reply, unexpected_reply},
};

/// The app's data, relative to the workspace, in the preview and live alike.
pub const DATA_FOLDER: &str = "data";
/// An app may keep this file in its data. It holds the path of a page that makes its visitor an admin, once.
pub const ADMIN_LINK_FILE: &str = "admin-link";
/// Where a live app is told to listen, on its sandbox's own loopback.
pub const APP_PORT: u16 = 8080;
/// Where every sandbox takes mail.
pub const SMTP_PORT: u16 = 2525;
/// This variable is set in a live app's sandbox.
pub const LIVE_MARKER: &str = "SIESTA_LIVE";
/// The time, in Unix seconds, that a release gives the files which it brings for the data folder. One that still has it
/// was never changed by the app, so the next release may replace it.
pub const SEED_TIME: u64 = 86_401;

/// Unpacking a large release, or restoring a large database, can take longer than any other call.
const SLOW_CALL_TIMEOUT: Duration = Duration::from_secs(900);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Held {
    Yes,
    /// It has had a visitor since.
    InUse,
}

/// Where a replica's file lies in the replica's folder, as Litestream names it.
pub fn replica_file(number: u64) -> String {
    format!("ltx/0/{number:016x}-{number:016x}.ltx")
}

/// A live app's sandbox.
#[derive(Clone)]
pub struct AppSandbox(pub Sandbox);

impl AppSandbox {
    /// The log and the mail in the answer are handed out only once.
    pub async fn status(&self) -> Result<proto::AppStatus> {
        status_from(&mut self.send(Call::Status(true)).await?).await
    }

    /// The status, without the log and the mail.
    pub async fn peek(&self) -> Result<proto::AppStatus> {
        status_from(&mut self.send(Call::Peek(true)).await?).await
    }

    /// A connection to the app. It waits while the app is held or starting, and is `Refused` if the app cannot start.
    pub async fn connect(&self, is_stream: bool) -> Result<Connection> {
        let mut connection = self.send(Call::Connect(proto::Connect { is_stream })).await?;
        next_reply(&mut connection, REPLY_TIMEOUT).await?;
        Ok(connection)
    }

    /// Makes new visitors wait, lets requests finish, and stops the app.
    pub async fn hold(&self) -> Result<()> {
        self.ask(Call::Hold(proto::Hold { if_idle_ms: None })).await.map(drop)
    }

    pub async fn hold_if_idle_for(&self, idle: Duration) -> Result<Held> {
        match self.ask(Call::Hold(proto::Hold { if_idle_ms: Some(idle.as_millis() as u64) })).await {
            Ok(_) => Ok(Held::Yes),
            Err(SandboxError::Refused(_)) => Ok(Held::InUse),
            Err(error) => Err(error),
        }
    }

    pub async fn install(&self, install: proto::Install) -> Result<()> {
        self.ask(Call::Install(install)).await.map(drop)
    }

    /// Returns why the app did not start, if it did not. The guest goes on trying either way.
    pub async fn launch(&self, launch: proto::Launch) -> Result<Option<String>> {
        match self.ask(Call::Launch(launch)).await? {
            Kind::Launched(launched) => Ok(Some(launched.failure).filter(|failure| !failure.is_empty())),
            _ => Err(unexpected_reply()),
        }
    }

    pub async fn open(&self) -> Result<()> {
        self.ask(Call::Open(true)).await.map(drop)
    }

    /// Streams the data as it is at one instant, but for the databases of the replicas that the status names.
    pub async fn save_data(&self, save: proto::SaveData) -> Result<(proto::AppStatus, SaveStream)> {
        let mut connection = self.send(Call::SaveData(save)).await?;
        Ok((status_from(&mut connection).await?, SaveStream::new(connection)))
    }

    pub async fn read_replica(&self, lineage: &str, number: u64) -> Result<ByteStream> {
        let read = proto::ReadReplica { lineage: lineage.into(), number };
        Ok(ByteStream::new(self.send(Call::ReadReplica(read)).await?))
    }

    pub async fn adopt_replicas(&self) -> Result<()> {
        self.ask(Call::AdoptReplicas(true)).await.map(drop)
    }

    pub async fn report_mail(&self, result: proto::MailResult) -> Result<()> {
        self.ask(Call::MailResult(result)).await.map(drop)
    }

    async fn ask(&self, call: Call) -> Result<Kind> {
        let is_slow = matches!(call, Call::Install(_) | Call::AdoptReplicas(_) | Call::Launch(_));
        next_reply(&mut self.send(call).await?, if is_slow { SLOW_CALL_TIMEOUT } else { REPLY_TIMEOUT }).await
    }

    async fn send(&self, call: Call) -> Result<Connection> {
        self.0.send(request::Call::App(proto::AppCall { call: Some(call) })).await
    }
}

async fn status_from(connection: &mut Connection) -> Result<proto::AppStatus> {
    match next_reply(connection, REPLY_TIMEOUT).await? {
        Kind::AppStatus(status) => Ok(status),
        _ => Err(unexpected_reply()),
    }
}
