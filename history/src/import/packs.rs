//! Git's own files from outside: packs, bundles and loose objects. libgit2 allocates whatever size one declares, so the
//! sizes are read first.

use std::io::{self, Read};

use bstr::ByteSlice;
use flate2::bufread::ZlibDecoder;
use git2::{ObjectType, Oid, Repository};

use super::refused;
use crate::{HistoryError, Result, repository::add_pack};

const MAX_OBJECT_BYTES: u64 = 100 << 20;
const MAX_HISTORY_BYTES: u64 = 2 << 30;
/// What each object costs besides its content, so that a million empty ones are too many as well.
const OBJECT_OVERHEAD: u64 = 2 << 10;
const OFFSET_DELTA: u8 = 6;
const ID_DELTA: u8 = 7;

/// What a history holds so far, once unpacked.
#[derive(Default)]
pub struct Unpacked(u64);

impl Unpacked {
    fn add(&mut self, bytes: u64) -> Result<()> {
        self.0 = self.0.saturating_add(bytes).saturating_add(OBJECT_OVERHEAD);
        if bytes > MAX_OBJECT_BYTES || self.0 > MAX_HISTORY_BYTES {
            let (one, all) = (MAX_OBJECT_BYTES >> 20, MAX_HISTORY_BYTES >> 30);
            return Err(HistoryError::TooLarge(format!(
                "its history has a file of over {one} MB, or unpacks to over {all} GB"
            )));
        }
        Ok(())
    }

    pub fn add_pack(&mut self, git: &Repository, pack: &[u8]) -> Result<()> {
        self.count_pack(pack)?;
        add_pack(git, pack).map_err(|_| damaged())
    }

    fn count_pack(&mut self, pack: &[u8]) -> Result<()> {
        if !pack.starts_with(b"PACK") {
            return Err(damaged());
        }
        let (header, mut rest) = pack.split_first_chunk::<12>().ok_or_else(damaged)?;
        for _ in 0..u32::from_be_bytes([header[8], header[9], header[10], header[11]]) {
            let first = *rest.split_off_first().ok_or_else(damaged)?;
            let size =
                u64::from(first & 0xf) | if first < 0x80 { 0 } else { read_varint(&mut rest)?.saturating_mul(16) };
            self.add(size)?;
            let kind = first >> 4 & 7;
            match kind {
                OFFSET_DELTA => _ = read_varint(&mut rest)?,
                ID_DELTA => _ = rest.split_off(..20).ok_or_else(damaged)?,
                _ => {}
            }
            let mut content = ZlibDecoder::new(&mut rest).take(size + 1);
            if kind >= OFFSET_DELTA {
                // The sizes of its base and of its result.
                read_varint(&mut content)?;
                self.add(read_varint(&mut content)?)?;
            }
            io::copy(&mut content, &mut io::sink()).map_err(|_| damaged())?;
        }
        Ok(())
    }

    pub fn add_loose(&mut self, git: &Repository, compressed: &[u8]) -> Result<()> {
        let mut object = Vec::new();
        ZlibDecoder::new(compressed).take(MAX_OBJECT_BYTES + 1).read_to_end(&mut object).map_err(|_| damaged())?;
        self.add(object.len() as u64)?;
        let (header, content) = object.split_once_str("\0").ok_or_else(damaged)?;
        let kind = header.split_once_str(" ").and_then(|(kind, _)| ObjectType::from_str(kind.to_str().ok()?));
        Ok(git.odb()?.write(kind.ok_or_else(damaged)?, content).map(drop)?)
    }
}

/// Reads the sizes in a pack that libgit2 is about to be given.
pub fn check_pack(pack: &[u8]) -> Result<()> {
    Unpacked::default().count_pack(pack)
}

/// Adds a bundle's objects to the repository, and returns the commit that a clone would check out.
pub fn add_bundle(git: &Repository, bundle: &[u8]) -> Result<Oid> {
    let is_bundle = [b"# v2 git bundle\n", b"# v3 git bundle\n"].iter().any(|start| bundle.starts_with(*start));
    let (header, pack) = match bundle.split_once_str("\n\n") {
        Some(parts) if is_bundle => parts,
        _ => return Err(refused("it is neither a zip nor a git bundle")),
    };
    let header = header.to_str_lossy();
    if header.lines().any(|line| line.starts_with('-')) {
        return Err(refused(
            "the bundle holds only part of a history. Make one with `git bundle create app.bundle HEAD`",
        ));
    }
    let refs: Vec<_> = header.lines().skip(1).filter_map(|line| line.split_once(' ')).collect();
    let wanted = ["HEAD", "refs/heads/main", "refs/heads/master", "refs/heads/"];
    let head = wanted.iter().find_map(|wanted| {
        refs.iter().find(|(_, name)| name == wanted || wanted.ends_with('/') && name.starts_with(wanted))
    });
    let head = Oid::from_str(head.ok_or_else(|| refused("the bundle has no branch"))?.0)?;
    Unpacked::default().add_pack(git, pack).map(|()| head)
}

/// Reads a number that is stored seven bits to a byte, lowest first.
fn read_varint(bytes: &mut impl Read) -> Result<u64> {
    let mut number = 0;
    let mut byte = [0];
    for shift in (0..63).step_by(7) {
        bytes.read_exact(&mut byte).map_err(|_| damaged())?;
        number |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            return Ok(number);
        }
    }
    Err(damaged())
}

fn damaged() -> HistoryError {
    refused("its git history is damaged or cut short")
}
