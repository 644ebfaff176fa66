//! What each root of a repository uses, and which versions there are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use wardian_addr::ProviderAddr;
use wardian_grants::FILE_NAME;
use wardian_lang::{Config, ModuleCall, Requirement};
use wardian_package::Kind;
use wardian_resolve::{Lock, Source, in_parallel};
use wardian_roots::{LocalModule, Survey, repository_of};
use wardian_syntax::{Diagnostic, Diagnostics};

use crate::Packages;
use crate::literals::Literals;
use crate::packages::real_path;
use crate::usage::{Demand, Form, Usage, User, tagged_version};

pub struct Inventory<'a> {
    pub(crate) packages: &'a Packages<'a>,
    pub(crate) top: PathBuf,
    /// The directory that was asked about, from the top.
    pub(crate) scope: PathBuf,
    pub roots: Vec<Root>,
    pub unreadable: Diagnostics,
}

#[derive(Default)]
pub struct Root {
    /// From the top of the repository.
    pub dir: PathBuf,
    pub usages: Vec<Usage>,
    /// Errors, after which `usages` has what could still be learnt.
    pub faults: Diagnostics,
    pub(crate) is_in_scope: bool,
    pub(crate) has_lock: bool,
    pub(crate) lock: Lock,
    pub(crate) config: Option<Config>,
    /// Its own configuration files and those of its local modules.
    pub(crate) files: BTreeSet<PathBuf>,
}

impl<'a> Inventory<'a> {
    /// The roots at or under `dir`, which must be absolute.
    pub fn under(packages: &'a Packages<'a>, dir: &Path) -> Self {
        let (top, scope) = locate(dir);
        Self::take(packages, &Survey::of(top, &[scope]), scope)
    }

    /// The same, with the rest of their repository, which a bump to them can reach.
    pub fn around(packages: &'a Packages<'a>, dir: &Path) -> Self {
        let (top, scope) = locate(dir);
        Self::within(packages, top, scope)
    }

    pub fn require_roots(&self) -> Result<(), Diagnostic> {
        let detail = "There are no configuration files in this directory or below it.";
        let has_roots =
            self.roots.iter().any(|root| root.is_in_scope) || !self.unreadable.is_empty();
        has_roots.then_some(()).ok_or_else(|| Diagnostic::error("No root module", detail))
    }

    pub(crate) fn within(packages: &'a Packages<'a>, top: &Path, scope: &Path) -> Self {
        let mut starts = vec![Path::new("."), scope];
        starts.dedup();
        Self::take(packages, &Survey::of(top, &starts), scope)
    }

    fn take(packages: &'a Packages<'a>, survey: &Survey, scope: &Path) -> Self {
        let (top, unreadable) = (survey.top().to_owned(), survey.unreadable.clone());
        let modules = Vec::from_iter(survey.roots());
        let reader = Reader { packages, survey, scope };
        let roots = in_parallel(&modules, |module| reader.root(module));
        Self { packages, top, scope: scope.to_owned(), roots, unreadable }
    }
}

/// The top of the project around a directory, and the way from there to it.
pub(crate) fn locate(dir: &Path) -> (&Path, &Path) {
    let settings = || dir.ancestors().find(|dir| dir.join(FILE_NAME).is_file());
    let top = repository_of(dir).or_else(settings).unwrap_or(dir);
    let scope = dir.strip_prefix(top).ok().filter(|scope| scope.file_name().is_some());
    (top, scope.unwrap_or(Path::new(".")))
}

struct Reader<'a> {
    packages: &'a Packages<'a>,
    survey: &'a Survey,
    scope: &'a Path,
}

