//! `wardian run`

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use wardian_fleet::{Fleet, Outcome, Sequence, Task, survey};

use super::CHANGES_PRESENT;
use crate::args::Cli;
use crate::failure::Failure;
use crate::ui::Ui;
use crate::{flags, fleet};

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
    /// Each root's command line, checked once here.
    fn words(&self) -> Result<Vec<&'static str>, Failure> {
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
        let line = words.iter().map(OsString::from).chain(self.passed.iter().cloned()).collect();
        Cli::read(line).map_err(|usage| {
            let said = usage.to_string();
            let said = said.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Failure::new("Invalid options", format_args!("For `wardian {}`: {said}.", words[0]))
        })?;
        let is_json = |word: &OsString| {
            let word = word.to_string_lossy();
            let (name, value) = word.split_once('=').unwrap_or((&word, "true"));
            matches!(name, "-json" | "--json") && flags::boolean(value.as_ref()) == Some(true)
        };
        if self.passed.iter().any(is_json) {
            let detail = "One stream of events cannot hold many roots. Run each by itself.";
            return Err(Failure::new("run does not take -json", detail));
        }
        Ok(words)
    }
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (words, destroys) = (args.words()?, args.destroy || args.verb == Verb::Destroy);
    if destroys && args.changed_since.is_some() {
        let detail = "--changed-since picks roots to bring up to date, not to destroy. Use --skip.";
        return Err(Failure::new("Incompatible options", detail));
    }
    let sequence = match args.verb {
        Verb::Init => Sequence::AsFarAsKnown,
        _ if destroys => Sequence::ReadersFirst,
        _ => Sequence::ReadersLast,
    };
    let (survey, launcher) = (survey(Path::new("."))?, args.fleet.launcher(ui)?);
    let mut fleet = Fleet::all(&launcher, &survey)?;
    let asks =
        matches!(args.verb, Verb::Apply | Verb::Destroy) && !args.auto_approve && ui.may_ask();
    let task = Task { words: &words, passed: &args.passed, sequence, asks };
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
