//! Size caps for text that goes into an event. None of them splits a character.

use std::borrow::Cow;

/// At most the first `max_bytes` of `text`.
pub fn prefix(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// Keeps about `max_bytes` from the two ends of `text`, and says how much was dropped between them.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let head = prefix(text, max_bytes / 2);
    let tail = &text[text.ceil_char_boundary(text.len() - max_bytes / 2)..];
    let dropped = text.len() - head.len() - tail.len();
    Cow::Owned(format!("{head}\n[… {dropped} bytes dropped …]\n{tail}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_inside_a_character_moves_to_its_edge() {
        for cap in 0..16 {
            assert!(clip("😀😀😀😀", cap).contains("bytes dropped"));
        }
        assert_eq!(clip("é😀😀é", 6), "é\n[… 8 bytes dropped …]\né");
        assert_eq!(clip("short", 5), "short");
    }
}
