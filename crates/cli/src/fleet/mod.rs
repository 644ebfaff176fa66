//! The roots under a directory, and a `wardian` process for each.

pub mod step;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};

use serde::de::DeserializeOwned;
use wardian_fleet::child::{self, Listener};
use wardian_fleet::reconcile::REPOSITORY_VARIABLE;
use wardian_fleet::{Links, Order, Outcome, in_parallel, schedule};
use wardian_grants::CEILING_VARIABLE;
use wardian_lang::VarFlag;
use wardian_report::text::printable;
use wardian_roots::{LocalModule, Survey, real_path};
use wardian_text::indented;

use crate::failure::{Failure, OrFail};
use crate::options::Variables;
use crate::storage;
use crate::ui::Ui;

/// A root mostly waits for the network, so even a small machine runs several.
const FEWEST_JOBS: usize = 4;
/// These may hold paths that are relative to where the user is, which a child process is not.
const PATH_VARIABLES: [&str; 4] =
    [CEILING_VARIABLE, "WARDIAN_HOME", "WARDIAN_COMPILE_CACHE", "TF_CLI_CONFIG_FILE"];

pub fn absolute_variables(ui: &Ui) -> Vec<(&'static str, OsString)> {
    let absolute = |name| {
        let path = env::var_os(name).filter(|path| !path.is_empty())?;
        Some((name, ui.launch_dir().join(path).into_os_string()))
    };
    PATH_VARIABLES.into_iter().filter_map(absolute).collect()
}

#[derive(clap::Args)]
#[group(id = "fleet")]
pub struct Options {
    /// Leave out the roots in this directory and below it; can be repeated
    #[arg(long, value_name = "DIR")]
    skip: Vec<PathBuf>,
    /// Work on at most this many roots at once [default: the number of cores, and at least 4]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    variables: Variables,
}

/// Roots are known by their indices.
pub struct Fleet<'a> {
    ui: &'a Ui,
    top: &'a Path,
    pub roots: Vec<&'a LocalModule>,
    pub names: Vec<String>,
    pub jobs: usize,
    /// `-var` and `-var-file`, for the commands that take them.
    pub variables: Vec<OsString>,
    pub environment: Vec<(&'static str, OsString)>,
    program: PathBuf,
}

/// `dir` is relative to the working directory.
pub fn survey(dir: &Path, ui: &Ui) -> Result<Survey, Failure> {
    let top = dir.canonicalize().or_fail(format_args!("Cannot search {}", dir.display()))?;
    let survey = Survey::of(&top, &[Path::new(".")]);
    ui.check(survey.unreadable.clone()).map(|()| survey)
}

impl<'a> Fleet<'a> {
    pub fn new(
        ui: &'a Ui,
        survey: &'a Survey,
        mut roots: Vec<&'a LocalModule>,
        options: &Options,
    ) -> Result<Self, Failure> {
        let top = survey.top();
        for dir in &options.skip {
            let skipped = real_path(&top.join(dir));
            if !skipped.is_dir() {
                let detail = format!("{} has no directory {}.", top.display(), dir.display());
                return Err(Failure::new("Invalid --skip", detail));
            }
            roots.retain(|root| !top.join(root.dir()).starts_with(&skipped));
        }
        if roots.is_empty() {
            let detail = format!("There are no .tf files to run in {} or below it.", top.display());
            return Err(Failure::new("No root modules", detail));
        }
        if roots.len() > 1
            && (storage::data_dir().is_absolute() || storage::data_dir().starts_with(".."))
        {
            let detail = "Each root needs its own. Unset it, or make it a path inside a root.";
            return Err(Failure::new("TF_DATA_DIR would be shared", detail));
        }
        let flag = |flag: &VarFlag| match flag {
            VarFlag::Var(text) => format!("--var={text}").into(),
            VarFlag::File(path) => OsString::from_iter(["--var-file=".as_ref(), path.as_os_str()]),
        };
        let cores = || thread::available_parallelism().map_or(1, NonZeroUsize::get);
        ui.catch_interrupts()?;
        Ok(Self {
            ui,
            top,
            names: roots.iter().map(|it| printable(&it.dir().to_string_lossy()).into()).collect(),
            roots,
            jobs: options.jobs.map_or_else(|| cores().max(FEWEST_JOBS), NonZeroUsize::get),
            variables: options.variables.0.iter().map(flag).collect(),
            environment: absolute_variables(ui),
            program: env::current_exe().or_fail("Cannot find this program")?,
        })
    }

