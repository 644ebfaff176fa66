//! `wardian step`: what a command for many roots asks of each. The answer is JSON, for this build only.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use serde::Serialize;
use wardian_backends::directory::may_hide_backend;
use wardian_engine::PlanOptions;
use wardian_fleet::drift::Report;
use wardian_fleet::reconcile::hold;
use wardian_fleet::{Links, Place};
use wardian_lang::{Config, LoadOptions, LocalModules, Module};
use wardian_report::{Style, text};
use wardian_syntax::{Diagnostic, Diagnostics};

use crate::args::Cli;
use crate::encryption::Values;
use crate::failure::{Failure, OrFail};
use crate::operation::saved;
use crate::options::{UnusedVariables, Variables};
use crate::project::{self, Project, Unobserved};
use crate::storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian step links plan")]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Say which state this root keeps, and which states and files it reads
    Links {
        verb: String,
        #[command(flatten)]
        variables: Variables,
        #[command(flatten)]
        _others: Others,
    },
    /// Keep the fresh plan in this directory, and say what it lacks
    Hold {
        dir: PathBuf,
        #[arg(long)]
        allow_deletions: bool,
        #[command(flatten)]
        _variables: UnusedVariables,
        #[command(flatten)]
        _others: Others,
    },
    /// Say what has drifted
    Drift {
        #[command(flatten)]
        variables: Variables,
        #[command(flatten)]
        _others: Others,
    },
}

// What `TF_CLI_ARGS` holds for the commands that follow.
#[derive(clap::Args)]
struct Others {
    #[arg(last = true, hide = true)]
    _options: Vec<String>,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    match args.step {
        Step::Links { verb, variables, .. } => answer(&links(&as_for(&verb, variables)?, ui)?, ui),
        Step::Hold { dir, allow_deletions, .. } => {
            let read = |path: &Path| saved::read_digested(path, ui).map_err(|failure| failure.0);
            answer(&hold::weigh(&dir, &project::settings(ui)?, allow_deletions, read)?, ui)
        }
        Step::Drift { variables, .. } => answer(&drift(&as_for("plan", variables)?, ui)?, ui),
    }
}

fn answer(answer: &impl Serialize, ui: &Ui) -> Result<ExitCode, Failure> {
    serde_json::to_writer(ui.out(), answer).or_fail("Cannot produce the output")?;
    Ok(ExitCode::SUCCESS)
}

/// With the variables that `TF_CLI_ARGS_<verb>` would give that command.
fn as_for(verb: &str, given: Variables) -> Result<Variables, Failure> {
    if env::var_os(format!("TF_CLI_ARGS_{verb}")).is_none() {
        return Ok(given);
    }
    let implied = Cli::read(vec![verb.into()]).or_fail("Invalid TF_CLI_ARGS")?.variables;
    Ok(Variables([implied, given.0].concat()))
}

/// Opens no session, so it takes no lock and writes nothing.
fn drift(variables: &Variables, ui: &Ui) -> Result<Report, Failure> {
    let project = Project::load_to_plan(ui, variables)?;
    let storage = project.storage()?;
    storage.protect(project.rights());
    let (state, inputs) = (storage.peek()?.unwrap_or_default(), project.inputs()?);
    let context = project.context(&storage.workspace, &Unobserved);
    let plan = |skip_refresh| {
        let options =
            PlanOptions { variables: inputs.clone(), skip_refresh, ..PlanOptions::default() };
        let (plan, diagnostics) = wardian_engine::plan(&context, state.clone(), options);
        ui.check(diagnostics).map(|()| plan)
    };
    // If the stored state alone cannot be planned, every change counts as not yet applied.
    let refreshed = plan(false)?;
    Report::of(&refreshed, || plan(true).or_else(|_| Ok(refreshed.clone())))
}

/// Says as much as it can of a root that has errors, or whose modules are not installed yet.
fn links(variables: &Variables, ui: &Ui) -> Result<Links, Failure> {
    let given = |root: &Module| project::collect(ui, root, &variables.0);
    let (config, mut errors) = match Project::read(ui, variables) {
        Ok((project, diagnostics)) => (project.config, diagnostics),
        Err(Failure(errors)) => {
            let options =
                LoadOptions { inputs: Some(&|root| given(root).0), ..LoadOptions::default() };
            let root = Arc::new(storage::root_files()?);
            (Config::load_with(ui.sources(), root, &mut LocalModules, options).0, errors)
        }
    };
    let (values, diagnostics) = given(&config.module);
    errors.extend(diagnostics);
    let inputs = || Ok(values.clone());
    let mut links = Links::default();
    let home = || {
        let setup = storage::declared(ui, (&config.module, &config.files), &inputs)?;
        Ok(Place::of(&storage::directory(ui).locate(setup)?, &storage::current_workspace()?))
    };
    let is_unparsed = || Module::parse(ui.sources(), &config.files).1.has_errors();
    let may_be_hidden = errors.has_errors() && may_hide_backend(&config.module, &config.files);
    if !(may_be_hidden && is_unparsed()) {
        links.home = home().map_err(|Failure(more)| errors.extend(more)).ok();
    }
    let values = Values { ui, inputs: &inputs, purpose: "The order of the roots" };
    errors.extend(links.add_reads(&config, ui.sources(), &values, &storage::data_dir()));

    let here = env::current_dir().or_fail("Cannot find the working directory")?;
    links.add_inputs(&here, &config, project::settings(ui).ok().as_ref(), &variables.0);

    let errors = Diagnostics::from_iter(errors.into_iter().filter(Diagnostic::is_error));
    let mut shown = Vec::new();
    text::diagnostics(&mut shown, &errors, ui.sources(), Style::default())?;
    links.errors = errors.has_errors().then(|| String::from_utf8_lossy(&shown).into_owned());
    Ok(links)
}
