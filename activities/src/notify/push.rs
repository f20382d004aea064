//! News by Web Push. It is encrypted for the browser (RFC 8291), so the push service cannot read it.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::{TimeDelta, Utc};
use reqwest::{StatusCode, Url, header};
use serde_json::json;
use siesta_commands::{channels::push_keys, outside::AddressRule};
use web_push_native::p256::ecdsa::{Signature, signature::Signer};

use super::{Failure, Message, Notifier, TRIED_FOR, malformed, post};

/// Apple's service refuses a contact that is at `localhost`, or is neither `https:` nor `mailto:`.
const NO_CONTACT: &str = "mailto:siesta@example.com";

pub async fn send(
    notifier: &Notifier,
    rule: &AddressRule,
    url: &str,
    (p256dh, auth): (&str, &str),
    message: &Message,
) -> Result<(), Failure> {
    let url: Url = url.parse().map_err(malformed)?;
    let (public_key, auth) = push_keys(p256dh, auth).ok_or_else(|| malformed("its keys are not valid"))?;
    let body =
        web_push_native::encrypt(json!(message).to_string().into(), &public_key, &auth.into()).map_err(malformed)?;
    let request = (post::to(rule, &url).await?)
        .header(header::AUTHORIZATION, authorization(notifier, &url))
        .header(header::CONTENT_ENCODING, "aes128gcm")
        .header(header::CONTENT_TYPE, "application/octet-stream")
        .header("ttl", TRIED_FOR.num_seconds());
    match post::send(request.body(body)).await? {
        StatusCode::NOT_FOUND | StatusCode::GONE => Err(Failure::Unsubscribed),
        status => post::judge(status),
    }
}

/// Proves that this is the server which the browser subscribed to (RFC 8292).
fn authorization(Notifier { channels, public_url, .. }: &Notifier, endpoint: &Url) -> String {
    let claims = json!({
        "aud": endpoint.origin().ascii_serialization(),
        "exp": (Utc::now() + TimeDelta::hours(12)).timestamp(),
        "sub": if public_url.starts_with("https://") { public_url } else { NO_CONTACT },
    });
    let parts =
        [json!({"typ": "JWT", "alg": "ES256"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    let signed = parts.join(".");
    let signature: Signature = channels.push_key().sign(signed.as_bytes());
    format!(
        "vapid t={signed}.{}, k={}",
        BASE64_URL_SAFE_NO_PAD.encode(signature.to_bytes()),
        channels.public_push_key()
    )
}
