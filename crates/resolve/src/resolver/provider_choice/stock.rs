//! Chooses and stores stock providers, by `wardian.lock` and `.terraform.lock.hcl` together.
//!
//! Wardian's lock decides what runs. The other gives the version and hashes of what Wardian has not
//! locked yet, or has locked lower: then someone has upgraded with a stock client.

use std::collections::{BTreeMap, BTreeSet};

use wardian_addr::ProviderAddr;
use wardian_grants::Capabilities;
use wardian_package::{PackageAddr, Version};
use wardian_syntax::Diagnostic;

use crate::cli_config::Place;
use crate::discovery::Discovery;
use crate::native::shelf::{Expected, Found, Shelf, Stored};
use crate::native::sources::{Offer, Source};
use crate::native::stock_lock::{Entry, StockLock, normal_form};
use crate::native::{Build, Hash, Hashes, Listing, openpgp};
use crate::providers::Demands;
use crate::resolver::{Move, Picker, VERSIONS_SHOWN, stale};
use crate::{
    Lock, LockedProvider, NativePin, NativeSigner, Options, Outcome, Platform, Project, Result,
};

/// What an `init` has to write and to say about stock providers.
#[derive(Default)]
pub struct StockChanges {
    pub selections: Vec<NativeSelection>,
    /// `.terraform.lock.hcl`, if it has to change.
    lock: Option<StockLock>,
}

pub struct NativeSelection {
    pub provider: ProviderAddr,
    pub previous: Option<Version>,
    pub outcome: Outcome,
}

impl StockChanges {
    /// The stock clients' lock, if [`write`](Self::write) changes it.
    pub fn changed_file(&self) -> Option<&'static str> {
        self.lock.as_ref().map(|_| StockLock::FILE_NAME)
    }

    /// What that file would then hold.
    pub fn changed_text(&self) -> Option<String> {
        self.lock.as_ref().map(StockLock::render)
    }

    pub(crate) fn write(&self) -> Result<()> {
        self.lock.iter().try_for_each(StockLock::write)
    }
}

type Warning = (&'static str, String);

pub(super) struct Stock<'a> {
    project: &'a Project,
    options: Options,
    moves: Vec<Move>,
    discovery: Option<&'a Discovery>,
    theirs: Option<StockLock>,
    /// The hash of each provider's files on this platform.
    installed: BTreeMap<ProviderAddr, Hash>,
    selections: Vec<NativeSelection>,
    warnings: Vec<Warning>,
}

impl<'a> Stock<'a> {
    pub(super) fn new<'p: 'a>(picker: &Picker<'p>, discovery: &'a Discovery) -> Result<Self> {
        let (project, options, moves) = (picker.project, picker.options, picker.moves.clone());
        let (discovery, theirs) =
            ((!options.offline).then_some(discovery), StockLock::read(project)?);
        let (installed, selections, warnings) = Default::default();
        Ok(Self { project, options, moves, discovery, theirs, installed, selections, warnings })
    }

    fn named(&self, provider: &ProviderAddr) -> Option<&Move> {
        self.moves.iter().find(|it| it.address == provider.to_string())
    }

    pub(super) fn upgrades(&self, provider: &ProviderAddr) -> bool {
        self.options.upgrade || self.named(provider).is_some_and(|it| it.to.is_none())
    }

