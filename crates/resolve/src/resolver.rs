//! Chooses a release for each module call and each provider. Nothing in the project changes until
//! the [`Resolution`] is installed.

mod provider_choice;

use std::collections::BTreeSet;
use std::sync::Arc;

use wardian_addr::version::Constraint;
use wardian_addr::{ModulePath, ProviderAddr};
use wardian_lang::{Config, ModuleCall, ModuleFiles, ModuleReader};
use wardian_package::api::Lifecycle;
use wardian_package::{PackageAddr, Version};
use wardian_syntax::{Diagnostic, Diagnostics};

pub use self::provider_choice::{NativeSelection, StockChanges};
use crate::calls::{Calls, Wanted};
use crate::fetch::{Fetched, Fetcher, Versions};
use crate::install::Placement;
use crate::lifecycle::{self, AllowRevoked, Review};
use crate::providers::{self, Components};
use crate::{Lock, Pin, Project, Resolution, Result, overrides};

const VERSIONS_SHOWN: usize = 12;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Fail rather than change the lock.
    pub locked: bool,
    /// Choose the highest matches afresh, rather than keep locked versions that still fit.
    pub upgrade: bool,
    /// Use only the store.
    pub offline: bool,
}

/// Resolves modules as [`Config::load`] asks for them; [`finish`](Self::finish) adds providers.
pub struct Resolver<'a> {
    calls: Calls,
    chooser: Chooser<'a>,
}

struct Chooser<'a> {
    project: &'a Project,
    options: Options,
    fetcher: Fetcher<'a>,
    review: Review,
    lock: Lock,
    placements: Vec<Placement>,
    consent: Option<providers::Consent<'a>>,
}

impl<'a> Resolver<'a> {
    pub fn new(project: &'a Project, options: Options) -> Self {
        let fetcher = Fetcher::new(project, options.offline);
        let (review, lock, placements, consent) = Default::default();
        let chooser = Chooser { project, options, fetcher, review, lock, placements, consent };
        Self { calls: Calls::default(), chooser }
    }

    pub fn allowing_revoked(mut self, allowed: AllowRevoked) -> Self {
        self.chooser.review.allowed = allowed;
        self
    }

    /// Asks for missing grants, instead of failing.
    pub fn ask_with(&mut self, consent: providers::Consent<'a>) {
        self.chooser.consent = Some(consent);
    }

    /// Resolves the providers of `config`, and those `in_state`, whose objects must stay
    /// deletable. When the state is not known, every locked provider is kept.
    pub fn finish(
        self,
        config: &Config,
        in_state: Option<BTreeSet<ProviderAddr>>,
        components: &dyn Components,
    ) -> Result<Resolution<'a>, Diagnostics> {
        let mut chooser = self.chooser;
        let old = &chooser.project.lock;
        let (mut errors, stock) = chooser.providers(config, in_state, components);
        if chooser.options.locked && errors.is_empty() {
            let differences = old.differences(&chooser.lock);
            errors.extend((!differences.is_empty()).then(|| stale(differences.join("\n  "))));
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let Chooser { project, options, fetcher, review, mut lock, placements, .. } = chooser;
        lock.compromised =
            if options.locked { project.lock.compromised.clone() } else { fetcher.compromised() };
        let (new_signers, mut warnings) = (fetcher.trust.first_seen, fetcher.warnings);
        warnings.extend(fetcher.registries.warnings().chain(review.into_warnings()));
        warnings.extend(overrides::warnings(&project.home, &placements, options.offline)?);
        Ok(Resolution { project, lock, placements, new_signers, warnings, stock })
    }
}

impl ModuleReader for Resolver<'_> {
    fn read(
        &mut self,
        path: &ModulePath,
        call: &ModuleCall,
        parent: &ModuleFiles,
    ) -> Result<Arc<ModuleFiles>> {
        self.calls.read(self.chooser.project, (path, call, parent), |wanted| {
            let Fetched { pin, contents, .. } = self.chooser.module(wanted)?;
            Ok((pin.version, contents))
        })
    }
}

