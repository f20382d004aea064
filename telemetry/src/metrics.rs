//! This process's Prometheus metrics. Dashboards are written against their names, so none is ever renamed.

use std::sync::{LazyLock, atomic::AtomicU64};

use prometheus_client::{
    encoding::text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labelled<const LABELS: usize, Metric> = Family<[(&'static str, String); LABELS], Metric>;

macro_rules! metrics {
    ($(#[doc = $help:literal] $name:ident: $kind:ty = $new:expr;)*) => {
        pub struct Metrics {
            $(#[doc = $help] pub $name: $kind,)*
            registry: Registry,
        }

        pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
            let mut registry = Registry::with_prefix("siesta");
            $(
                let $name: $kind = $new;
                registry.register(stringify!($name), $help.trim().trim_end_matches('.'), $name.clone());
            )*
            Metrics { $($name,)* registry }
        });
    };
}

metrics! {
    /// From a job's start to a worker taking it up.
    queue_wait_seconds: Histogram = latency();
    /// From a job's start to its first turn.started, which waits for a sandbox.
    first_event_seconds: Histogram = latency();
    /// How long each sweep took.
    sweep_seconds: Histogram = latency();
    /// Session sockets that this process serves.
    open_sockets: Gauge = Gauge::default();
    /// Sandboxes in use. Every worker reports all of them, and a sandbox host its own.
    sandboxes: Gauge = Gauge::default();
    /// Model and tool calls that were settled, by kind and outcome.
    effects: Labelled<2, Counter> = Family::default();
    /// Jobs that a worker ended, by outcome.
    jobs: Labelled<1, Counter> = Family::default();
    /// The cost of model calls whose price is known, by payer.
    spend_usd: Labelled<1, Counter<f64, AtomicU64>> = Family::default();
    /// Tokens of model calls, by direction.
    tokens: Labelled<1, Counter> = Family::default();
}

fn latency() -> Histogram {
    Histogram::new(exponential_buckets(0.005, 2.0, 16))
}

pub fn render() -> String {
    let mut rendered = String::new();
    text::encode(&mut rendered, &METRICS.registry).expect("a string takes any text");
    rendered
}
