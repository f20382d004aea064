//! What a worker adds to its metrics.

use chrono::Utc;
use siesta_events::{EffectKind, Job, JobOutcome, Payer, payload::ModelResult};
use siesta_telemetry::metrics::METRICS;

pub const INDETERMINATE: &str = "indeterminate";

pub fn seconds_since_start(job: &Job) -> f64 {
    (Utc::now() - job.started_at).as_seconds_f64().max(0.0)
}

pub fn outcome(ok: bool) -> &'static str {
    if ok { "ok" } else { "failed" }
}

pub fn effect(kind: EffectKind, outcome: &str) {
    METRICS.effects.get_or_create(&[("kind", kind.to_string()), ("outcome", outcome.into())]).inc();
}

pub fn model_call(result: &ModelResult, payer: Payer) {
    effect(EffectKind::Model, outcome(result.ok));
    METRICS.spend_usd.get_or_create(&[("payer", payer.to_string())]).inc_by(result.cost_usd.unwrap_or(0.0));
    for (direction, tokens) in [("input", result.usage.input_tokens), ("output", result.usage.output_tokens)] {
        METRICS.tokens.get_or_create(&[("direction", direction.into())]).inc_by(tokens);
    }
}

pub fn job(outcome: JobOutcome) {
    METRICS.jobs.get_or_create(&[("outcome", outcome.to_string())]).inc();
}
