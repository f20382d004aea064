//! Finds the pack in a git server's answers, so that its sizes can be read before libgit2 unpacks it. Anything that
//! could make libgit2 take other bytes for the pack is cut off or refused.

use bstr::ByteSlice;

use super::RemoteError;

const FLUSH: &[u8] = b"0000";
const PACK_BAND: u8 = 1;
const PROGRESS_BAND: u8 = 2;
const ERROR_BAND: u8 = 3;

/// A list of refs ends with its second flush. libgit2 would keep what follows, and take it for the next answer.
pub(super) fn list_of_refs(answer: &[u8]) -> Result<&[u8], RemoteError> {
    let mut rest = answer;
    let mut flushes = 0;
    while flushes < 2 {
        if next_packet(&mut rest)? == FLUSH {
            flushes += 1;
        }
    }
    Ok(&answer[..answer.len() - rest.len()])
}

/// The pack follows the answer's packets as it is, or is spread over those of its band. libgit2 skips all that comes
/// before an acknowledgement, so none may come once the pack has begun.
pub(super) fn pack_in(mut answer: &[u8]) -> Result<Vec<u8>, RemoteError> {
    let mut pack = Vec::new();
    while !answer.is_empty() {
        if pack.is_empty() && answer.starts_with(b"PACK") {
            return Ok(answer.to_vec());
        }
        match &next_packet(&mut answer)?[4..] {
            [PACK_BAND, part @ ..] => pack.extend_from_slice(part),
            [] | [PROGRESS_BAND | ERROR_BAND, ..] => {}
            _ if pack.is_empty() => {}
            _ => return Err(damaged()),
        }
    }
    Ok(pack)
}

/// A packet begins with its length, in four hexadecimal digits.
fn next_packet<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], RemoteError> {
    let length = rest.get(..4).and_then(|digits| usize::from_str_radix(digits.to_str().ok()?, 16).ok());
    rest.split_off(..length.ok_or_else(damaged)?.max(4)).ok_or_else(damaged)
}

fn damaged() -> RemoteError {
    RemoteError::Failed("its answer is damaged or cut short".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{HistoryError, import::check_pack};

    /// A pack of one blob that declares 1 GB.
    const HUGE: &[u8] = b"PACK\0\0\0\x02\0\0\0\x01\xb0\x80\x80\x80\x20";
    const EMPTY: &[u8] = b"PACK\0\0\0\x02\0\0\0\0";
    const NAK: &[u8] = b"0008NAK\n";

    fn in_band(part: &[u8]) -> Vec<u8> {
        [format!("{:04x}\x01", part.len() + 5).as_bytes(), part].concat()
    }

    #[test]
    fn a_pack_that_declares_too_much_is_refused_however_it_is_framed() {
        let spread = [&in_band(&HUGE[..7])[..], b"0009\x02done", &in_band(&HUGE[7..]), FLUSH].concat();
        for framed in [HUGE, &spread] {
            let pack = pack_in(&[NAK, framed].concat()).unwrap();
            assert!(matches!(check_pack(&pack), Err(HistoryError::TooLarge(_))));
        }
    }

    #[test]
    fn a_harmless_pack_cannot_be_checked_in_place_of_another() {
        for real in [HUGE, &in_band(HUGE)] {
            assert!(pack_in(&[&in_band(EMPTY), NAK, real].concat()).is_err());
        }
    }

    #[test]
    fn a_pack_cannot_come_with_the_list_of_refs() {
        let refs = b"001e# service=git-upload-pack\n00000009refs\n0000";
        assert_eq!(list_of_refs(&[refs, NAK, &in_band(HUGE), FLUSH].concat()).unwrap(), refs);
    }
}
