//! CI jobs that a namespace trusts, and the trade of a job's identity token for a registry token.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Role;

/// The jobs of one repository that get a role in a namespace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrustedIdentity {
    /// The issuer's URL. A request may say `github` or `gitlab` instead.
    pub issuer: String,
    /// Its path, such as `acme/modules`.
    pub repository: String,
    /// The number that stays with a repository when its name passes to another. Unless it is
    /// given, the first job supplies it.
    pub repository_id: Option<String>,
    /// Such as `refs/tags/v*`.
    #[serde(rename = "ref")]
    pub git_ref: Option<String>,
    pub environment: Option<String>,
    #[serde(default)]
    pub pull_requests: bool,
    pub role: Role,
}

impl TrustedIdentity {
    /// Which of the repository's jobs count, in words.
    pub fn conditions(&self) -> String {
        let mut words = self.git_ref.clone().unwrap_or_else(|| "any ref".into());
        words.extend(self.environment.iter().map(|name| format!(", environment {name}")));
        words.extend(self.pull_requests.then_some(", pull requests too"));
        words.extend(self.repository_id.iter().map(|id| format!(", repository id {id}")));
        words
    }
}

/// By name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrustedIdentityList {
    pub identities: BTreeMap<String, TrustedIdentity>,
}

/// It has no `Debug`, so it cannot be logged.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IdentityToken {
    pub identity_token: String,
}

/// The `aud` of the identity tokens that are meant for the registry at `HOST[:PORT]`.
pub fn audience(host: impl std::fmt::Display) -> String {
    format!("https://{host}")
}
