//! This machine's address on its own network, which the owner is shown when an app's address works only here.

use std::net::Ipv4Addr;

use nix::{ifaddrs::getifaddrs, net::if_::InterfaceFlags};

/// Containers' and virtual machines' bridges have private addresses too, which no other machine reaches.
const BRIDGES: [&str; 4] = ["docker", "br-", "virbr", "veth"];

pub fn own_address() -> Option<Ipv4Addr> {
    let running = getifaddrs().ok()?.filter(|interface| interface.flags.contains(InterfaceFlags::IFF_RUNNING));
    let real = running.filter(|interface| !BRIDGES.iter().any(|bridge| interface.interface_name.starts_with(bridge)));
    real.filter_map(|interface| Some(interface.address?.as_sockaddr_in()?.ip())).find(Ipv4Addr::is_private)
}
