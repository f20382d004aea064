//! Sends one reply to the caller.

use std::io;

use siesta_sandbox::{
    frame,
    proto::{Failure, Reply, reply::Kind},
};
use tokio::net::UnixStream;

pub async fn send(connection: &mut UnixStream, reply: Result<Kind, Failure>) -> io::Result<()> {
    frame::write(connection, &Reply { kind: Some(reply.unwrap_or_else(Kind::Failure)), ..Default::default() }).await
}
