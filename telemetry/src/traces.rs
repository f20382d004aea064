//! Carries a trace from one process to another, as a W3C `traceparent`.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicBool, Ordering},
};

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub const HEADER: &str = "traceparent";

static ENABLED: AtomicBool = AtomicBool::new(false);

pub(crate) fn set_enabled(enabled: bool) {
    ENABLED.store(enabled, Ordering::Relaxed);
}

pub fn are_enabled() -> bool {
    ENABLED.load(Ordering::Relaxed)
}

/// The current span's `traceparent`, or `None` unless traces are exported.
pub fn traceparent() -> Option<String> {
    let mut fields = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut fields);
    fields.remove(HEADER)
}

/// Makes `span` a child of the span that `traceparent` names. `span` must not have been entered yet.
pub fn child_of(traceparent: Option<&str>, span: Span) -> Span {
    if let Some(parent) = traceparent {
        let fields = HashMap::from([(HEADER.to_owned(), parent.to_owned())]);
        // It fails only where nothing is exported.
        let _ = span.set_parent(TraceContextPropagator::new().extract(&fields));
    }
    span
}
