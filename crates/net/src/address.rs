//! Addresses that a request must not reach by accident: a machine's own, its network's, and those
//! that hand out its credentials.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

pub use crate::is_loopback;

/// Metadata services outside the link-local ranges: Alibaba, Azure and Oracle.
const METADATA_V4: [Ipv4Addr; 3] = [
    Ipv4Addr::new(100, 100, 100, 200),
    Ipv4Addr::new(168, 63, 129, 16),
    Ipv4Addr::new(192, 0, 0, 192),
];

/// Names that a proxy would resolve out of our sight.
const METADATA_NAMES: [&str; 5] = [
    "metadata",
    "metadata.goog",
    "metadata.google.internal",
    "instance-data",
    "instance-data.ec2.internal",
];

pub fn is_guarded_host(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => METADATA_NAMES.contains(&name.trim_end_matches('.')),
        _ => literal(url).is_some_and(is_guarded),
    }
}

pub fn is_guarded(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => v4.is_link_local() || METADATA_V4.contains(&v4),
        IpAddr::V6(v6) => {
            // The local services of AWS, Google and Oracle.
            let is_metadata =
                matches!(v6.segments(), [0xfd00, 0xec2 | 0xc1, ..] | [0xfd20, 0xce, ..]);
            v6.is_unicast_link_local()
                || is_metadata
                || embedded(v6).is_some_and(|v4| is_guarded(v4.into()))
        }
    }
}

/// Whether anybody on the internet could reach the address too.
pub fn is_public(address: IpAddr) -> bool {
    let is_routed = match address {
        IpAddr::V4(v4) => {
            // This network, carriers' NAT, protocol assignments, benchmarks, multicast and beyond.
            let is_special = matches!(
                v4.octets(),
                [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_special || v4.is_loopback() || v4.is_private())
        }
        IpAddr::V6(v6) => match embedded(v6) {
            Some(v4) => is_public(v4.into()),
            None => matches!(v6.segments(), [0x2000..0x4000, ..]),
        },
    };
    is_routed && !is_guarded(address)
}

/// The IPv4 address that an IPv6 address stands for.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let (high, low) = match address.segments() {
        // Compatible, mapped, translated and NAT64.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, .., high, low]
        // 6to4.
        | [0x2002, high, low, ..] => (high, low),
        // Teredo.
        [0x2001, 0, .., high, low] => (!high, !low),
        _ => return None,
    };
    Some(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
}

pub fn literal(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guarded(host: &str) -> bool {
        is_guarded_host(&format!("http://{host}/").parse().unwrap())
    }

    #[test]
    fn link_local_and_metadata_addresses_are_guarded_in_every_spelling() {
        let v4 = "169.254.169.254 169.254.170.2 2852039166 0xa9.0xfe.0xa9.0xfe 0251.254.43518";
        let v6 = "[fe80::1] [fd00:ec2::254] [::ffff:169.254.169.254] [::a9fe:a9fe] \
                  [64:ff9b::a9fe:a9fe] [2002:a9fe:a9fe::] [2001::5601:5601] [::ffff:0:a9fe:a9fe]";
        let others = "100.100.100.200 168.63.129.16 Metadata.Google.Internal.";
        for host in [v4, v6, others].iter().flat_map(|hosts| hosts.split_whitespace()) {
            assert!(guarded(host), "{host}");
        }
    }

    #[test]
    fn local_networks_are_not_public_in_any_spelling() {
        let public = |text: &str| is_public(text.parse().unwrap());
        let local = "0.0.0.0 127.0.0.2 10.1.2.3 172.16.0.1 192.168.0.1 100.64.0.1 169.254.0.1 \
                     224.0.0.1 :: ::1 fd00::1 fe80::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::7f00:1";
        assert_eq!(local.split_whitespace().find(|address| public(address)), None);
        assert!(["203.0.113.7", "2001:db8::1", "::ffff:203.0.113.7"].into_iter().all(public));
    }

    #[test]
    fn ordinary_addresses_are_not() {
        for host in ["127.0.0.1", "10.0.0.1", "[::1]", "[2001:db8::a9fe:a9fe]", "metadata.example"]
        {
            assert!(!guarded(host), "{host}");
        }
    }
}
