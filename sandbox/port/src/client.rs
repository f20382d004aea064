//! The guest's calls, typed.

use std::{sync::Arc, time::Duration};

use crate::{
    Collected, Command, Connection, Grant, Result, SandboxError, SandboxName, SandboxProvider, SaveStream,
    address_variables, frame,
    proto::{self, Empty, reply::Kind, request::Call},
    replies::{REPLY_TIMEOUT, next_frame, next_reply, unexpected_reply},
};

pub const APPLY_BATCH_BYTES: usize = 8 << 20;

/// One sandbox, as seen by a caller at one epoch.
#[derive(Clone)]
pub struct Sandbox {
    provider: Arc<dyn SandboxProvider>,
    name: SandboxName,
    epoch: u64,
    scratch: Option<Scratch>,
}

/// Folders beside the workspace. Nothing in them is committed or kept.
#[derive(Debug, Clone, Copy)]
pub enum Scratch {
    Attachments,
    /// The pictures that `browse` takes.
    Browse,
    /// The dev server's output.
    Logs,
    /// In a clean room, the pictures that the checks take.
    Pictures,
    /// In a clean room, the files of a release.
    Site,
    /// The mail that a preview or a check tried to send, as one JSON file each.
    Outbox,
    /// The parts of a release's archive.
    Release,
    /// Databases' replicas on their way back from the object store, each in a folder named as its database.
    Replicas,
}

impl Scratch {
    pub fn path(self) -> String {
        format!("/tmp/{}", self.name())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Attachments => "attachments",
            Self::Browse => "browse",
            Self::Logs => "logs",
            Self::Pictures => "pictures",
            Self::Site => "published-site",
            Self::Outbox => "outbox",
            Self::Release => "release",
            Self::Replicas => "replicas",
        }
    }
}

/// Sends a call and takes its one reply, which must be of the kind named.
macro_rules! ask {
    ($sandbox:expr, $call:expr => $kind:ident) => {
        match next_reply(&mut $sandbox.send($call).await?, REPLY_TIMEOUT).await? {
            Kind::$kind(reply) => Ok(reply),
            _ => Err(unexpected_reply()),
        }
    };
}

impl Sandbox {
    /// Starts at epoch 0, which is enough for calls that change nothing.
    pub fn new(provider: Arc<dyn SandboxProvider>, name: SandboxName) -> Self {
        Self { provider, name, epoch: 0, scratch: None }
    }

    pub fn at_epoch(self, epoch: u64) -> Self {
        Self { epoch, ..self }
    }

    /// The same sandbox, with its file calls in that folder.
    pub fn in_scratch(&self, scratch: Scratch) -> Self {
        Self { scratch: Some(scratch), ..self.clone() }
    }

    /// Makes a clean room of this sandbox, which may reach `grants` and the open hosts. Earlier ones are destroyed.
    pub async fn open_clean_room(&self, grants: &[Grant]) -> Result<Self> {
        let name = self.clean_room_name(self.epoch);
        self.provider.create(&name).await?;
        if !grants.is_empty() {
            self.provider.grant(&name, grants).await?;
        }
        Ok(Self { name, ..self.clone() })
    }

    /// Destroys the clean room of that epoch, if there is one.
    pub async fn close_clean_room(&self, epoch: u64) -> Result<()> {
        self.provider.destroy(&self.clean_room_name(epoch)).await
    }

    /// Ends this epoch's clean room. Its files stay until the next room is made, if the adapter can keep them.
    pub async fn stop_clean_room(&self) -> Result<()> {
        self.provider.stop(&self.clean_room_name(self.epoch)).await
    }

