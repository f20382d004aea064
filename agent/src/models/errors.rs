//! Sorts a provider's errors by what can be done about them, whether they came as a status or inside a stream.

use reqwest::header::HeaderMap;
use serde_json::Value;
use siesta_events::{
    ModelError,
    ModelErrorKind::{self, NoTools, Rejected, TooLong, Transient, Unavailable},
};

use super::text;

const TOO_LONG: &[&str] = &[
    "too long",
    "context length",
    "context_length",
    "context window",
    "context size",
    "context limit",
    "too many tokens",
    "maximum number of tokens",
    "request_too_large",
];
const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "support tool use",
    "enable-auto-tool-choice",
    "requires --jinja",
    "tools are not supported",
];
const NO_CREDIT: &[&str] = &["spend_limit_reached", "insufficient_quota", "billing_error", "credit balance"];

const NO_VISION: &[&str] = &["image", "vision", "multimodal", "multi-modal"];
const NO_MEMORY: &[&str] = &["requires more system memory", "failed to allocate"];
pub const UNEXPLAINED: &str = "The provider rejected the request";
pub const NO_STREAM: &str = "did not answer with an event stream";

/// The statuses that providers' error types stand for.
const STATUS_OF_TYPE: &[(&str, u16)] = &[
    ("invalid_api_key", 401),
    ("authentication_error", 401),
    ("permission_error", 403),
    ("not_found", 404),
    ("rate_limit", 429),
    ("invalid_request", 400),
    ("invalid_prompt", 400),
    ("data_residency_mismatch", 400),
    ("context_length_exceeded", 400),
    ("request_too_large", 413),
];

pub fn cut_off() -> ModelError {
    ModelError::new(ModelErrorKind::CutOff, "The reply ran out of room before it was finished.")
}

pub fn refusal(why: &str) -> ModelError {
    ModelError::new(ModelErrorKind::Refusal, format!("The model declined this request. {why}").trim_end())
}

/// The error for a stream that ended before its reply did. Inside a tool call it counts as cut off: a long call is the
/// usual thing for a stream to die in, and sending it again whole would die the same way.
pub fn ended_early(inside_a_tool_call: bool) -> ModelError {
    if inside_a_tool_call {
        ModelError::new(ModelErrorKind::CutOff, "The reply's stream ended inside a tool call")
    } else {
        ModelError::new(ModelErrorKind::Transient, "The reply's stream ended before the reply did")
    }
}

pub fn no_tools(evidence: &str) -> ModelError {
    let message = format!(
        "This model did not call tools, and Siesta builds only through them. Choose a model with tool support, or \
         turn on the server's tool-call parsing. {evidence}"
    );
    ModelError::new(NoTools, message)
}

/// Marks the error of a request that had pictures as `NoVision`, if they may have caused it. Servers word their refusal
/// in many ways and give it any status, and pictures that stayed in the conversation would fail every later request
/// too.
pub fn blame_pictures(error: &mut ModelError) {
    let said = error.message.to_lowercase();
    let mentions_them = NO_VISION.iter().any(|word| {
        said.split(|c: char| !c.is_alphanumeric() && c != '-').any(|said| said.trim_end_matches('s') == *word)
    });
    if matches!(error.kind, Rejected | Transient | Unavailable)
        && (mentions_them || error.message.starts_with(UNEXPLAINED))
    {
        error.kind = ModelErrorKind::NoVision;
    }
}

pub fn from_response(status: u16, headers: &HeaderMap, body: &str) -> ModelError {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let parsed = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
    let mut error = classify(status, parsed.get(0).unwrap_or(&parsed));
    match (header("x-should-retry"), error.kind) {
        (Some("true"), Rejected) => error.kind = Unavailable,
        (Some("false"), Unavailable) => error.kind = Rejected,
        _ => {}
    }
    let until = |date| {
        Some((chrono::DateTime::parse_from_rfc2822(date).ok()?.to_utc() - chrono::Utc::now()).num_milliseconds() as f64)
    };
    let wait_ms = header("retry-after-ms").and_then(|ms| ms.parse::<f64>().ok()).or_else(|| {
        let after = header("retry-after")?;
        after.parse::<f64>().map(|seconds| seconds * 1000.0).ok().or_else(|| until(after))
    });
    ModelError { retry_after_ms: wait_ms.map(|ms| ms as u64), ..error }
}

/// An error that arrived inside a stream which began with 200.
pub fn from_frame(frame: &Value) -> ModelError {
    let error = frame.get("error").unwrap_or(frame);
    let labels = format!("{} {}", text(&error["type"]), text(&error["code"]));
    let by_type = STATUS_OF_TYPE.iter().find(|(label, _)| labels.contains(label)).map(|(_, status)| *status);
    let by_code = error["code"].as_u64().filter(|code| (400..600).contains(code)).map(|code| code as u16);
    classify(by_code.or(by_type).unwrap_or(500), frame)
}

fn classify(status: u16, body: &Value) -> ModelError {
    let error = body.get("error").unwrap_or(body);
    let said = words_of(error);
    let whole = error.to_string().to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| whole.contains(phrase));
    let (kind, cause): (ModelErrorKind, _) = match status {
        _ if mentions(NO_TOOLS) => return no_tools(&format!("The provider said: {}", said.trim())),
        _ if is_about_policy(error) => return refusal(said.trim()),
        _ if status == 402 || mentions(NO_CREDIT) => (Rejected, ModelError::NO_CREDIT),
        400 | 413 | 422 if status == 413 || mentions(TOO_LONG) => (TooLong, "The request is too long for the model"),
        401 | 403 => (Rejected, ModelError::KEY_REFUSED),
        404 => (Rejected, "The provider does not know this model. Check its name and the server's address"),
        500 if mentions(NO_MEMORY) => {
            (Rejected, "The model does not fit in memory. Choose a smaller one, or lower SIESTA_CONTEXT_TOKENS")
        }
        429 => (Unavailable, "The provider is limiting requests"),
        408 | 409 | 500.. => (Unavailable, "The provider failed or is overloaded"),
        _ => (Rejected, UNEXPLAINED),
    };
    ModelError::new(kind, format!("{cause} ({status}): {}", said.trim()))
}

/// An error's message, with the parameter at fault, and the upstream server's own words where a gateway gives them
/// apart.
fn words_of(error: &Value) -> String {
    let mut said = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
    for detail in [text(&error["param"]), text(&error["metadata"]["raw"])] {
        if !said.contains(detail) {
            said = format!("{said} ({detail})");
        }
    }
    said
}

/// A picture that breaks a policy is left to `blame_pictures`, since the job can go on without it.
fn is_about_policy(error: &Value) -> bool {
    let code = text(&error["code"]);
    let is_flagged = code == "invalid_prompt" && text(&error["message"]).contains("polic");
    let names_a_policy = code.ends_with("_policy") || code.ends_with("policy_violation") || code == "content_filter";
    is_flagged || (names_a_policy && !code.starts_with("image"))
}
