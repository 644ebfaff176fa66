//! The roots under a directory, and a `wardian` process for each.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde::de::DeserializeOwned;
use wardian_report::text::printable;
use wardian_roots::{LocalModule, Survey, real_path};
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_text::indented;

use crate::child::{self, Listener};
use crate::order::Order;
use crate::reconcile::REPOSITORY_VARIABLE;
use crate::schedule::{in_parallel, schedule};
use crate::{Links, Outcome, Result};

/// A root mostly waits for the network, so even a small machine runs several.
const FEWEST_JOBS: usize = 4;
/// The status of `plan -detailed-exitcode` when there are changes.
pub(crate) const CHANGES_PRESENT: i32 = 2;

/// The user's side of work on many roots.
pub trait Console: Sync {
    /// The lines come out together, whatever other roots are saying.
    fn print(&self, lines: &str);

    /// Answers the question that a root has just shown. `None` means that there is no more input.
    fn answer(&self, root: &str, question: &str) -> Option<String>;

    fn interrupt(&self) -> &AtomicBool;
}

/// How each root's process is started.
pub struct Launcher<'a> {
    pub console: &'a dyn Console,
    pub program: PathBuf,
    /// For every command, such as `-var`.
    pub options: Vec<OsString>,
    pub environment: Vec<(&'static str, OsString)>,
    /// From each root.
    pub data_dir: PathBuf,
    /// The directories whose roots are left out.
    pub skip: Vec<PathBuf>,
    pub jobs: Option<NonZeroUsize>,
}

/// Roots are known by their indices.
pub struct Fleet<'a> {
    launcher: &'a Launcher<'a>,
    pub(crate) survey: &'a Survey,
    pub(crate) roots: Vec<&'a LocalModule>,
    pub names: Vec<String>,
    pub(crate) jobs: usize,
}

/// `dir` is relative to the working directory.
pub fn survey(dir: &Path) -> Result<Survey, Diagnostics> {
    let top = dir.canonicalize().map_err(|error| {
        Diagnostic::error(format!("Cannot search {}", dir.display()), error.to_string())
    })?;
    let survey = Survey::of(&top, &[Path::new(".")]);
    if survey.unreadable.is_empty() { Ok(survey) } else { Err(survey.unreadable) }
}

impl<'a> Fleet<'a> {
    /// Every root that is deployed.
    pub fn all(launcher: &'a Launcher<'a>, survey: &'a Survey) -> Result<Self> {
        Self::new(launcher, survey, survey.deployed().collect())
    }

    /// The top directory alone if it is a module, and else the roots below it.
    pub fn nearest(launcher: &'a Launcher<'a>, survey: &'a Survey) -> Result<Self> {
        match survey.modules().find(|it| it.dir() == Path::new(".")) {
            Some(root) => Self::new(launcher, survey, vec![root]),
            None => Self::all(launcher, survey),
        }
    }

    fn new(
        launcher: &'a Launcher<'a>,
        survey: &'a Survey,
        mut roots: Vec<&'a LocalModule>,
    ) -> Result<Self> {
        let top = survey.top();
        for dir in &launcher.skip {
            let skipped = real_path(&top.join(dir));
            if !skipped.is_dir() {
                let detail = format!("{} has no directory {}.", top.display(), dir.display());
                return Err(Diagnostic::error("Invalid --skip", detail));
            }
            roots.retain(|root| !top.join(root.dir()).starts_with(&skipped));
        }
        if roots.is_empty() {
            let detail = format!("There are no .tf files to run in {} or below it.", top.display());
            return Err(Diagnostic::error("No root modules", detail));
        }
        if roots.len() > 1
            && (launcher.data_dir.is_absolute() || launcher.data_dir.starts_with(".."))
        {
            let detail = "Each root needs its own. Unset it, or make it a path inside a root.";
            return Err(Diagnostic::error("TF_DATA_DIR would be shared", detail));
        }
        let cores = || thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let jobs = launcher.jobs.map_or_else(|| cores().max(FEWEST_JOBS), NonZeroUsize::get);
        let names = roots.iter().map(|it| printable(&it.dir().to_string_lossy()).into()).collect();
        Ok(Self { launcher, survey, roots, names, jobs })
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.launcher.console.interrupt().load(Ordering::Relaxed)
    }

    pub(crate) fn dir(&self, root: usize) -> PathBuf {
        self.survey.top().join(self.roots[root].dir()).components().collect()
    }

