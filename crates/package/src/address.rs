//! Names of registries and packages. All are kept in lower case, so case never tells two apart.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use semver::Version;
use wardian_addr::ProviderAddr;

use crate::limits;

/// Text that is not the kind of name that was expected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}: {reason}")]
pub struct ParseError {
    text: String,
    expected: &'static str,
    reason: &'static str,
}

impl ParseError {
    pub(crate) fn new(text: &str, expected: &'static str, reason: &'static str) -> Self {
        Self { text: text.to_owned(), expected, reason }
    }
}

/// A registry's host name or IP address, with its port unless that is 443.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host {
    name: String,
    port: Option<u16>,
}

impl Host {
    /// Whether the host is this machine by its very spelling, whatever DNS may say.
    pub fn is_loopback(&self) -> bool {
        self.name == "localhost"
            || self.name == "[::1]"
            || self.name.parse::<Ipv4Addr>().is_ok_and(|address| address.is_loopback())
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl FromStr for Host {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let invalid = |reason| ParseError::new(text, "a registry host", reason);
        let shape =
            || invalid("write HOST or HOST:PORT in ASCII, such as registry.example.com, no URL");
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => {
                let number = port.parse::<u16>().ok().filter(|_| !port.starts_with('+'));
                (name, Some(number.ok_or_else(shape)?))
            }
            _ => (text, None),
        };
        let name = match name.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')) {
            Some(inner) => format!("[{}]", inner.parse::<Ipv6Addr>().map_err(|_| shape())?),
            None if name.len() <= 253 && name.split('.').all(|label| is_word(label, "-")) => {
                name.to_ascii_lowercase()
            }
            None => return Err(shape()),
        };
        Ok(Self { name, port: port.filter(|port| *port != 443) })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.port.iter().try_for_each(|port| write!(f, ":{port}"))
    }
}

/// One to 64 ASCII letters and digits, with any of `inner` between them.
fn is_word(text: &str, inner: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 64
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || inner.contains(c))
}

/// `HOST/NAMESPACE`: the unit that keys are trusted for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Namespace {
    host: Host,
    name: String,
}

impl Namespace {
    pub fn host(&self) -> &Host {
        &self.host
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Checks the name of a namespace within its registry, and puts it in lower case.
pub fn namespace_name(text: &str) -> Result<String, ParseError> {
    let reason = "use 1 to 64 letters and digits, with inner - or _";
    let name = is_word(text, "-_").then(|| text.to_ascii_lowercase());
    name.ok_or_else(|| ParseError::new(text, "a namespace", reason))
}

impl FromStr for Namespace {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.split_once('/') {
            Some((host, name)) if is_word(name, "-_") => {
                Ok(Self { host: host.parse()?, name: name.to_ascii_lowercase() })
            }
            _ => Err(ParseError::new(text, "a namespace", "write HOST/NAMESPACE")),
        }
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Module,
    Provider,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Module => "module",
            Self::Provider => "provider",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A package within its registry: `NAMESPACE/NAME/SYSTEM` for a module, `NAMESPACE/TYPE` for a
/// provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageName {
    namespace: String,
    name: String,
    system: Option<String>,
}

impl PackageName {
    /// Names a module when there is a `system`, and a provider when there is none.
    pub fn new(namespace: &str, name: &str, system: Option<&str>) -> Result<Self, ParseError> {
        let parsed = Self {
            namespace: namespace.to_ascii_lowercase(),
            name: name.to_ascii_lowercase(),
            system: system.map(str::to_ascii_lowercase),
        };
        let in_provider = |word: &str| is_word(word, "-") && !word.contains("--");
        let reason = match system {
            Some(_) if !is_word(namespace, "-_") || !is_word(name, "-_") => {
                "a module's namespace and name are 1 to 64 letters and digits, with inner - or _"
            }
            Some(system) if !is_word(system, "") => {
                "a module's system is 1 to 64 letters and digits"
            }
            None if !in_provider(namespace) || !in_provider(name) => {
                "a provider's namespace and type are 1 to 64 letters and digits, \
                 with single inner dashes"
            }
            _ => return Ok(parsed),
        };
        Err(ParseError::new(&parsed.to_string(), "a package name", reason))
    }

    pub fn kind(&self) -> Kind {
        if self.system.is_some() { Kind::Module } else { Kind::Provider }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }
}

impl FromStr for PackageName {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] => Self::new(namespace, name, None),
            [namespace, name, system] => Self::new(namespace, name, Some(system)),
            _ => {
                let reason = "write NAMESPACE/NAME/SYSTEM or NAMESPACE/TYPE";
                Err(ParseError::new(text, "a package name", reason))
            }
        }
    }
}

