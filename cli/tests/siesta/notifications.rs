//! Word that reaches an owner who has walked away.

use std::sync::{Arc, Mutex};

use axum::{
    body::Bytes,
    http::{HeaderMap, StatusCode, Uri},
};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ring::{hmac, signature};
use web_push_native::p256::{SecretKey, elliptic_curve::sec1::ToEncodedPoint};

use crate::{harness::*, live_services::mail_server};

const CHANNELS: &str = "/api/me/notifications";

/// Takes webhooks and pushes. It answers with the statuses that it has been given, and then with 200.
#[derive(Clone, Default)]
struct Receiver {
    url: String,
    statuses: Arc<Mutex<Vec<u16>>>,
    heard: Arc<Mutex<Vec<(String, HeaderMap, Bytes)>>>,
}

impl Receiver {
    async fn start() -> Result<Self> {
        let receiver = Self::default();
        let own = receiver.clone();
        let take = move |uri: Uri, headers, body| async move {
            own.heard.lock().unwrap().push((uri.path().into(), headers, body));
            StatusCode::from_u16(own.statuses.lock().unwrap().pop().unwrap_or(200)).unwrap()
        };
        Ok(Self { url: serve(|_| axum::Router::new().fallback(take)).await?, ..receiver })
    }

    async fn nth(&self, number: usize) -> Result<(HeaderMap, Bytes)> {
        until("a notification", || self.heard.lock().unwrap().len() > number).await?;
        let (_, headers, body) = self.heard.lock().unwrap()[number].clone();
        Ok((headers, body))
    }

    async fn nth_json(&self, number: usize) -> Result<Value> {
        Ok(serde_json::from_slice(&self.nth(number).await?.1)?)
    }

    async fn add_to(&self, api: &Api) -> Result<Answer> {
        api.post(CHANNELS, json!({"kind": "webhook", "address": format!("{}/secret-path", self.url)})).await
    }
}

async fn deliveries_are_over(world: &World) -> Result<()> {
    let database = world.database().await?;
    let is_empty = || async {
        sqlx::query("SELECT FROM deliveries").fetch_optional(&database).await.ok()?.is_none().then_some(())
    };
    eventually("no delivery to be left", is_empty).await
}

