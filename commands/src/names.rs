//! The names of projects and tokens.

use crate::{CommandError, Result};

const MAX_NAME_CHARS: usize = 120;
const DERIVED_NAME_CHARS: usize = 48;
const TEMPLATE_TITLE: &str = "New app";

pub fn valid(name: &str) -> Result<&str> {
    let name = name.trim();
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
        return Err(CommandError::InvalidName(MAX_NAME_CHARS));
    }
    Ok(name)
}

/// A blank name counts as none.
pub(crate) fn valid_if_given(name: Option<&str>) -> Result<Option<&str>> {
    name.filter(|name| !name.trim().is_empty()).map(valid).transpose()
}

/// The title that a change gives a page, read from the change's diff.
pub fn from_new_title(diff: &str) -> Option<String> {
    let added = diff.lines().filter_map(|line| line.strip_prefix('+')).collect::<Vec<_>>().join(" ");
    let (title, _) = added.split_once("<title>")?.1.split_once("</title>")?;
    let name = from_message(&html_escape::decode_html_entities(title));
    (!name.is_empty() && name != TEMPLATE_TITLE).then_some(name)
}

/// A name that Siesta takes from a file or a repository, cut to fit.
pub fn fitted(name: &str) -> String {
    name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect()
}

/// The message's first sentence, or as much of it as fits.
pub(crate) fn from_first_sentence(message: &str) -> String {
    let sentence =
        message.split_once(". ").map(|(first, _)| first).filter(|first| first.split_whitespace().count() > 1);
    Some(from_message(sentence.unwrap_or(message)))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| from_message(message))
}

/// The message's first words.
pub(crate) fn from_message(message: &str) -> String {
    let mut name = String::new();
    for word in message.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if name.chars().count() + word.chars().count() > DERIVED_NAME_CHARS {
            let start = if name.is_empty() { word.chars().take(DERIVED_NAME_CHARS).collect() } else { name };
            return format!("{}…", start.trim_end_matches([' ', ',', ';', ':', '.']));
        }
        name = format!("{name}{word} ");
    }
    name.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_sentence_is_a_name_unless_it_is_one_word() {
        assert_eq!(from_first_sentence("A reading list. People sign up."), "A reading list");
        assert_eq!(from_first_sentence("Hi. Make a clock"), "Hi. Make a clock");
    }

    #[test]
    fn only_a_new_title_of_the_apps_own_is_a_name() {
        let retitled = "-  <title>New app</title>\n+  <title>\n+    Tips &amp; Splits\n+  </title>";
        assert_eq!(from_new_title(retitled).as_deref(), Some("Tips & Splits"));
        for diff in ["   <title>Kept</title>\n+<meta>", "+<title>New app</title>", "+<title> </title>", "+<title>Open"]
        {
            assert_eq!(from_new_title(diff), None, "{diff}");
        }
    }
}
