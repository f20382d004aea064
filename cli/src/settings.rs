//! Every setting, read from the environment and validated at start. An error names the setting.

use std::{fmt::Display, ops::RangeInclusive, path::PathBuf, str::FromStr, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use siesta_agent::models::{ModelName, Models, Provider, StreamLimits, parse_base_url};
use siesta_sandbox::Host;
use siesta_sandbox::PreviewBase;
use siesta_workflows::Rules;
use url::Url;

pub const DEFAULT_PORT: u16 = 7878;
const A_YEAR: u64 = 365 * 24 * 3600;

/// Not `Debug`: it holds keys.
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
    pub rules: Rules,
    pub unattended_retries: u32,
    pub idle_after: Duration,
    pub sweep_every: Duration,
    pub drain_for: Option<Duration>,
    pub sandboxes: SandboxSettings,
}

pub struct SandboxSettings {
    pub max_sandboxes: u32,
    pub max_processes: u64,
    pub max_memory_bytes: u64,
    pub max_disk_bytes: u64,
    pub allowed_hosts: Vec<Host>,
    pub chromium: Option<PathBuf>,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let seconds = |name, least| Ok::<_, anyhow::Error>(number(name, least..=A_YEAR)?.map(Duration::from_secs));
        let models = models()?;
        let default_limits = StreamLimits::default();
        match text("SIESTA_SIGNUP")?.as_deref() {
            None | Some("closed") => {}
            Some("invite" | "open") => {
                bail!("SIESTA_SIGNUP: this version has one owner and no sign-up, so it must be `closed`")
            }
            Some(_) => bail!("SIESTA_SIGNUP: expected closed, invite or open"),
        }
        Ok(Self {
            token: token()?,
            secret: text("SIESTA_SECRET")?,
            database_url: url_of("SIESTA_DATABASE_URL", &["postgres", "postgresql"])?.map(Into::into),
            has_outside_temporal: text("TEMPORAL_ADDRESS")?.is_some(),
            temporal_ui: url_of("SIESTA_TEMPORAL_UI", &["http", "https"])?,
            task_queue: text("SIESTA_TASK_QUEUE")?.unwrap_or_else(|| "siesta".into()),
            store_url: url_of("SIESTA_STORE_URL", &["file", "s3"])?,
            previews: parsed("SIESTA_PREVIEW_URL")?,
            web_dir: existing_path("SIESTA_WEB_DIR")?,
            stream_limits: StreamLimits {
                idle: seconds("SIESTA_MODEL_IDLE_SECONDS", 1)?.unwrap_or(default_limits.idle),
                ..default_limits
            },
            rules: Rules {
                steps_per_turn: number("SIESTA_MAX_STEPS", 1..=10_000)?.unwrap_or(80),
                tokens_per_turn: number("SIESTA_MAX_TURN_TOKENS", 1..=1 << 40)?.unwrap_or(5_000_000),
                dollars_per_job: number("SIESTA_MAX_JOB_USD", 0.0001..=1e6)?.unwrap_or(10.0),
                fallback_model: models.fallback.as_ref().map(ToString::to_string),
                tool_names: &siesta_agent::tools::NAMES,
            },
            models,
            unattended_retries: number("SIESTA_UNATTENDED_RETRIES", 0..=1000)?.unwrap_or(0),
            idle_after: seconds("SIESTA_IDLE_SECONDS", 0)?.unwrap_or(Duration::from_secs(600)),
            sweep_every: seconds("SIESTA_SWEEP_SECONDS", 1)?.unwrap_or(Duration::from_secs(60)),
            drain_for: seconds("SIESTA_DRAIN_SECONDS", 0)?,
            sandboxes: sandboxes()?,
        })
    }
}

pub fn token() -> Result<Option<String>> {
    let token = text("SIESTA_TOKEN")?;
    let is_plain = token.iter().flat_map(|token| token.bytes()).all(|byte| byte.is_ascii_graphic());
    ensure!(is_plain, "SIESTA_TOKEN: only letters, digits and punctuation can go in a header");
    Ok(token)
}

