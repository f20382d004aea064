//! Keeps an app's environment values out of what leaves its sandbox. It stops accidents: code that has a value can
//! always disguise it.

use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use url::{Url, form_urlencoded};

/// Anything shorter, or a plain word such as `production`, turns up in text that is no secret.
const SHORTEST_SECRET: usize = 8;
const LONGEST_WORD: usize = 15;
/// Frameworks put these values into the page, where every visitor can read them. The web UI has the same list.
const PUBLIC_PREFIXES: &[&str] =
    &["VITE_", "NEXT_PUBLIC_", "NUXT_PUBLIC_", "EXPO_PUBLIC_", "PUBLIC_", "REACT_APP_", "VUE_APP_", "GATSBY_"];

#[derive(Default, Clone)]
pub struct Redactor {
    /// The texts to hide, longest first.
    secrets: Vec<Secret>,
}

#[derive(Clone)]
struct Secret {
    text: String,
    name: String,
    stand_in: String,
}

impl Redactor {
    /// Hides the app's `values`, and also the `former` ones that were replaced or removed, which may well still work.
    pub fn new<'a>(values: impl IntoIterator<Item = (&'a String, &'a String)>, former: &[(String, String)]) -> Self {
        let (public, private): (Vec<_>, Vec<_>) = values.into_iter().partition(|(name, _)| is_public(name));
        let private = private.into_iter().map(|(name, value)| (name, value, format!("[value of {name}]")));
        let former = former.iter().map(|(name, value)| (name, value, format!("[former value of {name}]")));
        // One address is often given twice, to the server and to the page.
        let is_published = |part: &str| public.iter().any(|(_, value)| value.contains(part));

        let mut secrets = Vec::new();
        for (name, value, stand_in) in private.chain(former) {
            for part in secret_parts(value).into_iter().filter(|part| !is_published(part)) {
                // The lines of a key file are encoded already, and there are many of them.
                let forms = if value.trim().contains('\n') { vec![part] } else { with_encodings(part) };
                let secret = |text| Secret { text, name: name.clone(), stand_in: stand_in.clone() };
                secrets.extend(forms.into_iter().map(secret));
            }
        }
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.text.len()));
        Self { secrets }
    }

    /// Each text that is looked for, after the name that it belongs to.
    pub fn secrets(&self) -> Vec<(String, String)> {
        self.secrets.iter().map(|secret| (secret.name.clone(), secret.text.clone())).collect()
    }

    pub fn redact(&self, mut text: String) -> String {
        for secret in &self.secrets {
            if text.as_bytes().contains_str(&secret.text) {
                text = text.replace(&secret.text, &secret.stand_in);
            }
        }
        text
    }

    /// Finds a stand-in in `text`. Whoever writes one was shown it in the place of a value, and would put it into a
    /// file as if it were that value.
    pub fn stand_in_within(&self, text: &str) -> Option<&str> {
        self.secrets.iter().map(|secret| secret.stand_in.as_str()).find(|stand_in| text.contains(stand_in))
    }

    /// Hides the values that a file has gained, or returns `None` if it gained none. A value that its committed version
    /// has is in history already.
    pub fn redact_file(&self, content: &[u8], committed: &[u8]) -> Option<Vec<u8>> {
        let gained = self
            .secrets
            .iter()
            .filter(|Secret { text, .. }| content.contains_str(text) && !committed.contains_str(text));
        gained.fold(None, |redacted: Option<Vec<u8>>, secret| {
            Some(redacted.as_deref().unwrap_or(content).replace(&secret.text, &secret.stand_in))
        })
    }

    /// Redacts the next piece of a stream. Returns what is safe to pass on, and keeps in `held` an end that may be a
    /// value's start.
    pub fn redact_next(&self, held: &mut String, piece: &str) -> String {
        let mut text = self.redact(std::mem::take(held) + piece);
        let longest = self.secrets.first().map_or(0, |secret| secret.text.len());
        let mut starts = (text.len().saturating_sub(longest)..text.len()).filter(|start| text.is_char_boundary(*start));
        if let Some(start) =
            starts.find(|start| self.secrets.iter().any(|secret| secret.text.starts_with(&text[*start..])))
        {
            *held = text.split_off(start);
        }
        text
    }
}

/// Whether a redactor would hide any of it.
pub fn could_be_secret(name: &str, value: &str) -> bool {
    !is_public(name) && !secret_parts(value).is_empty()
}

fn is_public(name: &str) -> bool {
    PUBLIC_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// The parts of a value to hide: each line by itself, as tools number and wrap them, and the password in an address, as
/// drivers print it alone.
fn secret_parts(value: &str) -> Vec<String> {
    let address = Url::parse(value).ok();
    let parts = value.lines().map(str::trim).chain(address.as_ref().and_then(Url::password));
    parts.filter(|part| !is_ordinary_text(part)).map(str::to_owned).collect()
}

fn is_ordinary_text(line: &str) -> bool {
    let is_word = line.len() <= LONGEST_WORD
        && line.starts_with(char::is_alphabetic)
        && line.chars().skip(1).all(char::is_lowercase);
    let is_pem_armour = line.starts_with("-----") && line.ends_with("-----") && line.matches("-----").count() == 2;
    line.len() < SHORTEST_SECRET || is_word || is_pem_armour
}

/// The forms that a text takes with nobody meaning to hide it: in JSON, in an address, and in a `Basic` header.
fn with_encodings(text: String) -> Vec<String> {
    let json = serde_json::json!(text).to_string();
    let in_form: String = form_urlencoded::byte_serialize(text.as_bytes()).collect();
    let mut forms = vec![json[1..json.len() - 1].to_owned(), in_form.replace('+', "%20"), in_form];
    // Base64 takes three bytes at a time, so what comes before the text decides which of three forms it has.
    for skipped in 0..3 {
        let bytes = &text.as_bytes()[skipped..];
        let whole_groups = &bytes[..bytes.len() / 3 * 3];
        if whole_groups.len() >= SHORTEST_SECRET {
            forms.push(BASE64_STANDARD.encode(whole_groups));
        }
    }
    forms.push(text);
    forms.sort();
    forms.dedup();
    forms
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn redactor() -> Redactor {
        let values =
            [("KEY", "sk-é-123-s"), ("MODE", "production"), ("PORT", "8080"), ("PEM", "first line\r\nsecond line")];
        redactor_of(&values)
    }

    fn redactor_of(values: &[(&str, &str)]) -> Redactor {
        let values: BTreeMap<_, _> = values.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Redactor::new(&values, &[])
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
    fn a_value_is_hidden_in_json_in_an_address_and_in_base64() {
        const KEY: &str = "a+b/c\"d e=0123456789";
        let redactor = redactor_of(&[("KEY", KEY), ("DB", "postgres://app:Zx81-kq0p@db/app")]);
        let printed = r#"a+b/c\"d e=0123456789 a%2Bb%2Fc%22d%20e%3D0123456789 Zx81-kq0p"#;
        assert_eq!(redactor.redact(printed.into()), "[value of KEY] [value of KEY] [value of DB]");
        for user in ["a", "ab", "abc"] {
            let redacted = redactor.redact(BASE64_STANDARD.encode(format!("{user}:{KEY}")));
            assert!(redacted.contains("[value of KEY]"), "{redacted}");
        }
    }

    #[test]
    fn a_file_is_changed_only_for_a_value_that_it_gains() {
        let content = "sk-é-123-s first line".as_bytes();
        assert_eq!(redactor().redact_file(content, b"first line").unwrap(), b"[value of KEY] first line");
        assert_eq!(redactor().redact_file(content, content), None);
    }
}
