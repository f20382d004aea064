//! Keeps an app's environment values out of what leaves its sandbox. It stops accidents: code that has a value can
//! always disguise it.

use bstr::ByteSlice;

/// Anything shorter, or a plain word such as `production`, turns up in text that is no secret.
const SHORTEST_SECRET: usize = 8;
const LONGEST_WORD: usize = 15;

#[derive(Default, Clone)]
pub struct Redactor {
    /// Each with what stands in its place, longest first.
    secrets: Vec<(String, String)>,
}

impl Redactor {
    /// A value of several lines is looked for line by line, as tools number and wrap them.
    pub fn new<'a>(values: impl IntoIterator<Item = (&'a String, &'a String)>) -> Self {
        let lines = values.into_iter().flat_map(|(name, value)| value.lines().map(move |line| (line.trim(), name)));
        let secret = lines.filter(|(line, name)| could_be_secret(name, line));
        let mut secrets: Vec<_> = secret.map(|(line, name)| (line.to_owned(), format!("[value of {name}]"))).collect();
        secrets.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        Self { secrets }
    }

    pub fn redact(&self, text: String) -> String {
        self.secrets.iter().fold(text, |text, (secret, stand_in)| text.replace(secret, stand_in))
    }

    /// Whoever writes one back was shown it in the place of a value, and would put it into a file as if it were that.
    pub fn stand_in_within(&self, text: &str) -> Option<&str> {
        self.secrets.iter().map(|(_, stand_in)| stand_in.as_str()).find(|stand_in| text.contains(stand_in))
    }

    /// `None` if a file gains no value. One that its committed version has is in history already.
    pub fn redact_file(&self, content: &[u8], committed: &[u8]) -> Option<Vec<u8>> {
        let gained =
            self.secrets.iter().filter(|(secret, _)| content.contains_str(secret) && !committed.contains_str(secret));
        gained.fold(None, |redacted: Option<Vec<u8>>, (secret, stand_in)| {
            Some(redacted.as_deref().unwrap_or(content).replace(secret, stand_in))
        })
    }

    /// For a stream. Returns what is safe to pass on, and keeps in `held` an end that may be a value's start.
    pub fn redact_next(&self, held: &mut String, piece: &str) -> String {
        let mut text = self.redact(std::mem::take(held) + piece);
        let longest = self.secrets.first().map_or(0, |(secret, _)| secret.len());
        let mut starts = (text.len().saturating_sub(longest)..text.len()).filter(|start| text.is_char_boundary(*start));
        if let Some(start) =
            starts.find(|start| self.secrets.iter().any(|(secret, _)| secret.starts_with(&text[*start..])))
        {
            *held = text.split_off(start);
        }
        text
    }
}

fn could_be_secret(name: &str, line: &str) -> bool {
    let is_word = line.len() <= LONGEST_WORD
        && line.starts_with(char::is_alphabetic)
        && line.chars().skip(1).all(char::is_lowercase);
    // Vite shows these to every visitor, and an app's title turns up all over its code.
    let is_public_prose = name.starts_with("VITE_")
        && line
            .split(' ')
            .all(|word| word.len() <= LONGEST_WORD && word.chars().all(|c| c.is_alphabetic() || "'’,!&".contains(c)));
    let is_pem_armour = line.starts_with("-----") && line.ends_with("-----") && line.matches("-----").count() == 2;
    line.len() >= SHORTEST_SECRET && !is_word && !is_public_prose && !is_pem_armour
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn redactor() -> Redactor {
        let values =
            [("KEY", "sk-é-123-s"), ("MODE", "production"), ("PORT", "8080"), ("PEM", "first line\r\nsecond line")];
        Redactor::new(&BTreeMap::from(values.map(|(name, value)| (name.to_owned(), value.to_owned()))))
    }

    #[test]
    fn a_value_is_hidden_wherever_a_stream_is_cut_and_a_plain_word_is_not() {
        let text = "sk-sk-é-123-s in production on 8080, 2\tsecond line sk";
        for (cut, _) in text.char_indices() {
            let mut held = String::new();
            let passed = [&text[..cut], &text[cut..]].map(|piece| redactor().redact_next(&mut held, piece)).concat();
            assert_eq!(passed + &held, "sk-[value of KEY] in production on 8080, 2\t[value of PEM] sk");
        }
    }

    #[test]
    fn a_title_is_no_secret_but_a_passphrase_is() {
        let values =
            [("TITLE", "Dashboard"), ("VITE_TITLE", "Rosa's RecipeBox"), ("PASS", "my own words"), ("KEY", "xKqPzLmW")];
        assert_eq!(values.map(|(name, value)| could_be_secret(name, value)), [false, false, true, true]);
    }

    #[test]
    fn a_file_is_changed_only_for_a_value_that_it_gains() {
        let content = "sk-é-123-s first line".as_bytes();
        assert_eq!(redactor().redact_file(content, b"first line").unwrap(), b"[value of KEY] first line");
        assert_eq!(redactor().redact_file(content, content), None);
    }
}
