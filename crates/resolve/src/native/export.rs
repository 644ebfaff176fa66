//! Every platform's zip of a provider in a stock registry, for copying it elsewhere.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use wardian_package::{PackageAddr, Version};
use wardian_stock::ProviderVersion;
use wardian_syntax::Diagnostic;

use super::sources::{Archive, Offer};
use super::{Build, Hash, Listing, Platform, download, openpgp, registry};
use crate::discovery::Services;
use crate::{Catalogue, Project, Result};

pub(crate) struct StockProvider {
    services: Arc<Services>,
    listing: Listing,
    pub(crate) versions: BTreeMap<Version, ProviderVersion>,
}

impl StockProvider {
    pub(crate) fn open(catalogue: &Catalogue, package: &PackageAddr) -> Result<Self> {
        let invalid = |error| Diagnostic::error("Invalid provider source", format!("{error}."));
        let provider = package.to_string().parse().map_err(invalid)?;
        let listing = Listing::new(&provider, &package.host.to_string());
        let services = catalogue.discovery.services(&package.host)?;
        let (listed, _) = registry::listed(&services, &listing)?;
        let versions = listed.into_iter().filter_map(|it| Some((it.version.parse().ok()?, it)));
        Ok(Self { services, listing, versions: versions.collect() })
    }

    /// The signed hash of each zip, by `OS_ARCH`. The signer is held to the project's `[signers]`.
    pub(crate) fn hashes(
        &self,
        project: &Project,
        version: &Version,
    ) -> Result<BTreeMap<String, Hash>> {
        let mut hashes = BTreeMap::new();
        for listed in self.versions.get(version).iter().flat_map(|it| &it.platforms).flatten() {
            let platform = format!("{}_{}", listed.os, listed.arch);
            let (build, mut offer) = self.offer(version, &platform)?;
            openpgp::check_signer(project, &build, offer.signer(), None)?;
            hashes.extend(offer.hashes.pop_first().map(|hash| (platform, hash)));
        }
        Ok(hashes)
    }

    /// Asks for the link afresh, since the other zips may have taken longer than one lasts.
    pub(crate) fn download(&self, version: &Version, platform: &str, to: &mut File) -> Result<()> {
        match self.offer(version, platform)? {
            (build, Offer { archive: Archive::Remote(url), .. }) => download::zip(&url, &build, to),
            (build, _) => Err(missing(&build)),
        }
    }

    fn offer(&self, version: &Version, platform: &str) -> Result<(Build, Offer)> {
        let platform: Platform = platform.parse().map_err(|_| {
            let detail = format!("{} {version} lists an invalid platform.", self.listing);
            Diagnostic::error("Unexpected answer from the registry", detail)
        })?;
        let build = self.listing.build(version, &platform);
        let offer = registry::offer(&self.services, &build)?.ok_or_else(|| missing(&build))?;
        Ok((build, offer))
    }
}

fn missing(build: &Build) -> Diagnostic {
    Diagnostic::error("Not found in the registry", format!("{build} is listed, but is not there."))
}
