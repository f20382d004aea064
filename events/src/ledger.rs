//! A log as a file, in JSON Lines: a header that names the head, then each event's stored bytes and hash.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Event, FORMAT_VERSION, Hash, Seq, SessionId, audit};

const FORMAT: &str = "siesta-ledger";
const LEDGER_VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    format: String,
    version: u32,
    pub session_id: SessionId,
    pub head: Seq,
    pub head_hash: String,
}

#[derive(Deserialize)]
struct Line<'a> {
    seq: Seq,
    version: i16,
    hash: String,
    #[serde(borrow)]
    event: &'a RawValue,
}

/// A ledger whose chain and rules have been checked.
#[derive(Debug)]
pub struct Ledger {
    pub header: Header,
    pub events: Vec<Event>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LedgerError {
    #[error("this is not a Siesta ledger: its first line is no ledger header")]
    NoHeader,
    #[error("the ledger has format version {0}, which needs a later Siesta")]
    LaterVersion(u32),
    #[error("seq {0}: {1}")]
    At(Seq, String),
}

pub fn header_line(session_id: SessionId, head: Seq, head_hash: Hash) -> String {
    let head_hash = hex::encode(head_hash.0);
    let header = Header { format: FORMAT.into(), version: LEDGER_VERSION, session_id, head, head_hash };
    format!("{}\n", serde_json::json!(header))
}

pub fn event_line(seq: Seq, version: i16, hash: Hash, stored_json: &str) -> String {
    format!("{{\"seq\":{seq},\"version\":{version},\"hash\":\"{}\",\"event\":{stored_json}}}\n", hex::encode(hash.0))
}

/// The error names the first event that is changed, missing, out of order or against the rules.
pub fn verify(text: &str) -> Result<Ledger, LedgerError> {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let header = lines.next().and_then(|line| serde_json::from_str::<Header>(line).ok());
    let header = header.filter(|header| header.format == FORMAT).ok_or(LedgerError::NoHeader)?;
    if header.version > LEDGER_VERSION {
        return Err(LedgerError::LaterVersion(header.version));
    }
    let mut events = Vec::new();
    let mut seq = Seq::default();
    let mut hash = Hash::START;
    for line in lines {
        seq = seq.next();
        events.push(read_line(line, &header, seq, &mut hash).map_err(|problem| LedgerError::At(seq, problem))?);
    }
    if seq < header.head {
        return Err(LedgerError::At(seq.next(), format!("is missing, and the header's head is {}", header.head)));
    }
    if hex::encode(hash.0) != header.head_hash {
        return Err(LedgerError::At(seq, "its hash is not the header's, so the chain has been rewritten".into()));
    }
    audit(&events).map_err(|violation| LedgerError::At(violation.seq, format!("breaks a rule: {}", violation.rule)))?;
    Ok(Ledger { header, events })
}

fn read_line(line: &str, header: &Header, seq: Seq, hash: &mut Hash) -> Result<Event, String> {
    if seq > header.head {
        return Err(format!("lies past the header's head, {}", header.head));
    }
    let line: Line = serde_json::from_str(line).map_err(|error| format!("its line is damaged: {error}"))?;
    if line.seq != seq {
        return Err(format!("is missing or out of order: the line in its place is {}", line.seq));
    }
    *hash = hash.then(line.event.get().as_bytes());
    if hex::encode(hash.0) != line.hash {
        return Err("has been changed: its bytes do not give its hash".into());
    }
    if !(1..=FORMAT_VERSION).contains(&line.version) {
        return Err(format!("has event format {}, which this Siesta does not know", line.version));
    }
    let event = Event::read(line.event.get()).map_err(|error| error.to_string())?;
    if event.session_id != header.session_id {
        return Err("belongs to another session than the header's".into());
    }
    Ok(event)
}
