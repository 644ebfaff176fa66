//! What registries, repositories and servers have to offer, asked once however many threads and
//! root modules want to know. It knows no project, so it decides nothing about trust.

mod buckets;
mod git;
mod netrc;
mod snapshot;
mod stock;
mod unpack;
mod unsigned;
mod web;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use wardian_package::api::{KeyList, Lifecycle, ListedVersion, Release};
use wardian_package::{Host, Namespace, PackageAddr, Version};
use wardian_syntax::Diagnostic;

use self::git::Refs;
pub use self::snapshot::Snapshot;
use self::stock::StockRegistry;
pub(crate) use self::unsigned::Download;
use crate::discovery::Discovery;
use crate::parallel::Memo;
use crate::registries::Registries;
use crate::source::{GitSource, Location};
use crate::store::Store;
use crate::{Home, Result, Source};

pub type Versions = BTreeMap<Version, Listing>;

/// What is known of a version without fetching it.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub lifecycle: Lifecycle,
    /// Seconds since the Unix epoch. Only a Wardian registry lists this; see [`Snapshot`] for git.
    pub published_at: Option<i64>,
    /// The git tag, as a `?ref=` would spell it.
    pub tag: Option<String>,
}

pub struct Catalogue {
    home: Home,
    store: Store,
    pub(crate) discovery: Discovery,
    pub(crate) offline: bool,
    pub(crate) registries: Registries,
    /// `None` for a Wardian registry.
    hosts: Memo<Host, Result<Option<Arc<StockRegistry>>>>,
    signed: Memo<PackageAddr, Result<Arc<Versions>>>,
    stock: Memo<PackageAddr, Result<Arc<Versions>>>,
    pub(crate) stock_providers: Memo<String, Result<Arc<Versions>>>,
    keys: Memo<Namespace, Result<KeyList>>,
    releases: Memo<(PackageAddr, Version), Result<Release>>,
    locations: Memo<(PackageAddr, Version), Result<Source>>,
    /// These two go by the whole URL, since credentials decide what a server shows.
    refs: Memo<String, Result<Arc<Refs>>>,
    downloads: Memo<String, Result<Download>>,
}

impl Catalogue {
    /// Starts nothing until it is asked. `offline`, it knows only what is in the store.
    pub fn new(home: &Home, offline: bool) -> Arc<Self> {
        let (hosts, signed, stock, keys, releases, locations, refs, downloads) = Default::default();
        Arc::new(Self {
            home: home.clone(),
            store: Store::new(home),
            discovery: Discovery::new(home),
            offline,
            registries: Registries::new(home),
            stock_providers: Memo::default(),
            hosts,
            signed,
            stock,
            keys,
            releases,
            locations,
            refs,
            downloads,
        })
    }

    /// A registry's versions of a module, or a repository's tags that name versions. Other
    /// sources have none.
    pub fn versions(&self, source: &Source) -> Result<Arc<Versions>> {
        match &source.location {
            Location::Registry(package) if self.is_stock(package)? => self.stock_versions(package),
            Location::Registry(package) => self.signed_versions(package),
            Location::Git(git) => Ok(self.refs(git)?.versions(git, &source.subdir).into()),
            Location::Archive(_) | Location::Directory(_) => Ok(Arc::default()),
        }
    }

    /// The versions of a module or a provider in a Wardian registry.
    pub(crate) fn signed_versions(&self, package: &PackageAddr) -> Result<Arc<Versions>> {
        self.signed.get(package, || {
            self.require_network(package)?;
            let listed = self.registries.ask(&package.host, |r| r.versions(&package.name))?;
            Ok(by_version(listed))
        })
    }

    /// Spares [`signed_versions`](Self::signed_versions) a request for each of these packages.
    pub(crate) fn foresee_versions(&self, namespace: &Namespace, packages: &[PackageAddr]) {
        let host = namespace.host();
        self.signed.fill(packages, |new| {
            let names = Vec::from_iter(new.iter().map(|package| &package.name));
            let lists = self.registries.ask(host, |r| r.version_lists(namespace.name(), &names));
            // Each package's own request meets the same failure, and reports it at its call.
            let lists = lists.unwrap_or_default().into_iter();
            let addressed = |name| PackageAddr { host: host.clone(), name };
            lists.map(|(name, list)| (addressed(name), Ok(by_version(list.versions)))).collect()
        });
    }

    pub(crate) fn keys(&self, namespace: &Namespace) -> Result<KeyList> {
        let ask = || self.registries.ask(namespace.host(), |r| r.keys(namespace.name()));
        self.keys.get(namespace, ask)
    }

    pub(crate) fn release(&self, package: &PackageAddr, version: &Version) -> Result<Release> {
        let ask = || self.registries.ask(&package.host, |r| r.release(&package.name, version));
        self.releases.get(&(package.clone(), version.clone()), ask)
    }

    /// Whether the host says that it has no signatures. A project may know better.
    pub(crate) fn is_stock(&self, package: &PackageAddr) -> Result<bool> {
        Ok(self.stock_registry(package)?.is_some())
    }

    fn stock_registry(&self, package: &PackageAddr) -> Result<Option<Arc<StockRegistry>>> {
        self.require_network(package)?;
        self.hosts.get(&package.host, || Ok(StockRegistry::find(self, package)?.map(Arc::new)))
    }

    fn require_stock(&self, package: &PackageAddr) -> Result<Arc<StockRegistry>> {
        self.stock_registry(package)?.ok_or_else(|| {
            let detail = format!(
                "{package} is locked as unsigned, but {} does not answer as a stock registry. If \
                 it is a Wardian registry now, run `wardian init --upgrade {package}`.",
                package.host
            );
            Diagnostic::error("The registry has changed", detail)
        })
    }

    fn stock_versions(&self, package: &PackageAddr) -> Result<Arc<Versions>> {
        self.stock.get(package, || Ok(self.require_stock(package)?.versions(package)?.into()))
    }

    pub(crate) fn refs(&self, source: &GitSource) -> Result<Arc<Refs>> {
        self.require_network(source.address())?;
        self.refs.get(&source.url.to_string(), || Refs::list(source, &self.store).map(Arc::new))
    }

    fn require_network(&self, what: impl Display) -> Result<()> {
        if self.offline { Err(not_stored(what)) } else { Ok(()) }
    }
}

fn by_version(listed: Vec<ListedVersion>) -> Arc<Versions> {
    let versions = listed.into_iter().map(|it| {
        let published_at = Some(it.published_at);
        (it.version, Listing { lifecycle: it.lifecycle, published_at, tag: None })
    });
    Arc::new(versions.collect())
}

pub(crate) fn not_stored(what: impl Display) -> Diagnostic {
    let detail = format!("{what} is not in the store. Run `wardian init` without --offline.");
    Diagnostic::error("Package not available offline", detail)
}

fn cannot_fetch(address: impl Display, reason: impl Display) -> Diagnostic {
    let reason = crate::client::printable(&reason.to_string());
    let detail = format!("{address}: {}.", reason.trim_end_matches(['.', ' ']));
    Diagnostic::error("Cannot fetch a module", detail)
}
