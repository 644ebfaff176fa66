//! The HTTP settings of a grant: secrets, TLS, rate limits, and what a plan may send.

mod plan_request;
mod secret;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::plan_request::PlanRequest;
pub use self::secret::{Kubeconfig, OAuth, Secret, SigV4, Source, Text};
use crate::hosts::Pattern;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    pub secrets: BTreeMap<SecretKey, Secret>,
    pub tls: BTreeMap<WebOrigin, Tls>,
    pub rates: BTreeMap<WebOrigin, Rate>,
    pub plan_requests: Vec<PlanRequest>,
}

impl HttpSettings {
    pub const NONE: &'static Self = &Self {
        secrets: BTreeMap::new(),
        tls: BTreeMap::new(),
        rates: BTreeMap::new(),
        plan_requests: Vec::new(),
    };

    pub fn is_empty(&self) -> bool {
        self == Self::NONE
    }

    /// What is wrong with settings that parse.
    pub fn fault(&self) -> Option<String> {
        let secrets = self.secrets.iter().find_map(|(key, secret)| {
            secret.fault(key).map(|fault| format!("the secret for {key} {fault}"))
        });
        let tls = self.tls.iter().find_map(|(origin, tls)| {
            tls.fault(origin).map(|fault| format!("`tls` for {origin} {fault}"))
        });
        let rates = self.rates.iter().find(|(_, rate)| !rate.is_valid()).map(|(origin, _)| {
            format!(
                "the rate for {origin} needs `per_second` from 0.001 to 1000000, and `burst` \
                 above 0"
            )
        });
        secrets.or(tls).or(rates).or_else(|| self.plan_requests.iter().find_map(PlanRequest::fault))
    }

    /// The first setting that the ceiling does not also have. A rate only ever restricts.
    pub fn exceeds(&self, ceiling: &Self) -> Option<String> {
        let secret = self.secrets.iter().find(|(key, it)| ceiling.secrets.get(key) != Some(it));
        let tls = self.tls.iter().find(|(key, it)| ceiling.tls.get(*key) != Some(it));
        let request = self.plan_requests.iter().find(|it| !ceiling.plan_requests.contains(it));
        (secret.map(|(key, _)| format!("the secret for {key}")))
            .or(tls.map(|(origin, _)| format!("`tls` for {origin}")))
            .or(request.map(|request| format!("{} {} during plan", request.method, request.path)))
    }

    /// Every place that a secret is read from.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        let keys = self.tls.values().flat_map(|tls| &tls.client_key);
        self.secrets.values().flat_map(Secret::sources).chain(keys)
    }

    /// The files that hold secrets, which no guest may read.
    pub(crate) fn secret_files(&self) -> impl Iterator<Item = &Path> {
        let files = self.sources().filter_map(|source| match source {
            Source::File(path) => Some(path.as_path()),
            Source::Env(_) => None,
        });
        files.chain(self.kubeconfigs().filter_map(|binding| binding.path.as_deref()))
    }

    pub(crate) fn kubeconfigs(&self) -> impl Iterator<Item = &Kubeconfig> {
        self.secrets.values().filter_map(|secret| match secret {
            Secret::Kubeconfig(binding) => Some(binding),
            _ => None,
        })
    }
}

/// A scheme, host and port, spelled as a URL parser does: in lower case, with no default port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct WebOrigin(String);

impl WebOrigin {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether what is sent there is encrypted, or stays on this machine.
    pub fn is_private(&self) -> bool {
        Pattern::parse(&self.0).is_some_and(|origin| origin.is_private())
    }
}

impl TryFrom<String> for WebOrigin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Pattern::parse(&text).and_then(|origin| origin.spelled()).map(Self).ok_or_else(|| {
            format!(
                "{text:?} must be one origin, such as \"https://api.example.com\", with no path \
                 or wildcard"
            )
        })
    }
}

impl fmt::Display for WebOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a secret is bound to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum SecretKey {
    Origin(WebOrigin),
    /// For a binding that says itself where its server is.
    Name(String),
}

impl TryFrom<String> for SecretKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            true => Ok(Self::Name(text)),
            false => text.try_into().map(Self::Origin),
        }
    }
}

impl From<SecretKey> for String {
    fn from(key: SecretKey) -> Self {
        key.to_string()
    }
}

impl fmt::Display for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Origin(WebOrigin(text)) | Self::Name(text)) = self;
        f.write_str(text)
    }
}

/// Certificates and keys are PEM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tls {
    /// Authorities to trust in place of the system's.
    pub ca: Option<Source>,
    pub client_cert: Option<Source>,
    pub client_key: Option<Source>,
}

impl Tls {
    fn fault(&self, origin: &WebOrigin) -> Option<&'static str> {
        if !origin.0.starts_with("https:") {
            return Some("has no effect, because that is not https");
        }
        (self.client_cert.is_some() != self.client_key.is_some())
            .then_some("needs both `client_cert` and `client_key`, or neither")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    pub per_second: f64,
    /// How many requests may go at once after a quiet time. The default is one.
    pub burst: Option<u32>,
}

impl Rate {
    fn is_valid(&self) -> bool {
        (0.001..=1e6).contains(&self.per_second) && self.burst != Some(0)
    }
}
