//! The connections that the API and the worker share, and each of those two made from them.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use siesta_activities::{
    Services, Worker,
    memory::{AgentsFile, EnvNames, PublishedState, Stack},
};
use siesta_agent::models;
use siesta_calls::CallHosts;
use siesta_commands::{
    Dispatcher, ModelAccess, Queue, Repositories, channels::Channels, live::LiveApps, remotes::Remotes,
};
use siesta_gateway::Gateway;
use siesta_history::{History, Objects};
use siesta_sandbox::{PreviewBase, SandboxProvider};
use siesta_sandbox_e2b::E2bSandboxes;
use siesta_sandbox_remote::{HostPool, SharedSecret};
use siesta_store::{Feed, Sealer, Store, Topic};
use temporalio_client::{Client, ClientOptions, Connection, NamespacedClient};
use tokio_util::task::AbortOnDropHandle;

use super::{Listeners, call_host::placement};
use crate::{
    folders::{Addresses, OBJECTS_FOLDER},
    local, network,
    prepared::Prepared,
    secret, services,
    settings::sandboxes::Adapter,
    shutdown::Shutdown,
};

pub struct Parts<'a> {
    prepared: &'a Prepared,
    pub store: Store,
    pub dispatcher: Dispatcher,
    pub temporal_ui: Option<String>,
    history: Arc<History>,
    sandboxes: Arc<dyn SandboxProvider>,
    previews: PreviewBase,
    _tending_cache: AbortOnDropHandle<()>,
}

pub async fn connect_to_temporal() -> Result<Client> {
    let (connection, options) =
        ClientOptions::load_from_config(Default::default()).map_err(|error| anyhow!("{error}"))?;
    Ok(Client::new(Connection::connect(connection).await?, options)?)
}

impl<'a> Parts<'a> {
    /// `port` is where previews are, unless a setting says otherwise.
    pub async fn connect(prepared: &'a Prepared, embedded: &Addresses, port: u16) -> Result<Self> {
        let Prepared { settings, folders, scratch, .. } = prepared;
        let database_url = settings.database_url.as_ref().or(embedded.database_url.as_ref()).context("no database")?;
        let store = Store::connect(database_url).await.context("Postgres (SIESTA_DATABASE_URL) cannot be used")?;
        secret::check(&prepared.secret, folders, settings, &store).await?;
        let client = match &embedded.temporal_address {
            Some(address) => services::temporal::connect(address).await?,
            None => connect_to_temporal().await.context("Temporal (TEMPORAL_ADDRESS) cannot be reached")?,
        };
        let dispatcher = Dispatcher { client, task_queue: settings.task_queue.clone() };
        // The embedded Temporal needs this too, as it takes its attributes from its flags only for a new database.
        if let Err(error) = dispatcher.add_search_attributes().await {
            let names = siesta_workflows::attributes::ALL.join(", ");
            tracing::warn!(%error, "jobs start only if the namespace has the keyword attributes {names}");
        }
        let objects = match &settings.store_url {
            Some(url) => {
                let variables = std::env::vars_os()
                    .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
                let options = variables
                    .filter(|(name, _)| name.starts_with("AWS_"))
                    .map(|(name, value)| (name.to_lowercase(), value));
                Objects::at_url(url, options)
                    .context("SIESTA_STORE_URL")?
                    .checked()
                    .await
                    .context("SIESTA_STORE_URL cannot be written")?
            }
            None => Objects::in_folder(&folders.data.join(OBJECTS_FOLDER))?,
        };
        let on_this_port = || PreviewBase::new(&format!("http://localhost:{port}"), None).map_err(anyhow::Error::msg);
        let history = Arc::new(History::new(objects, scratch)?);
        let tending = tokio::spawn(Repositories::new(store.clone(), history.clone()).tend_cache());
        Ok(Self {
            _tending_cache: AbortOnDropHandle::new(tending),
            prepared,
            store,
            dispatcher,
            temporal_ui: settings.temporal_ui.as_ref().map(ToString::to_string).or(embedded.temporal_ui.clone()),
            history,
            sandboxes: sandboxes(prepared).await?,
            previews: settings.previews.clone().map_or_else(on_this_port, Ok)?,
        })
    }

    fn repositories(&self) -> Repositories {
        Repositories::new(self.store.clone(), self.history.clone())
    }

    fn remotes(&self) -> Remotes {
        Remotes {
            store: self.store.clone(),
            repositories: self.repositories(),
            sealer: Sealer::new(&self.prepared.secret),
            allowed_hosts: self.prepared.settings.sandboxes.allowed_hosts.clone(),
        }
    }