impl fmt::Display for PackageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)?;
        self.system.iter().try_for_each(|system| write!(f, "/{system}"))
    }
}

/// A package and the registry that holds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageAddr {
    pub host: Host,
    pub name: PackageName,
}

impl PackageAddr {
    pub fn kind(&self) -> Kind {
        self.name.kind()
    }

    pub fn namespace(&self) -> Namespace {
        Namespace { host: self.host.clone(), name: self.name.namespace.clone() }
    }
}

impl FromStr for PackageAddr {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let reason = match text.split_once('/') {
            Some((scheme, _)) if scheme.ends_with(':') => "start with the host, and no scheme",
            Some((_, name)) if name.contains('@') => "give the version apart from the address",
            Some((host, name)) if (1..=2).contains(&name.matches('/').count()) => {
                return Ok(Self { host: host.parse()?, name: name.parse()? });
            }
            _ => {
                "write HOST/NAMESPACE/NAME/SYSTEM for a module, HOST/NAMESPACE/TYPE for a provider"
            }
        };
        Err(ParseError::new(text, "a package address", reason))
    }
}

impl TryFrom<&ProviderAddr> for PackageAddr {
    type Error = ParseError;

    fn try_from(provider: &ProviderAddr) -> Result<Self, ParseError> {
        let name = PackageName::new(provider.namespace(), provider.type_name(), None)?;
        Ok(Self { host: provider.host().parse()?, name })
    }
}

impl fmt::Display for PackageAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.name)
    }
}

/// Parses the version of a release: strict semver, which every stock client reads the same way.
pub fn release_version(text: &str) -> Result<Version, ParseError> {
    let reason = match Version::parse(text) {
        Err(_) => "write MAJOR.MINOR.PATCH with no \"v\", such as 1.2.0 or 2.0.0-rc.1",
        Ok(version) if !version.build.is_empty() => {
            "build metadata (after +) does not tell versions apart"
        }
        Ok(_) if text.len() > limits::VERSION_BYTES => "it is too long",
        Ok(version) => return Ok(version),
    };
    Err(ParseError::new(text, "a release version", reason))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn addresses_are_normalised() {
        for (text, normal, kind) in [
            ("Example.COM:443/Acme/my_VPC/aws", "example.com/acme/my_vpc/aws", Kind::Module),
            ("127.0.0.1:8420/acme/dns", "127.0.0.1:8420/acme/dns", Kind::Provider),
            ("[0::1]:80/acme/dns", "[::1]:80/acme/dns", Kind::Provider),
        ] {
            let address: PackageAddr = text.parse().unwrap();
            assert_eq!((address.to_string().as_str(), address.kind()), (normal, kind));
        }
    }

    #[test]
    fn malformed_addresses_are_refused() {
        for text in [
            "example.com/acme",
            "example.com/a/b/c/d",
            "example.com/../b/c",
            "example.com/a/b/c-d",
            "example.com/a_b/dns",
            "example.com/a--b/dns",
            "example.com:x/a/b",
            "user@example.com/a/b",
            "https://example.com/a",
            "../a/b",
        ] {
            assert!(text.parse::<PackageAddr>().is_err(), "{text}");
        }
    }

    #[test]
    fn only_literal_loopback_hosts_count_as_loopback() {
        let is_loopback = |text: &str| text.parse::<Host>().unwrap().is_loopback();
        assert!(["localhost", "127.0.0.1:1", "127.9.9.9", "[::1]:80"].into_iter().all(is_loopback));
        let others = ["localhost.example.com", "127.0.0.1.example.com", "10.0.0.1", "[::2]"];
        assert!(!others.into_iter().any(is_loopback));
    }

    #[test]
    fn a_release_version_is_strict_semver() {
        assert!(release_version("2.0.0-rc.1").is_ok());
        for text in ["v1.0.0", "1.0", "1.0.0+build", "01.0.0"] {
            assert!(release_version(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_address_is_safe_in_paths(text in "[aB.:1]{1,4}(/[aB._1-]{1,2}){2,3}") {
            if let Ok(address) = text.parse::<PackageAddr>() {
                let printed = address.to_string();
                prop_assert!(printed.split('/').all(|part| !part.starts_with('.')));
                prop_assert_eq!(printed.parse::<PackageAddr>()?, address);
            }
        }
    }
}
