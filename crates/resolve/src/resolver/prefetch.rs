//! Fetches and parses modules side by side, ahead of a loader that asks for them one by one.
//!
//! It goes a level of calls at a time, and looks only into packages that have been verified.
//! Whatever fails here is remembered, and reported when the loader gets to that call.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use wardian_addr::ModulePath;
use wardian_lang::{Module, ModuleCall, ModuleFiles};
use wardian_package::{Namespace, PackageAddr};
use wardian_syntax::{Diagnostics, Sources};

use super::picker::Picker;
use crate::calls::{Calls, Wanted};
use crate::parallel::{Memo, in_parallel};

/// The loader has limits of its own, and takes over from here.
const MOST_CALLS: usize = 5_000;
const MOST_LEVELS: usize = 16;
const MOST_BYTES: usize = 64 << 20;

/// Hears how many of the modules found so far are done.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

type Call = (ModulePath, ModuleCall, Arc<ModuleFiles>);

/// The first files to be parsed in each directory, and what came of them.
#[derive(Default)]
pub(super) struct Parsed {
    modules: Memo<PathBuf, (Arc<ModuleFiles>, Arc<Module>, Diagnostics)>,
    bytes: AtomicUsize,
}

impl Parsed {
    pub(super) fn get(&self, files: &ModuleFiles) -> Option<(Arc<Module>, Diagnostics)> {
        let (first, module, diagnostics) = self.modules.peek(&files.dir)?;
        (*first == *files).then_some((module, diagnostics))
    }

    /// Parses a module, and gives its calls that have a literal source.
    fn add(&self, sources: &Sources, path: &ModulePath, files: &Arc<ModuleFiles>) -> Vec<Call> {
        if self.bytes.load(Ordering::Relaxed) > MOST_BYTES {
            return Vec::new();
        }
        let (_, module, _) = self.modules.get(&files.dir, || {
            let bytes = files.files.iter().map(|(_, text)| text.len()).sum();
            self.bytes.fetch_add(bytes, Ordering::Relaxed);
            let (module, diagnostics) = Module::parse(sources, files);
            (files.clone(), module.into(), diagnostics)
        });
        let literal = module.calls.values().filter(|call| call.computed.is_none());
        literal.map(|call| (path.child(call.name.clone()), call.clone(), files.clone())).collect()
    }
}

impl Picker<'_> {
    pub(super) fn prefetch(
        &self,
        sources: &Sources,
        root: &Arc<ModuleFiles>,
        progress: Progress<'_>,
    ) -> Parsed {
        let (calls, parsed) = (Mutex::new(Calls::default()), Parsed::default());
        let mut level = parsed.add(sources, &ModulePath::root(), root);
        let (done, mut found, mut seen) = (AtomicUsize::new(0), 0, 0);
        for _ in 0..MOST_LEVELS {
            seen += level.len();
            if level.is_empty() || seen > MOST_CALLS {
                break;
            }
            let work =
                Vec::from_iter(level.iter().map(|it| (it, self.to_fetch(&calls.lock(), it))));
            let wanted = Vec::from_iter(work.iter().filter_map(|(_, wanted)| wanted.as_ref()));
            found += wanted.len();
            self.foresee_versions(&wanted);
            let below = in_parallel(&work, |((path, call, parent), wanted)| {
                if let Some(wanted) = wanted {
                    progress(done.load(Ordering::Relaxed), found);
                    let _remembered = self.module(wanted);
                    progress(done.fetch_add(1, Ordering::Relaxed) + 1, found);
                }
                let read =
                    calls.lock().read(self.project, (path, call, parent), |it| self.module(it));
                read.map(|files| parsed.add(sources, path, &files)).unwrap_or_default()
            });
            level = below.into_iter().flatten().take(MOST_CALLS).collect();
        }
        parsed
    }

    fn to_fetch(&self, calls: &Calls, (path, call, parent): &Call) -> Option<Wanted> {
        let wanted = (!call.is_local()).then(|| calls.wanted(path, call, parent).ok()).flatten();
        wanted.filter(|it| self.project.checkouts.of(&it.source).is_none())
    }

    /// Every signed package is checked for revocations, which one request can do for a namespace.
    fn foresee_versions(&self, wanted: &[&Wanted]) {
        let mut namespaces = BTreeMap::<Namespace, Vec<PackageAddr>>::new();
        for pin in wanted.iter().filter_map(|it| it.locked(self.project).ok()?.signed()) {
            namespaces.entry(pin.source.namespace()).or_default().push(pin.source.clone());
        }
        namespaces.retain(|_, packages| packages.len() > 1 && !self.options.offline);
        in_parallel(&Vec::from_iter(namespaces), |(namespace, packages)| {
            self.fetcher.catalogue.foresee_versions(namespace, packages);
        });
    }
}
