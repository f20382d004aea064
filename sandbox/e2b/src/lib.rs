//! Sandboxes at E2B. Each of its machines runs a sandbox host with one sandbox, so the guest, the limits and the
//! allow-list are those of any other. A sandbox's place is its machine's id.

mod service;
pub mod template;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use ring::hmac;
use serde_json::json;
use siesta_sandbox::{Connection, Grant, Host, Listed, Result, SandboxError, SandboxName, SandboxProvider};
use siesta_sandbox_remote::{DEFAULT_PORT, LINK_PATH, Link, SharedSecret};
use tokio::time::{Instant, sleep};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

pub use service::Account;
use service::{ListedMachine, Machine, Service, failed};

/// How long a machine lasts unless it is renewed. Each sweep renews it, so machines stop costing money this long after
/// Siesta has stopped.
pub const LIFETIME: Duration = Duration::from_secs(30 * 60);
/// A machine that ends this soon although it is renewed has reached its plan's limit, and is put away while it can be.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10 * 60);
const HOST_START_TIMEOUT: Duration = Duration::from_secs(60);
const RENEWALS_AT_ONCE: usize = 16;
const REFUSED_BACKOFF: Duration = Duration::from_secs(3);

pub struct Config {
    pub account: Account,
    pub template: String,
    /// The server's secret. It marks this Siesta's machines, and gives each a secret of its own.
    pub secret: String,
    /// Settings for each machine's host.
    pub host_settings: BTreeMap<String, String>,
}

pub struct E2bSandboxes {
    service: Service,
    config: Config,
    links: Mutex<HashMap<String, Arc<Link>>>,
    /// What every sandbox may reach, as the latest host to be linked reported it.
    open_hosts: Mutex<Vec<Host>>,
}

impl E2bSandboxes {
    pub fn new(config: Config) -> Result<Self> {
        let service = Service::new(config.account.clone())?;
        Ok(Self { service, config, links: Mutex::default(), open_hosts: Mutex::default() })
    }

    fn derived(&self, purpose: &str) -> String {
        hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.config.secret.as_bytes()), purpose.as_bytes()))
    }

    fn owner(&self) -> String {
        self.derived("e2b owner")[..32].into()
    }

    fn host_secret(&self, machine: &Machine) -> String {
        self.derived(&format!("e2b host {}", machine.id))
    }

    async fn start(&self, machine: &Machine, name: &SandboxName) -> Result<()> {
        let mut settings = self.config.host_settings.clone();
        settings.insert("SIESTA_SANDBOX_SECRET".into(), self.host_secret(machine));
        // With room for more, it would keep a warm sandbox that nobody can get.
        settings.insert("SIESTA_MAX_SANDBOXES".into(), "1".into());
        // Its sandbox outlives a crashed host, and the next takes it over.
        let command = format!(
            "while :; do siesta sandbox-host --host 0.0.0.0 --port {DEFAULT_PORT} >>host.log 2>&1; sleep 1; done"
        );
        self.service.start(machine, &command, &settings).await?;
        let deadline = Instant::now() + HOST_START_TIMEOUT;
        loop {
            match self.open_link(machine).await {
                Ok(link) => return link.create(name).await,
                Err(error) if Instant::now() > deadline => return Err(error),
                Err(_) => sleep(Duration::from_millis(200)).await,
            }
        }
    }

    async fn open_link(&self, machine: &Machine) -> Result<Arc<Link>> {
        let (url, headers) = self.service.route(machine, DEFAULT_PORT)?;
        let mut request =
            format!("{}{LINK_PATH}", url.replacen("http", "ws", 1)).into_client_request().map_err(failed)?;
        request.headers_mut().extend(headers);
        let token = machine.traffic_access_token.as_deref().ok_or_else(|| failed("the machine is not private"))?;
        request.headers_mut().insert("e2b-traffic-access-token", token.parse().map_err(failed)?);
        let link = Arc::new(Link::new(request, SharedSecret::new(&self.host_secret(machine))));
        let open_hosts = link.status().await?.open_hosts;
        *lock(&self.open_hosts) = open_hosts.iter().flat_map(|host| host.parse()).collect();
        let mut links = lock(&self.links);
        links.retain(|_, link| !link.is_broken());
        links.insert(machine.id.clone(), link.clone());
        Ok(link)
    }

    /// Extends a machine's life, and describes its sandbox. A renewal that fails is tried again by the next sweep, and
    /// keeps no other machine from its own.
    async fn renew(&self, machine: ListedMachine) -> Option<Listed> {
        let name = SandboxName::parse(machine.metadata.get("name")?)?.at(&machine.id);
        let renewed = self.service.extend(&machine.id, LIFETIME).await;
        if let Err(error) = &renewed {
            tracing::warn!(%error, machine = machine.id, "a sandbox could not be renewed");
        }
        let expiring = machine.end_at < chrono::Utc::now() + EXPIRY_MARGIN;
        Some(Listed { name, alive: !matches!(renewed, Err(SandboxError::Gone)), leaving: expiring, expiring })
    }

    /// Makes a call on a sandbox's link, which is opened again if need be. E2B's proxy answers alike for a closed port
    /// and a missing machine, so only the control plane can say `Gone`.
    async fn on_link<T, Call: Future<Output = Result<T>>>(
        &self,
        name: &SandboxName,
        call: impl Fn(Arc<Link>) -> Call,
    ) -> Result<T> {
        let open = lock(&self.links).get(&name.place).cloned();
        if let Some(link) = open {
            match call(link).await {
                Err(SandboxError::Unreachable(_)) => {}
                done => return done,
            }
        }
        call(self.open_link(&self.service.connect(machine_of(name)?).await?).await?).await
    }
}

