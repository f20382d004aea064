//! An event that cannot be read, with the path of the field that is wrong.

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct InvalidEvent {
    pub path: String,
    pub problem: String,
}

impl InvalidEvent {
    pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str, root: &str) -> Result<T, Self> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| Self {
            path: format!("{root}.{}", error.path()).trim_matches('.').to_owned(),
            problem: error.inner().to_string(),
        })
    }
}