impl Chooser<'_> {
    fn module(&mut self, wanted: &Wanted<'_>) -> Result<Fetched> {
        let Wanted { path, key, package, constraint } = wanted;
        let locked = wanted.locked(&self.project.lock);
        let version =
            self.choose(package, locked, constraint, || providers::demand(constraint, path))?;
        let fetched = self.obtain(package, &version)?;
        let previous = self.project.lock.modules.get(key);
        let dir = self.project.module_dir(key);
        self.placements.push(Placement::new(path.to_string(), dir, &fetched, previous));
        self.lock.modules.insert(key.clone(), fetched.pin.clone());
        Ok(fetched)
    }

    /// `locked` is the lock's entry if it still fits, or else the reason why not.
    fn choose(
        &mut self,
        package: &PackageAddr,
        locked: Result<&Pin, String>,
        constraint: &Constraint,
        demands: impl FnOnce() -> String,
    ) -> Result<Version> {
        match locked {
            Ok(pin) if self.options.upgrade => self.upgrade(pin, constraint),
            Ok(pin) => Ok(pin.version.clone()),
            Err(reason) if self.options.locked => Err(stale(reason)),
            Err(_) => {
                let versions = self.fetcher.versions(package)?;
                let excused = fitting(versions, constraint)
                    .find(|(_, lifecycle)| self.review.excuses(package, lifecycle));
                let chosen = highest(versions, constraint).or(excused.map(|(version, _)| version));
                chosen.cloned().ok_or_else(|| {
                    no_match(package, (constraint, demands()), versions, self.options.offline)
                })
            }
        }
    }

    /// Goes below the locked version only to leave a withdrawn one, and says so. A registry that
    /// hides its newer releases therefore cannot turn an upgrade into a rollback.
    fn upgrade(&mut self, pin: &Pin, constraint: &Constraint) -> Result<Version> {
        let Pin { source, version: locked, .. } = pin;
        let versions = self.fetcher.versions(source)?;
        let highest = highest(versions, constraint).unwrap_or(locked);
        match versions.get(locked).and_then(Lifecycle::withdrawal) {
            Some((mark, notice)) if highest < locked => {
                let why = lifecycle::describe(locked, mark, notice);
                let detail = format!("{source} {why}\n\nThe highest that fits is now {highest}.");
                self.review.warn("Moving to a lower version", detail);
                Ok(highest.clone())
            }
            _ => Ok(highest.max(locked).clone()),
        }
    }

    /// Obtains a chosen release, unless it has been revoked.
    fn obtain(&mut self, package: &PackageAddr, version: &Version) -> Result<Fetched> {
        match self.fetcher.current_versions(package)?.map(|versions| versions.get(version)) {
            Some(Some(lifecycle)) => self.review.check(package, version, lifecycle)?,
            Some(None) => self.review.warn(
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
) -> impl Iterator<Item = (&'v Version, &'v Lifecycle)> {
    versions.iter().rev().filter(|(version, _)| constraint.allows(version))
}

fn highest<'v>(versions: &'v Versions, constraint: &Constraint) -> Option<&'v Version> {
    let offered = fitting(versions, constraint).find(|(_, marks)| marks.withdrawal().is_none());
    offered.map(|(version, _)| version)
}

fn no_match(
    package: &PackageAddr,
    (constraint, demands): (&Constraint, String),
    versions: &Versions,
    offline: bool,
) -> Diagnostic {
    let offered = versions.iter().rev().filter(|(_, marks)| marks.withdrawal().is_none());
    let offered: Vec<String> = offered.map(|(version, _)| version.to_string()).collect();
    let place = if offline { "The store" } else { "The registry" };
    let newest = match offered.split_at_checked(VERSIONS_SHOWN) {
        Some((newest, [_, ..])) => format!("{} and older versions", newest.join(", ")),
        _ if offered.is_empty() => "no version to offer".to_owned(),
        _ => offered.join(", "),
    };
    let mut detail = format!(
        "No version of {package} meets every constraint:\n{demands}\n\n{place} has {newest}."
    );
    if versions.keys().any(|version| !version.pre.is_empty()) {
        detail += " A pre-release is chosen only by its exact version.";
    }
    for (version, marks) in fitting(versions, constraint).take(VERSIONS_SHOWN) {
        if let Some((mark, notice)) = marks.withdrawal() {
            detail += &format!("\n{}", lifecycle::describe(version, mark, notice));
        }
    }
    Diagnostic::error("No matching version", detail)
}

fn stale(differences: String) -> Diagnostic {
    let detail = format!(
        "{} does not match the configuration:\n  {differences}\n\n\
         Run `wardian init` without --locked, and commit the result.",
        Lock::FILE_NAME
    );
    Diagnostic::error("The lock is out of date", detail)
}
