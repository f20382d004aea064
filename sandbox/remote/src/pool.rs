//! The adapter for a set of sandbox hosts. A sandbox's place is its host's address.

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use futures_util::future::{join_all, try_join_all};
use siesta_sandbox::{Connection, Grant, Host, Listed, Result, SandboxError, SandboxName, SandboxProvider};

use crate::{
    SharedSecret, unreachable,
    watched::{Health, POLL_EVERY, Polled, WatchedHost},
};

/// A name that does not resolve must not hold up the others.
const RESOLVE_TIMEOUT: Duration = Duration::from_secs(3);

pub struct HostPool {
    secret: SharedSecret,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// Where the names lead now. Only these get new sandboxes.
    named: HashSet<SocketAddr>,
    hosts: HashMap<SocketAddr, Arc<WatchedHost>>,
}

impl HostPool {
    /// Every address that one of `names` resolves to is a host. Returns once each has been asked, whatever it said.
    pub async fn start(names: Vec<Host>, secret: SharedSecret) -> Arc<Self> {
        let pool = Arc::new(Self { secret, known: Mutex::default() });
        pool.resolve(&names).await;
        join_all(pool.hosts().iter().map(|host| host.first_answer())).await;
        let resolving = Arc::downgrade(&pool);
        tokio::spawn(async move {
            while let Some(pool) = resolving.upgrade() {
                pool.resolve(&names).await;
                if pool.outage().is_some() {
                    pool.hosts().iter().for_each(|host| host.give_grace());
                }
                tokio::time::sleep(POLL_EVERY).await;
            }
        });
        pool
    }

    /// Each host's address, and why it cannot be used if it cannot.
    pub fn troubles(&self) -> Vec<(SocketAddr, Option<String>)> {
        self.hosts().iter().map(|host| (host.address, host.health().trouble())).collect()
    }

    async fn resolve(&self, names: &[Host]) {
        let lookups =
            names.iter().map(|name| tokio::time::timeout(RESOLVE_TIMEOUT, tokio::net::lookup_host(name.to_string())));
        let mut named = HashSet::new();
        for addresses in join_all(lookups).await.into_iter().flatten().flatten() {
            // One host with an address of each kind would count as two.
            let (v4, v6): (Vec<_>, Vec<_>) = addresses.partition(SocketAddr::is_ipv4);
            named.extend(if v4.is_empty() { v6 } else { v4 });
        }
        for address in &named {
            self.host_at(*address);
        }
        let mut known = self.known();
        known.hosts.retain(|address, host| named.contains(address) || !host.is_long_lost());
        known.named = named;
    }

    /// The host at an address, which is watched from now on if it is new. Another process may have placed a sandbox on
    /// a host that this one's resolver has not heard of yet.
    fn host_at(&self, address: SocketAddr) -> Arc<WatchedHost> {
        self.known().hosts.entry(address).or_insert_with(|| WatchedHost::start(address, self.secret.clone())).clone()
    }

    /// The hosts that would take a sandbox, with most room first.
    fn with_room(&self) -> Vec<Arc<WatchedHost>> {
        let known = self.known();
        let named = known.named.iter().filter_map(|address| known.hosts.get(address));
        let mut hosts: Vec<_> = named.filter(|host| host.room() > 0).cloned().collect();
        hosts.sort_by_cached_key(|host| std::cmp::Reverse(host.room()));
        hosts
    }

    /// The hosts that would take a live app. Their order follows from its name, which spreads apps over them.
    fn for_app(&self, name: &SandboxName) -> Vec<Arc<WatchedHost>> {
        let known = self.known();
        let named = known.named.iter().filter_map(|address| known.hosts.get(address));
        let mut hosts: Vec<_> =
            named.filter(|host| host.health().status().is_some_and(|status| !status.draining)).cloned().collect();
        hosts.sort_by_cached_key(|host| BuildHasherDefault::<DefaultHasher>::new().hash_one((name, host.address)));
        hosts
    }

    /// Why no host can be used, if none answers.
    fn outage(&self) -> Option<SandboxError> {
        let hosts = self.hosts();
        let troubles: Vec<String> = hosts.iter().map(|host| host.health().trouble()).collect::<Option<_>>()?;
        let why = troubles.first().map_or("no name resolves", String::as_str);
        Some(unreachable(if hosts.iter().any(|host| host.has_answered()) {
            format!("no sandbox host answers ({why})")
        } else {
            format!("the sandbox hosts have never answered, so SIESTA_SANDBOX_HOSTS may be wrong ({why})")
        }))
    }

