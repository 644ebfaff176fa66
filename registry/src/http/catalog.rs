//! All that is needed to list and download one package, cached as a whole.

use std::sync::Arc;

use axum::http::StatusCode;
use wardian_package::api::VersionList;
use wardian_package::{Digest, NativeRelease, PackageName, Version};

use super::answer::Document;
use super::{Registry, stock};
use crate::db::StoredVersion;
use crate::error::{Error, Result};

/// What the allocator and the cache's tables add to a listing, and what a platform adds.
const OVERHEAD_BYTES: usize = 512;
const PLATFORM_BYTES: usize = 256;

pub(super) struct Listing {
    /// Lowest first.
    pub(super) entries: Box<[Entry]>,
    pub(super) versions: Document,
    pub(super) stock_versions: Document,
    /// Where the newest version's source is.
    pub(super) source: Option<String>,
}

pub(super) struct Entry {
    pub(super) id: i64,
    pub(super) version: Version,
    pub(super) archive: Digest,
    pub(super) native: Option<Box<NativeRelease>>,
    /// Yanked, revoked or in need of countersigning, which stock clients have no way to be told.
    pub(super) is_withdrawn: bool,
}

impl Listing {
    fn new(package: &PackageName, stored: Vec<StoredVersion>) -> anyhow::Result<Self> {
        let source = stored.iter().rev().find_map(|version| version.source.clone());
        let entry = |StoredVersion { id, listed, archive, native, .. }| {
            let version = Version::clone(&listed.version);
            (Entry { id, version, archive, native, is_withdrawn: listed.is_withdrawn() }, listed)
        };
        let (entries, versions): (Vec<_>, _) = stored.into_iter().map(entry).unzip();
        Ok(Self {
            versions: Document::of(&VersionList { versions })?,
            stock_versions: stock::version_list(package, &entries, source.as_deref())?,
            entries: entries.into(),
            source,
        })
    }

    /// Roughly the memory that it takes.
    pub(super) fn size(&self) -> u64 {
        let natives = self.entries.iter().filter_map(|entry| entry.native.as_ref());
        let natives = natives.map(|native| OVERHEAD_BYTES + native.zips.len() * PLATFORM_BYTES);
        let documents = self.versions.size() + self.stock_versions.size();
        (OVERHEAD_BYTES + documents + size_of_val(&*self.entries) + natives.sum::<usize>()) as u64
    }

    fn position(&self, version: &Version) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.version.cmp(version)).ok()
    }
}

/// One version in a listing.
pub(super) struct Found {
    pub(super) listing: Arc<Listing>,
    position: usize,
}

impl std::ops::Deref for Found {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.listing.entries[self.position]
    }
}

impl Registry {
    pub(super) async fn listing(&self, package: &PackageName) -> Result<Arc<Listing>> {
        let load = async || {
            let stored = self.database.versions(package).await?;
            (!stored.is_empty()).then(|| Listing::new(package, stored).map(Arc::new)).transpose()
        };
        let listing = self.listings.get(package, self.changes.stamp(Some(package)), load).await?;
        listing.ok_or_else(|| Error::not_found(format_args!("{} {package}", package.kind())))
    }

    pub(super) async fn find(&self, package: &PackageName, version: &Version) -> Result<Found> {
        let mut listing = self.listing(package).await?;
        if listing.position(version).is_none() {
            // Another replica may have listed it a moment ago.
            Box::pin(self.changes.catch_up(&self.database)).await?;
            listing = self.listing(package).await?;
        }
        let missing = || Error::not_found(format_args!("{package} {version}"));
        Ok(Found { position: listing.position(version).ok_or_else(missing)?, listing })
    }

    /// As [`find`](Self::find), for a stock client.
    pub(super) async fn find_offered(
        &self,
        name: &PackageName,
        version: &Version,
    ) -> Result<Found> {
        let found = self.find(name, version).await?;
        if found.is_withdrawn {
            let reason =
                format_args!("{name} {version} is yanked, revoked or in need of countersigning");
            return Err(Error::refused(StatusCode::NOT_FOUND, reason));
        }
        Ok(found)
    }
}
