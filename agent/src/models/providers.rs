//! Which providers there are, and how a model is named.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The only model of the demo's provider.
pub const DEMO_MODEL: &str = "demo/scripted";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Provider {
    Anthropic,
    OpenAi,
    OpenRouter,
    Ollama,
    Compatible,
    Demo,
}

pub struct ProviderFacts {
    pub name: &'static str,
    pub label: &'static str,
    /// The environment variable that holds the key, for a provider that needs one.
    pub key_variable: Option<&'static str>,
    pub url: Option<&'static str>,
    pub suggested_models: &'static [&'static str],
}

impl Provider {
    pub const REAL: [Self; 5] = [Self::Anthropic, Self::OpenAi, Self::OpenRouter, Self::Ollama, Self::Compatible];

    pub fn facts(self) -> ProviderFacts {
        let facts = |name, label, key_variable, url, suggested_models| ProviderFacts {
            name,
            label,
            key_variable,
            url,
            suggested_models,
        };
        match self {
            Self::Anthropic => facts(
                "anthropic",
                "Anthropic",
                Some("ANTHROPIC_API_KEY"),
                Some("https://api.anthropic.com/v1"),
                &["claude-sonnet-5-6", "claude-opus-5-6", "claude-fable-5-2", "claude-haiku-5-5"],
            ),
            Self::OpenAi => facts(
                "openai",
                "OpenAI",
                Some("OPENAI_API_KEY"),
                Some("https://api.openai.com/v1"),
                &["gpt-6.2-sol", "gpt-6.3-astra", "gpt-6.1-terra", "gpt-6-luna"],
            ),
            Self::OpenRouter => {
                facts("openrouter", "OpenRouter", Some("OPENROUTER_API_KEY"), Some("https://openrouter.ai/api/v1"), &[])
            }
            Self::Ollama => facts("ollama", "Ollama", None, Some("http://127.0.0.1:11434/v1"), &[]),
            Self::Compatible => facts("compatible", "Any Chat Completions server", None, None, &[]),
            Self::Demo => facts("demo", "Scripted demo", None, Some(""), &[]),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    #[error(
        "`{0}` is not a model that Siesta knows how to reach. Write provider/name, where the provider is anthropic, \
         openai, openrouter, ollama or compatible."
    )]
    UnknownModel(String),
    #[error("{model} needs a key. Add one in the app's model settings, or start Siesta with {variable} set.")]
    NoKey { model: String, variable: &'static str },
    #[error("The operator does not share {0}. Choose another model, or add a key of your own in the model settings.")]
    NotShared(String),
    #[error(
        "{0} needs its server's address. Save it with one in the model settings, or start Siesta with \
         SIESTA_MODEL={0} and SIESTA_MODEL_URL set."
    )]
    NoUrl(String),
    #[error("the address must be an http or https URL with no password or query, such as http://127.0.0.1:8000/v1")]
    BadUrl,
    #[error("the key holds characters that no key does; paste it again")]
    BadKey,
    #[error("a workspace's id looks like wrkspc_01AB; paste it again")]
    BadWorkspace,
    #[error("a price is a number of US dollars per million tokens, from 0 to under a million")]
    BadPrice,
}

/// A model as users write it: `provider/name`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelName {
    pub provider: Provider,
    pub name: String,
}

impl FromStr for ModelName {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        let (prefix, name) = text.split_once('/').unwrap_or_default();
        let provider = if text == DEMO_MODEL {
            Some(Provider::Demo)
        } else {
            Provider::REAL.into_iter().find(|provider| provider.facts().name == prefix)
        };
        let is_plain = (1..=200).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic());
        match provider {
            Some(provider) if is_plain => Ok(Self { provider, name: name.into() }),
            _ => Err(SetupError::UnknownModel(siesta_events::prefix(text, 80).escape_debug().to_string())),
        }
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider.facts().name, self.name)
    }
}
