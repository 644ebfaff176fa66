//! Chooses one release for each provider.

mod offered;
mod stock;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::File;

use wardian_addr::ProviderAddr;
use wardian_grants::Capabilities;
use wardian_lang::Config;
use wardian_package::{Manifest, NativeRelease, PackageAddr, Version};
use wardian_syntax::{Diagnostic, Diagnostics};

use self::stock::Stock;
pub use self::stock::{NativeSelection, StockChanges};
use super::{Chooser, Resolver};
use crate::catalogue::not_stored;
use crate::fetch::Fetched;
use crate::install::{self, Placement};
use crate::native::shelf::{Expected, Incoming};
use crate::native::{Hash, Hashes, Listing};
use crate::providers::{self, Components, Demands};
use crate::{LockedProvider, NativePin, NativeSigner, Pin, Platform, Result};

/// What stays the same from one provider to the next.
struct Round<'r> {
    components: &'r dyn Components,
    stock: Stock<'r>,
    ungranted: BTreeMap<ProviderAddr, Version>,
}

impl Resolver<'_> {
    /// What a provider requests: in the version that the last `init` stopped at for want of a
    /// grant, or else in the version that `init` would choose now. What Wardian ships for a stock
    /// provider holds for any version.
    pub fn requests(
        self,
        config: &Config,
        provider: &ProviderAddr,
        components: &dyn Components,
    ) -> Result<(Option<Version>, Capabilities)> {
        let project = self.chooser.project;
        let requirements = config.required_providers().remove(provider).unwrap_or_default();
        let demands = Demands::new(provider, &requirements)?;
        if demands.is_builtin(project, components.builtin_version(provider)) {
            let detail = format!("{provider} has the rights of the module that uses it.");
            return Err(Diagnostic::error("A built-in provider requests nothing", detail));
        }
        let picker = &self.chooser.picker;
        let stock = Stock::new(picker, &picker.fetcher.catalogue.discovery)?;
        let Some(package) = stock.wardian_package(provider)? else {
            return Ok((None, wardian_grants::shipped_request(provider)));
        };
        let stopped_at = install::ungranted(project).remove(provider);
        let version = match stopped_at.filter(|version| demands.constraint.allows(version)) {
            Some(version) => version,
            None => self.chooser.provider_version(&package, &demands, &stock)?,
        };
        let fetched = picker.fetcher.fetch(&package, &version)?;
        let requests = match fetched.contents.native_release() {
            Some(_) => wardian_grants::shipped_request(provider),
            None => checked_manifest(provider, &fetched, components)?.capabilities,
        };
        Ok((Some(version), requests))
    }
}

