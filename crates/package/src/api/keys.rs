//! A namespace's keys, as its registry tells them.

use std::collections::BTreeSet;
use std::fmt;

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{Envelope, PackageName, PublicKey};

/// Only the endorsements are signed. The rest is the registry's word, which can take trust away
/// but gives none to a client that has pinned a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyList {
    /// The keys that need no endorsement, newest first.
    pub roots: Vec<PublicKey>,
    pub endorsements: Vec<Envelope>,
    pub retired: BTreeSet<PublicKey>,
    pub compromised: BTreeSet<PublicKey>,
}

/// The releases that no valid key has signed, other than revoked ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnvouchedList {
    pub releases: Vec<Unvouched>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unvouched {
    pub package: PackageName,
    pub version: Version,
}

/// How a key's service ends. Neither can be undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyEnd {
    Retired,
    Compromised,
}

impl fmt::Display for KeyEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Retired => "retired",
            Self::Compromised => "compromised",
        })
    }
}
