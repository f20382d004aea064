//! News by webhook: one JSON body, signed as Standard Webhooks says, which Slack and ntfy can show as it is.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::Utc;
use reqwest::header::CONTENT_TYPE;
use ring::hmac;
use serde_json::json;
use siesta_commands::outside::AddressRule;
use siesta_store::Delivery;

use super::{Failure, Message, malformed, post};

pub async fn send(
    rule: &AddressRule,
    url: &str,
    secret: &str,
    delivery: &Delivery,
    message: &Message,
) -> Result<(), Failure> {
    let mut body = json!(message);
    body["timestamp"] = json!(delivery.created_at);
    body["projectId"] = json!(delivery.place.map(|(project, _)| project));
    body["sessionId"] = json!(delivery.place.map(|(_, session)| session));
    body["text"] = json!(for_slack(&format!("{}: {} {}", message.title, message.message, message.url)));
    let body = body.to_string();

    let key = BASE64_STANDARD.decode(secret.trim_start_matches("whsec_")).map_err(malformed)?;
    let now = Utc::now().timestamp();
    let signature =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), format!("{}.{now}.{body}", message.id).as_bytes());
    let request = (post::to(rule, &url.parse().map_err(malformed)?).await?)
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", message.id.to_string())
        .header("webhook-timestamp", now)
        .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)))
        // ntfy fills these from the body, and would otherwise show the JSON itself.
        .header("x-template", "yes")
        .header("x-title", "{{.title}}")
        .header("x-message", "{{.message}}")
        .header("x-click", &message.url);
    post::judge(post::send(request.body(body)).await?)
}

/// Slack would take a project's name such as `<!channel>` for an order.
fn for_slack(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
