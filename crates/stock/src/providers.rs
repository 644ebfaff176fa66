//! The documents of the provider registry protocol. Go writes an empty list as `null`, so each
//! list is optional.

use serde::{Deserialize, Serialize};
use wardian_package::{Digest, Version};

use crate::{Signed, openpgp};

pub const OPENTOFU_HOST: &str = "registry.opentofu.org";

#[derive(Deserialize)]
pub struct ProviderVersions {
    pub versions: Option<Vec<ProviderVersion>>,
    pub warnings: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct ProviderVersion {
    pub version: String,
    pub protocols: Option<Vec<String>>,
    pub platforms: Option<Vec<Platform>>,
}

#[derive(Serialize, Deserialize)]
pub struct Platform {
    pub os: String,
    pub arch: String,
}

/// Where one zip is, and what vouches for it.
#[derive(Deserialize)]
pub struct Download {
    os: String,
    arch: String,
    filename: String,
    pub download_url: String,
    shasum: String,
    pub shasums_url: String,
    shasums_signature_url: Option<String>,
    signing_keys: Option<Keys>,
}

#[derive(Deserialize)]
struct Keys {
    gpg_public_keys: Option<Vec<Key>>,
}

#[derive(Deserialize)]
struct Key {
    ascii_armor: String,
}

/// The zip that was asked for.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// The provider's type.
    pub name: &'a str,
    pub version: &'a Version,
    pub os: &'a str,
    pub arch: &'a str,
}

pub struct Verified {
    pub digest: Digest,
    /// Every line of the checksums.
    pub files: Vec<(Digest, String)>,
    pub signed: Option<Signed>,
}

impl Download {
    /// `None` if the registry at `host` needs no signature for this provider.
    pub fn signature_url(&self, host: &str) -> Result<Option<&str>, &'static str> {
        match &self.shasums_signature_url {
            // That registry has no key for many providers, and `tofu` excuses it alone.
            _ if self.keys().is_empty() && host == OPENTOFU_HOST => Ok(None),
            None => Err("it has no signature"),
            Some(url) => Ok(Some(url)),
        }
    }

    /// `signature` is what [`signature_url`](Self::signature_url) led to.
    pub fn verify(
        &self,
        wanted: Wanted<'_>,
        checksums: &[u8],
        signature: Option<&[u8]>,
    ) -> Result<Verified, &'static str> {
        let signed =
            signature.map(|it| openpgp::verify(checksums, it, &self.keys())).transpose()?;
        let files: Vec<_> =
            String::from_utf8_lossy(checksums).lines().filter_map(checksum).collect();
        let is_its_line = |(digest, name): &&(Digest, String)| {
            *name == self.filename && digest.hex().eq_ignore_ascii_case(&self.shasum)
        };
        let Some(&(digest, _)) = files.iter().find(is_its_line) else {
            return Err("its hash is not among the signed checksums");
        };
        if (&*self.os, &*self.arch) != (wanted.os, wanted.arch) || wanted.is_other(&self.filename) {
            return Err("the registry answered with another version or platform");
        }
        Ok(Verified { digest, files, signed })
    }

    fn keys(&self) -> Vec<&str> {
        let keys = self.signing_keys.iter().flat_map(|keys| keys.gpg_public_keys.iter().flatten());
        keys.map(|key| &*key.ascii_armor).collect()
    }
}

impl Wanted<'_> {
    /// Only the file's name ties the signature to a version, and so stops a rollback.
    fn is_other(&self, file: &str) -> bool {
        let rest = file.strip_prefix(&format!("terraform-provider-{}_", self.name));
        let named = rest.and_then(|it| it.split('_').next()?.trim_start_matches('v').parse().ok());
        named.is_some_and(|named: Version| named != *self.version)
    }
}

impl Verified {
    /// The hash of another platform's zip, if the checksums name exactly one for it.
    pub fn sibling(&self, wanted: Wanted<'_>) -> Option<Digest> {
        let end = format!("_{}_{}.zip", wanted.os, wanted.arch);
        let mut files =
            self.files.iter().filter(|(_, name)| name.ends_with(&end) && !wanted.is_other(name));
        files.next().filter(|_| files.next().is_none()).map(|(digest, _)| *digest)
    }
}

fn checksum(line: &str) -> Option<(Digest, String)> {
    let (hex, name) = line.split_once(' ')?;
    Some((format!("sha256:{hex}").parse().ok()?, name.trim().trim_start_matches('*').to_owned()))
}
