//! A job waits, visibly, for a model provider that is down. It gives up only when waiting cannot help.

use std::{fs::Permissions, os::unix::fs::PermissionsExt, sync::Arc, time::Duration};

use chrono::{DateTime, FixedOffset, TimeDelta};
use tokio_rustls::rustls::{ServerConfig, crypto::CryptoProvider, pki_types::PrivatePkcs8KeyDer};

use crate::{harness::*, relay::Relay};

/// The payload of the job's latest `job.waiting` with that cause, once there are more than `earlier` of them.
pub async fn next_wait(session: &Session, job: &str, cause: &str, earlier: usize) -> Result<Value> {
    let has_ended = |log: &Log| log.all("job.completed", "jobId").iter().any(|ended| *ended == job);
    let log = session.wait_until("a wait", |log| waits(log, job, cause).len() > earlier || has_ended(log)).await?;
    assert!(!has_ended(&log), "the job ended, and did not wait for its {cause}:\n{}", log.tail());
    Ok(waits(&log, job, cause).pop().unwrap().clone())
}

pub fn waits<'a>(log: &'a Log, job: &str, cause: &str) -> Vec<&'a Value> {
    log.of("job.waiting").into_iter().filter(|wait| wait["jobId"] == job && wait["cause"] == cause).collect()
}

fn time(value: &Value) -> DateTime<FixedOffset> {
    DateTime::parse_from_rfc3339(value.as_str().unwrap()).unwrap()
}

fn time_of_last(log: &Log, kind: &str) -> DateTime<FixedOffset> {
    time(&log.iter().rfind(|event| event["type"] == kind).unwrap()["createdAt"])
}

fn refusal(status: u16, headers: &[(&'static str, &'static str)]) -> Reply {
    Reply::Error { status, headers: headers.into(), body: json!({"error": {"message": "Not now."}}) }
}

async fn view_of(session: &Session, job: &str) -> Result<Value> {
    let list = session.get("/jobs").await?.ok()?;
    Ok(list["jobs"].as_array().unwrap().iter().find(|view| view["jobId"] == job).unwrap().clone())
}

