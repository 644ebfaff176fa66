//! `wardian show`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use wardian_plan::is_plan_file;
use wardian_report::{json, text};

use super::state::read_state;
use crate::failure::Failure;
use crate::gates::Review;
use crate::operation::saved;
use crate::options::Variables;
use crate::project::Project;
use crate::providers::used_by;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  wardian show -json changes.plan\n  wardian show --markdown changes.plan"
)]
pub struct Args {
    /// A saved plan or a state file [default: the current state]
    path: Option<PathBuf>,
    /// Show this saved plan
    #[arg(long, value_name = "PATH", conflicts_with = "path")]
    plan: Option<PathBuf>,
    /// Show the current state
    #[arg(long = "state", conflicts_with_all = ["path", "plan"])]
    _state: bool,
    /// Print JSON, with sensitive values
    #[arg(long)]
    json: bool,
    /// Print a saved plan as a comment for a pull request, with its risks first
    #[arg(long, conflicts_with_all = ["json", "_state"])]
    markdown: bool,
    #[command(flatten)]
    variables: Variables,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    match args.plan.as_ref().or(args.path.as_ref().filter(|path| is_plan_file(path))) {
        Some(path) if args.markdown => {
            ui.say(Review::open(path, &args.variables, ui)?.markdown()?.trim_end());
        }
        None if args.markdown => {
            let detail = "Give it the file that `wardian plan -out=FILE` wrote.";
            return Err(Failure::new("--markdown needs a saved plan", detail));
        }
        Some(path) => show_plan(path, &args, ui)?,
        None => show_state(&args, ui)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn show_plan(path: &Path, args: &Args, ui: &Ui) -> Result<(), Failure> {
    let saved = saved::read(path, ui)?;
    let Project { config, providers, .. } =
        Project::restore(ui, &saved.configuration, &args.variables)?;
    let schemas = providers.all_schemas(&saved.plan.prior_state)?;
    match args.json {
        true => json::plan(&mut ui.out(), &saved.plan, &config, &schemas)?,
        false => text::plan(&mut ui.out(), &saved.plan, &config, &schemas, ui.style())?,
    }
    Ok(())
}

fn show_state(args: &Args, ui: &Ui) -> Result<(), Failure> {
    let named = args.path.as_deref().map(|path| read_state(path, ui)).transpose()?;
    let project = Project::load(ui, &args.variables)?;
    let state = if named.is_some() { named } else { project.storage()?.peek()? };
    if state.is_none() && !args.json {
        ui.say("No state.");
        return Ok(());
    }
    let state = state.unwrap_or_default();
    let schemas = project.providers.schemas(used_by(&state))?;
    match args.json {
        true => json::state(&mut ui.out(), &state, &schemas)?,
        false => text::state(&mut ui.out(), &state, &schemas, ui.style())?,
    }
    Ok(())
}
