//! Stock providers: programs for one platform, from registries and mirrors.
//!
//! A [`Source`](sources::Source) makes an offer, the [`Shelf`](shelf::Shelf) takes the package in
//! only if it has the expected hashes, and the locks record them.

mod contents;
mod download;
pub(crate) mod export;
mod mirrors;
pub(crate) mod openpgp;
pub(crate) mod platforms;
mod registry;
pub(crate) mod shelf;
pub(crate) mod sources;
mod stamp;
pub(crate) mod stock_lock;

use std::collections::BTreeSet;
use std::env::consts;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use wardian_addr::ProviderAddr;
use wardian_package::{Digest, Version};
pub(crate) use wardian_stock::OPENTOFU_HOST;

/// A stock provider's executable, in the user's store, just checked against the lock.
#[derive(Clone, Debug)]
pub struct NativeProgram {
    /// Absolute. The directory above holds the rest of its package, and nothing else.
    pub path: PathBuf,
    /// Of the package's files, so it differs whenever the program does.
    pub digest: Digest,
    pub version: Version,
}

/// A package's hash as stock clients write it: `h1:` of its files, or `zh:` of its zip.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Hash(String);

pub(crate) type Hashes = BTreeSet<Hash>;

impl Hash {
    pub(crate) fn of_files(digest: Digest) -> Self {
        let bytes = hex::decode(digest.hex()).expect("a digest is hex");
        Self(format!("h1:{}", STANDARD.encode(bytes)))
    }

    pub(crate) fn of_zip(digest: Digest) -> Self {
        Self(format!("zh:{}", digest.hex()))
    }

    fn is_of_files(&self) -> bool {
        self.0.starts_with("h1:")
    }
}

/// Schemes other than the two are kept, and match nothing.
impl TryFrom<String> for Hash {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b":+/=_-".contains(&byte);
        let is_hash = text.len() <= 256 && text.contains(':') && text.bytes().all(is_plain);
        is_hash.then_some(Self(text)).ok_or("a hash is written h1:BASE64 or zh:HEX")
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `OS_ARCH`, by Go's names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    os: String,
    arch: String,
}

impl Platform {
    pub fn current() -> Self {
        let os = if consts::OS == "macos" { "darwin" } else { consts::OS };
        let arch = match consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            "x86" => "386",
            other => other,
        };
        Self { os: os.into(), arch: arch.into() }
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        };
        let parts = text.split_once('_').filter(|(os, arch)| is_word(os) && is_word(arch));
        let (os, arch) = parts.ok_or("write OS_ARCH, such as linux_amd64")?;
        Ok(Self { os: os.into(), arch: arch.into() })
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.os, self.arch)
    }
}

/// A provider as stock clients name it, with the two public registries apart: their builds differ.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Listing {
    pub(crate) host: String,
    pub(crate) provider: ProviderAddr,
}

impl Listing {
    /// `public_host` counts only for a provider of the public registries.
    pub(crate) fn new(provider: &ProviderAddr, public_host: &str) -> Self {
        let host = if provider.is_public() { public_host } else { provider.host() };
        Self { host: host.into(), provider: provider.clone() }
    }

    pub(crate) fn build(&self, version: &Version, platform: &Platform) -> Build {
        Build { listing: self.clone(), version: version.clone(), platform: platform.clone() }
    }

    /// How the names of its executable and its zips begin.
    fn program(&self) -> String {
        format!("terraform-provider-{}", self.provider.type_name())
    }
}

/// Also its directory in a mirror.
impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.provider.namespace(), self.provider.type_name())
    }
}

/// One version for one platform.
#[derive(Clone, Debug)]
pub(crate) struct Build {
    pub(crate) listing: Listing,
    pub(crate) version: Version,
    pub(crate) platform: Platform,
}

impl Build {
    fn zip_name(&self) -> String {
        format!("{}_{}_{}.zip", self.listing.program(), self.version, self.platform)
    }

    /// Its directory in a mirror of unpacked packages, and in the store.
    fn dir(&self) -> String {
        format!("{}/{}/{}", self.listing, self.version, self.platform)
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} for {}", self.listing, self.version, self.platform)
    }
}
