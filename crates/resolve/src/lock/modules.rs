//! The lock's entries for module calls.

use std::fmt;

use serde::{Deserialize, Serialize};
use wardian_package::{Digest, Kind, PackageAddr, PublicKey, Version};

use super::Pin;

/// A package as it was when it was chosen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Table", into = "Table")]
pub enum Pinned {
    Signed(Pin),
    Unsigned(UnsignedPin),
}

/// A package that nobody vouches for, so that only its digest holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnsignedPin {
    /// As [`Source::address`](crate::Source::address) gives it.
    pub source: String,
    /// The digest of an archive's query, which may hold secrets.
    pub query: Option<Digest>,
    pub version: Option<Version>,
    pub revision: Option<Revision>,
    /// Where in the download the server said that the module is.
    pub subdir: String,
    pub digest: Digest,
}

/// A git commit, and how it was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision {
    pub commit: String,
    pub name: RefName,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefName {
    /// Must never move.
    Tag(String),
    /// Or any other ref that is expected to move. `HEAD` is the default branch.
    Branch(String),
    /// The commit was asked for by its id.
    None,
}

impl Pinned {
    pub fn address(&self) -> String {
        match self {
            Self::Signed(pin) => pin.source.to_string(),
            Self::Unsigned(pin) => pin.source.clone(),
        }
    }

    pub fn version(&self) -> Option<&Version> {
        match self {
            Self::Signed(pin) => Some(&pin.version),
            Self::Unsigned(pin) => pin.version.as_ref(),
        }
    }

    pub fn digest(&self) -> Digest {
        match self {
            Self::Signed(pin) => pin.digest,
            Self::Unsigned(pin) => pin.digest,
        }
    }

    pub fn signed(&self) -> Option<&Pin> {
        match self {
            Self::Signed(pin) => Some(pin),
            Self::Unsigned(_) => None,
        }
    }

    pub fn unsigned(&self) -> Option<&UnsignedPin> {
        match self {
            Self::Signed(_) => None,
            Self::Unsigned(pin) => Some(pin),
        }
    }

    pub(crate) fn revision(&self) -> Option<&Revision> {
        self.unsigned()?.revision.as_ref()
    }

    /// What a person would call this release: its version, its commit, or else its digest.
    pub fn label(&self) -> String {
        match (self.version(), self.revision()) {
            (Some(version), _) => version.to_string(),
            (None, Some(revision)) => revision.to_string(),
            (None, None) => format!("{:.19}", self.digest().to_string()),
        }
    }
}

impl Revision {
    pub fn tag(&self) -> Option<&str> {
        match &self.name {
            RefName::Tag(tag) => Some(tag),
            _ => None,
        }
    }

    /// Whether this is what a `?ref=`, or the lack of one, asks for.
    pub(crate) fn answers(&self, reference: Option<&str>) -> bool {
        let asked = reference.unwrap_or("HEAD");
        let names = |name: &str, kind| asked == name || asked.strip_prefix(kind) == Some(name);
        match &self.name {
            RefName::Tag(tag) => names(tag, "refs/tags/"),
            RefName::Branch(branch) => names(branch, "refs/heads/"),
            RefName::None => self.commit.starts_with(&asked.to_ascii_lowercase()),
        }
    }

    pub(crate) fn is_commit(text: &str) -> bool {
        matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let RefName::Tag(name) | RefName::Branch(name) = &self.name {
            write!(f, "{name}@")?;
        }
        write!(f, "{:.12}", self.commit)
    }
}

impl fmt::Display for Pinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pin = match self {
            Self::Signed(pin) => return pin.fmt(f),
            Self::Unsigned(pin) => pin,
        };
        write!(f, "{} {} ({}", pin.source, self.label(), pin.digest)?;
        if !pin.subdir.is_empty() {
            write!(f, ", in {}", pin.subdir)?;
        }
        pin.revision.iter().try_for_each(|it| write!(f, ", commit {}", it.commit))?;
        f.write_str(", unsigned)")
    }
}

/// A line that seldom changes comes last, so that git merges changes to neighbouring entries.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    source: String,
    query: Option<Digest>,
    version: Option<Version>,
    tag: Option<String>,
    branch: Option<String>,
    commit: Option<String>,
    subdir: Option<String>,
    digest: Digest,
    signer: Option<PublicKey>,
    endorsed_by: Option<PublicKey>,
    unsigned: Option<bool>,
}

impl TryFrom<Table> for Pinned {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let Table { source, query, version, subdir, digest, endorsed_by, .. } = table;
        let name = match (table.tag, table.branch) {
            (None, None) => RefName::None,
            (Some(tag), None) => RefName::Tag(tag),
            (None, Some(branch)) => RefName::Branch(branch),
            _ => return Err("an entry has a tag or a branch, not both"),
        };
        let revision = match table.commit {
            Some(commit) if Revision::is_commit(&commit) => Some(Revision { commit, name }),
            None if name == RefName::None => None,
            _ => return Err("a git entry needs the full id of its commit"),
        };
        match (table.signer, table.unsigned, version) {
            (Some(signer), None, Some(version)) => {
                let source = source.parse::<PackageAddr>().ok();
                let source = source.filter(|source| source.kind() == Kind::Module);
                let source = source.ok_or("a signed entry's source is not a module's address")?;
                Ok(Self::Signed(Pin { source, version, digest, signer, endorsed_by }))
            }
            (None, Some(true), version) => {
                let subdir = subdir.unwrap_or_default();
                Ok(Self::Unsigned(UnsignedPin { source, query, version, revision, subdir, digest }))
            }
            _ => Err("an entry needs either a version and a signer, or `unsigned = true`"),
        }
    }
}

impl From<Pinned> for Table {
    fn from(pinned: Pinned) -> Self {
        let (signed, unsigned, revision) = (pinned.signed(), pinned.unsigned(), pinned.revision());
        Self {
            source: pinned.address(),
            query: unsigned.and_then(|pin| pin.query),
            version: pinned.version().cloned(),
            tag: revision.and_then(Revision::tag).map(str::to_owned),
            branch: revision.and_then(|revision| match &revision.name {
                RefName::Branch(branch) => Some(branch.clone()),
                _ => None,
            }),
            commit: revision.map(|revision| revision.commit.clone()),
            subdir: unsigned.map(|pin| pin.subdir.clone()).filter(|dir| !dir.is_empty()),
            digest: pinned.digest(),
            signer: signed.map(|pin| pin.signer),
            endorsed_by: signed.and_then(|pin| pin.endorsed_by),
            unsigned: unsigned.map(|_| true),
        }
    }
}
