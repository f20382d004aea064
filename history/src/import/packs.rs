//! Git's own files from outside: packs, bundles and loose objects. libgit2 allocates whatever size one declares, so the
//! sizes are read first.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use bstr::ByteSlice;
use flate2::bufread::ZlibDecoder;
use git2::{ObjectType, Oid, Repository};

use super::refused;
use crate::{HistoryError, Result, repository::add_pack};

const MAX_OBJECT_BYTES: u64 = 100 << 20;
const MAX_HISTORY_BYTES: u64 = 2 << 30;
/// What each object costs besides its content, so that a million empty ones are too many as well.
const OBJECT_OVERHEAD: u64 = 2 << 10;
/// There is room for about 100,000 refs.
const MAX_BUNDLE_HEADER_BYTES: u64 = 8 << 20;
const OFFSET_DELTA: u8 = 6;
const ID_DELTA: u8 = 7;

/// What a history holds so far, once unpacked.
#[derive(Default)]
pub struct Unpacked(u64);

/// The right to give libgit2 a pack whose sizes have been read.
pub struct Counted(());

impl Counted {
    pub fn add(self, git: &Repository, pack: impl Read) -> Result<()> {
        add_pack(git, pack).map_err(|_| damaged())
    }
}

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

    pub fn count_pack(&mut self, mut rest: impl BufRead) -> Result<Counted> {
        let header = read_bytes::<12>(&mut rest)?;
        if !header.starts_with(b"PACK") {
            return Err(damaged());
        }
        for _ in 0..u32::from_be_bytes([header[8], header[9], header[10], header[11]]) {
            let [first] = read_bytes(&mut rest)?;
            let size =
                u64::from(first & 0xf) | if first < 0x80 { 0 } else { read_varint(&mut rest)?.saturating_mul(16) };
            self.add(size)?;
            let kind = first >> 4 & 7;
            match kind {
                OFFSET_DELTA => _ = read_varint(&mut rest)?,
                ID_DELTA => _ = read_bytes::<20>(&mut rest)?,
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
        Ok(Counted(()))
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
    Unpacked::default().count_pack(pack).map(drop)
}

/// Adds a bundle's objects to the repository, and returns the commit that a clone would check out.
pub fn add_bundle(git: &Repository, mut bundle: impl BufRead + Seek) -> Result<Oid> {
    let mut start = Vec::new();
    bundle.by_ref().take(MAX_BUNDLE_HEADER_BYTES).read_to_end(&mut start)?;
    let is_bundle = [b"# v2 git bundle\n", b"# v3 git bundle\n"].iter().any(|mark| start.starts_with(*mark));
    let (header, pack_at) = match start.split_once_str("\n\n") {
        Some((header, pack)) if is_bundle => (header, SeekFrom::Start((start.len() - pack.len()) as u64)),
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
    bundle.seek(pack_at)?;
    let counted = Unpacked::default().count_pack(&mut bundle)?;
    bundle.seek(pack_at)?;
    counted.add(git, bundle).map(|()| head)
}

fn read_bytes<const COUNT: usize>(from: &mut impl Read) -> Result<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    from.read_exact(&mut bytes).map_err(|_| damaged())?;
    Ok(bytes)
}

/// Reads a number that is stored seven bits to a byte, lowest first.
fn read_varint(bytes: &mut impl Read) -> Result<u64> {
    let mut number = 0;
    for shift in (0..63).step_by(7) {
        let [byte] = read_bytes(bytes)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(damaged())
}

fn damaged() -> HistoryError {
    refused("its git history is damaged or cut short")
}
