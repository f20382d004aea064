//! Logs, traces and metrics.

use std::sync::{Arc, Mutex};

use axum::{Router, body::Bytes, routing::post};
use opentelemetry_proto::tonic::{collector::trace::v1::ExportTraceServiceRequest, trace::v1::Span};
use prost::Message;

use crate::harness::*;

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";

#[tokio::test]
async fn one_trace_follows_a_job_from_its_request_to_each_activity() -> Result<()> {
    let spans = Arc::new(Mutex::new(Vec::<Span>::new()));
    let collected = spans.clone();
    let collect = async move |body: Bytes| {
        let resources = ExportTraceServiceRequest::decode(body).unwrap().resource_spans.into_iter();
        collected.lock().unwrap().extend(resources.flat_map(|of| of.scope_spans).flat_map(|of| of.spans));
    };
    let collector = serve(|_| Router::new().route("/v1/traces", post(collect))).await?;
    with_roles(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &collector), ("OTEL_BSP_SCHEDULE_DELAY", "100")], async |world| {
        world.model.will_do(&[run("echo private-output")]);
        let send = world
            .stack
            .api
            .request(Method::POST, &world.session.path("/turns"))
            .json(&json!({"message": "private-prompt"}));
        Answer::to(send.header("traceparent", format!("00-{TRACE}-b7ad6b7169203331-01"))).await?.ok()?;

        let named = |name: &str| -> Vec<Span> {
            spans
                .lock()
                .unwrap()
                .iter()
                .filter(|span| span.name == name && hex::encode(&span.trace_id) == TRACE)
                .cloned()
                .collect()
        };
        let has = |step: &str| format!("{:?}", named("step")).contains(step);
        until("the spans", || !named("http").is_empty() && has("End as")).await?;
        assert!(["Get the sandbox ready", "Call the model", "Use run_command", "Commit"].into_iter().all(has));
        assert!(named("step").iter().all(|step| step.parent_span_id == named("http")[0].span_id));
        assert_lacks(&format!("{:?}", spans.lock().unwrap()), "private-");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn metrics_count_what_happened_and_logs_are_json() -> Result<()> {
    let settings =
        [("SIESTA_METRICS_ADDRESS", "127.0.0.1:0"), ("SIESTA_LOG_FORMAT", "json"), ("SIESTA_MODEL_PRICE", "1000/0")];
    with_up(&settings, async |world| {
        let url = world.stack.server.as_mut().unwrap().url_after("metrics are at ").await?;
        let socket = world.session.socket(0).await?;
        world.does(&[run("true"), run("false")]).await?;
        let shows = async |line: &str| {
            let scrape = || async { Answer::to(world.stack.api.http.get(format!("{url}/metrics"))).await.ok() };
            eventually(line, || async { scrape().await?.text.lines().any(|shown| shown == line).then_some(()) }).await
        };
        for line in [
            "siesta_queue_wait_seconds_count 1",
            "siesta_first_event_seconds_count 1",
            "siesta_open_sockets 1",
            "siesta_sandboxes 1",
            r#"siesta_effects_total{kind="model",outcome="ok"} 2"#,
            r#"siesta_effects_total{kind="tool",outcome="failed"} 1"#,
            r#"siesta_jobs_total{outcome="unverified"} 1"#,
            r#"siesta_spend_usd_total{payer="operator"} 2.0"#,
            r#"siesta_tokens_total{direction="output"} 200"#,
        ] {
            shows(line).await?;
        }
        drop(socket);
        shows("siesta_open_sockets 0").await?;

        let output = world.stack.server.as_ref().unwrap().output();
        let logged: Value = serde_json::from_str(output.lines().find(|line| line.contains("metrics are at")).unwrap())?;
        assert!(logged["level"] == "INFO" && logged["timestamp"].is_string() && logged["message"].is_string());
        Ok(())
    })
    .await
}