impl Chooser<'_> {
    /// Adds every provider to the new lock. Returns what went wrong, and what else is to change.
    pub(super) fn providers(
        &mut self,
        config: &Config,
        in_state: Option<BTreeSet<ProviderAddr>>,
        components: &dyn Components,
    ) -> (Diagnostics, StockChanges) {
        let (project, catalogue) = (self.project, self.picker.fetcher.catalogue.clone());
        let mut round = match Stock::new(&self.picker, &catalogue.discovery) {
            Ok(stock) => Round { components, stock, ungranted: BTreeMap::new() },
            Err(error) => return (error.into(), StockChanges::default()),
        };
        let mut required = config.required_providers();
        let locked = project.lock.providers.keys().filter(|_| in_state.is_none());
        for provider in in_state.iter().flatten().chain(locked) {
            let builtin = components.builtin_version(provider);
            if !provider.is_terraform() && !Demands::none(provider).is_builtin(project, builtin) {
                required.entry(provider.clone()).or_default();
            }
        }
        let (mut errors, mut resolved) = (Diagnostics::default(), Vec::new());
        for (provider, requirements) in &required {
            let outcome = Demands::new(provider, requirements).and_then(|demands| {
                let locked = self.provider(&demands, &mut round).map_err(|e| demands.locate(e))?;
                self.lock.providers.insert(provider.clone(), locked);
                Ok(demands)
            });
            errors.extend(outcome.map(|demands| resolved.push(demands)).err());
        }
        let Round { stock, ungranted, .. } = round;
        if !ungranted.is_empty() {
            errors.extend(install::remember_ungranted(project, ungranted).err());
        }
        if !errors.is_empty() {
            return (errors, StockChanges::default());
        }
        let (changes, warnings) = stock.finish(&resolved, &self.lock, in_state.as_ref());
        warnings
            .into_iter()
            .for_each(|(summary, detail)| self.picker.fetcher.warnings.add(summary, detail));
        (errors, changes)
    }

    fn provider(&mut self, demands: &Demands<'_>, round: &mut Round) -> Result<LockedProvider> {
        let (project, provider, consent) = (self.project, demands.provider, self.consent);
        if demands.is_builtin(project, round.components.builtin_version(provider)) {
            return Ok(LockedProvider::Builtin);
        }
        let mut check_grant = |version: &Version, requests: &Capabilities| {
            providers::check_grant(&project.settings, provider, version, requests, consent)
                .inspect_err(|_| drop(round.ungranted.insert(provider.clone(), version.clone())))
        };
        let Some(package) = round.stock.wardian_package(provider)? else {
            let (source, version) = round.stock.choose(demands)?;
            let requests = round.stock.requests(provider, &version);
            check_grant(&version, &requests)?;
            let pin = round.stock.obtain(source, &version)?.into();
            return Ok(LockedProvider::Native { pin, requests });
        };
        let version = self.provider_version(&package, demands, &round.stock)?;
        let fetched = self.picker.obtain(&package, &version)?;
        if let Some(release) = fetched.contents.native_release() {
            let release = release.map_err(|e| providers::invalid_package(&fetched.pin, e))?;
            let requests = round.stock.requests(provider, &version);
            check_grant(&version, &requests)?;
            let pin = self.native(provider, fetched.pin, &release, &mut round.stock)?.into();
            return Ok(LockedProvider::Native { pin, requests });
        }
        if self.is_unattended {
            let claimed = fetched.contents.provider_files().and_then(|it| Manifest::requests(it.0));
            let claimed = claimed.map_err(|e| providers::invalid_package(&fetched.pin, e))?;
            check_grant(&version, &claimed)?;
        }
        let requests = checked_manifest(provider, &fetched, round.components)?.capabilities;
        check_grant(&version, &requests)?;
        let previous = project.lock.providers.get(provider).and_then(LockedProvider::pin);
        let dir = project.provider_dir(&package);
        self.placements.push(Placement::new("provider".into(), dir, &fetched, previous));
        Ok(LockedProvider::Component { pin: fetched.pin.into(), requests })
    }

    fn provider_version(
        &self,
        package: &PackageAddr,
        demands: &Demands,
        stock: &Stock,
    ) -> Result<Version> {
        let locked = self.project.in_lock(|lock| demands.locked(lock));
        let locked = locked.and_then(|it| it.pin().ok_or_else(|| format!("{package} is unsigned")));
        match stock.kept_version(demands)? {
            // Without the constraints that chose it, an upgrade could cross a major version.
            Some(version) if demands.only_in_state() || !stock.upgrades(demands.provider) => {
                Ok(version)
            }
            _ => self.picker.choose(package, locked, &demands.constraint, || demands.listing()),
        }
    }

    /// A stock provider in a Wardian registry. Its signed release lists every platform's zip.
    fn native(
        &self,
        provider: &ProviderAddr,
        pin: Pin,
        release: &NativeRelease,
        stock: &mut Stock,
    ) -> Result<NativePin> {
        let (Pin { source, version, .. }, platform) = (&pin, Platform::current());
        let zip = release.zips.iter().find(|zip| zip.platform() == platform.to_string());
        let zip = zip.ok_or_else(|| {
            providers::invalid_package(&pin, format_args!("it has no zip for {platform}"))
        })?;
        let build = Listing::new(provider, provider.host()).build(version, &platform);
        let own = Hashes::from([Hash::of_zip(zip.digest)]);
        let registries = &self.picker.fetcher.catalogue.registries;
        let download = |to: &mut File| {
            registries.ask(&source.host, |r| r.download_zip((&source.name, version), zip, to))
        };
        let mirrors = stock.source(provider)?;
        let mut hashes = stock.shelve(&build, &own, |shelf, locked| {
            let signed = Expected { hashes: &own, by: "its signed release" };
            let expected: Vec<_> = [signed].iter().chain(locked).copied().collect();
            match mirrors.mirrored_zip(&build) {
                Some(offer) => offer.fetch(&build, shelf, &expected),
                None if self.picker.options.offline => Err(not_stored(&build)),
                None => shelf.add(Incoming::Zip(&download), &expected),
            }
        })?;
        hashes.extend(release.zips.iter().map(|zip| Hash::of_zip(zip.digest)));
        let version = version.clone();
        Ok(NativePin { version, registry: None, hashes, signer: NativeSigner::Release(pin.into()) })
    }
}

/// A package's manifest, once the component has been heard to say the same.
fn checked_manifest(
    provider: &ProviderAddr,
    fetched: &Fetched,
    components: &dyn Components,
) -> Result<Manifest> {
    let invalid = |reason: &dyn Display| providers::invalid_package(&fetched.pin, reason);
    let (manifest, component) = fetched.contents.provider_files().map_err(|e| invalid(&e))?;
    let claimed = Manifest::from_json(manifest).map_err(|e| invalid(&e))?;
    let actual = components.describe(provider, component).map_err(|e| invalid(&e))?;
    if claimed.capabilities != actual.capabilities {
        return Err(invalid(&format_args!(
            "its manifest requests {}, but its component requests {}",
            claimed.capabilities, actual.capabilities
        )));
    } else if claimed != actual {
        return Err(invalid(&"its manifest does not match its component's schema"));
    }
    Ok(claimed)
}
