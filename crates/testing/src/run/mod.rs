//! Plays test files: each run in order, and then the cleanup.

mod assert;
mod expect;
mod names;
mod overlay;
mod stage;
mod step;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Instant;

use wardian_engine::Context;
use wardian_lang::{Config, Inputs};
use wardian_state::State;
use wardian_syntax::Diagnostics;
use wardian_value::{Str, Value};

pub(crate) use self::stage::Leftovers;
use self::stage::Stage;
pub(crate) use self::step::Subject;
use crate::file::{Run, TestFile};
use crate::{FileResult, Given, Printer, RunResult, Status, Suite, Summary};

/// Gives the bytes of a state's file, encrypted if the project's own state would be.
pub type Seal<'a> = &'a dyn Fn(&State) -> Result<Vec<u8>, String>;

/// `context` is the root module's. Once its `stop` is set, only cleaning goes on.
pub fn run(
    suite: &Suite,
    given: &Given,
    context: &Context<'_>,
    seal: Seal<'_>,
    printer: &mut Printer<'_>,
) -> Vec<FileResult> {
    printer.begin(suite);
    let providers = &provider_names(&suite.attached_to(context.config));
    let play = |file| {
        let (inputs, (values, outputs, stages)) = (given.to(file), Default::default());
        Player { context, seal, providers, file, inputs, values, outputs, stages }.play(printer)
    };
    let results: Vec<_> = suite.files.iter().map(play).collect();
    printer.end(&Summary::of(&results));
    results
}

/// The name of each provider that some module of the tree uses.
fn provider_names(config: &Config) -> BTreeSet<Str> {
    let implied = config.required_providers().into_keys().map(|it| it.type_name().into());
    let declared = config.walk().flat_map(|it| it.module.required_providers.keys().cloned());
    implied.chain(declared).chain(["terraform".into()]).collect()
}

/// One file at work.
struct Player<'a> {
    context: &'a Context<'a>,
    seal: Seal<'a>,
    providers: &'a BTreeSet<Str>,
    file: &'a TestFile,
    inputs: &'a Inputs,
    /// The file's variables, so far as they have been needed.
    values: names::Cache,
    /// An object for each run that has ended.
    outputs: BTreeMap<Str, Value>,
    /// In the order in which they were last applied to.
    stages: Vec<(StateKey, Stage<'a>)>,
}

#[derive(PartialEq, Eq)]
enum StateKey {
    Root,
    Directory(PathBuf),
    Named(String),
}

impl StateKey {
    fn of(run: &Run) -> Self {
        match (&run.state_key, run.call.as_ref().zip(run.config.as_ref())) {
            (Some(key), _) if !key.is_empty() => Self::Named(key.clone()),
            (_, Some((call, config))) if call.is_local() => {
                Self::Directory(config.files.dir.clone())
            }
            (_, Some((call, _))) => Self::Named(call.source.clone()),
            (_, None) => Self::Root,
        }
    }
}

impl Player<'_> {
    fn play(mut self, printer: &mut Printer<'_>) -> FileResult {
        let path = &self.file.path;
        printer.file_progress(path, "starting", "in progress");
        let mut runs: Vec<RunResult> = Vec::new();
        for run in &self.file.runs {
            let is_skipped = self.context.stop.load(Ordering::Relaxed)
                || runs.last().is_some_and(|it| matches!(it.status, Status::Error | Status::Skip));
            let start = Instant::now();
            let ending = if is_skipped {
                step::Ending::new(Status::Skip, Diagnostics::default())
            } else {
                printer.run_started(path, &run.name);
                self.step(run)
            };
            let step::Ending { status, diagnostics, subject } = ending;
            let result =
                RunResult { name: run.name.clone(), status, diagnostics, elapsed: start.elapsed() };
            printer.run_ended(path, &result, subject.as_ref().map(|it| (it, self.context.plugins)));
            runs.push(result);
        }
        printer.file_progress(path, "teardown", "tearing down");
        let mut cleanup = Diagnostics::default();
        for (_, stage) in self.stages.into_iter().rev() {
            if let Err(leftovers) = stage.clean(self.context, self.seal) {
                printer.cleanup_failed(path, &leftovers);
                cleanup.extend(leftovers.diagnostics);
            }
        }
        let result = FileResult { path: path.clone(), runs, cleanup };
        printer.file_ended(&result);
        result
    }
}
