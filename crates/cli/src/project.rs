//! A configuration, loaded and verified, with everything that the engine needs to run it.

mod gate;

use std::cell::OnceCell;
use std::env;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use wardian_encryption::Encryption;
use wardian_engine::{Context, Inputs};
use wardian_grants::{Audit, CEILING_VARIABLE, Rights, Settings, SettingsError};
use wardian_lang::{Config, InputValue, LoadOptions, Module, Snapshot, VarFlag, Variable, inputs};
use wardian_plan::Observer;
use wardian_resolve::Installed;
use wardian_state::Workspace;
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_testing::{Selection, Suite};

use self::gate::Gate;
use crate::encryption;
use crate::failure::{Failure, OrFail};
use crate::options::Variables;
use crate::providers::Providers;
use crate::storage::{self, Storage};
use crate::ui::Ui;

const DEFAULT_PARALLELISM: usize = 10;

pub struct Project<'a> {
    ui: &'a Ui,
    pub config: Config,
    pub providers: Providers,
    gate: Gate,
    flags: &'a [VarFlag],
    /// Read at most once, since a variables file may be a pipe.
    given: OnceCell<(Inputs, Diagnostics)>,
}

impl<'a> Project<'a> {
    /// Loads the working directory's configuration, and prints its warnings.
    pub fn load(ui: &'a Ui, variables: &'a Variables) -> Result<Self, Failure> {
        let (project, diagnostics) = Self::read(ui, variables)?;
        ui.check(diagnostics).map(|()| project)
    }

    /// Like [`load`](Self::load), with the stock providers starting up meanwhile.
    pub fn load_to_plan(ui: &'a Ui, variables: &'a Variables) -> Result<Self, Failure> {
        let providers = open(ui)?;
        providers.start_stock();
        let (project, diagnostics) = Self::read_with(ui, providers, variables)?;
        ui.check(diagnostics).map(|()| project)
    }

    /// Like [`load`](Self::load), but leaves the diagnostics, errors too, to the caller.
    pub fn read(ui: &'a Ui, variables: &'a Variables) -> Result<(Self, Diagnostics), Failure> {
        Self::read_with(ui, open(ui)?, variables)
    }

    fn read_with(
        ui: &'a Ui,
        mut providers: Providers,
        variables: &'a Variables,
    ) -> Result<(Self, Diagnostics), Failure> {
        let given = OnceCell::new();
        let inputs =
            |root: &Module| given.get_or_init(|| collect(ui, root, &variables.0)).0.clone();
        let options = LoadOptions { inputs: Some(&inputs), ..LoadOptions::default() };
        let root = Arc::new(storage::root_files()?);
        let (config, diagnostics) =
            Config::load_with(ui.sources(), root, &mut providers.installed, options);
        Ok((Self { given, ..Self::new(ui, config, providers, variables)? }, diagnostics))
    }

    /// Loads the configuration with its tests, whose modules may need more providers.
    pub fn with_tests(
        ui: &'a Ui,
        variables: &'a Variables,
        selection: Selection<'_>,
    ) -> Result<(Self, Suite), Failure> {
        let mut providers = open(ui)?;
        let inputs = |root: &Module| collect(ui, root, &variables.0).0;
        let options = LoadOptions { inputs: Some(&inputs), under_test: true, install_only: false };
        let (sources, root) = (ui.sources(), Arc::new(storage::root_files()?));
        let (config, mut diagnostics) =
            Config::load_with(sources, root, &mut providers.installed, options);
        let (suite, more) =
            Suite::load(sources, selection, &config.files, &mut providers.installed, options);
        diagnostics.extend(more);
        ui.check(diagnostics)?;
        let project = Self::new(ui, suite.attached_to(&config), providers, variables)?;
        Ok((Self { config, ..project }, suite))
    }