    fn channels(&self) -> Channels {
        Channels {
            store: self.store.clone(),
            sealer: Sealer::new(&self.prepared.secret),
            allowed_hosts: self.prepared.settings.sandboxes.allowed_hosts.clone(),
            sends_mail: self.prepared.settings.apps.mailer.is_some(),
        }
    }

    /// `own_url` is where browsers find Siesta, unless a setting says otherwise.
    pub async fn worker(&self, own_url: String) -> Result<Worker> {
        let settings = &self.prepared.settings;
        let sealer = Sealer::new(&self.prepared.secret);
        let services = Services {
            store: self.store.clone(),
            history: self.history.clone(),
            sandboxes: self.sandboxes.clone(),
            dispatcher: self.dispatcher.clone(),
            call_hosts: CallHosts::new(placement(self.prepared)?, &self.prepared.secret),
            channels: self.channels(),
            sealer: sealer.clone(),
            remotes: self.remotes(),
            memories: vec![
                Box::new(AgentsFile(self.repositories())),
                Box::new(Stack(self.repositories())),
                Box::new(EnvNames(sealer)),
                Box::new(PublishedState { store: self.store.clone(), sends_mail: settings.apps.mailer.is_some() }),
            ],
        };
        let settings = siesta_activities::Settings {
            limits: settings.limits.clone(),
            models: settings.models.clone(),
            stream_limits: settings.stream_limits,
            previews: self.previews.clone(),
            public_url: settings.access.public_url.as_ref().map_or(own_url, ToString::to_string),
            data_folder: self.prepared.folders.data.clone(),
            max_sandboxes: settings.sandboxes.max_sandboxes.unwrap_or(u32::MAX),
            user_limits: settings.user_limits,
            slots: settings.worker_slots,
            idle_after: settings.idle_after,
            sweep_every: settings.sweep_every,
            apps: settings.apps.clone(),
        };
        Ok(Worker::new(services, settings).await?)
    }

    pub async fn serve(&self, listeners: Listeners, shutdown: &Shutdown) -> Result<()> {
        let namespace = self.dispatcher.client.namespace();
        let settings = &self.prepared.settings;
        let limits = settings.user_limits;
        let sealer = Sealer::new(&self.prepared.secret);
        let catalog = settings.models.clone();
        let server = siesta_api::Server {
            store: self.store.clone(),
            feed: Feed::start(self.store.clone(), Topic::Events).await?,
            queue: Queue::new(self.store.clone(), self.dispatcher.clone(), limits),
            repositories: self.repositories(),
            dispatcher: self.dispatcher.clone(),
            model_client: models::Client::new(settings.stream_limits)?,
            models: ModelAccess { store: self.store.clone(), sealer: sealer.clone(), catalog, limits },
            sealer: sealer.clone(),
            access: settings.access.clone(),
            remotes: self.remotes(),
            limits,
            previews: self.previews.clone(),
            apps: LiveApps {
                store: self.store.clone(),
                dispatcher: self.dispatcher.clone(),
                sandboxes: self.sandboxes.clone(),
            },
            max_app_data_bytes: settings.apps.max_data_bytes,
            channels: self.channels(),
            network_address: network::own_address(),
            temporal_workflows_url: (self.temporal_ui.as_ref())
                .map(|ui| format!("{}/namespaces/{namespace}/workflows", ui.trim_end_matches('/'))),
            data_folder: self.prepared.folders.data.clone(),
            web_dir: settings.web_dir.clone(),
            stopping: shutdown.asked.clone(),
        };
        let dispatcher = self.dispatcher.clone();
        let gateway = Gateway {
            store: self.store.clone(),
            history: self.history.clone(),
            sandboxes: self.sandboxes.clone(),
            previews: self.previews.clone(),
            sealer,
            wake: Box::new(move |project| dispatcher.wake_app_in_background(project)),
            own_host: settings.access.public_url.as_ref().and_then(|url| url.host_str()).map(Into::into),
            behind_proxy: settings.access.behind_proxy,
            max_request_bytes: settings.max_app_request_bytes,
            caches: Default::default(),
        };
        listeners.serve(siesta_api::router(server, gateway), &shutdown.asked).await
    }
}

async fn sandboxes(prepared: &Prepared) -> Result<Arc<dyn SandboxProvider>> {
    Ok(match &prepared.settings.sandboxes.adapter {
        Adapter::Local => local::sandboxes(prepared)?,
        Adapter::Hosts { names, secret } => HostPool::start(names.clone(), SharedSecret::new(secret)).await,
        Adapter::E2b { template, account, host_settings } => Arc::new(E2bSandboxes::new(siesta_sandbox_e2b::Config {
            account: (**account).clone(),
            template: template.clone(),
            secret: prepared.secret.clone(),
            host_settings: host_settings.clone(),
        })?),
    })
}
