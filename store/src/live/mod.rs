//! Live apps: each one's row, the changes that are asked of it, the index of its data, and its log.

mod apps;
mod changes;
mod data;
mod log;
mod past;
mod watch;

pub use apps::{AppEpoch, AppRow, Reservation};
pub use changes::{Change, ChangeEnd, ChangeRow};
pub use data::{DataFile, Ticket};
pub use log::LogEntry;
pub use past::{DataBackup, DataSummary};
pub use watch::{Health, Watched};

use crate::{Result, unreadable};

fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(unreadable)
}

fn to_json(value: impl serde::Serialize) -> String {
    serde_json::json!(value).to_string()
}
