//! What a user saves with a model. The store keeps it and the agent uses it, and it never enters a log.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use utoipa::ToSchema;

/// Not `Debug`, so that a key cannot be printed.
#[derive(Clone, Default)]
pub struct SavedAccess {
    /// `None` stands for the server's own address for the provider.
    pub url: Option<String>,
    pub key: Option<String>,
    /// For an Anthropic key that spans several.
    pub workspace_id: Option<String>,
    pub price: Option<GivenPrice>,
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(optional_fields = nullable)]
pub struct GivenPrice {
    pub input: f64,
    pub output: f64,
    /// Left out, a tenth of `input`.
    pub cache_read: Option<f64>,
}
