//! `wardian run`

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use wardian_fleet::{Fleet, Outcome, Sequence, Task, survey};
use wardian_lang::VarFlag;

use super::CHANGES_PRESENT;
use super::apply::ArgsWithPlan;
use crate::args::{Cli, Command};
use crate::failure::Failure;
use crate::fleet;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Other options go to the command. A path in one starts from each root.

Examples:
  wardian run --all init --locked
  wardian run --all plan --changed-since origin/main -detailed-exitcode
  wardian run --all apply -auto-approve --skip examples")]
pub struct Args {
    verb: Verb,
    /// Run it in every root in this directory and below
    #[arg(long, required_unless_present = "changed_since")]
    all: bool,
    /// Only in the roots affected by what has changed since this git commit, and their dependants
    #[arg(long, value_name = "REF")]
    changed_since: Option<String>,
    /// Do not ask before each root's changes, and so run independent roots at once
    #[arg(long)]
    auto_approve: bool,
    /// Exit with 2 when a plan has changes
    #[arg(long)]
    detailed_exitcode: bool,
    /// Plan or apply the deletion of everything, in the reverse order
    #[arg(long)]
    destroy: bool,
    #[command(flatten)]
    fleet: fleet::Options,
    /// Options for the command
    #[arg(last = true, value_name = "OPTION")]
    passed: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Verb {
    Init,
    Plan,
    Apply,
    Destroy,
}

impl Args {
    fn words(&self) -> Vec<&'static str> {
        let mut words = vec![match self.verb {
            Verb::Init => "init",
            Verb::Plan => "plan",
            Verb::Apply => "apply",
            Verb::Destroy => "destroy",
        }];
        words.extend(self.auto_approve.then_some("--auto-approve"));
        words.extend(self.destroy.then_some("--destroy"));
        words.extend(
            (self.detailed_exitcode || self.verb == Verb::Plan).then_some("--detailed-exitcode"),
        );
        words
    }

    /// Those after `--`, which bear on the order of the roots like any others.
    fn passed_variables(&self, words: &[&str]) -> Result<Vec<VarFlag>, Failure> {
        let from_environment = as_a_root_reads(words, &[])?.variables.len();
        Ok(as_a_root_reads(words, &self.passed)?.variables.split_off(from_environment))
    }

    fn task<'a>(&'a self, words: &'a [&'a str], ui: &Ui) -> Result<Task<'a>, Failure> {
        let cli = as_a_root_reads(words, &self.passed)?;
        let (goal, run, asks) = match &cli.command {
            Command::Plan(plan) => (&plan.goal, &plan.run, false),
            Command::Apply(ArgsWithPlan { args, .. }) | Command::Destroy(args) => {
                (&args.goal, &args.run, !args.auto_approve && ui.may_ask())
            }
            _ => {
                let sequence = Sequence::AsFarAsKnown;
                return Ok(Task { words, passed: &self.passed, sequence, asks: false });
            }
        };
        if run.json {
            let detail = "One stream of events cannot hold many roots. Run each by itself.";
            return Err(Failure::new("run does not take -json", detail));
        }
        let destroys = goal.destroy || self.verb == Verb::Destroy;
        if destroys && self.changed_since.is_some() {
            let detail =
                "--changed-since picks roots to bring up to date, not to destroy. Use --skip.";
            return Err(Failure::new("Incompatible options", detail));
        }
        let sequence = if destroys { Sequence::ReadersFirst } else { Sequence::ReadersLast };
        Ok(Task { words, passed: &self.passed, sequence, asks })
    }
}

/// With `TF_CLI_ARGS` and all.
fn as_a_root_reads(words: &[&str], passed: &[OsString]) -> Result<Cli, Failure> {
    let line = words.iter().map(OsString::from).chain(passed.iter().cloned()).collect();
    Cli::read(line).map_err(|usage| {
        let said = usage.to_string();
        let said = said.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Failure::new("Invalid options", format_args!("For `wardian {}`: {said}.", words[0]))
    })
}

pub fn run(mut args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let words = args.words();
    args.fleet.variables.0.extend(args.passed_variables(&words)?);
    let task = args.task(&words, ui)?;
    let (survey, launcher) = (survey(Path::new("."))?, args.fleet.launcher(ui)?);
    let mut fleet = Fleet::all(&launcher, &survey)?;
    let Some(outcomes) = fleet.run(&task, args.changed_since.as_deref())? else {
        ui.say("No root is affected.");
        return Ok(ExitCode::SUCCESS);
    };
    let successes = if args.verb == Verb::Plan { ["no changes", "changes"] } else { ["done"; 2] };
    ui.say(format_args!("\nRoots:\n{}", fleet.summary(&outcomes, successes)));
    ui.check_interrupt()?;
    Ok(if !outcomes.iter().all(|outcome| outcome.is_success()) {
        ExitCode::FAILURE
    } else if args.detailed_exitcode && outcomes.contains(&Outcome::Changed) {
        CHANGES_PRESENT.into()
    } else {
        ExitCode::SUCCESS
    })
}
