//! Serves an adapter's sandboxes to whoever holds the shared secret.

use std::{
    collections::HashSet,
    convert::Infallible,
    error::Error,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{
    Method, Request, Response, StatusCode,
    body::Incoming,
    header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, UPGRADE},
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use prost::Message;
use siesta_sandbox::{
    Grant, Result, SandboxError, SandboxName, SandboxProvider,
    proto::host::{self, request::Call},
};
use tokio::net::TcpListener;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::derive_accept_key,
        protocol::{Role, WebSocketConfig},
    },
};
use tokio_util::sync::CancellationToken;

use crate::{CONNECTION_WINDOW, LINK_PATH, PING_EVERY, SANDBOX_HEADER, STREAM_WINDOW, SharedSecret, unreachable};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The limit on a WebSocket message, which bounds what a stranger can make the host hold. TLS writes far less at once.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

type HostResponse = Response<Full<Bytes>>;

pub struct SandboxHost {
    provider: Arc<dyn SandboxProvider>,
    secret: SharedSecret,
    capacity: u32,
    draining: CancellationToken,
    /// The sandboxes on this host, with those that are still being made, and without apps that sleep.
    held: Mutex<HashSet<SandboxName>>,
}

impl SandboxHost {
    /// It takes over whatever sandboxes an earlier process left. Once `draining`, it makes no more.
    pub async fn new(
        provider: Arc<dyn SandboxProvider>,
        secret: SharedSecret,
        capacity: u32,
        draining: CancellationToken,
    ) -> Result<Arc<Self>> {
        let listed = provider.list().await?.into_iter().filter(|listed| listed.alive || !listed.name.is_live());
        let held = Mutex::new(listed.map(|listed| listed.name).collect());
        Ok(Arc::new(Self { provider, secret, capacity, draining, held }))
    }

