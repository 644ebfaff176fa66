//! What the registry and the client agree on: how a package is named, packed, hashed and signed.
//!
//! A package is a [`Tree`] of files. Its [`Digest`] covers paths, executable bits and contents, so
//! one digest verifies both an archive and the directory that it was unpacked into.

/// Stores a value as its `Display` text, and checks it again when read.
macro_rules! serde_as_text {
    ($($type:ty),*) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

mod address;
pub mod api;
mod archive;
mod digest;
mod envelope;
mod key;
mod keyring;
pub mod limits;
mod manifest;
mod native;
mod notes;
mod tree;

pub use address::{
    Host, Kind, Namespace, PackageAddr, PackageName, ParseError, namespace_name, release_version,
};
pub use archive::{Input, Packed, Packer, read_archive};
pub use digest::{Digest, Hashing};
pub use envelope::{Envelope, ReleaseStatement, SignatureError, Statement, Verified};
pub use key::{PublicKey, SigningKey};
pub use keyring::{Endorsement, Keyring, Standing};
pub use manifest::{Manifest, ManifestError};
pub use native::{Launcher, NativeError, NativeRelease, OpenPgp, PlatformZip};
pub use notes::{NotedRelease, ReleaseNotes};
pub use semver::Version;
pub use tree::{Entry, FilePath, Tree, TreeError, case_blind, read_dir};

serde_as_text!(Digest, Host, Namespace, PackageAddr, PackageName, PublicKey);