fn machine_of(name: &SandboxName) -> Result<&str> {
    let is_an_id =
        !name.place.is_empty() && name.place.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_an_id { Ok(name.place.as_str()) } else { Err(SandboxError::Gone) }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[async_trait]
impl SandboxProvider for E2bSandboxes {
    async fn create(&self, name: &SandboxName) -> Result<String> {
        if name.clean_room.is_some() {
            self.on_link(name, |link| async move { link.create(name).await }).await?;
            return Ok(name.place.clone());
        }
        let template = &self.config.template;
        let metadata = json!({"siesta": self.owner(), "name": name.to_string()});
        let machine = match self.service.create(template, metadata, LIFETIME).await {
            Err(SandboxError::Gone) => {
                let why = format!("E2B has no template named {template}. Build it with `siesta e2b-template`");
                return Err(SandboxError::CannotStart(why));
            }
            Err(SandboxError::NoRoom) => {
                sleep(REFUSED_BACKOFF).await;
                return Err(SandboxError::NoRoom);
            }
            machine => machine?,
        };
        if let Err(error) = self.start(&machine, name).await {
            self.service.kill(&machine.id).await?;
            return Err(SandboxError::CannotStart(error.to_string()));
        }
        Ok(machine.id)
    }

    async fn restart(&self, name: &SandboxName) -> Result<()> {
        self.on_link(name, |link| async move { link.restart(name).await }).await
    }

    async fn stop(&self, name: &SandboxName) -> Result<()> {
        match name.clean_room {
            Some(_) => self.on_link(name, |link| async move { link.stop(name).await }).await,
            None => self.destroy(name).await,
        }
    }

    fn open_hosts(&self) -> Vec<Host> {
        lock(&self.open_hosts).clone()
    }

    async fn grant(&self, name: &SandboxName, grants: &[Grant]) -> Result<()> {
        self.on_link(name, |link| async move { link.grant(name, grants).await }).await
    }

    async fn disconnect(&self, name: &SandboxName) -> Result<()> {
        self.on_link(name, |link| async move { link.disconnect(name).await }).await
    }

    async fn dial(&self, name: &SandboxName) -> Result<Connection> {
        self.on_link(name, |link| async move { link.dial(name).await }).await
    }

    async fn destroy(&self, name: &SandboxName) -> Result<()> {
        if name.clean_room.is_some() {
            return match self.on_link(name, |link| async move { link.destroy(name).await }).await {
                Err(SandboxError::Gone) => Ok(()),
                destroyed => destroyed,
            };
        }
        let Ok(machine) = machine_of(name) else { return Ok(()) };
        lock(&self.links).remove(machine);
        self.service.kill(machine).await
    }

    async fn list(&self) -> Result<Vec<Listed>> {
        let machines = self.service.list(&format!("siesta={}", self.owner())).await?;
        let renewals = stream::iter(machines).map(|machine| self.renew(machine)).buffer_unordered(RENEWALS_AT_ONCE);
        Ok(renewals.collect::<Vec<_>>().await.into_iter().flatten().collect())
    }
}