    pub fn count(&self) -> usize {
        self.held().len()
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener) -> Infallible {
        loop {
            let Ok((connection, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = connection.set_nodelay(true);
            let host = self.clone();
            let service = service_fn(move |request| std::future::ready(host.clone().upgrade_to_link(request)));
            let serving =
                http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(connection), service);
            tokio::spawn(serving.with_upgrades());
        }
    }

    /// Answers a plain HTTP request: a liveness probe, or the start of a link. This is all that a stranger can reach.
    fn upgrade_to_link(self: Arc<Self>, request: Request<Incoming>) -> hyper::http::Result<HostResponse> {
        let accept = match (request.uri().path(), request.headers().get(SEC_WEBSOCKET_KEY)) {
            ("/livez", _) => return Ok(Response::new("ok\n".into())),
            (LINK_PATH, Some(key)) => derive_accept_key(key.as_bytes()),
            _ => return Ok(empty(StatusCode::NOT_FOUND)),
        };
        tokio::spawn(async move {
            if let Err(error) = self.serve_link(request).await {
                tracing::warn!(%error, "a link was refused: is SIESTA_SANDBOX_SECRET the same at both ends?");
            }
        });
        let switching = Response::builder().status(StatusCode::SWITCHING_PROTOCOLS).header(CONNECTION, "upgrade");
        switching.header(UPGRADE, "websocket").header(SEC_WEBSOCKET_ACCEPT, accept).body(Full::default())
    }

    async fn serve_link(self: Arc<Self>, request: Request<Incoming>) -> Result<(), Box<dyn Error>> {
        let limits = WebSocketConfig::default()
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_frame_size(Some(MAX_MESSAGE_BYTES));
        let upgraded = TokioIo::new(hyper::upgrade::on(request).await?);
        let socket = WebSocketStream::from_raw_socket(upgraded, Role::Server, Some(limits)).await;
        let tunnel =
            tokio::time::timeout(HANDSHAKE_TIMEOUT, self.secret.accept(crate::tunnel::bytes_of(socket))).await??;
        // Each request has a task of its own, so that a caller who goes away leaves nothing half made.
        let service = service_fn(move |request| tokio::spawn(self.clone().answer(request)));
        // The link lasts until the process at its other end goes, so its ending is no error.
        let _ = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PING_EVERY)
            .max_concurrent_streams(None)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .serve_connection(TokioIo::new(tunnel), service)
            .await;
        Ok(())
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> HostResponse {
        if request.method() == Method::CONNECT {
            return empty(match self.relay(request).await {
                Ok(()) => StatusCode::OK,
                Err(SandboxError::Gone) => StatusCode::GONE,
                Err(_) => StatusCode::BAD_GATEWAY,
            });
        }
        let mut reply = host::Reply::default();
        match self.handle_call(request).await {
            Ok(listed) => reply.listed = listed,
            Err(SandboxError::NoRoom) => reply.no_room = true,
            Err(SandboxError::Gone) => reply.gone = true,
            Err(SandboxError::CannotStart(why) | SandboxError::Unreachable(why)) => {
                reply.failure = format!("on its host: {why}")
            }
            Err(error) => reply.failure = error.to_string(),
        }
        reply.status = Some(host::Status {
            room: self.room(&self.held()),
            draining: self.draining.is_cancelled(),
            open_hosts: self.provider.open_hosts().iter().map(ToString::to_string).collect(),
        });
        Response::new(reply.encode_to_vec().into())
    }

    async fn relay(&self, request: Request<Incoming>) -> Result<()> {
        let name = request.headers().get(SANDBOX_HEADER).and_then(|name| name.to_str().ok());
        let mut guest = self.provider.dial(&named(name.unwrap_or_default())?).await?;
        tokio::spawn(async move {
            let mut caller = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
            tokio::io::copy_bidirectional(&mut caller, &mut guest).await.ok()
        });
        Ok(())
    }

    async fn handle_call(&self, request: Request<Incoming>) -> Result<Vec<host::Listed>> {
        let body = request.into_body().collect().await.map_err(unreachable)?.to_bytes();
        match host::Request::decode(body).map_err(unreachable)?.call {
            None => {}
            Some(Call::Create(name)) => self.create(named(&name)?).await?,
            Some(Call::Restart(name)) => {
                let name = named(&name)?;
                self.provider.restart(&name).await?;
                if name.clean_room.is_none() {
                    self.held().insert(name);
                }
            }
            Some(Call::Stop(name)) => {
                let name = named(&name)?;
                self.provider.stop(&name).await?;
                self.held().remove(&name);
            }
            Some(Call::Disconnect(name)) => self.provider.disconnect(&named(&name)?).await?,
            Some(Call::Destroy(name)) => {
                let name = named(&name)?;
                self.provider.destroy(&name).await?;
                self.held().remove(&name);
            }
            Some(Call::Grant(host::Grants { sandbox, grants })) => {
                let grant =
                    |given: host::Grant| Some(Grant { host: given.host.parse().ok()?, by_operator: given.by_operator });
                self.provider
                    .grant(&named(&sandbox)?, &grants.into_iter().filter_map(grant).collect::<Vec<_>>())
                    .await?;
            }
            Some(Call::List(_)) => {
                let listed = self.provider.list().await?.into_iter();
                return Ok(listed
                    .map(|listed| host::Listed { name: listed.name.to_string(), alive: listed.alive })
                    .collect());
            }
        }
        Ok(Vec::new())
    }

    async fn create(&self, name: SandboxName) -> Result<()> {
        // A host that is full or draining still lets its jobs finish.
        if name.clean_room.is_none() {
            let mut held = self.held();
            let has_room = if name.is_live() { !self.draining.is_cancelled() } else { self.room(&held) > 0 };
            if !has_room {
                return Err(SandboxError::NoRoom);
            }
            held.insert(name.clone());
        }
        self.provider.create(&name).await.map(drop).inspect_err(|_| _ = self.held().remove(&name))
    }

    fn room(&self, held: &HashSet<SandboxName>) -> u32 {
        let taken = held.iter().filter(|name| !name.is_live()).count();
        if self.draining.is_cancelled() { 0 } else { self.capacity.saturating_sub(taken as u32) }
    }

    fn held(&self) -> MutexGuard<'_, HashSet<SandboxName>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn named(name: &str) -> Result<SandboxName> {
    SandboxName::parse(name).ok_or(SandboxError::Gone)
}

fn empty(status: StatusCode) -> HostResponse {
    let mut response = HostResponse::default();
    *response.status_mut() = status;
    response
}
