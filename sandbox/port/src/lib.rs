//! The sandbox port. An adapter only makes, reaches and destroys sandboxes; everything else is a conversation
//! with the guest inside, so a sandbox may as well be on another machine.

pub mod app;
pub mod browser;
mod byte_stream;
mod client;
mod command;
mod data;
pub mod disk;
mod embedded;
pub mod frame;
mod hosts;
mod preview;
mod redactor;
mod replies;
mod save;
pub mod template;

pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/siesta.guest.rs"));

    pub mod host {
        include!(concat!(env!("OUT_DIR"), "/siesta.host.rs"));
    }
}

use std::{convert::Infallible, fmt};

use async_trait::async_trait;
use sha1::{Digest, Sha1};
use tokio::io::{AsyncRead, AsyncWrite};

pub use byte_stream::ByteStream;
pub use client::{APPLY_BATCH_BYTES, Sandbox, Scratch};
pub use command::{Collected, Command, Finished, Progress};
pub use data::Inspection;
pub use embedded::Bundle;
pub use hosts::{Grant, Host, is_public};
pub use preview::{
    Addressed, KEY_PARAMETER, LOCAL_SITE, PREVIEW_PORT, PROBE_TIMEOUT, PreviewBase, address_variables,
    front_page_status, is_key, status_of,
};
pub use redactor::{Redactor, could_be_secret};
pub use save::{CHUNK_BYTES, SavePart, SaveStream, chunk_id};

/// Where the project is, as seen from inside.
pub const WORKSPACE: &str = "/workspace";
/// The hosts that a sandbox has tried in vain, a line each: `refused HOST:PORT` or `unreachable HOST:PORT`.
pub const MISSED_HOSTS: &str = "/siesta/missed-hosts";
/// This variable is set in a clean room. Nothing there has to outlast a power cut.
pub const CLEAN_ROOM_MARKER: &str = "SIESTA_CLEAN_ROOM";
/// The largest file that is committed.
pub const MAX_FILE_BYTES: u64 = 20 << 20;
const LIVE_PREFIX: &str = "live-";

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// The sandbox has certainly stopped, unlike one that is `Unreachable`. Only a restart tells whether its files are
    /// left.
    #[error("the sandbox is gone")]
    Gone,
    #[error("the sandbox cannot be reached: {0}")]
    Unreachable(String),
    #[error("the sandbox could not be started: {0}")]
    CannotStart(String),
    #[error("there is no room for another sandbox")]
    NoRoom,
    #[error("the sandbox's disk is full")]
    DiskFull,
    #[error("another worker has taken the sandbox over")]
    Fenced,
    #[error("{0}")]
    NotFound(String),
    /// The guest is well, and would not or could not do this.
    #[error("{0}")]
    Refused(String),
}

/// How a guest refuses a call that was added after its version. Running guests say these very words, so they stay.
pub const UNKNOWN_CALL: &str = "this guest does not know that call";

pub type Result<T, E = SandboxError> = std::result::Result<T, E>;

impl From<std::io::Error> for SandboxError {
    fn from(error: std::io::Error) -> Self {
        Self::Unreachable(error.to_string())
    }
}

/// Identifies one sandbox. A generation is part of the name, so a late destroy cannot hit a newer sandbox.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SandboxName {
    /// The id of what it belongs to, such as a session. An adapter reads nothing into it but `is_live`.
    pub owner: String,
    pub generation: u64,
    /// Where it is, in its adapter's own words. Empty if that is not known, or there is only one place.
    pub place: String,
    /// Set if this names a clean room of that sandbox, to the epoch of the step that uses it.
    ///
    /// A clean room is made like a new sandbox, on its sandbox's machine, and shares no file, process or port with it.
    /// It takes no room from other sandboxes, is never listed, and goes when its sandbox does or a later one is made.
    pub clean_room: Option<u64>,
}

impl SandboxName {
    pub fn new(owner: impl fmt::Display, generation: u64) -> Self {
        Self { owner: owner.to_string(), generation, place: String::new(), clean_room: None }
    }

    /// A sandbox for a published app. It starts empty, has an app's limits, cannot reach the registry, and takes no room
    /// from sessions.
    pub fn live(owner: impl fmt::Display, generation: u64) -> Self {
        Self::new(format!("{LIVE_PREFIX}{owner}"), generation)
    }

    /// What `live` was given.
    pub fn live_owner(&self) -> Option<&str> {
        self.owner.strip_prefix(LIVE_PREFIX)
    }

    pub fn is_live(&self) -> bool {
        self.live_owner().is_some()
    }

    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { place: place.to_string(), ..self }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (text, clean_room) = match text.split_once('+') {
            Some((sandbox, epoch)) => (sandbox, Some(epoch.parse().ok()?)),
            None => (text, None),
        };
        let (owner, generation) = text.rsplit_once('.')?;
        // It becomes the name of a folder.
        if !owner.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return None;
        }
        Some(Self { clean_room, ..Self::new(owner, generation.parse().ok()?) })
    }
}

impl fmt::Display for SandboxName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.owner, self.generation)?;
        self.clean_room.map_or(Ok(()), |epoch| write!(f, "+{epoch}"))
    }
}

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub type Connection = Box<dyn Duplex>;

/// A sandbox as its provider lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    pub name: SandboxName,
    /// Whether its processes still run. If they have died, its files are still there.
    pub alive: bool,
    /// Its host stops once it is empty, so it goes when its job has ended.
    pub leaving: bool,
    /// It will soon be ended whatever it is doing, so its job cannot be waited for.
    pub expiring: bool,
}

#[async_trait]
pub trait SandboxProvider: Send + Sync {
    /// How many more sandboxes `create` is worth trying for.
    fn room(&self) -> u32 {
        u32::MAX
    }

    /// An adapter that can keeps a sandbox ready for the next new project, for as long as this runs.
    async fn keep_one_warm(&self) -> Infallible {
        std::future::pending().await
    }

    /// Ends that sandbox, once `keep_one_warm` has been dropped.
    async fn discard_warm(&self) {}

    /// Makes a sandbox, or a clean room, that holds the template with its packages. Returns its place once the guest
    /// answers.
    async fn create(&self, name: &SandboxName) -> Result<String>;

    /// Starts a sandbox again on the files that it left. `Gone` means that those are gone too. One that runs this
    /// version's guest, and answers, is left as it is.
    async fn restart(&self, name: &SandboxName) -> Result<()>;

    /// Ends a clean room, or a sandbox whose files are all saved. An adapter that can keep them at no cost does so, for a quick `restart`.
    async fn stop(&self, name: &SandboxName) -> Result<()> {
        self.destroy(name).await
    }

    /// What every sandbox reaches with nobody's approval.
    fn open_hosts(&self) -> Vec<Host>;

    /// Sets what this sandbox may reach besides the open hosts.
    async fn grant(&self, name: &SandboxName, grants: &[Grant]) -> Result<()>;

    /// From now on it reaches no host at all, not even an open one.
    async fn disconnect(&self, name: &SandboxName) -> Result<()>;

    /// A new connection to the guest.
    async fn dial(&self, name: &SandboxName) -> Result<Connection>;

    /// Ends a sandbox and deletes its files. It succeeds if the sandbox was gone already, or its place is not known:
    /// the sweep finds what that leaves.
    async fn destroy(&self, name: &SandboxName) -> Result<()>;

    /// Lists every sandbox. It fails rather than return part of the list.
    async fn list(&self) -> Result<Vec<Listed>>;
}

/// The id that git gives this content, by which workspace and history are compared without moving either.
pub fn blob_id(content: &[u8]) -> String {
    hex::encode(Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize())
}
