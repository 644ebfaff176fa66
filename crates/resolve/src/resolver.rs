//! Chooses a release for each module call and each provider. Nothing in the project changes until
//! the [`Resolution`] is installed.

mod picker;
mod prefetch;
mod provider_choice;
mod relock;
mod unsigned;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use wardian_addr::{ModulePath, ProviderAddr};
use wardian_lang::{Config, Module, ModuleCall, ModuleFiles, ModuleReader};
use wardian_package::Version;
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use self::picker::Picker;
use self::prefetch::Parsed;
pub use self::prefetch::Progress;
pub use self::provider_choice::{NativeSelection, StockChanges};
pub use self::relock::{load_root, relock};
use crate::calls::Calls;
use crate::fetch::Fetcher;
use crate::install::Placement;
use crate::lifecycle::AllowRevoked;
use crate::providers::{self, Components};
use crate::{Catalogue, Lock, Project, Resolution, Result, Source, overrides, policies};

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

/// One dependency that is to leave its locked version.
#[derive(Clone, Debug)]
pub struct Move {
    /// [`Source::address`], a provider's address, or a call such as `module.vpc`.
    pub address: String,
    /// Each call whose constraint allows this version takes it. `None` is the highest match.
    pub to: Option<Version>,
}

/// Resolves modules as [`Config::load`] asks for them; [`finish`](Self::finish) adds providers.
pub struct Resolver<'a> {
    calls: Calls,
    parsed: Parsed,
    chooser: Chooser<'a>,
}

struct Chooser<'a> {
    project: &'a Project,
    picker: Picker<'a>,
    lock: Lock,
    placements: Vec<Placement>,
    consent: Option<providers::Consent<'a>>,
    /// No person chose the versions, so a component without its grant is not even asked what it is.
    is_unattended: bool,
}

impl Move {
    /// Upgrades what a user has named. It must be in the lock, so that a slip is not silent.
    pub fn upgrading(name: &str, lock: &Lock) -> Result<Self> {
        let key = name.strip_prefix("module.").unwrap_or(name).replace(".module.", ".");
        let call = || format!("module.{}", key.replace('.', ".module."));
        let package = Source::parse(name).ok().map(|source| source.address());
        let provider = name.parse::<ProviderAddr>().ok();
        let address = (lock.modules.contains_key(&key).then(call))
            .or(package.filter(|it| lock.modules.values().any(|pinned| pinned.address() == *it)))
            .or(provider.filter(|it| lock.providers.contains_key(it)).map(|it| it.to_string()));
        let unknown = || {
            let detail = format!(
                "Name a package or a provider in {}, or a call such as module.vpc. \
                 `wardian tree` lists them.",
                Lock::FILE_NAME
            );
            Diagnostic::error("No such dependency", detail)
        };
        Ok(Self { address: address.ok_or_else(unknown)?, to: None })
    }
}

impl<'a> Resolver<'a> {
    pub fn new(project: &'a Project, options: Options) -> Self {
        Self::with(project, options, Catalogue::new(&project.home, options.offline))
    }

    fn with(project: &'a Project, options: Options, catalogue: Arc<Catalogue>) -> Self {
        let fetcher = Fetcher::new(project, catalogue);
        let (allowed, moves, modules, lock, placements, consent) = Default::default();
        let picker = Picker { project, options, fetcher, allowed, moves, modules };
        let chooser = Chooser { project, picker, lock, placements, consent, is_unattended: false };
        Self { calls: Calls::default(), parsed: Parsed::default(), chooser }
    }

    pub fn allowing_revoked(mut self, allowed: AllowRevoked) -> Self {
        self.chooser.picker.allowed = allowed;
        self
    }

    pub fn moving(mut self, moves: Vec<Move>) -> Self {
        self.chooser.picker.moves = moves;
        self
    }

    /// Asks for missing grants, instead of failing.
    pub fn ask_with(&mut self, consent: providers::Consent<'a>) {
        self.chooser.consent = Some(consent);
    }

    /// Fetches and parses side by side what loading `root` into `sources` is going to ask for.
    pub fn prefetch(&mut self, sources: &Sources, root: &Arc<ModuleFiles>, progress: Progress<'_>) {
        self.parsed = self.chooser.picker.prefetch(sources, root, progress);
    }

    /// Resolves the providers of `config`, and those `in_state`, whose objects must stay
    /// deletable. When the state is not known, every locked provider is kept.
    pub fn finish(
        mut self,
        config: &Config,
        in_state: Option<BTreeSet<ProviderAddr>>,
        components: &dyn Components,
    ) -> Result<Resolution<'a>, Diagnostics> {
        let (errors, stock) = self.chooser.providers(config, in_state, components);
        if errors.is_empty() { Ok(self.conclude(stock)?) } else { Err(errors) }
    }

    /// For a stock client, which installs its own providers. Their entries stay as they are.
    pub fn finish_modules(mut self) -> Result<Resolution<'a>> {
        let (old, new) = (&self.chooser.project.lock, &mut self.chooser.lock);
        (new.providers, new.compromised) = (old.providers.clone(), old.compromised.clone());
        self.conclude(StockChanges::default())
    }

    fn conclude(self, stock: StockChanges) -> Result<Resolution<'a>> {
        let Chooser { project, picker, mut lock, mut placements, .. } = self.chooser;
        for wanted in policies::wanted(project)?.into_values() {
            let obtained = picker.module(&wanted)?;
            placements.push(Placement::module(project, &wanted, &obtained));
            lock.modules.insert(wanted.key, obtained.pinned);
        }
        project.merge.iter().try_for_each(|merge| merge.check(&lock))?;
        let Picker { options, fetcher, .. } = picker;
        if options.locked {
            project.checkouts.refuse("--locked")?;
            let differences = project.lock.differences(&lock);
            if !differences.is_empty() {
                return Err(stale(differences.join("\n  ")));
            }
            lock.compromised = project.lock.compromised.clone();
        } else {
            lock.compromised.extend(fetcher.compromised());
        }
        let mut warnings: Diagnostics = fetcher.warnings.take().collect();
        warnings.extend(fetcher.catalogue.registries.warnings());
        warnings.extend(overrides::warnings(&fetcher, &placements)?);
        warnings.extend(project.checkouts.warning());
        let (new_signers, list) = (fetcher.trust.into_inner().first_seen, self.calls.list);
        Ok(Resolution { project, lock, placements, list, new_signers, warnings, stock })
    }
}

impl ModuleReader for Resolver<'_> {
    fn read(
        &mut self,
        path: &ModulePath,
        call: &ModuleCall,
        parent: &ModuleFiles,
    ) -> Result<Arc<ModuleFiles>> {
        let Chooser { project, picker, lock, placements, .. } = &mut self.chooser;
        if picker.options.locked {
            project.checkouts.refuse("--locked")?;
        }
        self.calls.read(project, (path, call, parent), |wanted| {
            let obtained = picker.module(wanted)?;
            placements.push(Placement::module(project, wanted, &obtained));
            lock.modules.insert(wanted.key.clone(), obtained.pinned.clone());
            Ok(obtained)
        })
    }

    fn parsed(&self, files: &ModuleFiles) -> Option<(Arc<Module>, Diagnostics)> {
        self.parsed.get(files)
    }
}

fn stale(differences: impl Display) -> Diagnostic {
    let detail = format!(
        "{} does not match the configuration:\n  {differences}\n\nRun `wardian init` without \
         --locked, and commit the result. Where CI is set, that takes --locked=false.",
        Lock::FILE_NAME
    );
    Diagnostic::error("The lock is out of date", detail)
}