#[tokio::test]
async fn an_overloaded_provider_is_waited_out_and_the_turn_keeps_its_work() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.model.will([Reply::calls(&[run(DROP_PACKAGES), write("early.txt", "kept")]), refusal(529, &[])]);
        world.model.will(vec![Reply::error(529, "Overloaded"); 6]);
        let log = world.hears([Reply::done()]).await?;
        assert_ended(&log, "verified");
        assert_eq!(world.session.file("early.txt").await?.unwrap(), "kept");
        let requests = world.model.received();
        assert_eq!(requests.len(), 9);
        assert!(requests[2].at - requests[1].at > Duration::from_millis(300), "there was no backoff");

        let job = log.last_text("job.completed", "jobId");
        let waits = waits(&log, job, "model");
        assert!(!waits.is_empty(), "{}", log.tail());
        for wait in waits {
            assert_has(wait["text"].as_str().unwrap(), "529");
            assert!(time(&wait["retryAt"]) < time(&wait["giveUpAt"]), "{wait}");
        }
        assert_eq!(view_of(&world.session, job).await?.get("waiting"), Some(&Value::Null));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_long_retry_after_is_shown_and_obeyed_until_the_job_is_stopped() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.model.will([Reply::calls(&[write("early.txt", "kept")]), refusal(429, &[("retry-after", "600")])]);
        let job = world.session.send("Do it").await?;
        let wait = next_wait(&world.session, &job, "model", 0).await?;
        let pause = time(&wait["retryAt"]) - time_of_last(&world.session.log().await?, "model.result");
        assert!((590..=660).contains(&pause.num_seconds()), "{wait}");
        assert_eq!(view_of(&world.session, &job).await?["waiting"], wait);

        let mut watching = world.stack.spawn(&["watch", &world.session.id])?;
        watching.wait_for_output("next try").await?;
        assert_has(&watching.output(), wait["text"].as_str().unwrap().trim_end_matches('.'));

        world.session.ask("/cancel").await?;
        let log = world.session.finish(&job).await?;
        assert_turn_failed(&log, "cancelled", "");
        assert_eq!(file_at(&world.session, log.last_text("turn.failed", "shelfSha"), "early.txt").await?, "kept");
        assert_eq!(view_of(&world.session, &job).await?["waiting"], Value::Null);
        assert_eq!(world.requests().len(), 2);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_retry_after_past_the_outage_limit_ends_the_turn_at_once() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let log = world.hears([refusal(429, &[("retry-after", "10800")])]).await?;
        assert_eq!((world.requests().len(), log.of("job.waiting").len()), (1, 0));
        assert_turn_failed(&log, "model_unavailable", "3 hours");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_outage_that_passes_the_limit_ends_the_turn_with_its_work_on_a_shelf() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_OUTAGE_SECONDS", "5")], async |world| {
        world.model.will([Reply::calls(&[write("early.txt", "kept")])]);
        let log = world.hears(vec![refusal(529, &[]); 50]).await?;
        assert_turn_failed(&log, "model_unavailable", "529");
        assert!(!waits(&log, log.last_text("job.completed", "jobId"), "model").is_empty(), "{}", log.tail());
        assert_eq!(file_at(&world.session, log.last_text("turn.failed", "shelfSha"), "early.txt").await?, "kept");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_address_is_waited_for_only_if_it_has_answered_before() -> Result<()> {
    let mut relay = Relay::new()?;
    let url = format!("{}/v1", relay.url());
    with_up(&[NO_BROWSER, ("SIESTA_MODEL_URL", &url)], async |world| {
        let log = world.session.job("Do it").await?;
        assert_turn_failed(&log, "model_unavailable", "never answered");
        let first_call = log.iter().find(|event| event["type"] == "model.call").unwrap();
        assert!(time_of_last(&log, "model.call") - time(&first_call["createdAt"]) < TimeDelta::minutes(1));

        relay.lead_to(&world.model.url).await?;
        assert_ended(&world.hears([Reply::done()]).await?, "unverified");
        relay.cut().await;
        let job = world.session.send("Do it").await?;
        let wait = next_wait(&world.session, &job, "model", 0).await?;
        assert!(time(&wait["giveUpAt"]) - time(&wait["retryAt"]) > TimeDelta::minutes(5), "{wait}");

        world.model.will([Reply::done()]);
        relay.lead_to(&world.model.url).await?;
        assert_ended(&world.session.finish(&job).await?, "unverified");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_certificate_for_another_name_is_told_without_either_name() -> Result<()> {
    let rcgen::CertifiedKey { cert, signing_key } = rcgen::generate_simple_self_signed(["models.internal".into()])?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("https://{}/v1", listener.local_addr()?);
    let trusted = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile()?;
    std::fs::write(&trusted, cert.pem())?;
    let settings = [
        ("SIESTA_MODEL_URL", url.as_str()),
        ("SSL_CERT_FILE", trusted.path().to_str().unwrap()),
        ("SIESTA_OUTAGE_SECONDS", "0"),
    ];
    with_up(&settings, async |world| {
        let key = PrivatePkcs8KeyDer::from(signing_key.serialize_der());
        let tls = ServerConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone())
            .with_safe_default_protocol_versions()?;
        let tls = tls.with_no_client_auth().with_single_cert(vec![cert.into()], key.into())?;
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let _ = acceptor.accept(client).await;
            }
        });
        let log = world.session.job("Do it").await?;
        let told = log.last_text("turn.failed", "message");
        assert_lacks(told, "127.0.0.1");
        assert_lacks(told, "models.internal");
        assert_has(told, "certificate is for another name");
        Ok(())
    })
    .await
}
