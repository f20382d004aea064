//! What a worker and a host say to each other: JSON frames over mutual TLS, with one call at a time on a connection.
//! A worker collects from hosts of the previous release too, so a field that is added needs a default.

use std::{io, time::Duration};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use siesta_agent::models::{Delta, Endpoint, Request, StreamLimits};
use siesta_events::{EffectId, payload::ModelResult};
use siesta_sandbox::Connection;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

/// A host speaks at least this often, so that a worker can tell a slow model from a lost machine.
pub const SPEAK_EVERY: Duration = Duration::from_secs(2);
/// How long a worker keeps a connection for its next call.
pub const IDLE_FOR: Duration = Duration::from_secs(30);
/// There is room for a request with its pictures, and for the longest reply in both of its forms.
const MAX_FRAME_BYTES: usize = 256 << 20;

/// All that a host needs to make a call. It holds a key, so it is not `Debug`.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub id: EffectId,
    pub endpoint: Endpoint,
    pub request: Request,
    pub estimated_tokens: u64,
    pub limits: StreamLimits,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub result: ModelResult,
    /// Where the call went.
    pub url: String,
    pub had_pictures: bool,
}

#[derive(Serialize, Deserialize)]
pub enum ToHost {
    Reserve(String),
    Collect(String),
    /// The next frame is the request's body.
    Send(Box<Order>),
    Cancel,
    /// The log has what came of the call.
    Release,
}

#[derive(Serialize, Deserialize)]
pub enum ToWorker {
    Reserved,
    Draining,
    /// Its stream follows, from the start.
    Found,
    /// The key was reserved and no call was sent. From now on none can be.
    NeverSent,
    Unknown,
    /// It may be empty.
    Deltas(Vec<Delta>),
    Ended(Box<Outcome>),
}

pub struct Wire(Framed<Connection, LengthDelimitedCodec>);

impl Wire {
    pub fn new(connection: Connection) -> Self {
        Self(LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME_BYTES).new_framed(connection))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.send_bytes(serde_json::to_vec(message)?).await
    }

    pub async fn send_bytes(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        self.0.send(Bytes::from(bytes)).await
    }

    pub async fn ask(&mut self, question: &ToHost) -> io::Result<ToWorker> {
        self.send(question).await?;
        self.receive().await
    }

    /// It is safe to cancel. An error does not quote the frame, which may hold a key.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        serde_json::from_slice(&self.receive_bytes().await?).map_err(|_| unexpected())
    }

    pub async fn receive_bytes(&mut self) -> io::Result<Vec<u8>> {
        Ok(self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)??.into())
    }
}

pub fn unexpected() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it said something that this version does not expect")
}