    /// `wardian`, in a root, with the options after these words.
    pub fn command(&self, root: usize, words: &[&str]) -> Command {
        let Launcher { program, options, environment, .. } = self.launcher;
        let mut command = Command::new(program);
        command.current_dir(self.dir(root)).args(words).args(options);
        command.envs(environment.iter().cloned()).env_remove(REPOSITORY_VARIABLE);
        command
    }

    /// Runs `wardian step`. An error is what the process had to say.
    pub fn ask<T: DeserializeOwned>(&self, command: Command) -> Result<T, String> {
        let (code, answer, said) = self.capture(command);
        serde_json::from_str(&answer).ok().filter(|_| code == Some(0)).ok_or(said)
    }

    /// The exit code, and both streams.
    pub(crate) fn capture(&self, mut command: Command) -> (Option<i32>, String, String) {
        command.arg("--input=false");
        match child::capture(command, self.launcher.console.interrupt()) {
            Ok(ended) => {
                let said = ended.stderr + if ended.code.is_none() { KILLED } else { "" };
                (ended.code, String::from_utf8_lossy(&ended.stdout).into_owned(), said)
            }
            Err(error) => (None, String::new(), unstarted(&error)),
        }
    }

    /// Shows a process's output under the root's name, and gives its exit code.
    pub(crate) fn relay(&self, root: usize, mut command: Command, may_ask: bool) -> Option<i32> {
        command.args((!may_ask).then_some("--input=false"));
        let ended =
            child::relay(command, self.launcher.console.interrupt(), &Voice { fleet: self, root });
        match &ended {
            Ok(Some(_)) => {}
            Ok(None) => self.say(root, KILLED),
            Err(error) => self.say(root, &unstarted(error)),
        }
        ended.ok().flatten()
    }

    pub(crate) fn say(&self, root: usize, text: &str) {
        self.launcher.console.print(&self.labelled(root, text));
    }

    pub fn labelled(&self, root: usize, text: &str) -> String {
        let line = |line| format!("[{}] {line}", self.names[root]).trim_end().to_owned() + "\n";
        text.trim_matches('\n').lines().map(line).collect()
    }

    /// Work on every root, in no order.
    pub fn each<T: Send + Sync>(&self, work: &(dyn Fn(usize) -> T + Sync)) -> Result<Vec<T>> {
        let results =
            in_parallel(self.roots.len(), self.jobs, self.launcher.console.interrupt(), work);
        let interrupted =
            || Diagnostic::error("Interrupted", "Wardian stopped before it had finished.");
        results.filter(|_| !self.is_interrupted()).ok_or_else(interrupted)
    }

    /// `verb` is the command whose `TF_CLI_ARGS` may set variables.
    pub(crate) fn links(&self, root: usize, verb: &str) -> Links {
        let command = self.command(root, &["step", "links", verb]);
        let broken = |said| Links { errors: Some(said), ..Links::default() };
        self.ask(command).unwrap_or_else(broken)
    }

    /// A single root needs no order, so it is left to report its own errors.
    pub(crate) fn order(&self, links: &[Links]) -> Order {
        let mut order = Order::of(&self.names, links);
        if let [fault] = &mut order.faults[..] {
            *fault = None;
        }
        order
    }

    pub(crate) fn schedule(
        &self,
        needs: &[BTreeSet<usize>],
        work: &(dyn Fn(usize) -> Outcome + Sync),
    ) -> Vec<Outcome> {
        schedule(needs, self.jobs, self.launcher.console.interrupt(), work)
    }

    /// A line for each root that was picked. `successes` are the words for `Done` and `Changed`.
    pub fn summary(&self, outcomes: &[Outcome], successes: [&str; 2]) -> String {
        let line = |(name, outcome): (&String, &Outcome)| {
            let state = match outcome {
                Outcome::Unaffected => return None,
                Outcome::Done => successes[0],
                Outcome::Changed => successes[1],
                Outcome::AwaitsApproval => "held for approval",
                Outcome::Failed => "failed",
                Outcome::HeldBack(by) => &format!("held back by {}", self.names[*by]),
                Outcome::NotStarted => "not started",
            };
            Some(format!("{name}: {state}"))
        };
        indented(self.names.iter().zip(outcomes).filter_map(line))
    }
}

const KILLED: &str = "Error: a signal ended the process.";

fn unstarted(error: &std::io::Error) -> String {
    format!("Error: cannot run wardian: {error}.")
}

struct Voice<'a> {
    fleet: &'a Fleet<'a>,
    root: usize,
}

impl Listener for Voice<'_> {
    fn show(&self, text: &str) {
        self.fleet.say(self.root, text);
    }

    fn answer(&self, question: &str) -> Option<String> {
        self.fleet.launcher.console.answer(&self.fleet.names[self.root], question)
    }
}