    fn locked(&self, provider: &ProviderAddr) -> Option<&'a LockedProvider> {
        self.project.lock.providers.get(provider).filter(|it| **it != LockedProvider::Builtin)
    }

    /// Wardian's entry, unless it is for the other public registry's builds.
    fn ours(&self, listing: &Listing) -> Option<&'a NativePin> {
        let pin = self.locked(&listing.provider)?.native();
        pin.filter(|pin| pin.listing(&listing.provider) == *listing)
    }

    /// Where the locks put a provider.
    fn listing(&self, provider: &ProviderAddr) -> Option<Listing> {
        let ours = self.locked(provider).and_then(LockedProvider::native);
        let ours = ours.map(|pin| pin.listing(provider));
        if self.options.locked && ours.is_some() {
            return ours;
        }
        let preferred = ours.as_ref().map(|listing| &*listing.host);
        self.theirs.as_ref().and_then(|lock| lock.place(provider, preferred)).or(ours)
    }

    fn their_entry(&self, listing: &Listing) -> Option<&Entry> {
        self.theirs.as_ref()?.entries.get(listing)
    }

    pub(super) fn source(&self, provider: &ProviderAddr) -> Result<Source<'a>> {
        match self.listing(provider) {
            Some(listing) => Source::new(self.project, self.discovery, listing),
            None => Source::unplaced(self.project, self.discovery, provider),
        }
    }

    /// The provider as a package of a Wardian registry, unless it comes the stock way. What was
    /// locked one way stays that way, whatever a host or a mirror says later.
    pub(super) fn wardian_package(&self, provider: &ProviderAddr) -> Result<Option<PackageAddr>> {
        let is_stock = match self.locked(provider) {
            _ if provider.is_public() => true,
            Some(locked) => locked.pin().is_none(),
            None if self.options.locked => false,
            None => self.source(provider)?.is_stock()?,
        };
        let invalid = |error| Diagnostic::error("Invalid provider source", format!("{error}."));
        (!is_stock).then(|| provider.try_into().map_err(invalid)).transpose()
    }

    /// The version that a move names, or else the higher of the two locks' versions that fit.
    pub(super) fn kept_version(&self, demands: &Demands<'_>) -> Result<Option<Version>> {
        let provider = demands.provider;
        let target = self.named(provider).and_then(|it| it.to.as_ref());
        if let Some(target) = target.filter(|version| demands.constraint.allows(version)) {
            return Ok(Some(target.clone()));
        }
        let ours = self.project.in_lock(|lock| demands.locked(lock)).map(LockedProvider::version);
        let theirs = self.listing(provider).and_then(|listing| self.their_entry(&listing));
        let theirs = theirs.map(|entry| &entry.version).filter(|version| demands.allows(version));
        match (ours, theirs) {
            (Err(reason), _) if self.options.locked => Err(stale(reason)),
            (Ok(Some(ours)), Some(theirs)) if self.options.locked && theirs > ours => {
                let file = StockLock::FILE_NAME;
                Err(stale(format!(
                    "provider {provider} is locked at {ours}, but {file} has {theirs}"
                )))
            }
            (ours, theirs) => Ok(ours.ok().flatten().max(theirs).cloned()),
        }
    }

    pub(super) fn choose(&mut self, demands: &Demands<'_>) -> Result<(Source<'a>, Version)> {
        let kept = self.kept_version(demands)?;
        let source = self.source(demands.provider)?;
        let kept = match kept {
            Some(kept) if demands.only_in_state() || !self.upgrades(demands.provider) => {
                return Ok((source, kept));
            }
            kept => kept,
        };
        let source = source.signed_if_required();
        let (versions, notes) = source.versions()?;
        let note = |note| ("The registry has a warning", format!("{}: {note}", source.listing));
        self.warnings.extend(notes.into_iter().map(note));
        let highest = versions.iter().rfind(|version| demands.constraint.allows(version));
        let chosen = highest.cloned().max(kept).ok_or_else(|| {
            let newest = versions.iter().rev().take(VERSIONS_SHOWN).map(Version::to_string);
            let detail = format!(
                "No version of {} meets every constraint:\n{}\n\nThe newest on offer are {}.",
                source.listing,
                demands.listing(),
                newest.collect::<Vec<_>>().join(", ")
            );
            Diagnostic::error("No matching version", detail)
        })?;
        Ok((source, chosen))
    }

    /// A newer Wardian may ship another request, which is no reason for a lock to go stale.
    pub(super) fn requests(&self, provider: &ProviderAddr, version: &Version) -> Capabilities {
        match self.locked(provider) {
            Some(LockedProvider::Native { pin, requests }) if pin.version == *version => {
                requests.clone()
            }
            _ => wardian_grants::shipped_request(provider),
        }
    }

    /// The hashes that a lock has for this version.
    fn expected(&self, build: &Build) -> Option<Expected<'_>> {
        let ours = self.ours(&build.listing).filter(|pin| pin.version == build.version);
        let ours = ours.map(|pin| Expected { hashes: &pin.hashes, by: Lock::FILE_NAME });
        let theirs = self.their_entry(&build.listing).filter(|it| it.version == build.version);
        let theirs = theirs.map(|it| Expected { hashes: &it.hashes, by: StockLock::FILE_NAME });
        ours.or(theirs).filter(|expected| !expected.hashes.is_empty())
    }

    pub(super) fn obtain(&mut self, source: Source<'a>, version: &Version) -> Result<NativePin> {
        let (project, build) = (self.project, source.listing.build(version, &Platform::current()));
        let ours = self.ours(&build.listing);
        if let Some(pin) = ours.filter(|pin| pin.version == *version) {
            // The hashes decide from here on, so any mirror will do.
            openpgp::check_signer(project, &build, pin.openpgp(), None)?;
            let hashes = self.shelve(&build, &Hashes::new(), |shelf, locked| {
                // A ceiling does not take the lock's word for who signed them.
                if project.settings.ceiling().is_none() {
                    return source.offer(&build)?.fetch(&build, shelf, locked);
                }
                let offer = source.signed_if_required().offer(&build)?;
                openpgp::check_signer(project, &build, offer.signer(), None)?;
                offer.fetch(&build, shelf, locked)
            })?;
            return Ok(NativePin { hashes, ..pin.clone() });
        }
        let offer = source.signed_if_required().offer(&build)?;
        openpgp::check_signer(project, &build, offer.signer(), ours.and_then(NativePin::openpgp))?;
        let is_imported = self.expected(&build).is_some();
        let mut hashes =
            self.shelve(&build, &offer.hashes, |shelf, locked| offer.fetch(&build, shelf, locked))?;
        // An unsigned source cannot add to what the other lock has settled.
        if !is_imported || offer.signed.is_some() {
            hashes.extend(offer.all_hashes()?);
        }
        if offer.signed.as_ref().is_some_and(|signed| signed.was_expired) {
            let detail = format!("{build} was signed after its key expired. Tell its publisher.");
            self.warnings.push(("Expired signing key", detail));
        }
        let Listing { host, provider } = build.listing;
        let signer = offer.signer().cloned().map_or(NativeSigner::Nobody, NativeSigner::OpenPgp);
        let registry = provider.is_public().then_some(host);
        Ok(NativePin { version: build.version, registry, hashes, signer })
    }

    /// Sees to it that the store has a package that is as locked and as `offered`, with `fetch` if
    /// need be. Returns the hashes to lock.
    pub(super) fn shelve(
        &mut self,
        build: &Build,
        offered: &Hashes,
        fetch: impl FnOnce(&Shelf<'_>, &[Expected<'_>]) -> Result<Stored>,
    ) -> Result<Hashes> {
        let (shelf, expected) = (Shelf::new(&self.project.home, build), self.expected(build));
        let _turn = shelf.reserve()?;
        let is_as_offered = |it: &Stored| offered.is_empty() || !offered.is_disjoint(&it.hashes());
        let (package, outcome) = match shelf.find(expected.map_or(offered, |it| it.hashes)) {
            Found::Sound(package) if is_as_offered(&package) => {
                (package, Outcome::AlreadyInstalled)
            }
            Found::Damaged(_) => (fetch(&shelf, expected.as_slice())?, Outcome::Repaired),
            _ => (fetch(&shelf, expected.as_slice())?, Outcome::Installed),
        };
        if package.is_launcher() {
            let detail = format!(
                "The mirror has {build} as the launcher of a component, which is for stock clients. \
                 Let provider_installation reach its registry with `direct`, and Wardian installs \
                 the signed component."
            );
            return Err(Diagnostic::error("Not a stock provider", detail));
        }
        let mut hashes = expected.map_or_else(|| package.hashes(), |it| it.hashes.clone());
        if !self.options.locked {
            hashes.insert(package.hash());
        }
        let provider = build.listing.provider.clone();
        let previous = self.locked(&provider).and_then(LockedProvider::version).cloned();
        self.installed.insert(provider.clone(), package.hash());
        self.selections.push(NativeSelection { provider, previous, outcome });
        Ok(hashes)
    }

    /// `in_state` is `None` when the state is not known.
    pub(super) fn finish(
        mut self,
        resolved: &[Demands<'_>],
        lock: &Lock,
        in_state: Option<&BTreeSet<ProviderAddr>>,
    ) -> (StockChanges, Vec<Warning>) {
        if !self.selections.is_empty()
            && let Ok(config) = self.project.home.cli_config()
            && !config.dev_overrides.is_empty()
        {
            let detail = format!(
                "The CLI configuration has dev_overrides for {}. Wardian runs only what is \
                 locked, so put a build of your own in a filesystem mirror.",
                config.dev_overrides.join(", ")
            );
            self.warnings.push(("Development overrides are ignored", detail));
        }
        let mut theirs = self.theirs.clone().filter(|_| !self.options.locked);
        if let Some(theirs) = &mut theirs {
            let is_used = |provider: &ProviderAddr| {
                lock.providers.contains_key(provider)
                    || in_state.is_none_or(|it| it.contains(provider))
            };
            theirs.entries.retain(|listing, _| is_used(&listing.provider));
            for demands in resolved {
                self.keep_in_step(theirs, demands, &lock.providers[demands.provider]);
            }
        }
        let lock = theirs.filter(|new| Some(new) != self.theirs.as_ref());
        (StockChanges { selections: self.selections, lock }, self.warnings)
    }

    fn keep_in_step(&mut self, theirs: &mut StockLock, demands: &Demands, ours: &LockedProvider) {
        let provider = demands.provider;
        let listing =
            ours.native().map(|pin| pin.listing(provider)).or_else(|| self.listing(provider));
        let listing = listing.unwrap_or_else(|| Listing::new(provider, provider.host()));
        let entry = theirs.entries.get(&listing);
        let is_current = entry.is_some_and(|entry| match ours.version() {
            Some(version) => entry.version == *version,
            // A built-in provider stands in for any version, so stock clients keep their own.
            None => demands.allows(&entry.version),
        });
        let has_ours = |own| entry.is_some_and(|entry| entry.hashes.contains(own));
        let hashes = match ours {
            _ if is_current && self.installed.get(provider).is_none_or(has_ours) => None,
            LockedProvider::Native { pin, .. } => Some(Ok((&pin.version, pin.hashes.clone()))),
            LockedProvider::Component { pin, .. } => {
                Some(self.launcher(&listing, &pin.version).map(|it| (&pin.version, it)).ok_or(()))
            }
            LockedProvider::Builtin => Some(Err(())),
        };
        match hashes {
            Some(Ok((version, hashes))) => theirs.record(listing.clone(), version, &hashes),
            Some(Err(())) => {
                let detail = format!(
                    "{} has no entry that fits {provider}, and Wardian has no stock package of it \
                     to record. Before going back to a stock client, run its `init -upgrade`.",
                    StockLock::FILE_NAME
                );
                return self.warnings.push(("The stock clients' lock is behind", detail));
            }
            None => {}
        }
        if let Some(entry) = theirs.entries.get_mut(&listing).filter(|_| !demands.only_in_state()) {
            entry.constraints = normal_form(&demands.constraint);
        }
    }

    /// The hashes of what stock clients install in place of a component.
    fn launcher(&self, listing: &Listing, version: &Version) -> Option<Hashes> {
        let source = Source::new(self.project, self.discovery, listing.clone()).ok()?;
        let build = listing.build(version, &Platform::current());
        let offer: Offer = source.only(Place::Direct).offer(&build).ok()?;
        let shelf = Shelf::new(&self.project.home, &build);
        let _turn = shelf.reserve().ok()?;
        let own = offer.fetch(&build, &shelf, &[]).ok()?.hashes();
        Some(&own | &offer.all_hashes().ok()?)
    }
}
