//! The disk of the worker's data folder. Jobs wait while it is full.

use std::path::PathBuf;

use siesta_sandbox::disk;

use crate::{Error, Result};

#[derive(Clone)]
pub struct DataDisk(pub PathBuf);

impl DataDisk {
    pub fn require_room(&self) -> Result<()> {
        if disk::is_full(&self.0) { Err(Error::DiskFull) } else { Ok(()) }
    }
}
