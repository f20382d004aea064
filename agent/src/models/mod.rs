//! Reaching models. One call here is one HTTP request: retrying is the workflow's decision, and is logged.

mod anthropic;
mod catalog;
mod chat;
pub mod demo;
mod errors;
mod http;
mod prices;
mod reply;
mod responses;

use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use siesta_events::{
    EffectId, ModelError, ModelErrorKind, ToolSchema, Usage,
    payload::{ContextConfigured, ModelResult},
};
use tokio::sync::mpsc::UnboundedSender;

use crate::context::{AnsweredCall, Image, Message};
pub use catalog::{Endpoint, ModelName, Models, Provider, SavedAccess, SetupError, parse_base_url};
pub use errors::blame_pictures;
pub use prices::Price;
pub use reply::cut_off;
use reply::{Decoder, Reply};

/// A piece of a reply, for people watching.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Delta {
    Text(String),
    Thinking(String),
}

/// The exact body of one request.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub body: Vec<u8>,
}

#[derive(Debug, Clone, Copy)]
pub struct StreamLimits {
    /// With no byte at all, keep-alives included.
    pub idle: Duration,
    pub deadline: Duration,
    pub max_bytes: usize,
}

impl Default for StreamLimits {
    fn default() -> Self {
        Self { idle: Duration::from_secs(300), deadline: Duration::from_secs(1800), max_bytes: 32 << 20 }
    }
}

impl Request {
    pub fn new(configuration: &ContextConfigured, messages: &[Message]) -> Result<Self, SetupError> {
        let model: ModelName = configuration.settings.model.parse()?;
        let mut body = match model.provider {
            Provider::Anthropic => anthropic::request(&model.name, configuration, messages),
            Provider::OpenAi => responses::request(&model.name, configuration, messages),
            Provider::Demo => demo::request(messages),
            Provider::OpenRouter | Provider::Ollama | Provider::Compatible => {
                chat::request(&model, configuration, messages)
            }
        };
        // Some servers reject an empty list.
        if let (true, Some(fields)) = (configuration.tools.is_empty(), body.as_object_mut()) {
            fields.shift_remove("tools");
        }
        Ok(Self { body: body.to_string().into_bytes() })
    }

    pub fn hash(&self) -> String {
        hex::encode(Sha256::digest(&self.body))
    }
}

pub struct Call<'a> {
    pub id: &'a EffectId,
    pub endpoint: &'a Endpoint,
    pub request: Request,
    /// Stands in for the provider's count if a reply began and that never came.
    pub estimated_tokens: u64,
    pub live: UnboundedSender<Delta>,
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    limits: StreamLimits,
}

impl Client {
    pub fn new(limits: StreamLimits) -> Result<Self, reqwest::Error> {
        use_ring_for_tls();
        let http = reqwest::Client::builder()
            .retry(reqwest::retry::never())
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(limits.idle)
            .user_agent(concat!("siesta/", env!("CARGO_PKG_VERSION")))
            .build()?;
        Ok(Self { http, limits })
    }

    /// Whatever happens becomes the result. When `cancelled` resolves, the connection is dropped.
    pub async fn call(&self, call: Call<'_>, cancelled: impl Future<Output = ()>) -> ModelResult {
        let Call { id, endpoint, request, estimated_tokens, live } = call;
        let mut reply = Reply::new(live);
        let mut decoder: Box<dyn Decoder> = match endpoint.model.provider {
            Provider::Anthropic => Box::<anthropic::Stream>::default(),
            Provider::OpenAi => Box::<responses::Stream>::default(),
            _ => Box::<chat::Stream>::default(),
        };
        let exchange = async {
            match endpoint.model.provider {
                Provider::Demo => demo::reply(&request, &mut reply).await,
                _ => http::exchange(&self.http, self.limits, endpoint, request, &mut *decoder, &mut reply).await,
            }
        };
        let ended = tokio::select! {
            biased;
            () = cancelled => Err(ModelError::new(ModelErrorKind::Cancelled, "The job was cancelled.")),
            ended = exchange => ended,
        };
        reply.into_result(id, endpoint, estimated_tokens, ended)
    }

    /// Proves with one small, real call that the address, the key and the model work, and that it can call tools.
    pub async fn check(&self, models: &Models, endpoint: &Endpoint) -> Result<Usage, String> {
        let ready = ToolSchema {
            name: "ready".into(),
            description: "Confirm that you can call tools.".into(),
            input_schema: json!({"type": "object", "properties": {}, "additionalProperties": false}),
        };
        let configuration = ContextConfigured {
            system_prompt: "This is a connection test.".into(),
            tools: vec![ready],
            settings: models.settings(&endpoint.model),
        };
        let request = Request::new(&configuration, &[Message::User("Call the `ready` tool now.".into())]);
        let call = Call {
            id: &EffectId("check".into()),
            endpoint,
            request: request.map_err(|error| error.to_string())?,
            estimated_tokens: 0,
            live: tokio::sync::mpsc::unbounded_channel().0,
        };
        let result = self.call(call, tokio::time::sleep(Duration::from_secs(120))).await;
        match result.error {
            Some(error) if error.kind == ModelErrorKind::Cancelled => Err("The model took over two minutes.".into()),
            Some(error) => Err(error.message),
            None if result.tool_calls.is_empty() => Err(errors::no_tools("It answered in text instead.").message),
            None => Ok(result.usage),
        }
    }

    /// The models that an Ollama server has, or `None` if it does not answer.
    pub async fn ollama_models(&self, endpoint: &Endpoint) -> Option<Vec<String>> {
        let asked = self.http.get(format!("{}/models", endpoint.url)).timeout(Duration::from_secs(2)).send().await;
        let list: Value = asked.ok()?.error_for_status().ok()?.json().await.ok()?;
        Some(items(&list["data"]).iter().map(|model| text(&model["id"]).to_owned()).collect())
    }
}

/// Must come before any TLS client is made.
#[expect(deprecated, reason = "Temporal's client needs ring, and a second provider would double the build")]
pub fn use_ring_for_tls() {
    // An error only says that a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

impl AnsweredCall {
    /// Arguments that were never valid are sent back as none: every provider insists on an object.
    fn arguments(&self) -> Value {
        if self.input.is_object() { self.input.clone() } else { json!({}) }
    }

    /// A name that no provider rejects, even if the model made up one that it would.
    fn safe_name(&self) -> String {
        let name: String =
            self.name.chars().filter(|c| c.is_ascii_alphanumeric() || "_-".contains(*c)).take(64).collect();
        if name.is_empty() { "unnamed".into() } else { name }
    }

    /// The provider's own blocks refer to its id. Anything rebuilt uses ours, which is unique and plain.
    fn id_in(&self, verbatim: bool) -> &str {
        self.provider_id.as_deref().filter(|_| verbatim).unwrap_or(&self.id.0)
    }
}

/// A user's message with each picture after its name, and the text last, where models heed it best.
fn illustrated(text: &str, images: &[Image], text_type: &str, picture: fn(&Image) -> Value) -> Value {
    let words = |text: &str| json!({"type": text_type, "text": text});
    let parts = images.iter().flat_map(|image| [words(&image.name), picture(image)]).chain([words(text)]);
    json!({"role": "user", "content": parts.collect::<Vec<_>>()})
}

// Providers omit and null fields freely, so their JSON is read leniently.

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn append(target: &mut Value, more: &str) {
    match target {
        Value::String(text) => text.push_str(more),
        _ => *target = more.into(),
    }
}
