//! The provider registry protocol of stock clients.

use serde::Deserialize;
use wardian_package::{Digest, Version};
use wardian_syntax::Diagnostic;

use super::sources::{Archive, Offer};
use super::{Build, Hash, Listing, OPENTOFU_HOST, download, openpgp};
use crate::Result;
use crate::client::printable;
use crate::discovery::Services;

const SERVICE: &str = "providers.v1";

/// Go writes an empty list as `null`, so each list is optional.
#[derive(Deserialize)]
struct Versions {
    versions: Option<Vec<Listed>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
    protocols: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Download {
    os: String,
    arch: String,
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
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

fn path(Listing { provider, .. }: &Listing) -> String {
    format!("{}/{}", provider.namespace(), provider.type_name())
}

/// The versions that speak a protocol that Wardian does, and the registry's warnings.
pub(super) fn versions(
    services: &Services,
    listing: &Listing,
) -> Result<(Vec<Version>, Vec<String>)> {
    let url = services.url(SERVICE, &format!("{}/versions", path(listing)))?;
    let Some((list, _)) = services.get_json::<Versions>(&url)? else {
        return Ok(Default::default());
    };
    let is_spoken = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
    let usable = list.versions.into_iter().flatten().filter(|listed| {
        listed.protocols.as_ref().is_none_or(|all| all.is_empty() || all.iter().any(is_spoken))
    });
    let versions = usable.filter_map(|listed| listed.version.parse().ok()).collect();
    Ok((versions, list.warnings.iter().flatten().map(|text| printable(text)).collect()))
}

pub(super) fn offer(services: &Services, build: &Build) -> Result<Option<Offer>> {
    let Build { listing, version, platform } = build;
    let place = format!("{}/{version}/download/{}/{}", path(listing), platform.os, platform.arch);
    let Some((answer, base)) = services.get_json::<Download>(&services.url(SERVICE, &place)?)?
    else {
        return Ok(None);
    };
    let refuse = |reason: &str| {
        let detail = format!(
            "{build} cannot be trusted: {reason}.\n\nNothing was installed or run. Tell the \
             registry's operator."
        );
        Diagnostic::error("Provider failed verification", detail)
    };
    let checksums = download::small(&download::link(&base, &answer.shasums_url)?)?;
    let keys = answer.signing_keys.iter().flat_map(|keys| keys.gpg_public_keys.iter().flatten());
    let keys: Vec<&str> = keys.map(|key| &*key.ascii_armor).collect();
    let signed = match &answer.shasums_signature_url {
        // That registry has no key for many providers, and `tofu` excuses it alone.
        _ if keys.is_empty() && listing.host == OPENTOFU_HOST => None,
        None => return Err(refuse("it has no signature")),
        Some(url) => {
            let signature = download::small(&download::link(&base, url)?)?;
            Some(openpgp::verify(&checksums, &signature, &keys).map_err(refuse)?)
        }
    };
    let checksums = String::from_utf8_lossy(&checksums);
    let lines: Vec<(Digest, &str)> = checksums.lines().filter_map(checksum).collect();
    let is_its_line = |(digest, name): &&(Digest, &str)| {
        *name == answer.filename && digest.hex().eq_ignore_ascii_case(&answer.shasum)
    };
    let Some((digest, _)) = lines.iter().find(is_its_line) else {
        return Err(refuse("its hash is not among the signed checksums"));
    };
    // Only the file's name ties the signature to a version, and so stops a rollback.
    let named = answer.filename.strip_prefix(&format!("{}_", listing.program()));
    let named = named.and_then(|rest| rest.split('_').next()?.trim_start_matches('v').parse().ok());
    if (&answer.os, &answer.arch) != (&platform.os, &platform.arch)
        || named.is_some_and(|named: Version| named != *version)
    {
        return Err(refuse("the registry answered with another version or platform"));
    }
    Ok(Some(Offer {
        archive: Archive::Remote(download::link(&base, &answer.download_url)?),
        hashes: [Hash::of_zip(*digest)].into(),
        all_platforms: lines.iter().map(|(digest, _)| Hash::of_zip(*digest)).collect(),
        beside: Vec::new(),
        signed,
    }))
}

fn checksum(line: &str) -> Option<(Digest, &str)> {
    let (hex, name) = line.split_once(' ')?;
    Some((format!("sha256:{hex}").parse().ok()?, name.trim().trim_start_matches('*')))
}
