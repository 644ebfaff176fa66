//! Where the operator lets the registry connect.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use url::Url;
use wardian_net::address::{is_guarded, is_guarded_host, is_loopback, is_public, literal};
use wardian_package::Host;

#[derive(Clone)]
pub struct Rule {
    hosts: Hosts,
    /// Without one, a name has only its scheme's port, and a network has all.
    port: Option<u16>,
    is_plain: bool,
}

#[derive(Clone)]
enum Hosts {
    Name(String),
    /// The names that end so, dot included.
    Below(String),
    /// Any name, and any public address.
    Public,
    Network(IpNet),
}

impl FromStr for Rule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shape = "write HOST[:PORT], *.DOMAIN[:PORT], * or a network such as 10.1.0.0/16, \
                     after http:// if it has no TLS";
        let is_plain = text.starts_with("http://");
        let text = text.trim_start_matches("http://").trim_start_matches("https://");
        if let Ok(network) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self { hosts: Hosts::Network(network), port: None, is_plain });
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| shape)?)),
            None => (text, None),
        };
        let name =
            |text: &str| text.parse().map(|it: Host| it.name().to_owned()).map_err(|_| shape);
        let hosts = match (host.trim_matches(['[', ']']).parse::<IpAddr>(), host.strip_prefix("*."))
        {
            (Ok(address), _) => Hosts::Network(address.into()),
            (_, Some(domain)) => Hosts::Below(format!(".{}", name(domain)?)),
            _ if host == "*" => Hosts::Public,
            _ => Hosts::Name(name(host)?),
        };
        Ok(Self { hosts, port, is_plain })
    }
}

impl Rule {
    fn covers(&self, url: &Url) -> bool {
        let is_its_host = match (&self.hosts, literal(url), url.domain()) {
            (Hosts::Network(network), Some(address), _) => network.contains(&address),
            (Hosts::Public, Some(address), _) => is_public(address),
            (Hosts::Public, _, Some(_)) => true,
            (Hosts::Name(name), _, Some(domain)) => name == domain,
            (Hosts::Below(end), _, Some(domain)) => domain.ends_with(end),
            _ => false,
        };
        let is_its_port = match self.port {
            None => matches!(self.hosts, Hosts::Network(_)) || url.port().is_none(),
            port => port == url.port_or_known_default(),
        };
        let is_its_scheme = match url.scheme() {
            "http" => self.is_plain || is_loopback(url),
            scheme => scheme == "https" && !self.is_plain,
        };
        is_its_host && is_its_port && is_its_scheme
    }
}

pub(super) struct Rules(Vec<Rule>);

impl Rules {
    pub(super) fn new(rules: Vec<Rule>) -> Self {
        Self(rules)
    }

    pub(super) fn need_tls(&self) -> bool {
        self.0.iter().any(|rule| !rule.is_plain)
    }

    /// No rule opens an address that hands out the machine's credentials.
    pub(super) fn allow_url(&self, url: &Url) -> bool {
        !is_guarded_host(url) && self.0.iter().any(|rule| rule.covers(url))
    }

    /// For what an allowed name resolves to. Whoever owns a name can point it anywhere.
    pub(super) fn allow_address(&self, address: IpAddr) -> bool {
        let opens = |rule: &Rule| {
            rule.port.is_none() && matches!(rule.hosts, Hosts::Network(it) if it.contains(&address))
        };
        is_public(address) || (!is_guarded(address) && self.0.iter().any(opens))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(text: &str) -> Rules {
        Rules(text.split_whitespace().map(|rule| rule.parse().unwrap()).collect())
    }

    #[test]
    fn a_url_needs_a_rule_for_its_host_port_and_scheme() {
        for (rule, allowed, refused) in [
            ("", "", "https://a.test http://127.0.0.1"),
            ("A.test", "https://a.test/x", "http://a.test https://a.test:8443 https://b.a.test"),
            ("a.test:8443", "https://a.test:8443", "https://a.test https://a.test:8443@b.test"),
            ("*.a.test", "https://b.c.a.test", "https://a.test https://ba.test ftp://b.a.test"),
            ("http://a.test", "http://a.test", "https://a.test http://a.test:81"),
            ("*", "https://a.test https://203.0.113.7", "https://10.0.0.1 https://0x7f.1"),
            ("10.1.0.0/16", "https://10.1.2.3:9", "http://10.1.2.3 https://10.2.0.1"),
            ("127.0.0.1:9 [::1]:9", "http://127.0.0.1:9 http://[::1]:9", "http://127.0.0.1:10"),
            ("* 0.0.0.0/0", "https://10.0.0.1", "https://169.254.169.254 https://metadata"),
        ] {
            let allows = |url: &&str| rules(rule).allow_url(&url.parse().unwrap());
            assert_eq!(allowed.split_whitespace().find(|url| !allows(url)), None, "{rule}");
            assert_eq!(refused.split_whitespace().find(allows), None, "{rule}");
        }
    }

    #[test]
    fn a_name_leads_only_to_public_addresses_and_allowed_networks() {
        let rules = rules("* 10.1.0.0/16 169.254.0.0/16 127.0.0.1:9");
        let allows = |address: &str| rules.allow_address(address.parse().unwrap());
        assert!(allows("203.0.113.7") && allows("10.1.0.1"));
        assert!(
            !["10.2.0.1", "127.0.0.1", "::ffff:10.2.0.1", "169.254.0.1"].into_iter().any(allows)
        );
    }

    #[test]
    fn a_rule_is_not_a_url() {
        for text in ["", "a.test/hook", "a.*", "a.test:x", "ftp://a.test", "10.0.0.0/33"] {
            assert!(text.parse::<Rule>().is_err(), "{text}");
        }
    }
}
