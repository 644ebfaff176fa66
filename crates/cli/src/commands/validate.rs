//! `wardian validate`

use std::collections::HashSet;
use std::process::ExitCode;

use wardian_engine::Context;
use wardian_lang::{Config, LoadOptions, Module};
use wardian_report::json;
use wardian_state::Workspace;
use wardian_syntax::Diagnostics;
use wardian_testing::{Selection, Suite};

use crate::encryption;
use crate::failure::Failure;
use crate::options::{TestDirectory, Variables};
use crate::project::{self, Project, Unobserved};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian validate -json")]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Leave out the test files, and the modules that they name
    #[arg(long)]
    no_tests: bool,
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    variables: Variables,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let diagnostics = validate(&args, ui).unwrap_or_else(|failure| failure.0);
    if args.json {
        json::validation(&mut ui.out(), &diagnostics, ui.sources())?;
        return Ok(if diagnostics.has_errors() { ExitCode::FAILURE } else { ExitCode::SUCCESS });
    }
    let caveat = if diagnostics.is_empty() { "" } else { ", but there were some warnings" };
    ui.check(diagnostics)?;
    ui.say(format_args!("Success! The configuration is valid{caveat}."));
    Ok(ExitCode::SUCCESS)
}

fn validate(args: &Args, ui: &Ui) -> Result<Diagnostics, Failure> {
    let (mut project, mut diagnostics) = Project::read(ui, &args.variables)?;
    let tests = (!args.no_tests).then(|| read_tests(&mut project, args, ui));
    let (suite, found) = tests.unzip();
    diagnostics.extend(found.into_iter().flatten());
    if diagnostics.has_errors() {
        return Ok(diagnostics);
    }
    encryption::declared(ui, &project.config.module)?;
    let mut seen = HashSet::from([&project.config.files.dir]);
    // A module that is to be given provider configurations is whole only within its run.
    let is_whole = |config: &&Config| {
        config.module.required_providers.values().all(|it| it.configuration_aliases.is_empty())
    };
    let tested = suite.iter().flat_map(Suite::configs).filter(is_whole);
    for config in
        [&project.config].into_iter().chain(tested.filter(|it| seen.insert(&it.files.dir)))
    {
        let context = Context { config, ..project.context(&Workspace::default(), &Unobserved) };
        diagnostics.extend(wardian_engine::validate(&context));
    }
    Ok(diagnostics)
}

/// What only stops Wardian from running a test is for `wardian test` to report.
fn read_tests(project: &mut Project<'_>, args: &Args, ui: &Ui) -> (Suite, Diagnostics) {
    let Project { config, providers, .. } = project;
    let inputs = |root: &Module| project::collect(ui, root, &args.variables.0).0;
    let options = LoadOptions { inputs: Some(&inputs), under_test: true, install_only: true };
    let selection = Selection { directory: &args.tests.test_directory, filters: &[] };
    let (suite, found) =
        Suite::load(ui.sources(), selection, &config.files, &mut providers.installed, options);
    if suite.configs().next().is_some() {
        providers.required = suite.attached_to(config).required_providers();
    }
    (suite, found)
}
