//! The connections that the API and the worker share, and each of those two made from them.

use std::{net::TcpListener, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use axum::serve::ListenerExt;
use siesta_activities::{Runtime, memory::AgentsFile};
use siesta_agent::models;
use siesta_history::{History, Objects};
use siesta_sandbox::{PreviewBase, SandboxProvider};
use siesta_store::{Feed, Sealer, Store};
use siesta_workflows::Dispatcher;
use temporalio_client::{Client, ClientOptions, Connection, NamespacedClient};

use super::Prepared;
use crate::{folders::Addresses, services, shutdown::Shutdown};

/// For requests in flight. A preview's stream could otherwise hold the stop up for ever.
const REQUESTS_DRAIN_FOR: Duration = Duration::from_secs(3);

pub struct Parts<'a> {
    prepared: &'a Prepared,
    pub store: Store,
    pub dispatcher: Dispatcher,
    pub temporal_ui: Option<String>,
    feed: Feed,
    history: Arc<History>,
    sandboxes: Arc<dyn SandboxProvider>,
    model_client: models::Client,
    previews: PreviewBase,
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
        let client = match &embedded.temporal_address {
            Some(address) => services::temporal::connect(address).await?,
            None => connect_to_temporal().await.context("Temporal (TEMPORAL_ADDRESS) cannot be reached")?,
        };
        let dispatcher = Dispatcher { client, task_queue: settings.task_queue.clone() };
        if settings.has_outside_temporal
            && let Err(error) = dispatcher.add_search_attributes().await
        {
            tracing::warn!(%error, "jobs start only if the namespace has the keyword attributes SiestaProject and SiestaSession");
        }
        let objects = match &settings.store_url {
            Some(url) => {
                let variables = std::env::vars_os()
                    .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
                let options = variables
                    .filter(|(name, _)| name.starts_with("AWS_"))
                    .map(|(name, value)| (name.to_lowercase(), value));
                Objects::at_url(url, options).context("SIESTA_STORE_URL")?
            }
            None => Objects::in_folder(&folders.data.join("objects"))?,
        };
        let on_this_port = || format!("http://localhost:{port}").parse().map_err(anyhow::Error::msg);
        Ok(Self {
            prepared,
            feed: Feed::start(store.clone()).await?,
            store,
            dispatcher,
            temporal_ui: settings.temporal_ui.as_ref().map(ToString::to_string).or(embedded.temporal_ui.clone()),
            history: Arc::new(History::new(objects, scratch)?),
            sandboxes: Arc::new(prepared.sandboxes()?),
            model_client: models::Client::new(settings.stream_limits)?,
            previews: settings.previews.clone().map_or_else(on_this_port, Ok)?,
        })
    }

    pub fn runtime(&self, shutdown: &Shutdown) -> Arc<Runtime> {
        let settings = &self.prepared.settings;
        Arc::new(Runtime {
            store: self.store.clone(),
            feed: self.feed.clone(),
            history: self.history.clone(),
            sandboxes: self.sandboxes.clone(),
            dispatcher: self.dispatcher.clone(),
            model_client: self.model_client.clone(),
            models: settings.models.clone(),
            sealer: Sealer::new(&self.prepared.secret),
            memories: vec![Box::new(AgentsFile { store: self.store.clone(), history: self.history.clone() })],
            settings: siesta_activities::Settings {
                rules: settings.rules.clone(),
                previews: self.previews.clone(),
                max_sandboxes: settings.sandboxes.max_sandboxes,
                unattended_retries: settings.unattended_retries,
                idle_after: settings.idle_after,
                sweep_every: settings.sweep_every,
            },
            out_of_time: shutdown.out_of_time.clone(),
            folds: Default::default(),
        })
    }

    pub async fn serve(&self, listener: TcpListener, shutdown: &Shutdown) -> Result<()> {
        let namespace = self.dispatcher.client.namespace();
        let router = siesta_api::router(siesta_api::Server {
            store: self.store.clone(),
            feed: self.feed.clone(),
            history: self.history.clone(),
            sandboxes: self.sandboxes.clone(),
            dispatcher: self.dispatcher.clone(),
            model_client: self.model_client.clone(),
            models: self.prepared.settings.models.clone(),
            sealer: Sealer::new(&self.prepared.secret),
            previews: self.previews.clone(),
            temporal_workflows_url: (self.temporal_ui.as_ref())
                .map(|ui| format!("{}/namespaces/{namespace}/workflows", ui.trim_end_matches('/'))),
            web_dir: self.prepared.settings.web_dir.clone(),
            stopping: shutdown.asked.clone(),
        });
        listener.set_nonblocking(true)?;
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|connection| _ = connection.set_nodelay(true));
        let overdue = async {
            shutdown.asked.cancelled().await;
            tokio::time::sleep(REQUESTS_DRAIN_FOR).await;
        };
        tokio::select! {
            served = axum::serve(listener, router).with_graceful_shutdown(shutdown.asked.clone().cancelled_owned()) => Ok(served?),
            () = overdue => Ok(()),
        }
    }
}
