//! Connects the resolver to the working directory and to the sandbox.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use wardian_addr::ProviderAddr;
use wardian_grants::{Rights, Settings};
use wardian_lang::{Config, LoadOptions, Module};
use wardian_package::Manifest;
use wardian_provider::Block;
use wardian_report::{Schemas, json};
use wardian_resolve::{Components, Project, Resolver};
use wardian_sandbox::{Description, Sandbox};
use wardian_syntax::Diagnostics;
use wardian_testing::{Selection, Suite};

use crate::failure::Failure;
use crate::options::Variables;
use crate::ui::Ui;
use crate::{project, storage};

pub fn open(ui: &Ui) -> Result<Project, Failure> {
    Ok(Project::open(Path::new("."), &storage::data_dir(), ui.home()?, &project::settings(ui)?)?)
}

/// Loads the configuration and the modules of its tests, fetching them into the store on the way.
pub fn load(
    ui: &Ui,
    resolver: &mut Resolver,
    variables: &Variables,
    tests: &Path,
) -> Result<Config, Failure> {
    let flawed_inputs = Cell::new(Diagnostics::default());
    let inputs = |root: &Module| {
        let (inputs, diagnostics) = project::collect(ui, root, &variables.0);
        flawed_inputs.set(diagnostics);
        inputs
    };
    let options = LoadOptions { inputs: Some(&inputs), under_test: true, install_only: false };
    let root = Arc::new(storage::root_files()?);
    let (config, mut diagnostics) = Config::load_with(ui.sources(), root, resolver, options);
    // What only stops a test from running is for `wardian test` to report.
    let options = LoadOptions { install_only: true, ..options };
    let selection = Selection { directory: tests, filters: &[] };
    let (suite, more) = Suite::load(ui.sources(), selection, &config.files, resolver, options);
    diagnostics.extend(more.into_iter().chain(flawed_inputs.take()));
    ui.check(diagnostics).map(|()| suite.attached_to(&config))
}

/// A sandbox with no grants. It shares the compile cache, so `init` spares `plan` the compiling.
pub struct Inspector(Sandbox);

impl Inspector {
    pub fn new(ui: &Ui) -> Result<Self, Failure> {
        let cache = ui.home()?.compile_cache();
        Ok(Self(Sandbox::new(cache, Rights::new(".", Settings::default(), cache).into())))
    }
}

impl Components for Inspector {
    fn builtin_version(&self, provider: &ProviderAddr) -> Option<&'static str> {
        wardian_sandbox::builtin_version(provider)
    }

    fn describe(&self, provider: &ProviderAddr, component: &[u8]) -> Result<Manifest, String> {
        let described = self.0.described_component(provider, component);
        let (_, description) = described.map_err(|error| error.to_string())?;
        manifest(provider, description).map_err(|error| error.to_string())
    }
}

fn manifest(provider: &ProviderAddr, description: Description) -> std::io::Result<Manifest> {
    let Description { schema, capabilities } = description;
    let mut forces_replacement = Vec::new();
    for (type_name, resource) in schema.resources.iter() {
        list_replacing(type_name, &resource.block, &mut forces_replacement);
    }
    let mut text = Vec::new();
    json::provider_schemas(&mut text, &Schemas::from([(provider.clone(), schema)]))?;
    let mut document: serde_json::Value = serde_json::from_slice(&text)?;
    let schema = document["provider_schemas"][provider.to_string()].take();
    Ok(Manifest::new(capabilities, schema, forces_replacement))
}

fn list_replacing(path: &str, block: &Block, found: &mut Vec<String>) {
    for (name, field) in block.fields().iter() {
        let path = format!("{path}.{name}");
        if field.as_attribute().is_some_and(|attribute| attribute.forces_replacement) {
            found.push(path);
        } else if let Some((_, nested)) = field.nested() {
            list_replacing(&path, nested, found);
        }
    }
}
