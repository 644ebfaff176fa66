//! The steps that planning and applying are made of.

mod options;
pub mod saved;

use std::fs::File;
use std::num::NonZeroUsize;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, mem, thread};

pub use options::{Goal, RunOptions};
use wardian_engine::{Context, Inputs, Outcome, PlanOptions};
use wardian_plan::{Change, Plan, PlanMode};
use wardian_report::{Progress, Style, Tally, stream, text};
use wardian_state::{Session, Unresolved};
use wardian_syntax::{Diagnostic, Diagnostics};

use crate::failure::Failure;
use crate::options::LockOptions;
use crate::project::Project;
use crate::storage::{Storage, bullets};
use crate::ui::Ui;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const RESCUE_FILE: &str = "errored.tfstate";

/// The names that stock clients give these in a lock's description.
pub const PLANNING: &str = "OperationTypePlan";
pub const APPLYING: &str = "OperationTypeApply";

/// A project with its state locked.
pub struct Operation<'a> {
    ui: &'a Ui,
    pub project: Project<'a>,
    pub storage: Storage,
    pub session: Session,
    pub parallelism: Option<NonZeroUsize>,
    pub concise: bool,
}

impl<'a> Operation<'a> {
    pub fn begin(
        ui: &'a Ui,
        project: Project<'a>,
        storage: Storage,
        (lock, name): (&LockOptions, &str),
    ) -> Result<Self, Failure> {
        storage.protect(project.rights());
        let session = storage.open(ui, lock.locking(name))?;
        ui.catch_interrupts()?;
        Ok(Self { ui, project, storage, session, parallelism: None, concise: false })
    }

    pub fn with(self, options: &RunOptions) -> Self {
        Self { parallelism: options.parallelism, concise: options.concise, ..self }
    }

    /// Releases the lock. The process is about to end, so freeing the rest would only take time.
    pub fn end(self, plan: Plan) {
        mem::forget((self.session.into_state(), self.project, plan));
    }

    pub fn engine(&self) -> Engine<'_> {
        let Self { ui, project, storage, parallelism, concise, .. } = self;
        Engine { ui, project, storage, parallelism: *parallelism, concise: *concise }
    }

    /// The variables for a new plan. Without a configuration, only destroying makes sense.
    pub fn inputs(&self, mode: PlanMode) -> Result<Inputs, Failure> {
        if mode != PlanMode::Destroy {
            self.project.require_files()?;
        }
        self.project.inputs()
    }

    /// The plan is incomplete, and marked so, if the diagnostics hold an error.
    pub fn plan(&self, options: PlanOptions) -> Result<(Plan, Diagnostics), Failure> {
        let state = self.session.state().clone();
        let (planned, _) =
            self.engine().run(&|| (), |context| wardian_engine::plan(context, state, options));
        self.ui.check_interrupt()?;
        self.warn_of_unresolved();
        Ok(planned)
    }

    fn warn_of_unresolved(&self) {
        let others: Vec<_> = self.session.unresolved().filter(|op| !op.blocks_apply()).collect();
        if !others.is_empty() {
            let detail = format!(
                "An earlier apply never learned the result of:\n\n{}\n\nThese are safe to repeat, and \
                 this plan repeats those that are still needed.",
                bullets(others)
            );
            self.ui.warn("Operations were left in flight", detail);
        }
    }

    /// An import is the user's answer to an unresolved create. Returns the creates that are left.
    pub fn blockers(&mut self, plan: &Plan) -> Vec<Unresolved> {
        for change in plan.changes.iter().filter(|change| change.import.is_some()) {
            self.session.dismiss(&change.addr.instance);
        }
        self.session.unresolved().filter(|op| op.blocks_apply()).cloned().collect()
    }

    pub fn show(&self, plan: &Plan) -> Result<(), Failure> {
        let mut out = self.ui.out();
        if plan.errored && plan.changes.iter().all(Change::is_idle) {
            return Ok(());
        }
        if self.ui.is_streaming() {
            return Ok(stream::plan(&mut out, plan)?);
        }
        let schemas = self.project.providers.all_schemas(&plan.prior_state)?;
        Ok(text::plan(&mut out, plan, &self.project.config, &schemas, self.ui.style())?)
    }

    /// Carries out the plan and stores the state, also when some of it fails.
    pub fn apply(&mut self, plan: &Plan, ephemeral: &Inputs) -> Result<Tally, Failure> {
        let Self { ui, project, storage, session, parallelism, concise } = self;
        let engine = Engine { ui, project, storage, parallelism: *parallelism, concise: *concise };
        let recording = session.record(&plan.prior_state)?;
        let checkpoint = || {
            if let Err(error) = recording.checkpoint_if_due() {
                ui.warn("Cannot save a checkpoint; the journal still holds every result", error);
            }
        };
        let (Outcome { outputs, checks, mut diagnostics }, tally) = engine
            .run(&checkpoint, |context| {
                wardian_engine::apply(context, plan, ephemeral, &recording)
            });
        let declared = project.config.module.outputs.iter();
        let deprecations =
            declared.filter_map(|(name, it)| Some((name.clone(), it.deprecated.clone()?)));
        if let Err(error) = recording.finish(outputs, deprecations.collect(), checks) {
            diagnostics.push(rescue(session, &error));
        }
        if let Err(error) = session.check_may_apply() {
            diagnostics.push(Diagnostic::error("A create has no known result", error.to_string()));
        }
        ui.check(diagnostics)?;
        ui.check_interrupt().map(|()| tally)
    }

    pub fn show_outputs(&self) -> Result<(), Failure> {
        let (outputs, mut out) = (&self.session.state().outputs, self.ui.out());
        if self.ui.is_streaming() {
            stream::outputs(&mut out, outputs)?;
        } else if !outputs.is_empty() {
            self.ui.say("\nOutputs:\n");
            text::outputs(&mut out, outputs)?;
        }
        Ok(())
    }
}

