//! Length-prefixed messages. Nothing is read ahead, because a relay hands the connection on after one frame.

use std::io;

use prost::Message;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const MAX_FRAME_BYTES: u32 = 48 << 20;

pub async fn write(connection: &mut (impl AsyncWrite + Unpin), message: &impl Message) -> io::Result<()> {
    let mut frame = (message.encoded_len() as u32).to_be_bytes().to_vec();
    message.encode(&mut frame)?;
    connection.write_all(&frame).await
}

pub async fn read<M: Message + Default>(connection: &mut (impl AsyncRead + Unpin)) -> io::Result<M> {
    let length = connection.read_u32().await?;
    if length > MAX_FRAME_BYTES {
        return Err(io::Error::other(format!("a frame of {length} bytes is too large")));
    }
    let mut frame = vec![0; length as usize];
    connection.read_exact(&mut frame).await?;
    Ok(M::decode(frame.as_slice())?)
}