    async fn on_host<T, Call: Future<Output = Result<T>>>(
        &self,
        name: &SandboxName,
        call: impl Fn(Arc<WatchedHost>) -> Call,
    ) -> Result<T> {
        self.reach(self.host_at(name.place.parse().map_err(|_| SandboxError::Gone)?), call).await
    }

    /// Makes a call on a host. If the host is silent, this waits for it to come back or be lost. `call` must be safe to
    /// repeat.
    async fn reach<T, Call: Future<Output = Result<T>>>(
        &self,
        host: Arc<WatchedHost>,
        call: impl Fn(Arc<WatchedHost>) -> Call,
    ) -> Result<T> {
        // A host that answers gets one more try: the link may have broken, and been made again.
        let mut has_retried = false;
        loop {
            if let Health::Lost(why) = host.settled().await {
                // With no host left there is nowhere to resume, and it may be this process that is cut off.
                let if_others_answer = if host.has_grace() { unreachable(why) } else { SandboxError::Gone };
                return Err(self.outage().unwrap_or(if_others_answer));
            }
            let result = call(host.clone()).await;
            if !matches!(result, Err(SandboxError::Unreachable(_))) {
                return result;
            }
            if host.poll_status().await == Polled::Answered {
                if has_retried {
                    return result;
                }
                has_retried = true;
            }
        }
    }

    fn hosts(&self) -> Vec<Arc<WatchedHost>> {
        self.known().hosts.values().cloned().collect()
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn room_taken_by(name: &SandboxName) -> i32 {
    i32::from(name.clean_room.is_none() && !name.is_live())
}

#[async_trait]
impl SandboxProvider for HostPool {
    fn room(&self) -> u32 {
        // In an outage `create` is tried, because its error names the cause.
        if self.outage().is_some() {
            return u32::MAX;
        }
        self.with_room().iter().fold(0, |room, host| host.room().saturating_add(room))
    }

    async fn create(&self, name: &SandboxName) -> Result<String> {
        if name.clean_room.is_some() {
            self.on_host(name, |host| async move { host.link.create(name).await }).await?;
            return Ok(name.place.clone());
        }
        let mut failure = SandboxError::NoRoom;
        let hosts = if name.is_live() { self.for_app(name) } else { self.with_room() };
        for host in hosts {
            host.change_room(-room_taken_by(name));
            match host.link.create(name).await {
                Ok(()) => return Ok(host.address.to_string()),
                // If it was made there after all, the sweep finds it in the wrong place.
                Err(SandboxError::NoRoom | SandboxError::Unreachable(_)) => {}
                Err(error) => failure = error,
            }
            host.poll_status().await;
        }
        Err(self.outage().unwrap_or(failure))
    }

    async fn restart(&self, name: &SandboxName) -> Result<()> {
        self.on_host(name, |host| async move { host.link.restart(name).await }).await
    }

    async fn stop(&self, name: &SandboxName) -> Result<()> {
        self.on_host(name, |host| async move { host.link.stop(name).await }).await
    }

    fn open_hosts(&self) -> Vec<Host> {
        let status = self.hosts().iter().find_map(|host| host.health().status());
        status.unwrap_or_default().open_hosts.iter().flat_map(|host| host.parse()).collect()
    }

    async fn grant(&self, name: &SandboxName, grants: &[Grant]) -> Result<()> {
        self.on_host(name, |host| async move { host.link.grant(name, grants).await }).await
    }

    async fn disconnect(&self, name: &SandboxName) -> Result<()> {
        self.on_host(name, |host| async move { host.link.disconnect(name).await }).await
    }

    async fn dial(&self, name: &SandboxName) -> Result<Connection> {
        self.on_host(name, |host| async move { host.link.dial(name).await }).await
    }

    async fn destroy(&self, name: &SandboxName) -> Result<()> {
        let freed = room_taken_by(name);
        match self
            .on_host(name, |host| async move { host.link.destroy(name).await.map(|()| host.change_room(freed)) })
            .await
        {
            Err(SandboxError::Gone) => Ok(()),
            destroyed => destroyed,
        }
    }

    async fn list(&self) -> Result<Vec<Listed>> {
        let list = async |host: Arc<WatchedHost>| {
            let reply = match self.reach(host.clone(), |host| async move { host.link.list().await }).await {
                Err(SandboxError::Gone) => Default::default(),
                reply => reply?,
            };
            let leaving = reply.status.is_some_and(|status| status.draining);
            let listed = reply.listed.into_iter().filter_map(|listed| {
                let name = SandboxName::parse(&listed.name)?.at(host.address);
                Some(Listed { name, alive: listed.alive, leaving, expiring: false })
            });
            Result::<Vec<_>>::Ok(listed.collect())
        };
        Ok(try_join_all(self.hosts().into_iter().map(list)).await?.concat())
    }
}