/// Runs the engine with progress shown and an interrupt acknowledged.
pub struct Engine<'a> {
    ui: &'a Ui,
    project: &'a Project<'a>,
    storage: &'a Storage,
    parallelism: Option<NonZeroUsize>,
    concise: bool,
}

impl Engine<'_> {
    /// Another thread calls `regularly` for as long as the work takes.
    pub fn run<T>(
        &self,
        regularly: &(dyn Fn() + Sync),
        work: impl FnOnce(&Context) -> T,
    ) -> (T, Tally) {
        let ui = self.ui;
        let progress = match self.concise {
            true => Progress::text(io::sink(), Style::default()),
            false => ui.progress(),
        };
        let mut context = self.project.context(&self.storage.workspace, &progress);
        context.parallelism = self.parallelism.map_or(context.parallelism, NonZeroUsize::get);
        let (working, finished) = mpsc::channel::<()>();
        let watch = move || {
            let mut stopping = false;
            while finished.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if ui.is_interrupted() && !mem::replace(&mut stopping, true) {
                    ui.say("\nInterrupt received. Waiting for running operations; interrupt again to exit at once.");
                    ui.flush();
                }
                regularly();
            }
        };
        let result = thread::scope(|scope| {
            scope.spawn(watch);
            let _working = working;
            work(&context)
        });
        (result, progress.tally())
    }
}

/// The state could not be stored, so it goes to another file, which may be on another disk.
fn rescue(session: &Session, error: &wardian_state::Error) -> Diagnostic {
    let write = |file: &mut File| session.state().write(file).and_then(|()| file.sync_data());
    let advice = match wardian_state::write_private(RESCUE_FILE.as_ref(), write) {
        Ok(_) => format!("There is also a copy in {RESCUE_FILE}, for `wardian state push`."),
        Err(error) => format!("A copy could not be written to {RESCUE_FILE}: {error}."),
    };
    let detail = format!(
        "{error}\n\nFix that, and the next plan or apply recovers the results from the journal. {advice}"
    );
    Diagnostic::error("Failed to save the state", detail)
}
