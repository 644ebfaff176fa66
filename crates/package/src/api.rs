//! The JSON documents that a registry and a client exchange. Readers ignore fields that they do
//! not know, so fields can be added within one version of the API.

use std::fmt;
use std::str::FromStr;

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{Digest, Envelope, ParseError};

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

/// Whom a token stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub role: Role,
}

/// What a token may do. Each role includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Read,
    /// May publish to namespaces that exist.
    Publish,
    /// May also start a namespace.
    Admin,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Publish => "publish",
            Self::Admin => "admin",
        }
    }
}

impl FromStr for Role {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        [Self::Read, Self::Publish, Self::Admin]
            .into_iter()
            .find(|role| role.as_str() == text)
            .ok_or_else(|| ParseError::new(text, "a role", "write read, publish or admin"))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The body of every refusal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub errors: Vec<String>,
}
