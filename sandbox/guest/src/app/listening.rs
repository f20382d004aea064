//! Finds where a live app listens. Most take the port that they are given, but the checks pass one that does not.

use std::{
    fs,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::{Duration, Instant},
};

use siesta_sandbox::{
    app::{APP_PORT, SMTP_PORT},
    front_page_status,
};
use tokio::{net::TcpStream, time::timeout};

use crate::PROXY_PORT;

const POLL_EVERY: Duration = Duration::from_millis(4);
/// Reading the kernel's tables takes longer than trying a port, so it is done only at every so many polls.
const POLLS_PER_SEARCH: u32 = 75;
/// A server may open a second port, for sockets or metrics, before the one that it was given.
const OTHER_PORT_GRACE: Duration = Duration::from_millis(1500);
const PAGE_TIMEOUT: Duration = Duration::from_secs(20);
const LISTEN_STATE: &str = "0A";

/// Waits until the app listens.
pub async fn address() -> SocketAddr {
    let given = SocketAddr::from((Ipv4Addr::LOCALHOST, APP_PORT));
    let mut listening_since = None;
    let mut polls = 0;
    loop {
        if TcpStream::connect(given).await.is_ok() {
            return given;
        }
        tokio::time::sleep(POLL_EVERY).await;
        polls += 1;
        let others = if polls % POLLS_PER_SEARCH == 0 { listeners() } else { Vec::new() };
        if let Some(address) = others.iter().find(|address| address.port() == APP_PORT) {
            return *address;
        }
        if !others.is_empty() && listening_since.get_or_insert_with(Instant::now).elapsed() > OTHER_PORT_GRACE {
            return likeliest(&others).await;
        }
    }
}

pub async fn front_page(address: SocketAddr) -> Option<u16> {
    let asking = async { front_page_status(TcpStream::connect(address).await?).await };
    timeout(PAGE_TIMEOUT, asking).await.ok()?.ok()
}

/// Of an API's port and a page's, the page's is the one that has something at `/`.
async fn likeliest(addresses: &[SocketAddr]) -> SocketAddr {
    for address in addresses {
        if front_page(*address).await.is_some_and(|status| status < 400) {
            return *address;
        }
    }
    addresses[0]
}

fn listeners() -> Vec<SocketAddr> {
    let tables = ["tcp", "tcp6"].map(|table| fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default());
    let found = tables.iter().flat_map(|table| table.lines()).filter_map(listener_in);
    found.filter(|address| ![PROXY_PORT, SMTP_PORT].contains(&address.port())).collect()
}

fn listener_in(row: &str) -> Option<SocketAddr> {
    let [_, local, _, LISTEN_STATE, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let (address, port) = local.split_once(':')?;
    let port = u16::from_str_radix(port, 16).ok()?;
    let is_ipv6_loopback = address == "00000000000000000000000001000000";
    Some(if is_ipv6_loopback { (Ipv6Addr::LOCALHOST, port).into() } else { (Ipv4Addr::LOCALHOST, port).into() })
}