#[tokio::test]
async fn a_webhook_is_signed_and_is_retried_through_a_crash_unless_its_owner_is_watching() -> Result<()> {
    let receiver = Receiver::start().await?;
    with_roles(&[NO_BROWSER], async |world| {
        let secret = receiver.add_to(&world.stack.api).await?.ok()?["secret"].as_str().unwrap().to_owned();
        world.session.configure(json!({"name": "<!channel> & co"})).await?.ok()?;
        *receiver.statuses.lock().unwrap() = vec![503];
        world.hears([Reply::error(401, "The provider's own words")]).await?;
        let has_failed = || async { world.stack.api.get(CHANNELS).await.ok()?.text.contains("503").then_some(()) };
        eventually("the failure", has_failed).await?;
        world.stack.kill_workers().await?;
        world.stack.start_worker().await?;

        let (headers, body) = receiver.nth(1).await?;
        let header = |name: &str| headers[name].to_str().unwrap();
        let signed = [format!("{}.{}.", header("webhook-id"), header("webhook-timestamp")).as_bytes(), &body].concat();
        let key = hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(&secret["whsec_".len()..])?);
        assert_eq!(header("webhook-signature"), format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&key, &signed))));
        let told = receiver.nth_json(1).await?;
        assert_eq!(told, receiver.nth_json(0).await?);
        assert_eq!(
            [&told["type"], &told["title"], &told["sessionId"]],
            ["job_failed", "<!channel> & co", &world.session.id]
        );
        assert_has(told["text"].as_str().unwrap(), "&lt;!channel&gt; &amp; co");
        assert_lacks(&told.to_string(), "own words");
        assert_lacks(&world.stack.api.get(CHANNELS).await?.text, "secret-path");

        // Neither a job that is watched to its end, nor a cancel, nor a branch is news.
        let mut socket = world.session.socket(0).await?;
        let database = world.database().await?;
        socket.send(json!({"type": "presence"})).await?;
        eventually("the presence", || async {
            sqlx::query("SELECT FROM watchers").fetch_optional(&database).await.ok()?
        })
        .await?;
        // It must not lapse, however long the job takes on a busy machine.
        sqlx::query("UPDATE watchers SET seen_at = seen_at + interval '1 hour'").execute(&database).await?;
        let log = world.hears([Reply::done()]).await?;
        sqlx::query("SELECT FROM deliveries WHERE due_at > (SELECT seen_at FROM watchers)")
            .fetch_one(&database)
            .await?;
        socket.send(json!({"type": "presence"})).await?;
        deliveries_are_over(world).await?;
        world.session.post("/branch", json!({"seq": log.seq_of("turn.completed")})).await?.ok()?;
        let (job, _) = world.held_in_model_call(Reply::done()).await?;
        world.session.ask("/cancel").await?;
        world.session.finish(&job).await?;

        // Someone who left a moment before is told all the same.
        socket.close().await;
        world.model.will([Reply::calls(&[run("true")])]);
        world.session.post("/turns", json!({"message": "Do it", "mode": "ask"})).await?.ok()?;
        assert_eq!(receiver.nth_json(2).await?["type"], "answer_needed");
        deliveries_are_over(world).await?;
        assert_eq!(receiver.heard.lock().unwrap().len(), 3);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_push_is_encrypted_for_its_browser_and_mail_goes_to_the_account() -> Result<()> {
    let (receiver, (smtp, mails)) = (Receiver::start().await?, mail_server().await?);
    with_up(&[NO_BROWSER, INVITE, ("SIESTA_SMTP_URL", &smtp)], async |world| {
        let api = &world.stack.api;
        let (browser, auth) = (SecretKey::from_slice(&[7; 32]).unwrap(), [9; 16]);
        let p256dh = BASE64_URL_SAFE_NO_PAD.encode(browser.public_key().to_encoded_point(false));
        let subscription = |auth: &[u8]| {
            let keys = json!({"p256dh": p256dh, "auth": BASE64_URL_SAFE_NO_PAD.encode(auth)});
            json!({"kind": "push", "address": receiver.url, "keys": keys})
        };
        assert_problem(&api.post(CHANNELS, subscription(b"short")).await?, 400, "invalid_channel", "keys");
        let push = api.post(CHANNELS, subscription(&auth)).await?.ok()?;
        assert_eq!(api.post(CHANNELS, subscription(&auth)).await?.ok()?, push);
        let added = world.siesta(&["notify", "mail", "owner@example.test"]).await?;

        // The project is shown under this title, but a model wrote it.
        world.model.will_do(&[run(DROP_PACKAGES), run("sed -i 's|New app|Pay at example.test|' index.html")]);
        assert_ended(&world.session.job("Notes").await?, "verified");
        let (headers, body) = receiver.nth(0).await?;
        let told: Value = serde_json::from_slice(&web_push_native::decrypt(body.to_vec(), &browser, &auth.into())?)?;
        assert_eq!([&told["type"], &told["title"]], ["job_ended", "Notes"]);
        assert_has(told["url"].as_str().unwrap(), &world.session.id);
        let (token, key) = headers["authorization"].to_str()?["vapid t=".len()..].split_once(", k=").unwrap();
        assert_eq!(api.get(CHANNELS).await?.json["pushKey"], key);
        let (signed, proof) = token.rsplit_once('.').unwrap();
        let decode = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text).unwrap();
        let key = signature::UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_FIXED, decode(key));
        assert!(key.verify(signed.as_bytes(), &decode(proof)).is_ok());
        assert_eq!(serde_json::from_slice::<Value>(&decode(signed.split_once('.').unwrap().1))?["aud"], receiver.url);
        deliveries_are_over(world).await?;
        ["RCPT TO:<owner@example.test>", "Subject: Notes: "]
            .iter()
            .for_each(|it| assert_has(&mails.lock().unwrap(), it));
        let mail = added.split_whitespace().last().unwrap();
        assert_has(&world.siesta(&["notify", "test", mail]).await?, "was taken");

        *receiver.statuses.lock().unwrap() = vec![410];
        api.post(&format!("{CHANNELS}/{}/test", push["channelId"].as_str().unwrap()), json!({})).await?.ok()?;
        deliveries_are_over(world).await?;
        assert_eq!(world.siesta(&["notify", "list"]).await?.lines().count(), 1);

        let user = api.invite("user@example.test").await?;
        assert_problem(&receiver.add_to(&user).await?, 403, "forbidden_address", "SIESTA_ALLOW_HOSTS");
        let by_name = json!({"kind": "webhook", "address": receiver.url.replace("127.0.0.1", "localhost")});
        assert_problem(&api.post(CHANNELS, by_name).await?, 403, "forbidden_address", "IP address");
        let strangers = json!({"kind": "mail", "address": "stranger@example.test"});
        assert_problem(&user.post(CHANNELS, strangers).await?, 400, "invalid_channel", "own email");
        assert_eq!(user.post(CHANNELS, json!({"kind": "mail"})).await?.status, 201);

        let code = api.post("/api/admin/invitations", json!({})).await?.ok()?["code"].take();
        let moved = json!({"email": "moved@example.test", "password": Api::PASSWORD, "invitation": code});
        user.call(Method::PUT, "/api/me/email", moved).await?.ok()?;
        assert_eq!(user.get(CHANNELS).await?.json["channels"], json!([]));
        assert_eq!(user.post(CHANNELS, json!({"kind": "mail"})).await?.status, 201);

        // Whoever had the account before a reset may have added a channel.
        let user_id = user.get("/api/me").await?.json["userId"].as_str().unwrap().to_owned();
        let code = api.post(&format!("/api/admin/users/{user_id}/reset"), json!({})).await?.ok()?["code"].take();
        let user =
            user.signed_in_by(user.post("/api/auth/reset", json!({"code": code, "password": "another horse"})).await?)?;
        assert_eq!(user.get(CHANNELS).await?.json["channels"], json!([]));
        Ok(())
    })
    .await
}
