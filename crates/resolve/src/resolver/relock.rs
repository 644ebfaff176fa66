//! Locks a root module again, wherever it is, without installing anything.

use std::cell::Cell;
use std::env;
use std::sync::Arc;

use wardian_lang::{Config, LoadOptions, Module, inputs};
use wardian_syntax::{Diagnostics, Sources};

use super::{Move, Options, Resolution, Resolver};
use crate::{Catalogue, Components, LockedProvider, Project};

/// Resolves the project's files as they are on the disk now. What is locked and still fits stays,
/// except for `moves`. Call [`Resolution::write_lock`] or [`Resolution::install`] to keep it.
///
/// No state and no test file is read, so whatever only those need stays locked as it is.
pub fn relock<'a>(
    project: &'a Project,
    catalogue: &Arc<Catalogue>,
    moves: Vec<Move>,
    sources: &Sources,
    components: &dyn Components,
) -> Result<Resolution<'a>, Diagnostics> {
    let options = Options { offline: catalogue.offline, ..Options::default() };
    let mut resolver = Resolver::with(project, options, catalogue.clone()).moving(moves);
    let flawed_inputs = Cell::new(Diagnostics::default());
    let inputs = |root: &Module| {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let environment = env::vars_os().filter_map(text);
        let (inputs, found) = inputs::collect(root, sources, &project.path("."), environment, &[]);
        flawed_inputs.set(found);
        inputs
    };
    let loading = LoadOptions { inputs: Some(&inputs), install_only: true, under_test: true };
    let root = Arc::new(project.module_files(".".as_ref())?);
    resolver.prefetch(&root, &|_, _| ());
    let (config, mut diagnostics) = Config::load_with(sources, root, &mut resolver, loading);
    diagnostics.extend(flawed_inputs.take());
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    let mut resolution = resolver.finish(&config, None, components)?;
    let (old, new) = (&project.lock, &mut resolution.lock);
    let for_tests = old.modules.iter().filter(|(key, _)| key.starts_with('@'));
    new.modules.extend(for_tests.map(|(key, pinned)| (key.clone(), pinned.clone())));
    if project.has_tests() {
        for (provider, _) in old.providers.iter().filter(|it| *it.1 == LockedProvider::Builtin) {
            new.providers.entry(provider.clone()).or_insert(LockedProvider::Builtin);
        }
    }
    Ok(resolution)
}
