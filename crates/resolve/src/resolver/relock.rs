//! Locks a root module again, wherever it is, without installing anything.

use std::cell::Cell;
use std::env;
use std::sync::Arc;

use wardian_lang::{Config, LoadOptions, Module, inputs};
use wardian_syntax::{Diagnostics, Severity, Sources};

use super::{Move, Options, Resolution, Resolver};
use crate::{AllowRevoked, Catalogue, Components, LockedProvider, Project, Result};

/// Resolves the project's files, with any edits. What is locked and still fits stays,
/// except for `moves`. Nothing is written until the result is installed.
///
/// No state and no test file is read, so whatever only those need stays locked as it is.
pub fn relock<'a>(
    project: &'a Project,
    catalogue: &Arc<Catalogue>,
    moves: Vec<Move>,
    sources: &Sources,
    components: &dyn Components,
) -> Result<Resolution<'a>, Diagnostics> {
    project.checkouts.refuse("bump")?;
    let (resolver, config, diagnostics) = load(project, catalogue, moves, sources)?;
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

/// The root module and all that it calls, at the versions that `init` would install.
pub fn load_root(
    project: &Project,
    catalogue: &Arc<Catalogue>,
    sources: &Sources,
) -> Result<(Config, Diagnostics)> {
    let (_, config, diagnostics) = load(project, catalogue, Vec::new(), sources)?;
    Ok((config, diagnostics))
}

fn load<'a>(
    project: &'a Project,
    catalogue: &Arc<Catalogue>,
    moves: Vec<Move>,
    sources: &Sources,
) -> Result<(Resolver<'a>, Config, Diagnostics)> {
    let options = Options { offline: catalogue.offline, ..Options::default() };
    let packages = project.lock.pins().map(|pin| pin.source.clone()).collect();
    // Or else a root could never leave two revoked versions one at a time. `init` still refuses.
    let allowed = AllowRevoked { packages, reason: "it is locked already".to_owned() };
    let resolver = Resolver::with(project, options, catalogue.clone());
    let mut resolver = resolver.moving(moves).allowing_revoked(allowed);
    resolver.chooser.is_unattended = true;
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
    resolver.prefetch(sources, &root, &|_, _| ());
    let (config, mut diagnostics) = Config::load_with(sources, root, &mut resolver, loading);
    if diagnostics.has_errors() && is_whole(&config) {
        diagnostics.iter_mut().for_each(|it| it.severity = Severity::Warning);
    }
    diagnostics.extend(flawed_inputs.take());
    Ok((resolver, config, diagnostics))
}

/// Whether every module was found and parses. Any error is then a call that does not suit its
/// module, as after a breaking release, and the lock is the same however that is mended.
fn is_whole(config: &Config) -> bool {
    config.walk().all(|Config { files, children, .. }| {
        let (written, found) = Module::parse(&Sources::default(), files);
        !found.has_errors() && written.calls.keys().all(|call| children.contains_key(call))
    })
}
