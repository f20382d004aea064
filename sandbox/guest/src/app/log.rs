//! What a live app has printed since a worker last asked.

use std::{collections::VecDeque, sync::Mutex};

use siesta_sandbox::proto::LogEntry;

use crate::lock;

/// An app that prints more between two questions loses the oldest lines that are no errors.
const MAX_ENTRIES: usize = 100;
const MAX_ENTRY_BYTES: usize = 4000;
/// Programs print warnings and progress to standard error too.
const SIGNS_OF_AN_ERROR: [&str; 4] = ["error", "exception", "fail", "\n    at "];

#[derive(Default)]
pub struct Log(Mutex<VecDeque<LogEntry>>);

impl Log {
    pub fn output(&self, text: &str, is_stderr: bool) {
        let lower = text.to_lowercase();
        self.push(text, is_stderr && SIGNS_OF_AN_ERROR.iter().any(|sign| lower.contains(sign)));
    }

    pub fn push(&self, text: &str, is_error: bool) {
        let text = text.trim_end();
        if text.is_empty() {
            return;
        }
        let mut entries = lock(&self.0);
        if entries.len() >= MAX_ENTRIES {
            let oldest = entries.iter().position(|entry| !entry.is_error).unwrap_or(0);
            entries.remove(oldest);
        }
        let text = text[..text.floor_char_boundary(MAX_ENTRY_BYTES)].into();
        entries.push_back(LogEntry { at_ms: chrono::Utc::now().timestamp_millis(), is_error, text });
    }

    pub fn take(&self) -> Vec<LogEntry> {
        lock(&self.0).drain(..).collect()
    }
}
