//! Archive sources: on the web, in a bucket or on the disk.

use percent_encoding::percent_decode_str;
use sha2::Digest as _;
use wardian_net::Url;
use wardian_package::Digest;
pub(crate) use wardian_stock::Format;

use super::{bare, invalid};
use crate::Result;

pub(super) const GCS_HOST: &str = "www.googleapis.com";

/// Formats that Terraform reads have no `Format` if Wardian does not.
const EXTENSIONS: [(&str, Option<Format>); 10] = [
    ("tar.gz", Some(Format::TarGz)),
    ("tgz", Some(Format::TarGz)),
    ("tar", Some(Format::Tar)),
    ("zip", Some(Format::Zip)),
    ("tar.bz2", None),
    ("tar.tbz2", None),
    ("tbz2", None),
    ("tar.xz", None),
    ("txz", None),
    ("tar.zst", None),
];

/// A parameter with one of these in its name lets the client in, and does not choose the file.
const ACCESS_WORDS: [&str; 9] = [
    "token",
    "secret",
    "password",
    "signature",
    "credential",
    "expires",
    "x-amz-",
    "x-goog-",
    "aws_",
];

#[derive(Clone, PartialEq, Eq)]
pub struct ArchiveSource {
    pub(crate) service: Service,
    /// With its credentials, and without `archive` and `checksum`.
    pub(crate) url: Url,
    /// `None` for a page that names the real source.
    pub(crate) format: Option<Format>,
    checksum: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    Web,
    S3,
    Gcs,
    File,
}

impl ArchiveSource {
    pub(super) fn parse(service: Service, mut url: Url, query: &str) -> Result<Self> {
        let path = url.path().to_owned();
        let has_extension =
            |name: &str| path.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'));
        let mut extension = EXTENSIONS.iter().find(|(name, _)| has_extension(name));
        let (mut checksum, mut kept) = (None, Vec::new());
        // The rest keeps its spelling, since a signature may cover it.
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("archive", "false")) => extension = None,
                Some(("archive", value)) => {
                    let named = EXTENSIONS.iter().find(|(name, _)| *name == value);
                    extension = Some(named.unwrap_or(&("", None)));
                }
                Some(("checksum", value)) => checksum = Some(parse_checksum(value)?),
                _ => kept.push(pair),
            }
        }
        url.set_query((!kept.is_empty()).then(|| kept.join("&")).as_deref());
        let unknown =
            || invalid("An archive is a .zip, .tar.gz, .tgz or .tar, or has ?archive=zip");
        let format = extension.map(|(_, format)| format.ok_or_else(unknown)).transpose()?;
        if format.is_none()
            && (checksum.is_some() || [Service::S3, Service::Gcs].contains(&service))
        {
            return Err(unknown());
        }
        Ok(Self { service, url, format, checksum })
    }

    pub(crate) fn address(&self) -> String {
        let getter = match self.service {
            Service::S3 => "s3::",
            Service::Gcs => "gcs::",
            Service::Web | Service::File => "",
        };
        format!("{getter}{}", bare(&self.url))
    }

    /// A rotated token or signature leaves this as it is.
    pub(super) fn query_digest(&self) -> Option<Digest> {
        let chooses = |pair: &&str| {
            let name = pair.split('=').next().unwrap_or(pair).to_ascii_lowercase();
            !ACCESS_WORDS.iter().any(|word| name.contains(word))
                && !["sig", "se", "st"].contains(&name.as_str())
        };
        let pairs = self.url.query().into_iter().flat_map(|query| query.split('&'));
        let mut chosen: Vec<String> = pairs.filter(chooses).map(str::to_owned).collect();
        chosen.extend(self.checksum.iter().map(hex::encode));
        (!chosen.is_empty()).then(|| Digest::of(chosen.join("&")))
    }

    /// Holds the archive's bytes to its `?checksum=`, whose length tells the algorithm.
    pub(crate) fn check(&self, bytes: &[u8]) -> Result<(), String> {
        let Some(expected) = &self.checksum else { return Ok(()) };
        let found = match expected.len() {
            16 => md5::Md5::digest(bytes).to_vec(),
            20 => sha1::Sha1::digest(bytes).to_vec(),
            32 => sha2::Sha256::digest(bytes).to_vec(),
            _ => sha2::Sha512::digest(bytes).to_vec(),
        };
        let (found, expected) = (hex::encode(found), hex::encode(expected));
        if found == expected {
            Ok(())
        } else {
            Err(format!("its checksum is {found}, not {expected}"))
        }
    }
}

fn parse_checksum(text: &str) -> Result<Vec<u8>> {
    let text = percent_decode_str(text).decode_utf8_lossy();
    let (algorithm, digits) = text.split_once(':').unwrap_or(("", &text));
    let bytes = hex::decode(digits).unwrap_or_default();
    match (algorithm, bytes.len()) {
        ("" | "md5", 16) | ("" | "sha1", 20) | ("" | "sha256", 32) | ("" | "sha512", 64) => {
            Ok(bytes)
        }
        _ => Err(invalid("A checksum is sha256:HEX, sha512:HEX, sha1:HEX or md5:HEX")),
    }
}

pub(super) fn is_s3_host(host: &str) -> bool {
    host.ends_with(".amazonaws.com") && host.split(['.', '-']).any(|word| word == "s3")
}
