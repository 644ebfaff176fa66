//! The JSON documents that a registry and a client exchange. Readers ignore fields that they do
//! not know, so fields can be added within one version of the API.

mod access;

use semver::Version;
use serde::{Deserialize, Serialize};

pub use self::access::*;
use crate::{Digest, Envelope};

/// The request header that carries the [`Envelope`] of an upload.
pub const ENVELOPE_HEADER: &str = "wardian-envelope";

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
}

/// One version of a package. Only the envelope is signed; the rest is the registry's word.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    pub envelope: Envelope,
    /// The hash of the archive's own bytes, which is the name that it is stored under.
    pub archive: Digest,
}

/// The body of every refusal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub errors: Vec<String>,
}