    /// Starts the stopped clean room of that epoch again. It is `Gone` if its files are.
    pub async fn reopen_clean_room(&self, epoch: u64) -> Result<Self> {
        let name = self.clean_room_name(epoch);
        self.provider.restart(&name).await?;
        Ok(Self { name, ..self.clone() })
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    fn clean_room_name(&self, epoch: u64) -> SandboxName {
        SandboxName { clean_room: Some(epoch), ..self.name.clone() }
    }

    /// Ends every process, as one may hold a connection, and closes the way out for good.
    pub async fn disconnect(&self) -> Result<()> {
        self.provider.disconnect(&self.name).await?;
        self.end_processes().await
    }

    pub fn name(&self) -> &SandboxName {
        &self.name
    }

    pub async fn ping(&self) -> Result<()> {
        self.send_expecting_done(Call::Ping(Empty {})).await
    }

    /// A ping that also fails if the sandbox's disk is full.
    pub async fn require_room(&self) -> Result<()> {
        let reply = next_frame(&mut self.send(Call::Ping(Empty {})).await?, REPLY_TIMEOUT).await?;
        if reply.disk_is_full { Err(SandboxError::DiskFull) } else { Ok(()) }
    }

    /// Reads a file. Its path comes back in its plain form, relative to the workspace.
    pub async fn read(&self, path: &str, max_bytes: u64) -> Result<proto::File> {
        ask!(self, Call::Read(proto::Read { path: path.into(), max_bytes }) => File)
    }

    /// Writes a file, at most once for each `id`.
    pub async fn write(&self, id: &str, path: &str, content: Vec<u8>) -> Result<()> {
        self.send_expecting_done(Call::Write(proto::Write { id: id.into(), path: path.into(), content })).await
    }

    pub async fn list(&self, path: &str, max_lines: u32) -> Result<proto::Lines> {
        ask!(self, Call::List(proto::List { path: path.into(), max_lines }) => Lines)
    }

    pub async fn search(&self, pattern: &str, path: &str, max_lines: u32) -> Result<proto::Lines> {
        ask!(self, Call::Search(proto::Search { pattern: pattern.into(), path: path.into(), max_lines }) => Lines)
    }

    /// Starts a command, at most once for each `run.id`. Dropping the `Command` leaves it running.
    pub async fn run(&self, run: proto::Run) -> Result<Command> {
        let reply_timeout = Duration::from_millis(run.timeout_ms) + REPLY_TIMEOUT;
        Ok(Command::new(self.send(Call::Run(run)).await?, reply_timeout))
    }

    /// What became of the write or command with this id. If the guest never heard of it, it now never will start.
    pub async fn collect(&self, id: &str, longest_command: Duration) -> Result<Collected> {
        Command::new(self.send(Call::Collect(id.into())).await?, longest_command + REPLY_TIMEOUT).collect().await
    }

    pub async fn stop(&self, id: &str) -> Result<()> {
        self.send_expecting_done(Call::Stop(id.into())).await
    }

    /// Ends everything but the dev server.
    pub async fn end_processes(&self) -> Result<()> {
        self.send_expecting_done(Call::EndProcesses(Empty {})).await
    }

    /// Ends the dev server too, so that nothing writes any more. `start_preview` undoes it.
    pub async fn shut_down(&self) -> Result<()> {
        self.send_expecting_done(Call::ShutDown(Empty {})).await
    }

    /// The files that belong in history.
    pub async fn scan(&self, tracked: Vec<String>) -> Result<proto::Inventory> {
        ask!(self, Call::Scan(proto::Scan { tracked }) => Inventory)
    }

    /// The digest that a save would end with. It sends no content, and does not pause the app.
    pub async fn survey(&self, committed: Vec<proto::Entry>) -> Result<proto::Digest> {
        ask!(self, Call::Survey(proto::Save { committed, stored: Vec::new() }) => Digest)
    }

    /// Streams all that the workspace holds beyond `committed`, but for packages and build output.
    pub async fn save(&self, committed: Vec<proto::Entry>, stored: Vec<Vec<u8>>) -> Result<SaveStream> {
        Ok(SaveStream::new(self.send(Call::Save(proto::Save { committed, stored })).await?))
    }

    pub async fn restore(&self, pieces: Vec<proto::restore::Piece>) -> Result<()> {
        self.send_expecting_done(Call::Restore(proto::Restore { pieces })).await
    }

    /// Reads files as history would hold them. One that has vanished since it was scanned is passed over.
    pub async fn fetch(&self, paths: Vec<String>) -> Result<Vec<proto::File>> {
        let mut files = Vec::new();
        let asked = paths.len();
        let mut connection = self.send(Call::Fetch(proto::Paths { paths })).await?;
        loop {
            match next_reply(&mut connection, REPLY_TIMEOUT).await? {
                Kind::File(file) if files.len() < asked => files.push(file),
                Kind::Done(_) => return Ok(files),
                _ => return Err(unexpected_reply()),
            }
        }
    }

    pub async fn apply(&self, delete: Vec<String>, write: Vec<proto::File>) -> Result<()> {
        let mut batch = proto::Apply { delete, write: Vec::new() };
        let mut batch_bytes = 0;
        for file in write {
            batch_bytes += file.content.len();
            batch.write.push(file);
            if batch_bytes >= APPLY_BATCH_BYTES {
                self.send_expecting_done(Call::Apply(std::mem::take(&mut batch))).await?;
                batch_bytes = 0;
            }
        }
        self.send_expecting_done(Call::Apply(batch)).await
    }

    /// `address` is where visitors find the dev server, if any can.
    pub async fn set_env(
        &self,
        values: impl IntoIterator<Item = (String, String)>,
        former: Vec<(String, String)>,
        address: Option<&str>,
    ) -> Result<()> {
        let former = former.into_iter().map(|(name, value)| proto::FormerValue { name, value }).collect();
        let address = address.map(address_variables).unwrap_or_default();
        let env = proto::Env { values: values.into_iter().collect(), former, address };
        self.send_expecting_done(Call::SetEnv(env)).await
    }

    /// Starts the dev server, or restarts it. From then on the guest keeps it running.
    pub async fn start_preview(&self) -> Result<()> {
        self.send_expecting_done(Call::StartPreview(Empty {})).await
    }

    /// Asks the dev server for its front page from inside, waiting for it to come up.
    pub async fn probe(&self) -> Result<proto::Probed> {
        match next_reply(&mut self.send(Call::Probe(Empty {})).await?, crate::PROBE_TIMEOUT + REPLY_TIMEOUT).await? {
            Kind::Probed(probed) => Ok(probed),
            _ => Err(unexpected_reply()),
        }
    }

    /// A connection to the dev server.
    pub async fn relay(&self) -> Result<Connection> {
        let mut connection = self.send(Call::Relay(Empty {})).await?;
        next_reply(&mut connection, REPLY_TIMEOUT).await?;
        Ok(connection)
    }

    async fn send_expecting_done(&self, call: Call) -> Result<()> {
        ask!(self, call => Done).map(drop)
    }

    pub(crate) async fn send(&self, call: Call) -> Result<Connection> {
        let mut connection = self.provider.dial(&self.name).await?;
        let scratch = self.scratch.map_or("", Scratch::name).into();
        frame::write(&mut connection, &proto::Request { epoch: self.epoch, call: Some(call), scratch }).await?;
        Ok(connection)
    }
}
