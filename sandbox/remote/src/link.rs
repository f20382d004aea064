//! One process's connection to one host, made again whenever it has broken.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{
    Method, Request, Response, StatusCode,
    body::Incoming,
    client::conn::http2::{self, SendRequest},
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use prost::Message;
use siesta_sandbox::{
    Connection, Grant, Result, SandboxError, SandboxName,
    proto::host::{self, request::Call},
};
use tokio::sync::Mutex;

use crate::{
    CONNECTION_WINDOW, PING_EVERY, SANDBOX_HEADER, STREAM_WINDOW, SharedSecret, tunnel::bytes_of, unreachable,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a ping may go unanswered. After that, all of the host's calls fail, commands included.
const PONG_TIMEOUT: Duration = Duration::from_secs(8);

pub struct Link {
    /// The WebSocket's handshake.
    request: Request<()>,
    secret: SharedSecret,
    sender: Mutex<Option<SendRequest<Full<Bytes>>>>,
}

impl Link {
    pub fn new(request: Request<()>, secret: SharedSecret) -> Self {
        Self { request, secret, sender: Mutex::default() }
    }

    pub fn is_broken(&self) -> bool {
        self.sender.try_lock().is_ok_and(|sender| sender.as_ref().is_none_or(SendRequest::is_closed))
    }

    pub async fn status(&self) -> Result<host::Status> {
        Ok(self.call(None).await?.status.unwrap_or_default())
    }

    pub async fn create(&self, name: &SandboxName) -> Result<()> {
        match self.call(Some(Call::Create(name.to_string()))).await? {
            reply if reply.no_room => Err(SandboxError::NoRoom),
            reply => checked(reply, SandboxError::CannotStart).map(drop),
        }
    }

    pub async fn restart(&self, name: &SandboxName) -> Result<()> {
        checked(self.call(Some(Call::Restart(name.to_string()))).await?, SandboxError::CannotStart).map(drop)
    }

    pub async fn stop(&self, name: &SandboxName) -> Result<()> {
        checked(self.call(Some(Call::Stop(name.to_string()))).await?, SandboxError::Unreachable).map(drop)
    }

    pub async fn grant(&self, name: &SandboxName, grants: &[Grant]) -> Result<()> {
        let grants =
            grants.iter().map(|grant| host::Grant { host: grant.host.to_string(), by_operator: grant.by_operator });
        let call = Call::Grant(host::Grants { sandbox: name.to_string(), grants: grants.collect() });
        checked(self.call(Some(call)).await?, SandboxError::Unreachable).map(drop)
    }

    pub async fn disconnect(&self, name: &SandboxName) -> Result<()> {
        checked(self.call(Some(Call::Disconnect(name.to_string()))).await?, SandboxError::Unreachable).map(drop)
    }

    pub async fn destroy(&self, name: &SandboxName) -> Result<()> {
        checked(self.call(Some(Call::Destroy(name.to_string()))).await?, SandboxError::Unreachable).map(drop)
    }

    pub(crate) async fn list(&self) -> Result<host::Reply> {
        checked(self.call(Some(Call::List(true))).await?, SandboxError::Unreachable)
    }

    pub async fn dial(&self, name: &SandboxName) -> Result<Connection> {
        let request = Request::builder().method(Method::CONNECT).uri("guest").header(SANDBOX_HEADER, name.to_string());
        let response = self.send(request, Vec::new()).await?;
        match response.status() {
            StatusCode::OK => Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await.map_err(unreachable)?))),
            StatusCode::GONE => Err(SandboxError::Gone),
            status => Err(unreachable(format!("its host answered {status}"))),
        }
    }

    async fn call(&self, call: Option<Call>) -> Result<host::Reply> {
        let response = self.send(Request::post("https://host/"), host::Request { call }.encode_to_vec()).await?;
        host::Reply::decode(response.into_body().collect().await.map_err(unreachable)?.to_bytes()).map_err(unreachable)
    }

    async fn send(&self, request: hyper::http::request::Builder, body: Vec<u8>) -> Result<Response<Incoming>> {
        let sender = async {
            let mut sender = self.sender.lock().await;
            match sender.as_ref().filter(|sender| !sender.is_closed()) {
                Some(open) => Ok(open.clone()),
                None => self.connect().await.map(|new| sender.insert(new).clone()),
            }
        };
        let mut sender =
            tokio::time::timeout(CONNECT_TIMEOUT, sender).await.map_err(|_| unreachable("its host is silent"))??;
        sender.send_request(request.body(body.into()).map_err(unreachable)?).await.map_err(unreachable)
    }

    async fn connect(&self) -> Result<SendRequest<Full<Bytes>>> {
        let (socket, _) = tokio_tungstenite::connect_async_with_config(self.request.clone(), None, true)
            .await
            .map_err(unreachable)?;
        let tunnel = (self.secret.connect(bytes_of(socket)).await).map_err(|error| {
            unreachable(format!("is SIESTA_SANDBOX_SECRET the same at both ends? TLS failed: {error}"))
        })?;
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PING_EVERY)
            .keep_alive_timeout(PONG_TIMEOUT)
            .keep_alive_while_idle(true)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .handshake(TokioIo::new(tunnel))
            .await
            .map_err(unreachable)?;
        tokio::spawn(connection);
        Ok(sender)
    }
}

fn checked(reply: host::Reply, as_error: fn(String) -> SandboxError) -> Result<host::Reply> {
    if reply.gone {
        return Err(SandboxError::Gone);
    }
    if reply.failure.is_empty() { Ok(reply) } else { Err(as_error(reply.failure)) }
}
