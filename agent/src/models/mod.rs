//! Reaching models. One call here is one HTTP request: retrying is the workflow's decision, and is logged.

mod anthropic;
mod catalog;
mod chat;
pub mod demo;
mod errors;
mod http;
mod ollama;
mod prices;
mod providers;
mod quirks;
mod reply;
mod responses;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use siesta_events::{
    EffectId, ModelError, ModelErrorKind, ModelSettings, Quirk, ToolSchema, Usage,
    payload::{ContextConfigured, ModelResult},
};
use tokio::sync::mpsc::UnboundedSender;

use crate::context::{AnsweredCall, Image, Message, estimate_tokens};
pub use catalog::{Endpoint, Models, parse_base_url};
pub use errors::{blame_pictures, cut_off};
pub use prices::Price;
pub use providers::{ModelName, Provider, SetupError};
pub use reply::was_read_in_part;
use reply::{Decoder, EndMarker, PartialReply};

/// A piece of a reply, for people watching.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delta {
    Text(String),
    Thinking(String),
}

/// One request, with its exact body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// It goes to a call host apart from the rest, as plain bytes.
    #[serde(skip)]
    pub body: Vec<u8>,
    /// Whether a tool call that comes back as prose shows that the model cannot make real ones.
    pub tests_tool_support: bool,
    api: Api,
    quirks: Vec<Quirk>,
    has_pictures: bool,
}

/// The protocol that a request is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Api {
    Anthropic,
    Responses,
    Chat,
    Ollama,
    Demo,
}

impl Api {
    fn of(provider: Provider, settings: &ModelSettings) -> Self {
        let has_own_api = settings.context_window.is_some() && !settings.quirks.contains(&Quirk::NoOllamaApi);
        match provider {
            Provider::Anthropic => Self::Anthropic,
            Provider::OpenAi => Self::Responses,
            Provider::Ollama if has_own_api => Self::Ollama,
            Provider::OpenRouter | Provider::Ollama | Provider::Compatible => Self::Chat,
            Provider::Demo => Self::Demo,
        }
    }

