//! The operator's model settings, and which address, key and price a model's name leads to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use siesta_events::{Effort, ModelSettings, Payer, Quirk, SavedAccess};

use super::{ModelName, Price, Provider, SetupError};

/// Checks and normalizes a server's address. A bare host means its `/v1`, where every known server has its API.
pub fn parse_base_url(text: &str) -> Result<String, SetupError> {
    let is_plain = |url: &url::Url| url.password().is_none() && url.query().is_none() && url.fragment().is_none();
    let url = url::Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    let url = url.ok_or(SetupError::BadUrl)?;
    Ok(format!("{}{}", url.as_str().trim_end_matches('/'), if url.path() == "/" { "/v1" } else { "" }))
}

/// Everything that is needed to call one model. It is not `Debug`, so that its key cannot reach a log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub model: ModelName,
    pub url: String,
    pub key: Option<String>,
    pub workspace_id: Option<String>,
    pub price: Price,
    pub payer: Payer,
}

/// The operator's settings for models. They hold keys, so they are not `Debug` either.
#[derive(Clone, Default)]
pub struct Models {
    pub default: Option<ModelName>,
    pub fallback: Option<ModelName>,
    /// Offer the demo even though a model is set up.
    pub demo: bool,
    pub urls: BTreeMap<Provider, String>,
    pub keys: BTreeMap<Provider, String>,
    /// The Anthropic workspace that goes with the operator's key.
    pub workspace_id: Option<String>,
    /// What other users may call at the operator's cost.
    pub shared: Vec<ModelName>,
    /// The operator's prices, which override the built-in table.
    pub prices: Vec<(ModelName, Price)>,
    pub effort: Option<Effort>,
    pub no_thinking: bool,
    pub max_output_tokens: Option<u64>,
    pub context_tokens: Option<u64>,
}

impl Models {
    /// Finds a model's endpoint for one user. Only the operator may call whatever the operator's keys and servers
    /// reach; other users get the shared models and those that they pay for.
    pub fn endpoint_for(
        &self,
        is_operator: bool,
        model: &ModelName,
        saved: Option<SavedAccess>,
    ) -> Result<Endpoint, SetupError> {
        if is_operator || self.payer(model, saved.as_ref()) == Payer::User {
            self.endpoint(model, saved)
        } else if model.provider == Provider::Demo || self.shared.contains(model) {
            // What the operator pays for is counted at the operator's price, and in the operator's workspace.
            self.endpoint(model, None)
        } else {
            Err(SetupError::NotShared(model.to_string()))
        }
    }

    /// Finds a model's address, key and price. The operator's key goes only to the operator's address.
    pub fn endpoint(&self, model: &ModelName, saved: Option<SavedAccess>) -> Result<Endpoint, SetupError> {
        let payer = self.payer(model, saved.as_ref());
        let facts = model.provider.facts();
        let SavedAccess { url, mut key, mut workspace_id, price } = saved.unwrap_or_default();
        if url.is_none() && key.is_none() {
            key = self.keys.get(&model.provider).cloned();
            workspace_id = workspace_id.or_else(|| self.workspace_id.clone());
        }
        let own_url = url.or_else(|| self.urls.get(&model.provider).cloned());
        if key.is_none()
            && own_url.is_none()
            && let Some(variable) = facts.key_variable
        {
            return Err(SetupError::NoKey { model: model.to_string(), variable });
        }
        let is_garbled = |text: &String| !text.bytes().all(|byte| byte.is_ascii_graphic());
        if key.as_ref().is_some_and(is_garbled) {
            return Err(SetupError::BadKey);
        }
        if workspace_id.as_ref().is_some_and(is_garbled) {
            return Err(SetupError::BadWorkspace);
        }
        let url = own_url.or(facts.url.map(str::to_owned)).ok_or_else(|| SetupError::NoUrl(model.to_string()))?;
        let price = match (price, self.prices.iter().find(|(priced, _)| priced == model)) {
            (Some(given), _) => Price::given(given).ok_or(SetupError::BadPrice)?,
            (None, Some((_, price))) => *price,
            (None, None) => Price::of(model, &url),
        };
        Ok(Endpoint { model: model.clone(), url, key, workspace_id, price, payer })
    }

    pub fn settings(&self, model: &ModelName) -> ModelSettings {
        let is_large = matches!(model.provider, Provider::Anthropic | Provider::OpenAi | Provider::OpenRouter);
        let max_output_tokens = self.max_output_tokens.unwrap_or(if is_large { 32_000 } else { 8_192 });
        let is_ollama = model.provider == Provider::Ollama;
        ModelSettings {
            model: model.to_string(),
            effort: self.effort,
            thinking: !self.no_thinking,
            max_output_tokens,
            context_window: is_ollama.then(|| self.context_tokens(model) + max_output_tokens),
            quirks: if model.provider == Provider::OpenAi { vec![Quirk::Phase] } else { Vec::new() },
        }
    }

    /// The most tokens that a request may hold. Ollama sets memory aside for its whole context, so its requests are
    /// kept small.
    pub fn context_tokens(&self, model: &ModelName) -> u64 {
        self.context_tokens.unwrap_or(if model.provider == Provider::Ollama { 48_000 } else { 160_000 })
    }

    /// Decides who pays for a call. A user pays if they gave their own address, or a key that the server checks. A
    /// server that needs no key would accept any, so there a user's key proves nothing.
    fn payer(&self, ModelName { provider, .. }: &ModelName, saved: Option<&SavedAccess>) -> Payer {
        let is_keyless_gateway = self.urls.contains_key(provider) && !self.keys.contains_key(provider);
        match saved {
            Some(SavedAccess { url: Some(_), .. }) => Payer::User,
            Some(SavedAccess { key: Some(_), .. })
                if provider.facts().key_variable.is_some() && !is_keyless_gateway =>
            {
                Payer::User
            }
            _ => Payer::Operator,
        }
    }
}
