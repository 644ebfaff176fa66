//! `wardian validate`

use std::process::ExitCode;

use wardian_report::json;
use wardian_state::Workspace;
use wardian_syntax::Diagnostics;

use crate::encryption;
use crate::failure::Failure;
use crate::options::Variables;
use crate::project::{Project, Unobserved};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian validate -json")]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Test files are not validated in any case.
    #[arg(long = "no-tests", hide = true)]
    _no_tests: bool,
    #[command(flatten)]
    variables: Variables,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let diagnostics = validate(&args.variables, ui).unwrap_or_else(|failure| failure.0);
    if args.json {
        json::validation(&mut ui.out(), &diagnostics, ui.sources())?;
        return Ok(if diagnostics.has_errors() { ExitCode::FAILURE } else { ExitCode::SUCCESS });
    }
    let caveat = if diagnostics.is_empty() { "" } else { ", but there were some warnings" };
    ui.check(diagnostics)?;
    ui.say(format_args!("Success! The configuration is valid{caveat}."));
    Ok(ExitCode::SUCCESS)
}

fn validate(variables: &Variables, ui: &Ui) -> Result<Diagnostics, Failure> {
    let (project, mut diagnostics) = Project::read(ui, variables)?;
    if !diagnostics.has_errors() {
        encryption::declared(ui, &project.config.module)?;
        diagnostics
            .extend(wardian_engine::validate(&project.context(&Workspace::default(), &Unobserved)));
    }
    Ok(diagnostics)
}
