//! Reading a save out of a sandbox, one chunk at a time.

use sha2::{Digest, Sha256};

use crate::{
    Connection, Result,
    proto::{self, reply::Kind},
    replies::{REPLY_TIMEOUT, next_reply, unexpected_reply},
};

/// Files are saved in chunks of this size, so a changed file costs only its changed chunks. Databases write in place,
/// so fixed borders serve them.
pub const CHUNK_BYTES: usize = 1 << 20;

pub fn chunk_id(content: &[u8]) -> Vec<u8> {
    Sha256::digest(content).to_vec()
}

pub struct SaveStream {
    connection: Connection,
    unversioned: proto::Unversioned,
}

pub enum SavePart {
    Chunk(Vec<u8>),
    End(proto::Unversioned, proto::Digest),
}

impl SaveStream {
    pub(crate) fn new(connection: Connection) -> Self {
        Self { connection, unversioned: Default::default() }
    }

    /// Not safe to cancel: a frame may be half read.
    pub async fn next(&mut self) -> Result<SavePart> {
        loop {
            match next_reply(&mut self.connection, REPLY_TIMEOUT).await? {
                Kind::Chunk(content) => return Ok(SavePart::Chunk(content)),
                Kind::Unversioned(more) => {
                    self.unversioned.files.extend(more.files);
                    self.unversioned.deleted.extend(more.deleted);
                }
                Kind::Digest(digest) => return Ok(SavePart::End(std::mem::take(&mut self.unversioned), digest)),
                _ => return Err(unexpected_reply()),
            }
        }
    }
}

impl proto::SavedFile {
    pub fn is_link(&self) -> bool {
        self.mode & 0o170_000 == 0o120_000
    }

    pub fn is_folder(&self) -> bool {
        self.mode & 0o170_000 == 0o040_000
    }
}