    fn decoder(self) -> Box<dyn Decoder> {
        match self {
            Self::Anthropic => Box::<anthropic::AnthropicDecoder>::default(),
            Self::Responses => Box::<responses::ResponsesDecoder>::default(),
            Self::Ollama => Box::<ollama::OllamaDecoder>::default(),
            Self::Chat | Self::Demo => Box::<chat::ChatDecoder>::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct StreamLimits {
    /// How long a stream may send no byte at all, keep-alives included.
    pub idle: Duration,
    /// How long a whole reply may take.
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
        let api = Api::of(model.provider, &configuration.settings);
        let mut body = match api {
            Api::Anthropic => anthropic::request(&model.name, configuration, messages),
            Api::Responses => responses::request(&model.name, configuration, messages),
            Api::Chat => chat::request(&model, configuration, messages),
            Api::Ollama => ollama::request(&model.name, configuration, messages),
            Api::Demo => demo::request(messages),
        };
        // Some servers reject an empty list.
        if configuration.tools.is_empty()
            && let Some(fields) = body.as_object_mut()
        {
            fields.shift_remove("tools");
        }
        Ok(Self {
            body: body.to_string().into_bytes(),
            tests_tool_support: !configuration.tools.is_empty(),
            api,
            quirks: configuration.settings.quirks.clone(),
            has_pictures: messages.iter().any(|message| match message {
                Message::User(_) => false,
                Message::Illustrated { .. } => true,
                Message::Step(step) => step.pictures().next().is_some(),
            }),
        })
    }

    pub fn has_pictures(&self) -> bool {
        self.has_pictures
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
            .connect_timeout(Duration::from_secs(10))
            .user_agent(concat!("siesta/", env!("CARGO_PKG_VERSION")))
            .build()?;
        Ok(Self { http, limits })
    }

    pub fn with_limits(&self, limits: StreamLimits) -> Self {
        Self { http: self.http.clone(), limits }
    }

    /// Makes one model call. It never fails, because any error becomes part of the result. When `cancelled` resolves,
    /// the connection is dropped.
    pub async fn call(&self, call: Call<'_>, cancelled: impl Future<Output = ()>) -> ModelResult {
        let Call { id, endpoint, mut request, estimated_tokens, live } = call;
        let mut reply = PartialReply::new(live);
        let mut limits = self.limits;
        // Ollama is silent while it reads a prompt and while it writes a tool call, and sends no keep-alives.
        if endpoint.model.provider == Provider::Ollama {
            limits.idle = limits.deadline;
        }
        let api = request.api;
        let body = std::mem::take(&mut request.body);
        let exchange = async {
            match api {
                Api::Demo => demo::reply(&body, &mut reply).await,
                _ => http::Exchange { http: &self.http, limits, endpoint, api }.run(body, &mut reply).await,
            }
        };
        let ended = tokio::select! {
            biased;
            () = cancelled => Err(ModelError::new(ModelErrorKind::Cancelled, "The job was cancelled.")),
            ended = exchange => ended,
        };
        let ended = ended.and_then(|()| reply.validate(&request, endpoint, estimated_tokens));
        let mut result = reply.into_result(id, endpoint, estimated_tokens, ended);
        if let Some(error) = &mut result.error
            && let Some(quirk) = quirks::explaining(error, api, &request.quirks)
        {
            error.kind = ModelErrorKind::Unsupported;
            result.quirk = Some(quirk);
        }
        result
    }

    /// Makes a call outside any session. A request that is refused for its form is sent again in the form that is asked
    /// for.
    pub async fn ask(
        &self,
        endpoint: &Endpoint,
        mut configuration: ContextConfigured,
        message: Message,
    ) -> Result<ModelResult, SetupError> {
        let id = EffectId("ask".into());
        let messages = [message];
        loop {
            let call = Call {
                id: &id,
                endpoint,
                request: Request::new(&configuration, &messages)?,
                estimated_tokens: estimate_tokens(&configuration, &messages),
                live: tokio::sync::mpsc::unbounded_channel().0,
            };
            let result = self.call(call, std::future::pending()).await;
            match result.quirk {
                Some(quirk) => configuration.settings.quirks.push(quirk),
                None => return Ok(result),
            }
        }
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
        let asked = self.ask(endpoint, configuration, Message::User("Call the `ready` tool now.".into()));
        let result = tokio::time::timeout(Duration::from_secs(120), asked).await;
        let result = result.map_err(|_| "The model took over two minutes.")?.map_err(|error| error.to_string())?;
        match result.error {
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

/// Installs the TLS provider. Call it before any TLS client is made.
#[expect(deprecated, reason = "Temporal's client needs ring, and a second provider would double the build")]
pub fn use_ring_for_tls() {
    // An error only says that a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

impl AnsweredCall {
    /// The arguments to send back to a provider. Those that were never valid are sent as none, as every provider
    /// insists on an object.
    fn arguments(&self) -> Value {
        if self.input.is_object() { self.input.clone() } else { json!({}) }
    }

    /// A name that no provider rejects, even if the model made up one that it would.
    fn safe_name(&self) -> String {
        let name: String =
            self.name.chars().filter(|c| c.is_ascii_alphanumeric() || "_-".contains(*c)).take(64).collect();
        if name.is_empty() { "unnamed".into() } else { name }
    }

    /// The id to send for this call. Blocks that are sent verbatim refer to the provider's id. Anything rebuilt uses
    /// Siesta's, which is unique and plain.
    fn id_in(&self, verbatim: bool) -> &str {
        match &self.provider_id {
            Some(provider_id) if verbatim => provider_id.as_str(),
            _ => self.id.0.as_str(),
        }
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
