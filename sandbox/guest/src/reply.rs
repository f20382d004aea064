//! Sends replies to the caller.

use std::io;

use siesta_sandbox::{
    CHUNK_BYTES, frame,
    proto::{Empty, Failure, Reply, reply::Kind},
};
use tokio::{io::AsyncReadExt, net::UnixStream};

pub const DONE: Kind = Kind::Done(Empty {});

pub async fn send(connection: &mut UnixStream, reply: Result<Kind, Failure>) -> io::Result<()> {
    frame::write(connection, &Reply { kind: Some(reply.unwrap_or_else(Kind::Failure)), ..Default::default() }).await
}

/// Sends a file as chunks, of which only the last is short.
pub async fn send_chunks(connection: &mut UnixStream, mut file: tokio::fs::File) -> io::Result<()> {
    loop {
        let mut chunk = Vec::new();
        if (&mut file).take(CHUNK_BYTES as u64).read_to_end(&mut chunk).await? == 0 {
            return Ok(());
        }
        send(connection, Ok(Kind::Chunk(chunk))).await?;
    }
}
