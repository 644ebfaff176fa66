//! The places that a stock provider may come from, asked as one.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use wardian_addr::ProviderAddr;
use wardian_net::Url;
use wardian_package::Version;
use wardian_syntax::Diagnostic;

use super::openpgp::{self, Fingerprint, Signed};
use super::shelf::{Expected, Incoming, Shelf, Stored};
use super::{Build, Hash, Hashes, Listing, OPENTOFU_HOST, contents, download, mirrors, registry};
use crate::cli_config::Place;
use crate::discovery::{Discovery, Services};
use crate::files::{cannot, copy_at_most};
use crate::vendor;
use crate::{Project, Result};

pub(crate) struct Source<'a> {
    project: &'a Project,
    /// `None` offline.
    discovery: Option<&'a Discovery>,
    pub(crate) listing: Listing,
    places: Vec<Place>,
}

/// One build, as a registry or a mirror has it.
pub(crate) struct Offer {
    pub(super) archive: Archive,
    /// What the source says that the archive has. It may say nothing.
    pub(crate) hashes: Hashes,
    pub(super) all_platforms: Hashes,
    /// The other platforms in a directory, which are hashed only if that is asked for.
    pub(super) beside: Vec<Archive>,
    pub(crate) signed: Option<Signed>,
}

pub(super) enum Archive {
    Directory(PathBuf),
    Zip(PathBuf),
    Remote(Url),
}

impl<'a> Source<'a> {
    /// What the project has vendored, and then the places that the CLI configuration gives.
    pub(crate) fn new(
        project: &'a Project,
        discovery: Option<&'a Discovery>,
        listing: Listing,
    ) -> Result<Self> {
        let vendored = Some(project.path(vendor::DIR).join(vendor::PROVIDERS));
        let vendored = vendored.filter(|dir| dir.exists()).map(Place::Directory);
        let configured = project.home.cli_config()?.places(&listing, &project.path(""));
        let places = vendored.into_iter().chain(configured).collect();
        Ok(Self { project, discovery, listing, places })
    }

    /// For a provider that no lock places in either public registry. It is OpenTofu's, unless the
    /// user's mirrors have only Terraform's.
    pub(crate) fn unplaced(
        project: &'a Project,
        discovery: Option<&'a Discovery>,
        provider: &ProviderAddr,
    ) -> Result<Self> {
        let at = |host| Self::new(project, discovery, Listing::new(provider, host));
        let (opentofu, terraform) = (at(OPENTOFU_HOST)?, at(provider.host())?);
        let only_terraform = provider.is_public()
            && !opentofu.is_mirrored()?
            && (terraform.is_mirrored()? || (terraform.is_direct() && !opentofu.is_direct()));
        Ok(if only_terraform { terraform } else { opentofu })
    }

    pub(crate) fn only(self, place: Place) -> Self {
        Self { places: vec![place], ..self }
    }

    /// Leaves out the mirrors if `[signers]` demands a signature, which they cannot give.
    pub(crate) fn signed_if_required(self) -> Self {
        let is_required = openpgp::listed(self.project, &self.listing.provider).is_some();
        if is_required && self.is_direct() { self.only(Place::Direct) } else { self }
    }

    /// Whether a provider outside the public registries is a stock one, and not a Wardian package.
    pub(crate) fn is_stock(&self) -> Result<bool> {
        match self.is_direct().then(|| self.services()) {
            Some(Ok(services)) => Ok(!services.is_wardian()),
            _ => self.is_mirrored(),
        }
    }

    fn is_direct(&self) -> bool {
        self.places.contains(&Place::Direct)
    }

