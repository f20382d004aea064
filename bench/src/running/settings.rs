//! Which of the operator's settings a run takes. The rest, such as a database's address, belong to their own Siesta.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use siesta_agent::models::{Endpoint, ModelName, Models, Provider, parse_base_url};
use siesta_events::SavedAccess;

/// These settings hold no key or address, and go into the report.
const PUBLIC: &[&str] = &[
    "SIESTA_FALLBACK_MODEL",
    "SIESTA_MODEL_PRICE",
    "SIESTA_JUDGE_PRICE",
    "SIESTA_EFFORT",
    "SIESTA_THINKING",
    "SIESTA_MAX_OUTPUT_TOKENS",
    "SIESTA_CONTEXT_TOKENS",
    "SIESTA_MODEL_IDLE_SECONDS",
    "SIESTA_MAX_STEPS",
    "SIESTA_MAX_TURN_TOKENS",
    "SIESTA_MAX_JOB_USD",
    "SIESTA_SANDBOX_DISK_MB",
    "SIESTA_SANDBOX_MEMORY_MB",
    "SIESTA_SANDBOX_PROCESSES",
];
const OTHERS: &[&str] = &[
    "SIESTA_MODEL",
    "SIESTA_MODEL_URL",
    "SIESTA_MODEL_KEY",
    "ANTHROPIC_WORKSPACE_ID",
    "SIESTA_JUDGE_URL",
    "SIESTA_JUDGE_KEY",
    "SIESTA_CHROMIUM",
];

/// The settings that a run takes, by name. They hold keys, so this type is not `Debug`.
#[derive(Clone, Default)]
pub struct Settings(pub BTreeMap<String, String>);

impl Settings {
    pub fn from_environment() -> Self {
        let keys = Provider::REAL.into_iter().filter_map(|provider| provider.facts().key_variable);
        let read = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?.trim().to_owned()));
        Self(
            PUBLIC
                .iter()
                .chain(OTHERS)
                .copied()
                .chain(keys)
                .filter_map(read)
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        )
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn public(&self) -> BTreeMap<String, String> {
        PUBLIC.iter().filter_map(|name| Some((name.to_string(), self.get(name)?.to_owned()))).collect()
    }

    /// Makes a model's endpoint from `<prefix>_URL`, `_KEY` and `_PRICE`, or else from its provider's usual values.
    pub fn endpoint(&self, model: &str, prefix: &str) -> Result<Endpoint> {
        let model: ModelName = model.parse()?;
        let own = |suffix: &str| self.get(&format!("{prefix}_{suffix}"));
        let url = own("URL").map(parse_base_url).transpose().with_context(|| format!("{prefix}_URL"))?;
        let price = own("PRICE").map(str::parse).transpose().map_err(|why| anyhow!("{prefix}_PRICE: {why}"))?;
        let key = own("KEY").or_else(|| self.get(model.provider.facts().key_variable?)).map(str::to_owned);
        anyhow::ensure!(url.is_some() || model.provider.facts().url.is_some(), "{model} needs {prefix}_URL");
        let prices = price.map(|price| (model.clone(), price)).into_iter().collect();
        let models = Models { prices, ..Models::default() };
        let workspace_id = self.get("ANTHROPIC_WORKSPACE_ID").map(str::to_owned);
        Ok(models.endpoint(&model, Some(SavedAccess { url, key, workspace_id, price: None }))?)
    }
}
