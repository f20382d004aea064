//! Asking a dev server for its front page, the same way from inside the sandbox and from outside.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::Duplex;

/// Where the dev server listens, on the sandbox's own loopback.
pub const PREVIEW_PORT: u16 = 5173;

pub async fn front_page_status(mut connection: impl Duplex) -> io::Result<u16> {
    let request =
        format!("GET / HTTP/1.1\r\nHost: localhost:{PREVIEW_PORT}\r\nAccept: text/html\r\nConnection: close\r\n\r\n");
    connection.write_all(request.as_bytes()).await?;
    let mut status_line = String::new();
    BufReader::new(connection.take(256)).read_line(&mut status_line).await?;
    let status = status_line.split_whitespace().nth(1).and_then(|status| status.parse().ok());
    status.ok_or_else(|| io::Error::other("the dev server did not answer in HTTP"))
}
