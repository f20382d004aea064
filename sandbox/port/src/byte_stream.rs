//! Reading a file of any size out of a sandbox.

use crate::{
    Connection, Result, SandboxError,
    proto::reply::Kind,
    replies::{REPLY_TIMEOUT, next_reply, unexpected_reply},
};

pub struct ByteStream(Connection);

impl ByteStream {
    pub(crate) fn new(connection: Connection) -> Self {
        Self(connection)
    }

    /// Each chunk but the last is `CHUNK_BYTES` long. It is not safe to cancel, as a frame may be half read.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        match next_reply(&mut self.0, REPLY_TIMEOUT).await? {
            Kind::Chunk(content) => Ok(Some(content)),
            Kind::Done(_) => Ok(None),
            _ => Err(unexpected_reply()),
        }
    }

    pub async fn collect(mut self, max_bytes: usize) -> Result<Vec<u8>> {
        let mut whole = Vec::new();
        while let Some(chunk) = self.next().await? {
            whole.extend(chunk);
            if whole.len() > max_bytes {
                return Err(SandboxError::Refused(format!("the answer is longer than {max_bytes} bytes")));
            }
        }
        Ok(whole)
    }
}
