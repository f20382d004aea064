//! Where sandboxes run, what they may use, and where their previews are.

use std::{collections::BTreeMap, ops::RangeInclusive, path::PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use siesta_sandbox::{Host, PreviewBase};
use siesta_sandbox_e2b::Account;
use siesta_sandbox_remote::{DEFAULT_PORT, SHORTEST_SECRET};

use super::read::{existing_path, hosts, list, number, text, url_of};
use crate::platform;

pub const SANDBOXES_PER_MACHINE: u32 = 8;
const MAX_PREVIEW_PORTS: usize = 500;
/// These settings are handed on to each E2B machine.
const HOST_SETTINGS: &[&str] = &[
    "SIESTA_ALLOW_HOSTS",
    "SIESTA_SANDBOX_PROCESSES",
    "SIESTA_SANDBOX_MEMORY_MB",
    "SIESTA_SANDBOX_DISK_MB",
    "SIESTA_APP_MEMORY_MB",
];

pub enum Adapter {
    Local,
    Hosts { names: Vec<Host>, secret: String },
    E2b { template: String, account: Box<Account>, host_settings: BTreeMap<String, String> },
}

pub enum Chromium {
    At(PathBuf),
    /// The machine has none, so Siesta fetches Playwright's.
    Missing,
    /// The operator chose to have none.
    Off,
}

pub struct SandboxSettings {
    pub adapter: Adapter,
    /// How many may run at once. With `None`, only the hosts' room limits them.
    pub max_sandboxes: Option<u32>,
    pub max_processes: u64,
    pub max_memory_bytes: u64,
    pub max_disk_bytes: u64,
    pub max_app_memory_bytes: u64,
    pub allowed_hosts: Vec<Host>,
    pub chromium: Chromium,
}

pub fn from_environment() -> Result<SandboxSettings> {
    let megabytes = |name, default: u64| anyhow::Ok(number(name, 16..=1 << 30)?.unwrap_or(default) << 20);
    let adapter = adapter()?;
    let default_ceiling = if matches!(adapter, Adapter::Hosts { .. }) { None } else { Some(SANDBOXES_PER_MACHINE) };
    Ok(SandboxSettings {
        adapter,
        max_sandboxes: number("SIESTA_MAX_SANDBOXES", 1..=100_000)?.or(default_ceiling),
        max_processes: number("SIESTA_SANDBOX_PROCESSES", 64..=1_000_000)?.unwrap_or(1024),
        max_memory_bytes: megabytes("SIESTA_SANDBOX_MEMORY_MB", 2048)?,
        max_disk_bytes: megabytes("SIESTA_SANDBOX_DISK_MB", 4096)?,
        max_app_memory_bytes: megabytes("SIESTA_APP_MEMORY_MB", 512)?,
        allowed_hosts: list("SIESTA_ALLOW_HOSTS", str::parse)?.unwrap_or_default(),
        chromium: match text("SIESTA_CHROMIUM")?.as_deref() {
            Some("none") => Chromium::Off,
            _ => existing_path("SIESTA_CHROMIUM")?
                .or_else(platform::find_chromium)
                .map_or(Chromium::Missing, Chromium::At),
        },
    })
}

fn adapter() -> Result<Adapter> {
    match (hosts("SIESTA_SANDBOX_HOSTS", DEFAULT_PORT)?, text("SIESTA_E2B_TEMPLATE")?) {
        (Some(_), Some(_)) => bail!("SIESTA_SANDBOX_HOSTS: set it or SIESTA_E2B_TEMPLATE, not both"),
        (Some(names), None) => Ok(Adapter::Hosts { names, secret: host_secret()? }),
        (None, Some(template)) => {
            let given = HOST_SETTINGS.iter().filter_map(|name| Some((name.to_string(), text(name).ok()??)));
            Ok(Adapter::E2b { template, account: e2b_account()?.into(), host_settings: given.collect() })
        }
        (None, None) => Ok(Adapter::Local),
    }
}

pub fn host_secret() -> Result<String> {
    text("SIESTA_SANDBOX_SECRET")?.filter(|secret| secret.len() >= SHORTEST_SECRET).with_context(|| {
        format!("SIESTA_SANDBOX_SECRET: hosts and those who use them need the same {SHORTEST_SECRET} or more random characters")
    })
}

pub fn e2b_account() -> Result<Account> {
    Ok(Account {
        key: text("E2B_API_KEY")?.context("E2B_API_KEY: it is not set")?,
        domain: text("E2B_DOMAIN")?,
        api_url: url_of("E2B_API_URL", &["http", "https"])?,
        sandbox_url: url_of("E2B_SANDBOX_URL", &["http", "https"])?,
    })
}

pub fn previews() -> Result<Option<PreviewBase>> {
    let expected =
        || anyhow!("SIESTA_PREVIEW_PORTS: expected a range of at most {MAX_PREVIEW_PORTS}, such as 7900-7919");
    let ports = text("SIESTA_PREVIEW_PORTS")?.map(|range| port_range(&range).ok_or_else(expected)).transpose()?;
    let url = text("SIESTA_PREVIEW_URL")?;
    ensure!(
        url.is_some() || ports.is_none(),
        "SIESTA_PREVIEW_URL: SIESTA_PREVIEW_PORTS needs it, such as http://192.168.1.5"
    );
    url.map(|url| PreviewBase::new(&url, ports).map_err(|why| anyhow!("SIESTA_PREVIEW_URL: {why}"))).transpose()
}

fn port_range(text: &str) -> Option<RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range: RangeInclusive<u16> = first.trim().parse().ok()?..=last.trim().parse().ok()?;
    (*range.start() > 0 && (1..=MAX_PREVIEW_PORTS).contains(&range.len())).then_some(range)
}