    pub fn dir(&self, root: usize) -> PathBuf {
        self.top.join(self.roots[root].dir()).components().collect()
    }

    /// `wardian`, in a root, with the variables after these words.
    pub fn command(&self, root: usize, words: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(self.dir(root)).args(words).args(&self.variables);
        command.envs(self.environment.iter().cloned()).env_remove(REPOSITORY_VARIABLE);
        if let Some(file) = self.ui.audit_file() {
            command.arg("--audit").arg(std::path::absolute(file).unwrap_or_default());
        }
        command
    }

    /// Runs one of the [`step`]s. An error is what the process had to say.
    pub fn ask<T: DeserializeOwned>(&self, command: Command) -> Result<T, String> {
        let (code, answer, said) = self.capture(command);
        serde_json::from_str(&answer).ok().filter(|_| code == Some(0)).ok_or(said)
    }

    /// The exit code, and both streams.
    pub fn capture(&self, mut command: Command) -> (Option<i32>, String, String) {
        command.arg("--input=false");
        match child::capture(command, self.ui.interrupt_flag()) {
            Ok(ended) => {
                let said = ended.stderr + if ended.code.is_none() { KILLED } else { "" };
                (ended.code, String::from_utf8_lossy(&ended.stdout).into_owned(), said)
            }
            Err(error) => (None, String::new(), unstarted(&error)),
        }
    }

    /// Shows a process's output under the root's name, and gives its exit code.
    pub fn relay(&self, root: usize, mut command: Command, may_ask: bool) -> Option<i32> {
        command.args((!may_ask).then_some("--input=false"));
        let ended = child::relay(command, self.ui.interrupt_flag(), &Voice { fleet: self, root });
        match &ended {
            Ok(Some(_)) => {}
            Ok(None) => self.say(root, KILLED),
            Err(error) => self.say(root, &unstarted(error)),
        }
        ended.ok().flatten()
    }

    /// The lines come out together, whatever other roots are saying.
    pub fn say(&self, root: usize, text: &str) {
        // `Out` keeps its errors for the end.
        _ = self.ui.out().write_all(self.labelled(root, text).as_bytes());
        self.ui.flush();
    }

    pub fn labelled(&self, root: usize, text: &str) -> String {
        let line = |line| format!("[{}] {line}", self.names[root]).trim_end().to_owned() + "\n";
        text.trim_matches('\n').lines().map(line).collect()
    }

    /// Work on every root, in no order.
    pub fn each<T: Send + Sync>(
        &self,
        work: &(dyn Fn(usize) -> T + Sync),
    ) -> Result<Vec<T>, Failure> {
        let results = in_parallel(self.roots.len(), self.jobs, self.ui.interrupt_flag(), work);
        self.ui.check_interrupt().map(|()| results.unwrap_or_default())
    }

    /// `verb` is the command whose `TF_CLI_ARGS` may set variables.
    pub fn links(&self, root: usize, verb: &str) -> Links {
        let command = self.command(root, &["step", "links", verb]);
        let broken = |said| Links { errors: Some(said), ..Links::default() };
        self.ask(command).unwrap_or_else(broken)
    }

    /// A single root needs no order, so it is left to report its own errors.
    pub fn order(&self, links: &[Links]) -> Order {
        let mut order = Order::of(&self.names, links);
        if let [fault] = &mut order.faults[..] {
            *fault = None;
        }
        order
    }

    pub fn schedule(
        &self,
        needs: &[BTreeSet<usize>],
        work: &(dyn Fn(usize) -> Outcome + Sync),
    ) -> Vec<Outcome> {
        schedule(needs, self.jobs, self.ui.interrupt_flag(), work)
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
        let (ui, name) = (self.fleet.ui, &self.fleet.names[self.root]);
        let prompt = format_args!("\nFor {name}:");
        // Any other question is for a variable, which may be a secret.
        let is_approval = question.ends_with("to approve.");
        if is_approval { ui.ask(prompt) } else { ui.ask_secret(prompt) }.ok().flatten()
    }
}
