//! Where visitors come in. While the door is closed or the app is starting they wait here, before any of their request
//! has been sent, so a release or a restart fails none of them.

use std::{
    io,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, UnixStream},
    sync::watch,
    time::timeout,
};

use super::data::Data;
use crate::{
    refused,
    reply::{DONE, send},
};

/// How long requests get to finish. The gateway uses a connection for a second at most, so it is seldom waited for.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_EVERY: Duration = Duration::from_millis(10);
const BUFFER_BYTES: usize = 32 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Server {
    Starting,
    Listening(SocketAddr),
    /// It has failed to start several times running, so nobody is kept waiting for it.
    Failing,
}

#[derive(Clone)]
pub struct Door(Arc<watch::Sender<State>>);

struct State {
    is_open: bool,
    server: Server,
    requests: u32,
    streams: u32,
    last_used: Instant,
}

/// The app is in use until this is dropped.
pub struct Visit {
    door: Door,
    is_stream: bool,
}

impl Default for Door {
    fn default() -> Self {
        let state =
            State { is_open: false, server: Server::Starting, requests: 0, streams: 0, last_used: Instant::now() };
        Self(Arc::new(watch::Sender::new(state)))
    }
}

impl Door {
    pub fn open(&self) {
        self.0.send_modify(|state| {
            state.is_open = true;
            state.last_used = Instant::now();
        });
    }

    /// Returns once the requests that were let in have ended.
    pub async fn close(&self) {
        self.0.send_modify(|state| state.is_open = false);
        let _ = timeout(DRAIN_TIMEOUT, self.0.subscribe().wait_for(|state| state.requests == 0)).await;
    }

    pub fn set_server(&self, server: Server) {
        self.0.send_modify(|state| state.server = server);
    }

    pub fn idle_for(&self) -> Duration {
        let state = self.0.borrow();
        if state.requests + state.streams > 0 { Duration::ZERO } else { state.last_used.elapsed() }
    }

    pub fn begin_visit(&self, is_stream: bool) -> Visit {
        self.0.send_modify(|state| *state.count_of(is_stream) += 1);
        Visit { door: self.clone(), is_stream }
    }

    /// Joins a visitor to the app, for as long as both keep the connection.
    pub async fn admit(&self, mut visitor: UnixStream, is_stream: bool, data: &Data) -> io::Result<()> {
        let connected = tokio::select! {
            connected = self.connect(is_stream) => connected,
            // A visitor sends nothing until it is let in, so this means that it has gone.
            _ = visitor.read_u8() => return Ok(()),
        };
        let Some((mut server, _visit)) = connected else {
            return send(&mut visitor, Err(refused("it does not start"))).await;
        };
        server.set_nodelay(true)?;
        send(&mut visitor, Ok(DONE)).await?;
        let (mut from_visitor, mut to_visitor) = visitor.split();
        let (mut from_server, mut to_server) = server.split();
        let answers = async {
            let mut buffer = vec![0; BUFFER_BYTES];
            loop {
                let length = from_server.read(&mut buffer).await?;
                if length == 0 {
                    return Ok(());
                }
                // Whatever the app has written is on the disk before a visitor can hear of it.
                data.flush().await;
                to_visitor.write_all(&buffer[..length]).await?;
            }
        };
        let requests = async {
            // An app may answer, and close, before it has read a large body. Its answer is still to be passed on.
            if tokio::io::copy(&mut from_visitor, &mut to_server).await.is_err() {
                std::future::pending::<()>().await;
            }
        };
        // The gateway never closes just one direction, so the end of either is the end of the visit.
        tokio::select! {
            ended = answers => ended,
            () = requests => Ok(()),
        }
    }

    async fn connect(&self, is_stream: bool) -> Option<(TcpStream, Visit)> {
        let mut states = self.0.subscribe();
        loop {
            let server = states.wait_for(|state| state.is_open && state.server != Server::Starting).await.ok()?.server;
            let Server::Listening(address) = server else { return None };
            // The guest has one thread, so the door cannot have closed since it was seen open.
            let visit = self.begin_visit(is_stream);
            if let Ok(connection) = TcpStream::connect(address).await {
                return Some((connection, visit));
            }
            drop(visit);
            tokio::time::sleep(RETRY_EVERY).await;
        }
    }
}

impl State {
    fn count_of(&mut self, is_stream: bool) -> &mut u32 {
        if is_stream { &mut self.streams } else { &mut self.requests }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.door.0.send_modify(|state| {
            *state.count_of(self.is_stream) -= 1;
            state.last_used = Instant::now();
        });
    }
}
