//! The tree of module calls.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use wardian_addr::{ModulePath, ProviderAddr};
use wardian_syntax::{Diagnostic, Diagnostics, Sources, Span};
use wardian_value::Str;

use super::early::{EarlyScope, RootInputs};
use super::links::{self, Link};
use super::{Module, ModuleCall, ModuleFiles, ModuleReader, Snapshot};
use crate::Inputs;

pub const MAX_CALL_DEPTH: usize = 64;
/// In the whole tree. The instances of one call count once.
pub const MAX_CALLS: usize = 100_000;
/// Values and resource blocks in the whole tree, where a module's count once for each call.
const MAX_DECLARATIONS: usize = 2_000_000;

/// A module and all that it calls. A directory is parsed once, however often it is called.
#[derive(Clone, Debug)]
pub struct Config {
    pub path: ModulePath,
    pub module: Arc<Module>,
    pub files: Arc<ModuleFiles>,
    pub children: BTreeMap<Str, Config>,
}

/// One module's need for a provider.
#[derive(Clone, Debug)]
pub struct Requirement {
    pub module: ModulePath,
    pub version: Option<String>,
    pub span: Span,
}

#[derive(Clone, Copy, Default)]
pub struct LoadOptions<'a> {
    /// Gives the root module's variables. It is called at most once, and only if the `source` or
    /// `version` of a module call needs one of them.
    pub inputs: Option<&'a dyn Fn(&Module) -> Inputs>,
    /// Leaves out the errors that only stop Wardian from running this tree as it stands, for when
    /// it is installed for another client or published.
    pub install_only: bool,
    /// A test may supply provider configurations that the root module names but does not have.
    pub under_test: bool,
}

impl Config {
    /// After an error, the tree lacks the modules that could not be read.
    pub fn load(
        sources: &Sources,
        root: Arc<ModuleFiles>,
        reader: &mut dyn ModuleReader,
    ) -> (Config, Diagnostics) {
        Self::load_with(sources, root, reader, LoadOptions::default())
    }

    pub fn load_with(
        sources: &Sources,
        root: Arc<ModuleFiles>,
        reader: &mut dyn ModuleReader,
        options: LoadOptions,
    ) -> (Config, Diagnostics) {
        load(sources, root, reader, options, None)
    }

    /// The module at `path`, counted from this one.
    pub fn descendant(&self, path: &ModulePath) -> Option<&Config> {
        path.calls().iter().try_fold(self, |config, call| config.children.get(call))
    }

    /// This module and all below it: each before those that it calls, and those by name.
    pub fn walk(&self) -> impl Iterator<Item = &Config> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let config = pending.pop()?;
            pending.extend(config.children.values().rev());
            Some(config)
        })
    }

    /// Every provider that is required or used, other than the built-in `terraform` one.
    pub fn required_providers(&self) -> BTreeMap<ProviderAddr, Vec<Requirement>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for Config { path, module, .. } in self.walk() {
            let required =
                module.required_providers.values().map(|it| (&*it.name, &it.version, it.span));
            let blocks = module.providers.iter().map(|it| (&*it.name, &it.version, it.span));
            let used = links::provider_refs(module).map(|it| (&*it.name, &None, it.span));
            // The resource of an import may still have to be generated.
            let imported = (module.imports.iter())
                .filter(|it| it.provider.is_none() && it.to.module.is_empty())
                .filter(|it| !module.resources.contains_key(&it.to.resource))
                .map(|it| (it.to.resource.implied_provider(), &None, it.span));
            let mut seen = HashSet::new();
            for (name, version, span) in required.chain(blocks).chain(used).chain(imported) {
                if seen.insert(name) || version.is_some() {
                    let need = Requirement { module: path.clone(), version: version.clone(), span };
                    all.entry(module.provider_for(name)).or_default().push(need);
                }
            }
        }
        all.retain(|provider, _| !provider.is_terraform());
        all
    }
}

/// With a snapshot, computed sources are the recorded ones and are not evaluated again.
pub(super) fn load(
    sources: &Sources,
    root: Arc<ModuleFiles>,
    reader: &mut dyn ModuleReader,
    options: LoadOptions,
    snapshot: Option<&Snapshot>,
) -> (Config, Diagnostics) {
    let inputs = RootInputs { collect: options.inputs, collected: OnceCell::new() };
    let mut loader = Loader {
        sources,
        reader,
        inputs: &inputs,
        snapshot,
        install_only: options.install_only,
        under_test: options.under_test,
        parsed: HashMap::new(),
        calls: 0,
        declarations: 0,
        is_over_limit: false,
        diagnostics: Diagnostics::default(),
    };
    let config = loader.module(ModulePath::root(), root, None);
    (config, without_repeats(loader.diagnostics))
}

/// A module that is called twice would otherwise report each fault in its own calls twice.
fn without_repeats(diagnostics: Diagnostics) -> Diagnostics {
    let mut seen = HashSet::new();
    diagnostics.iter().filter(|diagnostic| seen.insert(*diagnostic)).cloned().collect()
}

#[derive(Clone)]
struct Parsed {
    files: Arc<ModuleFiles>,
    module: Arc<Module>,
    /// Checks against a module with errors would report declarations as missing that are not.
    is_sound: bool,
}

struct Loader<'a> {
    sources: &'a Sources,
    reader: &'a mut dyn ModuleReader,
    inputs: &'a RootInputs<'a>,
    snapshot: Option<&'a Snapshot>,
    install_only: bool,
    under_test: bool,
    parsed: HashMap<PathBuf, Parsed>,
    calls: usize,
    declarations: usize,
    is_over_limit: bool,
    diagnostics: Diagnostics,
}

