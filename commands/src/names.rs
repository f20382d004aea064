//! The names of projects and tokens.

use crate::{CommandError, Result};

const MAX_NAME_CHARS: usize = 120;
const DERIVED_NAME_CHARS: usize = 48;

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
