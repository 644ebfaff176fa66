//! Fetches modules side by side, ahead of a loader that asks for them one by one.
//!
//! It goes a level of calls at a time, and looks only into packages that have been verified.
//! Whatever fails here is remembered, and reported when the loader gets to that call.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use wardian_addr::ModulePath;
use wardian_lang::{Module, ModuleCall, ModuleFiles};
use wardian_package::{Namespace, PackageAddr};
use wardian_syntax::Sources;

use super::picker::Picker;
use crate::calls::{Calls, Wanted};
use crate::parallel::in_parallel;

/// The loader has limits of its own, and takes over from here.
const MOST_CALLS: usize = 5_000;
const MOST_LEVELS: usize = 16;

/// Hears how many of the modules found so far are done.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

type Call = (ModulePath, ModuleCall, Arc<ModuleFiles>);

impl Picker<'_> {
    pub(super) fn prefetch(&self, root: &ModuleFiles, progress: Progress<'_>) {
        let mut calls = Calls::default();
        let mut level = calls_in(&ModulePath::root(), &Arc::new(root.clone()));
        let (done, mut found, mut seen) = (AtomicUsize::new(0), 0, 0);
        for _ in 0..MOST_LEVELS {
            seen += level.len();
            if level.is_empty() || seen > MOST_CALLS {
                return;
            }
            let remote = level.iter().filter(|(_, call, _)| !call.is_local());
            let wanted =
                remote.filter_map(|(path, call, parent)| calls.wanted(path, call, parent).ok());
            let wanted = wanted.filter(|it| self.project.checkouts.of(&it.source).is_none());
            let wanted: Vec<Wanted> = wanted.collect();
            found += wanted.len();
            self.foresee_versions(&wanted);
            in_parallel(&wanted, |wanted| {
                progress(done.load(Ordering::Relaxed), found);
                let _remembered = self.module(wanted);
                progress(done.fetch_add(1, Ordering::Relaxed) + 1, found);
            });
            let next = level.iter().filter_map(|(path, call, parent)| {
                let read = calls.read(self.project, (path, call, parent), |it| self.module(it));
                Some(calls_in(path, &read.ok()?))
            });
            level = next.flatten().take(MOST_CALLS).collect();
        }
    }

    /// Every signed package is checked for revocations, which one request can do for a namespace.
    fn foresee_versions(&self, wanted: &[Wanted]) {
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

/// Those with a literal source.
fn calls_in(path: &ModulePath, files: &Arc<ModuleFiles>) -> Vec<Call> {
    // Most modules call nothing, and need not be parsed twice.
    let has = |text: &[u8], word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
    if !files.files.iter().any(|(_, text)| has(text, "module \"") || has(text, "\"module\"")) {
        return Vec::new();
    }
    let (module, _) = Module::parse_for_any_client(&Sources::default(), files);
    let literal = module.calls.into_values().filter(|call| call.computed.is_none());
    literal.map(|call| (path.child(call.name.clone()), call, files.clone())).collect()
}
