//! Every setting, read from the environment and validated at start. An error names the setting.

mod apps;
mod models;
mod read;
pub mod sandboxes;
mod team;

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::{Result, anyhow, bail, ensure};
use chrono::TimeDelta;
use siesta_activities::AppSettings;
use siesta_agent::models::{Models, StreamLimits};
use siesta_api::Access;
use siesta_sandbox::{Host, PreviewBase};
use siesta_sandbox_remote::SHORTEST_SECRET;
use siesta_store::UserLimits;
use siesta_workflows::Limits;
use url::Url;

use read::{existing_path, hosts, number, parsed, seconds};
pub use read::{text, url_of};
use sandboxes::{Adapter, SandboxSettings};

pub const DEFAULT_PORT: u16 = 7878;
/// Temporal's SDK warns of every failed activity, which Siesta has already logged with its cause.
const DEFAULT_LOG: &str = "warn,siesta=info,temporalio=error,sqlx=error";

/// The settings of a server's roles. They hold keys, so this type is not `Debug`.
pub struct Settings {
    pub token: Option<String>,
    pub secret: Option<String>,
    pub database_url: Option<String>,
    pub has_outside_temporal: bool,
    pub temporal_ui: Option<Url>,
    pub task_queue: String,
    pub store_url: Option<Url>,
    pub previews: Option<PreviewBase>,
    pub web_dir: Option<PathBuf>,
    pub models: Models,
    pub stream_limits: StreamLimits,
    /// With none, each worker starts its own.
    pub call_hosts: Option<Vec<Host>>,
    pub limits: Limits,
    pub idle_after: Duration,
    pub sweep_every: Duration,
    pub drain_for: Option<Duration>,
    pub sandboxes: SandboxSettings,
    pub apps: AppSettings,
    pub max_app_request_bytes: u64,
    pub worker_slots: usize,
    pub access: Access,
    pub user_limits: UserLimits,
    pub telemetry: siesta_telemetry::Options,
    pub metrics_address: Option<SocketAddr>,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let models = models::from_environment()?;
        let sandboxes = sandboxes::from_environment()?;
        let default_limits = StreamLimits::default();
        let sweep_every = seconds("SIESTA_SWEEP_SECONDS", 1)?.unwrap_or(Duration::from_secs(60));
        let longest_sweep = siesta_sandbox_e2b::LIFETIME / 3;
        ensure!(
            sweep_every <= longest_sweep || !matches!(sandboxes.adapter, Adapter::E2b { .. }),
            "SIESTA_SWEEP_SECONDS: the sweep keeps E2B's sandboxes alive, so it can be at most {}",
            longest_sweep.as_secs()
        );
        Ok(Self {
            token: token()?,
            secret: text("SIESTA_SECRET")?,
            database_url: url_of("SIESTA_DATABASE_URL", &["postgres", "postgresql"])?.map(Into::into),
            has_outside_temporal: text("TEMPORAL_ADDRESS")?.is_some(),
            temporal_ui: url_of("SIESTA_TEMPORAL_UI", &["http", "https"])?,
            task_queue: text("SIESTA_TASK_QUEUE")?.unwrap_or_else(|| "siesta".into()),
            store_url: url_of("SIESTA_STORE_URL", &["file", "s3"])?,
            previews: sandboxes::previews()?,
            web_dir: existing_path("SIESTA_WEB_DIR")?,
            stream_limits: StreamLimits {
                idle: seconds("SIESTA_MODEL_IDLE_SECONDS", 1)?.unwrap_or(default_limits.idle),
                ..default_limits
            },
            call_hosts: call_hosts()?,
            limits: Limits {
                steps_per_turn: number("SIESTA_MAX_STEPS", 1..=10_000)?.unwrap_or(80),
                tokens_per_turn: number("SIESTA_MAX_TURN_TOKENS", 1..=1 << 40)?.unwrap_or(5_000_000),
                dollars_per_job: number("SIESTA_MAX_JOB_USD", 0.0001..=1e6)?.unwrap_or(10.0),
                fallback_model: models.fallback.as_ref().map(ToString::to_string),
                outage: TimeDelta::seconds(number("SIESTA_OUTAGE_SECONDS", 0..=30 * 24 * 3600)?.unwrap_or(3600)),
                unattended_retries: number("SIESTA_UNATTENDED_RETRIES", 0..=1000)?.unwrap_or(0),
                tool_names: siesta_agent::tools::names(),
            },
            models,
            idle_after: seconds("SIESTA_IDLE_SECONDS", 0)?.unwrap_or(Duration::from_secs(600)),
            sweep_every,
            drain_for: seconds("SIESTA_DRAIN_SECONDS", 0)?,
            // An activity mostly waits, on a model or for a sandbox, so a worker can hold many.
            worker_slots: number("SIESTA_WORKER_SLOTS", 2..=100_000)?.unwrap_or(2000),
            access: team::access()?,
            user_limits: team::limits(sandboxes.max_sandboxes)?,
            sandboxes,
            apps: apps::from_environment()?,
            max_app_request_bytes: apps::max_request_bytes()?,
            telemetry: telemetry()?,
            metrics_address: parsed("SIESTA_METRICS_ADDRESS")?,
        })
    }
}

pub fn token() -> Result<Option<String>> {
    let token = text("SIESTA_TOKEN")?;
    let is_plain = token.iter().flat_map(|token| token.bytes()).all(|byte| byte.is_ascii_graphic());
    ensure!(is_plain, "SIESTA_TOKEN: only letters, digits and punctuation can go in a header");
    Ok(token)
}

fn call_hosts() -> Result<Option<Vec<Host>>> {
    let names = hosts("SIESTA_CALL_HOSTS", siesta_calls::DEFAULT_PORT)?;
    if names.is_some() {
        require_long_secret(&text("SIESTA_SECRET")?.unwrap_or_default())?;
    }
    Ok(names)
}

/// Whoever can connect to a call host can guess at its secret offline.
pub fn require_long_secret(secret: &str) -> Result<()> {
    ensure!(
        secret.len() >= SHORTEST_SECRET,
        "SIESTA_SECRET: call hosts and their workers need the same {SHORTEST_SECRET} or more random characters"
    );
    Ok(())
}

fn telemetry() -> Result<siesta_telemetry::Options> {
    let filter = text("SIESTA_LOG")?.unwrap_or_else(|| DEFAULT_LOG.into());
    siesta_telemetry::check_filter(&filter).map_err(|why| anyhow!("SIESTA_LOG: {why}"))?;
    let json = match text("SIESTA_LOG_FORMAT")?.as_deref() {
        None | Some("text") => false,
        Some("json") => true,
        Some(_) => bail!("SIESTA_LOG_FORMAT: expected text or json"),
    };
    let collector = |name| url_of(name, &["http", "https"]);
    let collector = collector("OTEL_EXPORTER_OTLP_ENDPOINT")?.or(collector("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")?);
    Ok(siesta_telemetry::Options { filter, json, export_traces: collector.is_some() })
}