fn models() -> Result<Models> {
    let real_model = |name| match parsed::<ModelName>(name)? {
        Some(model) if model.provider == Provider::Demo => {
            bail!("{name}: the demo is no model. Leave this unset to be offered it")
        }
        model => Ok(model),
    };
    let effort = text("SIESTA_EFFORT")?.map(|effort| serde_json::from_value(effort.into())).transpose();
    let mut models = Models {
        default: real_model("SIESTA_MODEL")?,
        fallback: real_model("SIESTA_FALLBACK_MODEL")?,
        price: parsed("SIESTA_MODEL_PRICE")?,
        effort: effort.context("SIESTA_EFFORT")?,
        no_thinking: parsed::<bool>("SIESTA_THINKING")? == Some(false),
        max_output_tokens: number("SIESTA_MAX_OUTPUT_TOKENS", 256..=1_000_000)?,
        context_tokens: number("SIESTA_CONTEXT_TOKENS", 4000..=10_000_000)?,
        ..Models::default()
    };
    for provider in Provider::REAL {
        let key = provider.facts().key_variable.map(text).transpose()?.flatten();
        models.keys.extend(key.map(|key| (provider, key)));
    }
    let url = text("SIESTA_MODEL_URL")?.map(|url| parse_base_url(&url)).transpose().context("SIESTA_MODEL_URL")?;
    let key = text("SIESTA_MODEL_KEY")?;
    match models.default.as_ref().map(|model| model.provider) {
        Some(provider) => {
            models.urls.extend(url.map(|url| (provider, url)));
            models.keys.extend(key.map(|key| (provider, key)));
        }
        None => ensure!(
            url.is_none() && key.is_none(),
            "SIESTA_MODEL: SIESTA_MODEL_URL and SIESTA_MODEL_KEY need it, as provider/name"
        ),
    }
    for (name, model) in [("SIESTA_MODEL", &models.default), ("SIESTA_FALLBACK_MODEL", &models.fallback)] {
        model.as_ref().map(|model| models.endpoint(model, None)).transpose().context(name)?;
    }
    Ok(models)
}

fn sandboxes() -> Result<SandboxSettings> {
    let megabytes = |name, default: u64| Ok::<_, anyhow::Error>(number(name, 16..=1 << 30)?.unwrap_or(default) << 20);
    let hosts = text("SIESTA_ALLOW_HOSTS")?.unwrap_or_default();
    let hosts = hosts.split(',').map(str::trim).filter(|host| !host.is_empty()).map(str::parse);
    Ok(SandboxSettings {
        max_sandboxes: number("SIESTA_MAX_SANDBOXES", 1..=100_000)?.unwrap_or(8),
        max_processes: number("SIESTA_SANDBOX_PROCESSES", 64..=1_000_000)?.unwrap_or(1024),
        max_memory_bytes: megabytes("SIESTA_SANDBOX_MEMORY_MB", 2048)?,
        max_disk_bytes: megabytes("SIESTA_SANDBOX_DISK_MB", 4096)?,
        allowed_hosts: hosts.collect::<Result<_, String>>().map_err(|why| anyhow!("SIESTA_ALLOW_HOSTS: {why}"))?,
        chromium: match text("SIESTA_CHROMIUM")?.as_deref() {
            Some("none") => None,
            Some(_) => existing_path("SIESTA_CHROMIUM")?,
            None => siesta_sandbox_local::find_chromium(),
        },
    })
}

/// Blank counts as unset. Space around a value, such as the carriage return of an edited `.env`, is dropped.
pub fn text(name: &str) -> Result<Option<String>> {
    match std::env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(std::env::VarError::NotPresent) => Ok(None),
        Err(_) => bail!("{name}: it is not valid UTF-8"),
    }
}

fn parsed<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>> {
    text(name)?.map(|text| text.parse().map_err(|why| anyhow!("{name}: {why}"))).transpose()
}

fn number<T: FromStr + PartialOrd + Display>(name: &str, range: RangeInclusive<T>) -> Result<Option<T>> {
    let parse = |text: String| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.with_context(|| {
            format!("{name}: expected a number from {} to {}, not `{text}`", range.start(), range.end())
        })
    };
    text(name)?.map(parse).transpose()
}

pub fn url_of(name: &str, schemes: &[&str]) -> Result<Option<Url>> {
    let expected = || anyhow!("{name}: expected a URL that begins with {}://", schemes.join(":// or "));
    let parse =
        |text: String| Url::parse(&text).ok().filter(|url| schemes.contains(&url.scheme())).ok_or_else(expected);
    text(name)?.map(parse).transpose()
}

fn existing_path(name: &str) -> Result<Option<PathBuf>> {
    text(name)?.map(|path| std::fs::canonicalize(&path).with_context(|| format!("{name}: {path}"))).transpose()
}
