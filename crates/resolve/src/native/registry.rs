//! The provider registry protocol of stock clients.

use wardian_package::Version;
use wardian_stock::{Download, ProviderVersion, ProviderVersions, Wanted};
use wardian_syntax::Diagnostic;

use super::sources::{Archive, Offer};
use super::{Build, Hash, Listing, download};
use crate::Result;
use crate::client::printable;
use crate::discovery::Services;

const SERVICE: &str = "providers.v1";

fn path(Listing { provider, .. }: &Listing) -> String {
    format!("{}/{}", provider.namespace(), provider.type_name())
}

/// Every version, and the registry's warnings.
pub(super) fn listed(
    services: &Services,
    listing: &Listing,
) -> Result<(Vec<ProviderVersion>, Vec<String>)> {
    let url = services.url(SERVICE, &format!("{}/versions", path(listing)))?;
    let Some((list, _)) = services.get_json::<ProviderVersions>(&url)? else {
        return Ok(Default::default());
    };
    let warnings = list.warnings.iter().flatten().map(|text| printable(text)).collect();
    Ok((list.versions.unwrap_or_default(), warnings))
}

/// The versions that speak a protocol that Wardian does, and the registry's warnings.
pub(super) fn versions(
    services: &Services,
    listing: &Listing,
) -> Result<(Vec<Version>, Vec<String>)> {
    let (listed, warnings) = listed(services, listing)?;
    let is_spoken = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
    let usable = listed.into_iter().filter(|listed| {
        listed.protocols.as_ref().is_none_or(|all| all.is_empty() || all.iter().any(is_spoken))
    });
    let versions = usable.filter_map(|listed| listed.version.parse().ok()).collect();
    Ok((versions, warnings))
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
    let fetch = |url: &str| download::small(&download::link(&base, url)?);
    let checksums = fetch(&answer.shasums_url)?;
    let signature = answer.signature_url(&listing.host).map_err(refuse)?.map(fetch).transpose()?;
    let (name, os, arch) = (listing.provider.type_name(), &*platform.os, &*platform.arch);
    let verified =
        answer.verify(Wanted { name, version, os, arch }, &checksums, signature.as_deref());
    let verified = verified.map_err(refuse)?;
    Ok(Some(Offer {
        archive: Archive::Remote(download::link(&base, &answer.download_url)?),
        hashes: [Hash::of_zip(verified.digest)].into(),
        all_platforms: verified.files.iter().map(|(digest, _)| Hash::of_zip(*digest)).collect(),
        beside: Vec::new(),
        signed: verified.signed,
    }))
}