    /// The configuration that a saved plan was made from.
    pub fn restore(
        ui: &'a Ui,
        snapshot: &Snapshot,
        variables: &'a Variables,
    ) -> Result<Self, Failure> {
        let providers = open(ui)?;
        let (config, diagnostics) = snapshot.load(ui.sources());
        // The warnings were printed when the plan was made.
        if diagnostics.has_errors() {
            return Err(diagnostics.into());
        }
        Self::new(ui, config, providers, variables)
    }

    fn new(
        ui: &'a Ui,
        config: Config,
        mut providers: Providers,
        variables: &'a Variables,
    ) -> Result<Self, Failure> {
        let rights = providers.rights.clone();
        check_provider_blocks(&config, &rights)?;
        providers.required = config.required_providers();
        Ok(Self {
            ui,
            config,
            providers,
            gate: Gate { rights, encryption: OnceLock::new() },
            flags: &variables.0,
            given: OnceCell::new(),
        })
    }

    pub fn rights(&self) -> &Rights {
        &self.gate.rights
    }

    pub fn storage(&self) -> Result<Storage, Failure> {
        self.storage_with(self.encryption()?)
    }

    pub fn storage_with(&self, encryption: Encryption) -> Result<Storage, Failure> {
        let Config { module, files, .. } = &self.config;
        Storage::of(self.ui, (module, files), &|| self.early_inputs(), encryption)
    }

    /// Their warnings are left for when the engine asks.
    fn early_inputs(&self) -> Result<Inputs, Failure> {
        match self.collected() {
            (_, diagnostics) if diagnostics.has_errors() => Err(diagnostics.into()),
            (inputs, _) => Ok(inputs),
        }
    }

    pub fn encryption(&self) -> Result<Encryption, Failure> {
        let Config { module, files, .. } = &self.config;
        let encryption = encryption::of(self.ui, (module, files), &|| self.early_inputs())?;
        Ok(self.gate.encryption.get_or_init(|| encryption).clone())
    }

    pub fn require_files(&self) -> Result<(), Failure> {
        if !self.config.files.files.is_empty() {
            return Ok(());
        }
        let detail = "This directory has no .tf files. Change to one that has, or use \
                      `wardian destroy` if you mean to delete everything in the state.";
        Err(Failure::new("No configuration files", detail))
    }

    /// The values from the environment, files and options.
    pub fn given_inputs(&self) -> Result<Inputs, Failure> {
        let (mut inputs, diagnostics) = self.collected();
        inputs.extend(self.ui.keys.answers.lock().clone());
        self.ui.check(diagnostics).map(|()| inputs)
    }

    fn collected(&self) -> (Inputs, Diagnostics) {
        self.given.get_or_init(|| collect(self.ui, &self.config.module, self.flags)).clone()
    }

    /// Like [`given_inputs`](Self::given_inputs), and asks for required variables that have no
    /// value. Those that are still missing are for the engine to report.
    pub fn inputs(&self) -> Result<Inputs, Failure> {
        let mut inputs = self.given_inputs()?;
        self.ask_for(&mut inputs, |variable| variable.default.is_none())?;
        Ok(inputs)
    }

    pub fn ask_for(
        &self,
        inputs: &mut Inputs,
        wanted: impl Fn(&Variable) -> bool,
    ) -> Result<(), Failure> {
        for (name, variable) in &self.config.module.variables {
            if !self.ui.may_ask() || !wanted(variable) || inputs.contains_key(name) {
                continue;
            }
            let Some(answer) = ask(self.ui, variable)? else { break };
            inputs.insert(name.clone(), answer);
        }
        Ok(())
    }

    pub fn context<'b>(&'b self, workspace: &Workspace, observer: &'b dyn Observer) -> Context<'b> {
        Context {
            config: &self.config,
            sources: self.ui.sources(),
            plugins: &self.providers,
            guard: &self.gate,
            remote_states: &self.gate,
            observer,
            workspace: workspace.as_str().into(),
            cwd: self.ui.launch_dir().to_owned(),
            parallelism: DEFAULT_PARALLELISM,
            stop: self.ui.interrupt_flag(),
        }
    }
}

