//! The steps that planning and applying are made of.

mod options;
pub mod saved;
pub mod session;

use std::num::NonZeroUsize;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, mem, thread};

pub use options::{Goal, RunOptions};
use wardian_engine::{Context, Inputs, Outcome, PlanOptions};
use wardian_plan::{Change, Plan, PlanMode};
use wardian_report::{Progress, Style, Tally, stream, text};
use wardian_state::{Error, Session, State};
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_text::indented;

use crate::failure::Failure;
use crate::options::LockOptions;
use crate::project::Project;
use crate::storage::Storage;
use crate::ui::Ui;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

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
        Ok(Self { ui, project, storage, session, parallelism: None, concise: false })
    }

    pub fn with(self, options: &RunOptions) -> Self {
        Self { parallelism: options.parallelism, concise: options.concise, ..self }
    }

    /// Releases the lock. The process is about to end, so freeing the rest would only take time.
    pub fn end(self, plan: Plan) -> Result<(), Failure> {
        mem::forget((self.session.close()?, self.project, plan));
        Ok(())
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
        self.session.check_lock()?;
        self.warn_of_unresolved();
        Ok(planned)
    }

    fn warn_of_unresolved(&self) {
        let others: Vec<_> = self.session.unresolved().filter(|op| !op.blocks_apply()).collect();
        if !others.is_empty() {
            let detail = format!(
                "An earlier apply did not finish, and the state may lack the result of:\n\n{}\n\nThese are safe to repeat, and \
                 this plan repeats those that are still needed.",
                indented(others)
            );
            self.ui.warn("Operations were left in flight", detail);
        }
    }

    /// An import is the user's answer to an unresolved create. Fails if any other is left.
    pub fn check_may_apply(&mut self, plan: &Plan) -> Result<(), Error> {
        for change in plan.changes.iter().filter(|change| change.import.is_some()) {
            self.session.dismiss(&change.addr.instance);
        }
        self.session.check_may_apply()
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

    /// A key service may hand out the key that reads the state, and refuse one to write with.
    pub fn check_may_write(&self) -> Result<(), Failure> {
        let sealed = State::default().seal(self.session.cipher());
        sealed.map(drop).map_err(|error| {
            Failure::new(error.summary(), format_args!("{error}\n\nNothing was applied."))
        })
    }

    /// Carries out the plan and stores the state, also when some of it fails.
    pub fn apply(&mut self, plan: &Plan, ephemeral: &Inputs) -> Result<Tally, Failure> {
        let Self { ui, project, storage, session, parallelism, concise } = self;
        let engine = Engine { ui, project, storage, parallelism: *parallelism, concise: *concise };
        let interval = session::checkpoint_interval()?;
        let intended = match session.is_remote() {
            true => {
                wardian_engine::intended(plan, &project.providers.all_schemas(&plan.prior_state)?)
            }
            false => Vec::new(),
        };
        ui.check_interrupt()?;
        let recording = session.record(&plan.prior_state)?;
        if let Err(error) = recording.announce(intended) {
            // If the write did arrive, other machines would suspect operations that never began.
            drop(recording);
            _ = session.flush();
            return Err(Failure::new(
                error.summary(),
                format_args!("{error}\n\nNothing was applied."),
            ));
        }
        let checkpoint = || {
            if let Err(error) = recording.checkpoint_if_due(interval) {
                ui.say(format_args!(
                    "\n{error}\nWaiting for running operations, and starting no more."
                ));
                ui.flush();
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
            diagnostics.push(session::rescue(session, &error));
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
                    ui.say("\nInterrupt received. Waiting for running operations; interrupt again to exit at once, which leaves them in flight.");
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
