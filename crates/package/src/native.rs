//! Native providers, which stock clients run.
//!
//! The package holds one file, which lists a zip for each platform by its hash. So the publisher's
//! signature covers the zips, though they travel and are stored apart.

mod launcher;
mod openpgp;
mod zip;

use std::collections::BTreeSet;
use std::io::{Read, Seek};

use serde::{Deserialize, Serialize};

pub use self::launcher::Launcher;
pub use self::openpgp::OpenPgp;
use crate::limits::{self, MIB};
use crate::{Digest, Hashing, PackageName, SigningKey, Version};

const FORMAT: u64 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NativeRelease {
    format: u64,
    /// The versions of the plugin protocol that the provider speaks, such as `6.0`.
    pub protocols: Vec<String>,
    pub zips: Vec<PlatformZip>,
    /// The publisher's signature of [`checksums`](Self::checksums).
    pub openpgp: OpenPgp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlatformZip {
    pub os: String,
    pub arch: String,
    pub digest: Digest,
    pub size: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum NativeError {
    #[error("{file} is malformed: {0}", file = NativeRelease::FILE)]
    Malformed(#[from] serde_json::Error),
    #[error("{file} has format {0}, which needs a newer Wardian", file = NativeRelease::FILE)]
    Format(u64),
    #[error("a release must have zips for 1 to {} platforms", limits::PLATFORMS)]
    PlatformCount,
    #[error("{0:?} is listed twice, or is not OS_ARCH in lower-case letters and digits")]
    Platform(String),
    #[error("a release must name 1 to 8 protocol versions, each like \"6.0\"")]
    Protocols,
    #[error("the OpenPGP signature does not match the checksums")]
    Signature,
    #[error("the zip is past the size limit of {} MiB", limits::ZIP_BYTES / MIB)]
    ZipTooLarge,
    #[error("it is not a whole zip file")]
    NotZip,
    #[error("the zip holds no file at its top whose name starts with {0}")]
    NoProgram(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl NativeRelease {
    pub const FILE: &str = "native.json";
    /// Far more than the most platforms take.
    pub const FILE_BYTES: u64 = 64 * 1024;

    pub fn sign(
        package: &PackageName,
        version: &Version,
        protocols: Vec<String>,
        mut zips: Vec<PlatformZip>,
        key: &SigningKey,
    ) -> Result<Self, NativeError> {
        zips.sort_by_key(PlatformZip::platform);
        let openpgp = OpenPgp::sign(checksums(&zips, package, version).as_bytes(), key);
        let release = Self { format: FORMAT, protocols, zips, openpgp };
        release.check(package, version).map(|()| release)
    }

    /// Checks all but the zips themselves.
    pub fn check(&self, package: &PackageName, version: &Version) -> Result<(), NativeError> {
        let is_made_of = |text: &str, allowed: fn(&u8) -> bool| {
            (1..=16).contains(&text.len()) && text.as_bytes().iter().all(allowed)
        };
        let is_number = |text| is_made_of(text, u8::is_ascii_digit);
        let is_word = |text| is_made_of(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit());
        let mut versions = self.protocols.iter().map(|text| text.split_once('.'));
        if !(1..=8).contains(&self.protocols.len())
            || !versions.all(|parts| parts.is_some_and(|(a, b)| is_number(a) && is_number(b)))
        {
            return Err(NativeError::Protocols);
        }
        if !(1..=limits::PLATFORMS).contains(&self.zips.len()) {
            return Err(NativeError::PlatformCount);
        }
        let mut seen = BTreeSet::new();
        for zip in &self.zips {
            if !is_word(&zip.os) || !is_word(&zip.arch) || !seen.insert(zip.platform()) {
                return Err(NativeError::Platform(zip.platform()));
            }
        }
        let signed = self.openpgp.has_signed(self.checksums(package, version).as_bytes());
        signed.then_some(()).ok_or(NativeError::Signature)
    }

    /// The text of `SHA256SUMS`.
    pub fn checksums(&self, package: &PackageName, version: &Version) -> String {
        checksums(&self.zips, package, version)
    }

    /// How the name of each file of a release begins.
    pub fn file_prefix(package: &PackageName, version: &Version) -> String {
        format!("{}_{version}_", program(package))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a release has only string keys")
    }

    pub fn from_json(json: &[u8]) -> Result<Self, NativeError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        match serde_json::from_slice::<Versioned>(json)?.format {
            FORMAT => Ok(serde_json::from_slice(json)?),
            other => Err(NativeError::Format(other)),
        }
    }
}

impl PlatformZip {
    /// Checks that stock clients would find the provider in a zip. Returns its hash and size.
    pub fn inspect(
        mut file: impl Read + Seek,
        package: &PackageName,
    ) -> Result<(Digest, u64), NativeError> {
        if file.seek(std::io::SeekFrom::End(0))? > limits::ZIP_BYTES {
            return Err(NativeError::ZipTooLarge);
        }
        let program = program(package);
        let is_program = |name: &Vec<u8>| {
            let rest = name.strip_prefix(program.as_bytes());
            rest.is_some_and(|rest| matches!(rest, [] | [b'_' | b'.', ..]) && !rest.contains(&b'/'))
        };
        if !zip::names(&mut file)?.ok_or(NativeError::NotZip)?.iter().any(is_program) {
            return Err(NativeError::NoProgram(program));
        }
        file.rewind()?;
        Ok(Hashing::new(file).finish()?)
    }

    pub fn platform(&self) -> String {
        format!("{}_{}", self.os, self.arch)
    }

    pub fn file_name(&self, package: &PackageName, version: &Version) -> String {
        format!("{}{}.zip", NativeRelease::file_prefix(package, version), self.platform())
    }
}

fn program(package: &PackageName) -> String {
    format!("terraform-provider-{}", package.name())
}

fn checksums(zips: &[PlatformZip], package: &PackageName, version: &Version) -> String {
    let line =
        |zip: &PlatformZip| format!("{}  {}\n", zip.digest.hex(), zip.file_name(package, version));
    zips.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signed(protocol: &str, platforms: &[(&str, &str)]) -> Result<NativeRelease, NativeError> {
        let zip = |(os, arch): &(&str, &str)| PlatformZip {
            os: (*os).into(),
            arch: (*arch).into(),
            digest: Digest::of(os),
            size: 1,
        };
        let key = SigningKey::from_secret_text(&format!("{}{:064}", SigningKey::PREFIX, 7));
        let (package, version) = ("acme/dns".parse().unwrap(), Version::new(1, 0, 0));
        let zips = platforms.iter().map(zip).collect();
        NativeRelease::sign(&package, &version, vec![protocol.into()], zips, &key.unwrap())
    }

    #[test]
    fn the_same_zips_give_the_same_file_in_any_order() {
        let one = signed("6.0", &[("linux", "amd64"), ("darwin", "arm64")]).unwrap();
        let other = signed("6.0", &[("darwin", "arm64"), ("linux", "amd64")]).unwrap();
        assert_eq!(NativeRelease::from_json(one.to_json().as_bytes()).unwrap(), other);
    }

    #[test]
    fn the_signature_covers_the_name_the_version_and_each_zip() {
        let mut release = signed("6.0", &[("linux", "amd64")]).unwrap();
        let (package, version) = ("acme/dns".parse().unwrap(), Version::new(1, 0, 0));
        assert!(release.check(&package, &Version::new(1, 0, 1)).is_err());
        assert!(release.check(&"acme/other".parse().unwrap(), &version).is_err());
        release.zips[0].digest = Digest::of("other");
        assert!(matches!(release.check(&package, &version), Err(NativeError::Signature)));
    }

    #[test]
    fn odd_platforms_and_protocols_are_refused() {
        let linux = ("linux", "amd64");
        for platforms in [&[][..], &[linux, linux], &[("linux\n", "amd64")], &[("linux", "../x")]] {
            assert!(signed("6.0", platforms).is_err(), "{platforms:?}");
        }
        assert!(matches!(signed("six", &[linux]), Err(NativeError::Protocols)));
    }
}
