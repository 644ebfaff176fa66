//! `wardian policy`

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use wardian_policy::{Files, PolicySet, Terms, TestOutcome, TestResult, Verdict};
use wardian_report::text::printable;

use crate::failure::{Failure, OrFail};
use crate::gates::{self, PolicyOptions, findings, locate};
use crate::operation::saved;
use crate::options::Variables;
use crate::project::{self, Project};
use crate::storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  wardian policy check changes.plan\n  wardian policy test policy"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Put a plan to the policies, and exit with 1 if they would stop its apply
    #[command(after_help = "Examples:
  wardian policy check --sarif changes.plan > policy.sarif
  wardian policy check --policy policy <(tofu show -json changes.plan)")]
    Check(CheckArgs),
    /// Run the test_ rules in a directory of policies
    #[command(after_help = "Example:\n  wardian policy test policy")]
    Test {
        #[arg(default_value = "policy")]
        dir: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
struct CheckArgs {
    /// A saved plan, or what any client's `show -json` prints for one
    plan: PathBuf,
    /// Print JSON
    #[arg(long, conflicts_with = "sarif")]
    json: bool,
    /// Print SARIF 2.1.0
    #[arg(long)]
    sarif: bool,
    #[command(flatten)]
    policies: PolicyOptions,
    #[command(flatten)]
    variables: Variables,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let has_passed = match args.command {
        Command::Check(args) => check(&args, ui)?,
        Command::Test { dir, json } => test(&dir, json, ui)?,
    };
    Ok(if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check(args: &CheckArgs, ui: &Ui) -> Result<bool, Failure> {
    // Looking at the start of a pipe would use it up.
    let is_saved = args.plan.is_file() && wardian_plan::is_plan_file(&args.plan);
    let verdict = if is_saved { judge_saved(args, ui)? } else { judge_json(args, ui)? };
    if verdict.rules == 0 {
        let detail = "Give --policy DIR, or add a [[policies]] table to wardian.toml.";
        return Err(Failure::new("There are no policies to check", detail));
    }
    match args {
        CheckArgs { json: true, .. } => ui.say(format_args!("{:#}", serde_json::json!(verdict))),
        CheckArgs { sarif: true, .. } => {
            ui.say(format_args!("{:#}", wardian_policy::sarif(&verdict)))
        }
        _ => findings::show(&verdict, ui),
    }
    Ok(verdict.blocks().is_none())
}

fn judge_saved(args: &CheckArgs, ui: &Ui) -> Result<Verdict, Failure> {
    let saved = saved::read(&args.plan, ui)?;
    let project = Project::restore(ui, &saved.configuration, &args.variables)?;
    let gates = args.policies.gates(Some(&saved), &project.providers)?;
    gates::verdict(&gates, &project, (&saved.plan, &saved.workspace.parse()?), ui)
}

fn judge_json(args: &CheckArgs, ui: &Ui) -> Result<Verdict, Failure> {
    let plan = fs::read(&args.plan).or_fail(format_args!("Cannot read {}", args.plan.display()))?;
    let providers = project::open(ui)?;
    let gates = args.policies.gates(None, &providers)?;
    let mut verdict =
        gates::verdict_on_json(&gates, &providers, (&plan, &storage::current_workspace()?))?;
    // Source lines are a courtesy: the plan may come from another directory.
    if !verdict.findings.is_empty()
        && let Ok((project, _)) = Project::read(ui, &args.variables)
    {
        locate(&mut verdict, &project.config, ui.sources());
    }
    Ok(verdict)
}

fn test(dir: &Path, json: bool, ui: &Ui) -> Result<bool, Failure> {
    const UNUSABLE: &str = "Cannot test the policies";
    let (name, files) = (dir.display().to_string(), Files::read(dir).or_fail(UNUSABLE)?);
    let results = wardian_policy::test(&PolicySet { name, files, terms: Terms::default() })
        .or_fail(UNUSABLE)?;
    let count = |outcome| results.iter().filter(|result| result.outcome == outcome).count();
    let (passed, skipped) = (count(TestOutcome::Passed), count(TestOutcome::Skipped));
    let failed = results.len() - passed - skipped;
    if json {
        ui.say(format_args!("{:#}", serde_json::json!(results)));
        return Ok(failed == 0);
    }
    for TestResult { name, at, outcome } in &results {
        if let TestOutcome::Failed(reason) = outcome {
            ui.say(printable(&format!("Failed: {name} ({at})")));
            reason.lines().for_each(|line| ui.say(format_args!("  {}", printable(line))));
        }
    }
    ui.say(format_args!("{passed} passed, {failed} failed, {skipped} skipped."));
    Ok(failed == 0)
}
