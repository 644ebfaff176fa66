//! The JSON documents that a registry and a client exchange. Readers ignore fields that they do
//! not know, so fields can be added within one version of the API.

mod access;
mod identities;
mod keys;
mod lifecycle;
mod usage;
mod webhooks;

use semver::Version;
use serde::{Deserialize, Serialize};

pub use self::access::*;
pub use self::identities::*;
pub use self::keys::*;
pub use self::lifecycle::*;
pub use self::usage::*;
pub use self::webhooks::*;
use crate::{Digest, Envelope};

/// The request header that carries the [`Envelope`] of an upload.
pub const ENVELOPE_HEADER: &str = "wardian-envelope";

/// How many packages one request may ask for the versions of.
pub const MOST_LISTS_TOGETHER: usize = 200;

/// A package's versions, lowest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionList {
    pub versions: Vec<ListedVersion>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedVersion {
    pub version: Version,
    /// Seconds since the Unix epoch.
    pub published_at: i64,
    #[serde(default, skip_serializing_if = "Lifecycle::is_empty")]
    pub lifecycle: Lifecycle,
    /// Its signatures all rest on compromised keys.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_countersigning: bool,
}

impl ListedVersion {
    /// The gravest thing to say of it, in a word.
    pub fn status(&self) -> &'static str {
        match self.lifecycle.marks().next() {
            Some((Mark::Deprecated, _)) | None if self.needs_countersigning => "unvouched",
            Some((mark, _)) => mark.as_str(),
            None => "active",
        }
    }

    /// Whether to hide it from stock clients, which can be told nothing and check no endorsement.
    pub fn is_withdrawn(&self) -> bool {
        self.needs_countersigning || self.lifecycle.withdrawal().is_some()
    }
}

/// One version of a package. Only the envelope is signed; the rest is the registry's word.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    pub envelope: Envelope,
    /// The hash of the archive's own bytes, which is the name that it is stored under.
    pub archive: Digest,
}

/// A release that an owner let past the semver guard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GuardOverride {
    pub version: Version,
    pub reason: String,
}

/// The body of every refusal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub errors: Vec<String>,
}