    fn is_mirrored(&self) -> Result<bool> {
        for place in self.usable().filter(|place| **place != Place::Direct) {
            if !self.versions_in(place)?.0.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn usable(&self) -> impl Iterator<Item = &Place> {
        let is_local = |place: &Place| matches!(place, Place::Directory(_));
        self.places.iter().filter(move |place| self.discovery.is_some() || is_local(place))
    }

    fn services(&self) -> Result<Arc<Services>> {
        let invalid = |error| Diagnostic::error("Invalid provider source", format!("{error}."));
        let discovery = self.discovery.ok_or_else(|| self.lacks(&self.listing))?;
        discovery.services(&self.listing.host.parse().map_err(invalid)?)
    }

    /// Every version in any place, and the registry's warnings.
    pub(crate) fn versions(&self) -> Result<(BTreeSet<Version>, Vec<String>)> {
        let (mut versions, mut warnings) = (BTreeSet::new(), Vec::new());
        for place in self.usable() {
            let (more, notes) = self.versions_in(place)?;
            versions.extend(more);
            warnings.extend(notes);
        }
        if versions.is_empty() { Err(self.lacks(&self.listing)) } else { Ok((versions, warnings)) }
    }

    fn versions_in(&self, place: &Place) -> Result<(Vec<Version>, Vec<String>)> {
        let versions = match place {
            Place::Direct => return registry::versions(&*self.services()?, &self.listing),
            Place::Directory(dir) => {
                mirrors::in_directory(dir, &self.listing)?.into_keys().map(|it| it.0).collect()
            }
            Place::Network(url) => {
                mirrors::network_versions(&self.project.home, url, &self.listing)?
            }
            Place::Oci => Vec::new(),
        };
        Ok((versions, Vec::new()))
    }

    /// From the first place that has the build.
    pub(crate) fn offer(&self, build: &Build) -> Result<Offer> {
        let offer_in = |place: &Place| match place {
            Place::Direct => registry::offer(&*self.services()?, build),
            Place::Directory(dir) => mirrors::directory_offer(dir, build),
            Place::Network(url) => mirrors::network_offer(&self.project.home, url, build),
            Place::Oci => Ok(None),
        };
        let first = self.usable().find_map(|place| offer_in(place).transpose());
        first.unwrap_or_else(|| Err(self.lacks(build)))
    }

    /// The build's zip, from the first mirror that has it and can be reached.
    pub(crate) fn mirrored_zip(mut self, build: &Build) -> Option<Offer> {
        self.places.retain(|place| *place != Place::Direct);
        self.offer(build).ok().filter(|offer| !matches!(offer.archive, Archive::Directory(_)))
    }

    fn lacks(&self, what: &dyn ToString) -> Diagnostic {
        let what = what.to_string();
        if self.discovery.is_none() {
            let detail = format!(
                "{what} is neither locked and in the store, nor in a filesystem mirror. Run \
                 `wardian init` without --offline."
            );
            return Diagnostic::error("Package not available offline", detail);
        }
        let name = |place: &Place| match place {
            Place::Direct => format!("\n  the registry {}", self.listing.host),
            Place::Directory(dir) => format!("\n  the mirror {}", dir.display()),
            Place::Network(url) => {
                format!("\n  the mirror {}{}", url.origin().ascii_serialization(), url.path())
            }
            Place::Oci => "\n  an oci_mirror, which Wardian does not read".to_owned(),
        };
        let places: String = self.places.iter().map(name).collect();
        let detail = match places.is_empty() {
            true => {
                format!("No method in the CLI configuration's provider_installation covers {what}.")
            }
            false => format!(
                "{what} was not found in:{places}\n\nCheck its source in required_providers, and \
                 provider_installation in the CLI configuration."
            ),
        };
        Diagnostic::error("Provider not found", detail)
    }
}

impl Offer {
    pub(crate) fn signer(&self) -> Option<&Fingerprint> {
        self.signed.as_ref().map(|signed| &signed.by)
    }

    /// Puts the package on its shelf, which must be reserved, if it is as offered and as `locked`.
    pub(crate) fn fetch(
        &self,
        build: &Build,
        shelf: &Shelf<'_>,
        locked: &[Expected<'_>],
    ) -> Result<Stored> {
        let by = if self.signed.is_some() { "its signed checksums" } else { "its source's index" };
        let expected: Vec<_> = [Expected { hashes: &self.hashes, by }]
            .into_iter()
            .chain(locked.iter().copied())
            .collect();
        match &self.archive {
            Archive::Directory(dir) => shelf.add(Incoming::Directory(dir), &expected),
            Archive::Remote(url) => {
                shelf.add(Incoming::Zip(&|file| download::zip(url, build, file)), &expected)
            }
            Archive::Zip(path) => {
                let copy = |to: &mut File| {
                    copy_at_most(path, download::ZIP_BYTES, to).map_err(cannot("copy", path))
                };
                shelf.add(Incoming::Zip(&copy), &expected)
            }
        }
    }

    /// The hashes of this version for every platform that the source knows.
    pub(crate) fn all_hashes(&self) -> Result<Hashes> {
        let hash = |archive: &Archive| match archive {
            Archive::Directory(dir) => {
                Some(contents::read_dir(dir, None).map(Hash::of_files).map_err(cannot("read", dir)))
            }
            Archive::Zip(path) => {
                Some(contents::hash_file(path).map(Hash::of_zip).map_err(cannot("read", path)))
            }
            Archive::Remote(_) => None,
        };
        self.beside
            .iter()
            .filter_map(hash)
            .chain(self.all_platforms.iter().cloned().map(Ok))
            .collect()
    }
}
