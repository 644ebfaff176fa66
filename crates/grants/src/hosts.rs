//! The entries of a `hosts` list.

use std::net::{IpAddr, Ipv6Addr};

use crate::CONFIGURED;

/// As a request, this means "the origins that the project grants".
pub const ANY: &str = "*";

/// How a grant came to cover an origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Through a wildcard, or with no grant needed.
    Matched,
    /// The grant spells the host out.
    Named,
}

/// `*`, or an origin whose port may be `*` and whose host may start with `*.`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    Any,
    Origin { secure: bool, host: Host, port: Option<u16> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    Address(IpAddr),
    Name(String),
    /// Any name that ends in this, which starts with a dot.
    Below(String),
}

impl Pattern {
    pub fn parse(text: &str) -> Option<Self> {
        if text == ANY {
            return Some(Self::Any);
        }
        let text = text.to_ascii_lowercase();
        let (scheme, authority) = text.strip_suffix('/').unwrap_or(&text).split_once("://")?;
        let secure = is_secure(scheme)?;
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, "*")) => (host, None),
            Some((host, port)) if !port.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (authority, Some(usual_port(secure))),
        };
        let host = match host.strip_prefix("*.") {
            Some(parent) => is_name(parent).then(|| Host::Below(format!(".{parent}")))?,
            None => Host::parse(host)?,
        };
        Some(Self::Origin { secure, host, port })
    }

    /// One origin. Nothing in it is a wildcard.
    pub fn exact(scheme: &str, host: &str, port: u16) -> Option<Self> {
        let host = Host::parse(&host.to_ascii_lowercase())?;
        Some(Self::Origin { secure: is_secure(scheme)?, host, port: Some(port) })
    }

    /// How this covers all that `other` does, if it does.
    fn reach(&self, other: &Self) -> Option<Reach> {
        let Self::Origin { secure, host, port } = self else { return Some(Reach::Matched) };
        let Self::Origin { secure: other_secure, host: other_host, port: other_port } = other
        else {
            return None;
        };
        if secure != other_secure || port.is_some() && port != other_port {
            return None;
        }
        match (host, other_host) {
            (Host::Below(parent), Host::Name(name) | Host::Below(name)) => {
                name.ends_with(parent).then_some(Reach::Matched)
            }
            _ => (host == other_host).then_some(Reach::Named),
        }
    }

    /// As a URL parser spells it, if it is one origin.
    pub fn spelled(&self) -> Option<String> {
        let Self::Origin { secure, host, port } = self else { return None };
        let host = match host {
            Host::Address(IpAddr::V6(address)) => format!("[{address}]"),
            Host::Address(address) => address.to_string(),
            Host::Name(name) => name.clone(),
            Host::Below(_) => return None,
        };
        Some(spell(if *secure { "https" } else { "http" }, &host, (*port)?))
    }

    /// Whether what is sent there is encrypted, or stays on this machine.
    pub fn is_private(&self) -> bool {
        match self {
            Self::Origin { secure: true, .. } => true,
            Self::Origin { host: Host::Address(address), .. } => address.is_loopback(),
            Self::Origin { host: Host::Name(name), .. } => name == "localhost",
            _ => false,
        }
    }

    pub fn port(&self) -> Option<u16> {
        match self {
            Self::Any => None,
            Self::Origin { port, .. } => *port,
        }
    }

    /// The most specific way in which an entry of `list` covers this.
    pub fn reached_by(&self, list: &[String]) -> Option<Reach> {
        list.iter().filter_map(|entry| Self::parse(entry)?.reach(self)).max()
    }
}

impl Host {
    fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) {
            Some(address) => Some(Self::Address(address.parse::<Ipv6Addr>().ok()?.into())),
            None if !is_name(text) => None,
            None => Some(text.parse().map_or_else(|_| Self::Name(text.into()), Self::Address)),
        }
    }
}

pub fn covers(grant: &str, wanted: &str) -> bool {
    let patterns = Pattern::parse(grant).zip(Pattern::parse(wanted));
    (grant == CONFIGURED && wanted == CONFIGURED)
        || patterns.is_some_and(|(grant, wanted)| grant.reach(&wanted).is_some())
}

/// An origin as a grant would spell it.
pub fn spell(scheme: &str, host: &str, port: u16) -> String {
    match is_secure(scheme).map(usual_port) == Some(port) {
        true => format!("{scheme}://{host}"),
        false => format!("{scheme}://{host}:{port}"),
    }
}

fn is_secure(scheme: &str) -> Option<bool> {
    ["http", "https"].contains(&scheme).then_some(scheme == "https")
}

fn usual_port(secure: bool) -> u16 {
    if secure { 443 } else { 80 }
}

fn is_name(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let mut labels = text.strip_suffix('.').unwrap_or(text).split('.');
    labels.all(|label| !label.is_empty() && label.chars().all(is_plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_only_what_it_says() {
        for (grant, wanted, expected) in [
            ("https://api.example.com", "HTTPS://API.example.com:443/", true),
            ("https://api.example.com", "http://api.example.com:443", false),
            ("https://api.example.com", "https://api.example.com:8443", false),
            ("https://api.example.com", "https://api.example.com:*", false),
            ("https://api.example.com", "https://api.example.com.example.org", false),
            ("https://*.example.com", "https://a.b.example.com", true),
            ("https://*.example.com", "https://*.b.example.com", true),
            ("https://*.example.com", "https://example.com", false),
            ("https://*.example.com", "https://badexample.com", false),
            ("https://*.0.0.1", "https://127.0.0.1", false),
            ("http://[::1]:*", "http://[0::1]:8080", true),
            ("*", "http://localhost:1", true),
            ("https://*.com:*", "*", false),
        ] {
            assert_eq!(covers(grant, wanted), expected, "{grant} and {wanted}");
        }
    }

    #[test]
    fn anything_but_an_origin_is_refused() {
        for text in ["a.com", "ftp://a", "https://", "https://a/b", "https://u@a", "https://a*.b"] {
            assert_eq!(Pattern::parse(text), None, "{text}");
        }
        assert_eq!(Pattern::exact("https", "*.example.com", 443), None);
    }
}
