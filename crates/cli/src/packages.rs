//! Connects the resolver to the working directory and to the sandbox.

mod installing;

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use wardian_addr::ProviderAddr;
use wardian_grants::{Rights, Settings};
use wardian_lang::{Config, LoadOptions, Module, ModuleFiles, ModuleReader};
use wardian_package::Manifest;
use wardian_provider::Block;
use wardian_report::{Schemas, json};
use wardian_resolve::{Components, Installed, Project, Resolver};
use wardian_sandbox::{Description, Sandbox};
use wardian_syntax::Diagnostics;
use wardian_testing::{Selection, Suite};

pub use self::installing::{Installing, install, summarize};
use crate::failure::Failure;
use crate::options::{TestDirectory, Variables};
use crate::ui::Ui;
use crate::{project, storage};

pub fn open(ui: &Ui) -> Result<Project, Failure> {
    Ok(Project::open(Path::new("."), &storage::data_dir(), ui.home()?, &project::settings(ui)?)?)
}

/// For the commands that resolve a conflicted lock, and those that they may ask for first.
pub fn open_merging(ui: &Ui) -> Result<Project, Failure> {
    let (data_dir, settings) = (storage::data_dir(), project::settings(ui)?);
    Ok(Project::open_merging(Path::new("."), &data_dir, ui.home()?, &settings)?)
}

/// Loads the configuration and the modules of its tests, fetching them into the store on the way.
pub fn load(
    ui: &Ui,
    resolver: &mut Resolver,
    variables: &Variables,
    tests: &Path,
    for_any_client: bool,
) -> Result<Config, Failure> {
    let root = Arc::new(storage::root_files()?);
    // It is drawn on a terminal only, and not before there is a module to fetch.
    let style = ProgressStyle::with_template("Fetching modules {bar:30} {pos}/{len}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    resolver.prefetch(ui.sources(), &root, &|done, found| {
        bar.set_length(found as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    let (config, suite) = read(ui, (root, resolver), variables, tests, for_any_client)?;
    Ok(suite.attached_to(&config))
}

/// Loads what is installed, verifying it on the way, whichever client is to run it.
pub fn load_installed(
    ui: &Ui,
    variables: &Variables,
    tests: &TestDirectory,
) -> Result<(Installed, Config), Failure> {
    let (data_dir, settings) = (storage::data_dir(), project::settings(ui)?);
    let mut installed = Installed::open(Path::new("."), &data_dir, ui.home()?, &settings)?;
    let root = Arc::new(storage::root_files()?);
    let (config, _) = read(ui, (root, &mut installed), variables, &tests.test_directory, true)?;
    Ok((installed, config))
}

fn read(
    ui: &Ui,
    (root, reader): (Arc<ModuleFiles>, &mut dyn ModuleReader),
    variables: &Variables,
    tests: &Path,
    install_only: bool,
) -> Result<(Config, Suite), Failure> {
    let flawed_inputs = Cell::new(Diagnostics::default());
    let inputs = |root: &Module| {
        let (inputs, diagnostics) = project::collect(ui, root, &variables.0);
        flawed_inputs.set(diagnostics);
        inputs
    };
    let options = LoadOptions { inputs: Some(&inputs), under_test: true, install_only };
    let (config, mut diagnostics) = Config::load_with(ui.sources(), root, reader, options);
    // What only stops a test from running is for `wardian test` to report.
    let options = LoadOptions { install_only: true, ..options };
    let selection = Selection { directory: tests, filters: &[] };
    let (suite, more) = Suite::load(ui.sources(), selection, &config.files, reader, options);
    diagnostics.extend(more.into_iter().chain(flawed_inputs.take()));
    ui.check(diagnostics).map(|()| (config, suite))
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
