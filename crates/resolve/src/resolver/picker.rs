//! Picks and obtains one release at a time. It only reads the project, so many threads can use it.

use std::sync::Arc;

use wardian_addr::version::Constraint;
use wardian_package::{PackageAddr, Version};
use wardian_syntax::Diagnostic;

use super::{Move, Options, VERSIONS_SHOWN, stale};
use crate::calls::{Obtained, Wanted};
use crate::catalogue::{Listing, Versions};
use crate::fetch::{Fetched, Fetcher};
use crate::lifecycle::{self, AllowRevoked};
use crate::parallel::Memo;
use crate::{Pin, Pinned, Project, Result, providers};

pub(super) struct Picker<'a> {
    pub(super) project: &'a Project,
    pub(super) options: Options,
    pub(super) fetcher: Fetcher<'a>,
    pub(super) allowed: AllowRevoked,
    pub(super) moves: Vec<Move>,
    /// By call, since each is asked for ahead of the loader, and then by it.
    pub(super) modules: Memo<String, Result<Obtained>>,
}

/// What is to be chosen, and for whom.
pub(super) struct Choice<'c> {
    pub(super) address: String,
    /// Such as `module.vpc`. A provider has none.
    pub(super) call: Option<String>,
    /// The lock's version if it still fits, or else the reason why not.
    pub(super) locked: Result<&'c Version, String>,
    pub(super) constraint: &'c Constraint,
    pub(super) demands: &'c dyn Fn() -> String,
}

impl Picker<'_> {
    pub(super) fn module(&self, wanted: &Wanted) -> Result<Obtained> {
        let Wanted { key, source, constraint, .. } = wanted;
        self.modules.get(&format!("{key} {source} {constraint:?}"), || {
            let locked = wanted.locked(self.project);
            if let (Err(reason), true) = (&locked, self.options.locked) {
                return Err(stale(reason));
            }
            let is_named = self.named(&source.address(), Some(&wanted.path.to_string())).is_some();
            let signed = match &locked {
                Ok(Pinned::Unsigned(_)) if !is_named || self.options.offline => None,
                _ => self.fetcher.signed_package(source)?,
            };
            let Some(package) = signed else { return self.unsigned(wanted, locked) };
            let locked = locked.and_then(|it| it.signed().ok_or_else(String::new));
            let version = self.version_for(wanted, locked.map(|pin| &pin.version), &|| {
                self.fetcher.versions(package)
            })?;
            Ok(self.obtain(package, &version)?.into())
        })
    }

    pub(super) fn version_for(
        &self,
        wanted: &Wanted,
        locked: Result<&Version, String>,
        versions: &dyn Fn() -> Result<Arc<Versions>>,
    ) -> Result<Version> {
        let constraint = &wanted.constraint.clone().unwrap_or_default();
        let (address, call) = (wanted.source.address(), Some(wanted.path.to_string()));
        let demands = &|| providers::demand(constraint, &wanted.path);
        self.choose_among(Choice { address, call, locked, constraint, demands }, versions)
    }

    /// For a provider in a Wardian registry.
    pub(super) fn choose(
        &self,
        package: &PackageAddr,
        locked: Result<&Pin, String>,
        constraint: &Constraint,
        demands: impl Fn() -> String,
    ) -> Result<Version> {
        let (address, locked) = (package.to_string(), locked.map(|pin| &pin.version));
        let choice = Choice { address, call: None, locked, constraint, demands: &demands };
        self.choose_among(choice, &|| self.fetcher.versions(package))
    }

    pub(super) fn choose_among(
        &self,
        Choice { address, call, locked, constraint, demands }: Choice<'_>,
        versions: &dyn Fn() -> Result<Arc<Versions>>,
    ) -> Result<Version> {
        let named = self.named(&address, call.as_deref());
        let target = named.and_then(|it| it.to.as_ref());
        match (locked, target.filter(|version| constraint.allows(version))) {
            (Err(reason), _) if self.options.locked => Err(stale(reason)),
            (_, Some(target)) => Ok(target.clone()),
            (Ok(locked), _) if self.options.upgrade || named.is_some() && target.is_none() => {
                Ok(self.upgrade(&address, locked, constraint, &*versions()?))
            }
            (Ok(locked), _) => Ok(locked.clone()),
            (Err(_), _) => {
                let versions = versions()?;
                let excused = fitting(&versions, constraint)
                    .find(|(_, listing)| self.allowed.excuses(&address, &listing.lifecycle));
                let chosen = highest(&versions, constraint).or(excused.map(|(version, _)| version));
                chosen.cloned().ok_or_else(|| {
                    no_match(&address, (constraint, demands()), &versions, self.options.offline)
                })
            }
        }
    }

    /// The move that names this package or this call.
    pub(super) fn named(&self, address: &str, call: Option<&str>) -> Option<&Move> {
        let by = |name: &str| self.moves.iter().find(|it| it.address == name);
        call.and_then(by).or_else(|| by(address))
    }

    /// Goes below the locked version only to leave a withdrawn one, and says so. A registry that
    /// hides its newer releases therefore cannot turn an upgrade into a rollback.
    fn upgrade(
        &self,
        address: &str,
        locked: &Version,
        constraint: &Constraint,
        versions: &Versions,
    ) -> Version {
        let highest = highest(versions, constraint).unwrap_or(locked);
        match versions.get(locked).and_then(|listing| listing.lifecycle.withdrawal()) {
            Some((mark, notice)) if highest < locked => {
                let why = lifecycle::describe(locked, mark, notice);
                let detail = format!("{address} {why}\n\nThe highest that fits is now {highest}.");
                self.fetcher.warnings.add("Moving to a lower version", detail);
                highest.clone()
            }
            _ => highest.max(locked).clone(),
        }
    }

    /// Obtains a chosen release, unless it has been revoked.
    pub(super) fn obtain(&self, package: &PackageAddr, version: &Version) -> Result<Fetched> {
        let (versions, warnings) =
            (self.fetcher.current_versions(package)?, &self.fetcher.warnings);
        match versions.as_ref().map(|versions| versions.get(version)) {
            Some(Some(listing)) => {
                self.allowed.review(&package.to_string(), version, &listing.lifecycle, warnings)?;
            }
            Some(None) => warnings.add(
                "Locked version not listed",
                format!(
                    "The registry does not list {package} {version}, so it cannot say whether it \
                     has been revoked. Tell the registry's operator."
                ),
            ),
            None => {}
        }
        self.fetcher.fetch(package, version)
    }
}