impl Reader<'_> {
    fn root(&self, module: &LocalModule) -> Root {
        let top = self.survey.top();
        let paths = self.survey.used_by(module).into_iter().flat_map(LocalModule::paths);
        let mut root = Root {
            dir: module.dir().to_owned(),
            is_in_scope: module.is_under(self.scope),
            has_lock: module.has_lock,
            files: paths.filter_map(|path| real_path(top, &path)).collect(),
            ..Root::default()
        };
        let faults = match self.packages.load(top, module.dir()) {
            Ok((lock, config, mut faults)) => {
                root.lock = lock;
                root.usages = self.usages(&root, &config, &mut faults);
                root.config = Some(config);
                faults
            }
            Err(error) => error.into(),
        };
        root.faults = root.blame(faults);
        root
    }

    fn usages(&self, root: &Root, config: &Config, faults: &mut Diagnostics) -> Vec<Usage> {
        let (top, lock) = (self.survey.top(), &root.lock);
        let literals = Literals { top, root: &root.dir, sources: self.packages.sources() };
        let mut usages = Vec::new();
        for caller in config.walk() {
            let calls = caller.module.calls.values().filter(|call| !call.is_local());
            usages.extend(calls.filter_map(|call| call_usage(&literals, lock, caller, call)));
        }
        for (provider, needs) in config.required_providers() {
            if !self.packages.is_built_in(lock, &provider) {
                usages.push(provider_usage(&literals, lock, config, provider, &needs));
            }
        }
        for usage in &mut usages {
            match self.packages.versions(top, root, &usage.user) {
                Ok(versions) => usage.versions = versions,
                Err(error) if faults.iter().any(|known| known.detail == error.detail) => {}
                Err(error) => faults.push(error),
            }
            let fits = |version| usage.demands.iter().all(|it| it.allows(&it.text, version));
            if !usage.demands.is_empty() && !usage.current.as_ref().is_some_and(fits) {
                usage.current = usage.newest_allowed().cloned().or(usage.current.take());
            }
        }
        usages
    }
}

fn call_usage(
    literals: &Literals,
    lock: &Lock,
    caller: &Config,
    call: &ModuleCall,
) -> Option<Usage> {
    let source = Source::parse(&call.source).ok()?;
    let path = caller.path.child(call.name.clone());
    let pinned = lock.modules.get(&path.key()).filter(|pin| pin.address() == source.address());
    let demand = |form, text: &String, span| {
        let literal = literals.at(caller, span, text);
        Demand { form, text: text.clone(), literal }
    };
    let constraint = Form::Constraint(Kind::Module);
    let demand = match (call.version.as_ref().zip(call.version_span), source.package()) {
        (Some((text, span)), _) => Some(demand(constraint, text, span)),
        (None, Some(_)) => Some(Demand { form: constraint, text: ">= 0".into(), literal: None }),
        _ => {
            tagged_version(&call.source).map(|_| demand(Form::Tag, &call.source, call.source_span))
        }
    };
    Some(Usage {
        address: match source.git() {
            Some(_) if !source.subdir.is_empty() => {
                format!("{}//{}", source.address(), source.subdir)
            }
            _ => source.address(),
        },
        current: demand.as_ref().and(pinned.and_then(|pin| pin.version().cloned())),
        locked: pinned.map(|pin| pin.label()),
        user: User::Call(path, source.into()),
        demands: Vec::from_iter(demand),
        versions: Default::default(),
    })
}

fn provider_usage(
    literals: &Literals,
    lock: &Lock,
    config: &Config,
    provider: ProviderAddr,
    needs: &[Requirement],
) -> Usage {
    let demand = |text: &str, literal| Demand {
        form: Form::Constraint(Kind::Provider),
        text: text.to_owned(),
        literal,
    };
    let mut demands = Vec::new();
    for Requirement { module, version, .. } in needs {
        let text = version.as_deref().unwrap_or_default();
        let places = config.descendant(module).filter(|_| !text.is_empty());
        let places = places.map(|it| literals.of_provider(it, &provider, text)).unwrap_or_default();
        demands.extend(places.is_empty().then(|| demand(text, None)));
        demands.extend(places.into_iter().map(|literal| demand(text, Some(literal))));
    }
    let current = lock.providers.get(&provider).and_then(|locked| locked.version().cloned());
    Usage {
        address: provider.to_string(),
        locked: current.as_ref().map(ToString::to_string),
        current,
        user: User::Provider(provider),
        demands,
        versions: Default::default(),
    }
}

impl Root {
    /// A file of its own directory, from the top.
    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.dir.strip_prefix(".").unwrap_or(&self.dir).join(name)
    }

    /// The errors among `diagnostics`, each saying that it is this root's.
    pub(crate) fn blame(&self, diagnostics: Diagnostics) -> Diagnostics {
        diagnostics.into_iter().filter(Diagnostic::is_error).map(|it| self.claim(it)).collect()
    }

    pub(crate) fn claim(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        if self.dir != Path::new(".") {
            diagnostic.detail += &format!("\n\nIn the root module {}.", self.dir.display());
        }
        diagnostic
    }
}