/// The calling module, while the called one is loaded.
#[derive(Clone, Copy)]
struct Caller<'a> {
    link: Link<'a>,
    scope: &'a EarlyScope<'a>,
    is_sound: bool,
}

impl Loader<'_> {
    fn module(
        &mut self,
        path: ModulePath,
        files: Arc<ModuleFiles>,
        caller: Option<Caller>,
    ) -> Config {
        let Parsed { files, module: written, is_sound } = self.parse(files);
        if is_sound {
            self.check(&written, caller);
        }
        self.count_declarations(&written, caller);
        let called_from = caller.map(|caller| (caller.scope, caller.link.call));
        let scope = EarlyScope::new(self.sources, &written, &files, self.inputs, called_from);
        let module = self.with_sources(&path, &written, &scope);
        let mut children = BTreeMap::new();
        for call in module.calls.values() {
            let path = path.child(call.name.clone());
            let Some(files) = self.read(&path, call, &scope) else { continue };
            let constrains = call.repetition.expr().is_some() || !call.depends_on.is_empty();
            let inherited = caller.and_then(|caller| caller.link.constrained_by);
            let constrained_by = constrains.then_some(call).or(inherited);
            let link = Link { caller: &module, call, constrained_by };
            let child = self.module(path, files, Some(Caller { link, scope: &scope, is_sound }));
            children.insert(call.name.clone(), child);
        }
        let config = Config { path, module, files: files.clone(), children };
        links::check_removed(&config, &mut self.diagnostics);
        config
    }

    fn count_declarations(&mut self, module: &Module, caller: Option<Caller>) {
        self.declarations += module.value_count() + module.resources.len();
        if self.declarations > MAX_DECLARATIONS {
            self.is_over_limit = true;
            let detail = format!(
                "A configuration can have {MAX_DECLARATIONS} variables, locals, outputs and \
                 resource blocks, and a module's count once for each call. Split the configuration."
            );
            let error = Diagnostic::error("Too many declarations", detail);
            self.diagnostics.push(error.at_opt(caller.map(|caller| caller.link.call.span)));
        }
    }

    fn parse(&mut self, files: Arc<ModuleFiles>) -> Parsed {
        if let Some(parsed) = self.parsed.get(&files.dir).filter(|parsed| parsed.files == files) {
            return parsed.clone();
        }
        let (module, diagnostics) = self.reader.parsed(&files).unwrap_or_else(|| {
            let (module, diagnostics) = Module::parse(self.sources, &files);
            (Arc::new(module), diagnostics)
        });
        let is_sound = !diagnostics.has_errors();
        self.diagnostics.extend(diagnostics);
        if !self.install_only {
            self.diagnostics.extend(module.unsupported.iter().cloned());
        }
        let parsed = Parsed { files, module, is_sound };
        self.parsed.insert(parsed.files.dir.clone(), parsed.clone());
        parsed
    }

    fn check(&mut self, module: &Module, caller: Option<Caller>) {
        let diagnostics = &mut self.diagnostics;
        match caller {
            Some(Caller { link, is_sound: true, .. }) => {
                link.check(module, diagnostics);
                links::check_aliases(module, Some(link.call), diagnostics);
            }
            None if !self.install_only => {
                links::check_root(module, diagnostics);
                if !self.under_test {
                    links::check_aliases(module, None, diagnostics);
                }
            }
            _ => {}
        }
    }

    /// Fills in computed sources. They can differ between calls of one module, so it is copied.
    fn with_sources(
        &mut self,
        path: &ModulePath,
        written: &Arc<Module>,
        scope: &EarlyScope,
    ) -> Arc<Module> {
        if written.calls.values().all(|call| call.computed.is_none()) {
            return written.clone();
        }
        let mut module = Module::clone(written);
        module.calls.retain(|name, call| {
            let Some(computed) = call.computed.clone() else { return true };
            if let Some(snapshot) = self.snapshot {
                snapshot.restore_source(&path.child(name.clone()), call);
                return true;
            }
            let result = call.set_source(&computed, &|expr| scope.eval(expr));
            result.map_err(|errors| self.diagnostics.extend(errors)).is_ok()
        });
        Arc::new(module)
    }

    fn read(
        &mut self,
        path: &ModulePath,
        call: &ModuleCall,
        scope: &EarlyScope,
    ) -> Option<Arc<ModuleFiles>> {
        if self.is_over_limit {
            return None;
        }
        self.calls += 1;
        let result = if self.calls > MAX_CALLS || path.calls().len() > MAX_CALL_DEPTH {
            self.is_over_limit = true;
            let detail = format!(
                "A configuration can have {MAX_CALLS} module calls, nested {MAX_CALL_DEPTH} deep. \
                 Check whether a module calls itself, or split the configuration."
            );
            Err(Diagnostic::error("Too many module calls", detail).at(call.span))
        } else {
            self.reader.read(path, call, scope.files).and_then(|files| {
                if !scope.chain().any(|outer| outer.files.dir == files.dir) {
                    return Ok(files);
                }
                let detail = format!(
                    "{path} leads back to the module in {}, so the calls would never end.",
                    files.dir.display()
                );
                Err(Diagnostic::error("Module calls itself", detail).at(call.source_span))
            })
        };
        result.map_err(|error| self.diagnostics.push(error)).ok()
    }
}
