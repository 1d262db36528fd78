//! Which hosts are not on the public internet. This only classifies text: no name is looked up.

use std::net::{Ipv4Addr, Ipv6Addr};

use url::Host;

/// Names, with all under them, that lead to this machine or its own network.
const LOCAL_NAMES: &[&str] = &[
    "localhost",
    "localhost4",
    "localhost6",
    "ip6-localhost",
    "ip6-loopback",
    "localdomain",
    "localdomain4",
    "localdomain6",
    "local",
    "internal",
    "home.arpa",
];

pub fn is_private(host: &Host) -> bool {
    match host {
        Host::Domain(name) => LOCAL_NAMES
            .iter()
            .any(|local| name.strip_suffix(local).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'))),
        Host::Ipv4(address) => is_private_v4(*address),
        Host::Ipv6(address) => is_private_v6(*address),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    address.is_loopback()
        || address.is_private()
        || address.is_link_local()
        // This network, carrier-grade NAT, protocol assignments, benchmarking, and multicast with all above it.
        || matches!(address.octets(), [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..])
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| is_private_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses stand for an IPv4 address.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            embedded(high, low)
        }
        // Teredo names its server, and its client with the bits flipped.
        [0x2001, 0, server_high, server_low, _, _, high, low] => {
            embedded(server_high, server_low) || embedded(!high, !low)
        }
        [first, ..] => !(0x2000..0x4000).contains(&first),
    }
}