/// `None` means that there is no more input.
pub fn ask(ui: &Ui, variable: &Variable) -> Result<Option<InputValue>, Failure> {
    let description = variable.description.iter().flat_map(|text| text.lines());
    let description: String =
        description.map(|line| format!("\n  {}", wardian_report::text::printable(line))).collect();
    let question = format!("var.{}{description}", variable.name);
    let answer = if variable.is_secret() { ui.ask_secret(question) } else { ui.ask(question) }?;
    let parse = |text: String| inputs::parse_raw(variable, ui.sources(), "the answer", &text);
    Ok(answer.map(parse).transpose()?)
}

/// For commands that show no progress.
pub struct Unobserved;

impl Observer for Unobserved {
    fn observe(&self, _: &wardian_state::ObjectAddr, _: wardian_plan::Event<'_>) {}
}

/// `wardian.toml`, held to the ceiling. One that is set but cannot be used stops the command.
pub fn settings(ui: &Ui) -> Result<Settings, Failure> {
    let settings = Settings::find(".").or_fail("Invalid wardian.toml")?;
    let Some(ceiling) = ceiling(ui)? else { return Ok(settings) };
    match settings.under(&ceiling, Path::new(".")) {
        Err(error @ SettingsError::AboveCeiling { .. }) => {
            Err(Failure::new("wardian.toml exceeds the ceiling", error))
        }
        settings => settings.or_fail(format_args!("Cannot use {CEILING_VARIABLE}")),
    }
}

pub fn ceiling(ui: &Ui) -> Result<Option<std::path::PathBuf>, Failure> {
    match env::var_os(CEILING_VARIABLE) {
        Some(path) if path.is_empty() => Err(Failure::new(
            format_args!("Cannot use {CEILING_VARIABLE}"),
            "It is empty. Set it to a file's path, or unset it.",
        )),
        path => Ok(path.map(|path| ui.launch_dir().join(path))),
    }
}

pub fn open(ui: &Ui) -> Result<Providers, Failure> {
    let (root, data_dir, home) = (Path::new("."), storage::data_dir(), ui.home()?);
    let settings = settings(ui)?;
    let installed = Installed::open(root, &data_dir, home, &settings)?;
    ui.report(&installed.warning().into_iter().collect());
    Ok(Providers::new(installed, rights(ui, settings)?, home))
}

pub fn rights(ui: &Ui, settings: Settings) -> Result<Arc<Rights>, Failure> {
    let (root, data_dir, home) = (Path::new("."), storage::data_dir(), ui.home()?);
    let [keys, caches @ ..] = home.directories();
    let mut rights = Rights::new(root, settings, keys).with_modules_in(data_dir.join("modules"));
    if let Some(path) = ui.audit_file() {
        let summary = format_args!("Cannot open the audit file {}", path.display());
        rights = rights.audited(Audit::open(path).or_fail(summary)?);
    }
    caches.into_iter().chain([&*data_dir]).for_each(|dir| rights.protect(dir));
    Ok(Arc::new(rights))
}

/// A `provider` block can send credentials elsewhere, so an installed module needs a grant for one.
fn check_provider_blocks(config: &Config, rights: &Rights) -> Result<(), Diagnostic> {
    for Config { module, files, .. } in config.walk() {
        if let Some(block) = module.providers.iter().find(|block| !block.is_empty) {
            rights.may_configure_providers(&files.origin).map_err(|refusal| {
                Diagnostic::error("Missing grant", refusal.to_string()).at(block.span)
            })?;
        }
    }
    Ok(())
}

pub fn collect(ui: &Ui, root: &Module, flags: &[VarFlag]) -> (Inputs, Diagnostics) {
    inputs::collect(root, ui.sources(), Path::new("."), environment(), flags)
}

pub fn environment() -> impl Iterator<Item = (String, String)> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    env::vars_os().map(move |(name, value)| (text(name), text(value)))
}