/// Highest first.
fn fitting<'v>(
    versions: &'v Versions,
    constraint: &Constraint,
) -> impl Iterator<Item = (&'v Version, &'v Listing)> {
    versions.iter().rev().filter(|(version, _)| constraint.allows(version))
}

fn highest<'v>(versions: &'v Versions, constraint: &Constraint) -> Option<&'v Version> {
    let offered = fitting(versions, constraint).find(|(_, it)| it.lifecycle.withdrawal().is_none());
    offered.map(|(version, _)| version)
}

fn no_match(
    address: &str,
    (constraint, demands): (&Constraint, String),
    versions: &Versions,
    offline: bool,
) -> Diagnostic {
    let offered = versions.iter().rev().filter(|(_, it)| it.lifecycle.withdrawal().is_none());
    let offered: Vec<String> = offered.map(|(version, _)| version.to_string()).collect();
    let place = match address.starts_with("git::") {
        _ if offline => "The store",
        true => "The repository",
        false => "The registry",
    };
    let newest = match offered.split_at_checked(VERSIONS_SHOWN) {
        Some((newest, [_, ..])) => format!("{} and older versions", newest.join(", ")),
        _ if offered.is_empty() => "no version to offer".to_owned(),
        _ => offered.join(", "),
    };
    let mut detail = format!(
        "No version of {address} meets every constraint:\n{demands}\n\n{place} has {newest}."
    );
    if versions.keys().any(|version| !version.pre.is_empty()) {
        detail += " A pre-release is chosen only by its exact version.";
    }
    for (version, listing) in fitting(versions, constraint).take(VERSIONS_SHOWN) {
        if let Some((mark, notice)) = listing.lifecycle.withdrawal() {
            detail += &format!("\n{}", lifecycle::describe(version, mark, notice));
        }
    }
    Diagnostic::error("No matching version", detail)
}
