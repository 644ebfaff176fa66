//! Chooses one release for each provider.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use wardian_addr::ProviderAddr;
use wardian_grants::Capabilities;
use wardian_lang::Config;
use wardian_package::{Manifest, PackageAddr, Version};
use wardian_syntax::{Diagnostic, Diagnostics};

use super::{Chooser, Resolver};
use crate::fetch::Fetched;
use crate::install::{self, Placement};
use crate::providers::{self, Components, Demands};
use crate::{LockedProvider, Result};

impl Resolver<'_> {
    /// What a provider requests: in the version that the last `init` stopped at for want of a
    /// grant, or else in the version that `init` would choose now.
    pub fn requests(
        mut self,
        config: &Config,
        provider: &ProviderAddr,
        components: &dyn Components,
    ) -> Result<(Version, Capabilities)> {
        let requirements = config.required_providers().remove(provider).unwrap_or_default();
        let demands = Demands::new(provider, &requirements)?;
        let Some(package) = demands.package(components.builtin_version(provider))? else {
            let detail = format!("{provider} has the rights of the module that uses it.");
            return Err(Diagnostic::error("A built-in provider requests nothing", detail));
        };
        let stopped_at = install::ungranted(self.chooser.project).remove(provider);
        let version = match stopped_at.filter(|version| demands.constraint.allows(version)) {
            Some(version) => version,
            None => self.chooser.provider_version(&package, &demands)?,
        };
        let fetched = self.chooser.fetcher.fetch(&package, &version)?;
        Ok((version, checked_manifest(provider, &fetched, components)?.capabilities))
    }
}

impl Chooser<'_> {
    /// Adds every provider to the new lock, and returns what went wrong.
    pub(super) fn providers(
        &mut self,
        config: &Config,
        in_state: Option<BTreeSet<ProviderAddr>>,
        components: &dyn Components,
    ) -> Diagnostics {
        let old = &self.project.lock;
        let mut required = config.required_providers();
        for provider in in_state.unwrap_or_else(|| old.providers.keys().cloned().collect()) {
            if !provider.is_terraform() && components.builtin_version(&provider).is_none() {
                required.entry(provider).or_default();
            }
        }
        let mut errors = Diagnostics::default();
        let mut ungranted = BTreeMap::new();
        for (provider, requirements) in &required {
            let resolved = Demands::new(provider, requirements).and_then(|demands| {
                let resolved = self.provider(&demands, components, &mut ungranted);
                resolved.map_err(|error| demands.locate(error))
            });
            errors.extend(resolved.err());
        }
        if !ungranted.is_empty() {
            errors.extend(install::remember_ungranted(self.project, ungranted).err());
        }
        errors
    }

    fn provider(
        &mut self,
        demands: &Demands<'_>,
        components: &dyn Components,
        ungranted: &mut BTreeMap<ProviderAddr, Version>,
    ) -> Result<()> {
        let (project, provider) = (self.project, demands.provider);
        let Some(package) = demands.package(components.builtin_version(provider))? else {
            self.lock.providers.insert(provider.clone(), LockedProvider::Builtin);
            return Ok(());
        };
        let version = self.provider_version(&package, demands)?;
        let fetched = self.obtain(&package, &version)?;
        let requests = checked_manifest(provider, &fetched, components)?.capabilities;
        providers::check_grant(&project.settings, provider, &version, &requests, self.consent)
            .inspect_err(|_| drop(ungranted.insert(provider.clone(), version)))?;
        let previous = project.lock.providers.get(provider).and_then(LockedProvider::pin);
        let dir = project.provider_dir(&package);
        self.placements.push(Placement::new("provider".into(), dir, &fetched, previous));
        let locked = LockedProvider::Component { pin: fetched.pin.into(), requests };
        self.lock.providers.insert(provider.clone(), locked);
        Ok(())
    }

    fn provider_version(&mut self, package: &PackageAddr, demands: &Demands) -> Result<Version> {
        match demands.locked(&self.project.lock) {
            // Without the constraints that chose it, an upgrade could cross a major version.
            Ok(pin) if demands.only_in_state() => Ok(pin.version.clone()),
            locked => self.choose(package, locked, &demands.constraint, || demands.listing()),
        }
    }
}

/// A package's manifest, once the component has been heard to say the same.
fn checked_manifest(
    provider: &ProviderAddr,
    fetched: &Fetched,
    components: &dyn Components,
) -> Result<Manifest> {
    let invalid = |reason: &dyn Display| providers::invalid_package(&fetched.pin, reason);
    let (manifest, component) = fetched
        .contents
        .provider_files()
        .map_err(|error| providers::unusable(&fetched.pin, error))?;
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
