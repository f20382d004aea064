//! The network between Siesta and one of the test's own servers, which can be cut or slowed.

use std::{sync::Arc, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::Mutex,
    task::JoinSet,
};

use crate::harness::Result;

pub struct Relay {
    port: u16,
    serving: JoinSet<()>,
}

impl Relay {
    /// It refuses connections until it is led somewhere.
    pub fn new() -> Result<Self> {
        Ok(Self { port: siesta_testkit::free_port()?, serving: JoinSet::new() })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Breaks the open connections, and refuses new ones.
    pub async fn cut(&mut self) {
        self.serving.shutdown().await;
    }

    /// Breaks the open connections, and passes new ones on to the host and port of `url`.
    pub async fn lead_to(&mut self, url: &str) -> Result<()> {
        self.lead_slowly_to(url, u32::MAX).await
    }

    /// The limit is on what all clients send together.
    pub async fn lead_slowly_to(&mut self, url: &str, bytes_per_second: u32) -> Result<()> {
        self.cut().await;
        let upstream = url::Url::parse(url)?.authority().to_owned();
        let listener = TcpListener::bind(("127.0.0.1", self.port)).await?;
        self.serving.spawn(async move {
            let (mut connections, line) = (JoinSet::new(), Arc::new(Line { bytes_per_second, in_use: Mutex::new(()) }));
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(pass_on(client, upstream.clone(), line.clone()));
            }
        });
        Ok(())
    }
}

struct Line {
    bytes_per_second: u32,
    in_use: Mutex<()>,
}

impl Line {
    async fn carry(&self, bytes: usize) {
        let takes = Duration::from_secs(bytes as u64) / self.bytes_per_second;
        // A timer cannot wait for less.
        if takes >= Duration::from_millis(1) {
            let _in_use = self.in_use.lock().await;
            tokio::time::sleep(takes).await;
        }
    }
}

async fn pass_on(mut client: TcpStream, upstream: String, line: Arc<Line>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(upstream).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let up = async {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let bytes = from_client.read(&mut buffer).await?;
            if bytes == 0 {
                return to_server.shutdown().await;
            }
            line.carry(bytes).await;
            to_server.write_all(&buffer[..bytes]).await?;
        }
    };
    let down = async {
        tokio::io::copy(&mut from_server, &mut to_client).await?;
        to_client.shutdown().await
    };
    tokio::try_join!(up, down).map(drop)
}
