//! Logs, traces and metrics. Nothing here is given a prompt, a file or a key.

pub mod metrics;
pub mod traces;

use std::io::IsTerminal;

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tracing::Level;
use tracing_subscriber::{EnvFilter, Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

pub struct Options {
    /// A `tracing` filter, for the log alone.
    pub filter: String,
    pub json: bool,
    /// Whether to export traces. Their destination is read from the standard `OTEL_*` variables.
    pub export_traces: bool,
}

/// Sends the last spans when it is dropped.
pub struct Telemetry(Option<SdkTracerProvider>);

pub fn check_filter(filter: &str) -> Result<(), String> {
    EnvFilter::try_new(filter).map(drop).map_err(|error| error.to_string())
}

/// Installs the process's logger and exporter. Exporting starts threads, so call this outside any async runtime.
pub fn start(role: &str, options: &Options) -> Result<Telemetry, String> {
    let log = fmt::layer().with_writer(std::io::stderr);
    let log = if options.json {
        log.json().flatten_event(true).with_current_span(false).boxed()
    } else {
        log.with_ansi(std::io::stderr().is_terminal()).boxed()
    };
    let provider = if options.export_traces { Some(provider(role)?) } else { None };
    let spans = provider.as_ref().map(|provider| {
        let own = Targets::new().with_target("siesta", Level::INFO);
        tracing_opentelemetry::layer().with_tracer(provider.tracer("siesta")).with_filter(own)
    });
    tracing_subscriber::registry().with(log.with_filter(EnvFilter::new(&options.filter))).with(spans).init();
    traces::set_enabled(options.export_traces);
    Ok(Telemetry(provider))
}

fn provider(role: &str) -> Result<SdkTracerProvider, String> {
    let exporter =
        opentelemetry_otlp::SpanExporter::builder().with_http().build().map_err(|error| error.to_string())?;
    let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| format!("siesta-{role}"));
    let resource = Resource::builder().with_service_name(name).build();
    Ok(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build())
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.as_ref().map(SdkTracerProvider::shutdown) {
            tracing::warn!(%error, "the last spans were not exported");
        }
    }
}
