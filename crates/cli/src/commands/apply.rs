//! `wardian apply`, `wardian destroy` and `wardian refresh`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use wardian_approvals::PlanFile;
use wardian_engine::{Inputs, PlanOptions};
use wardian_plan::{Plan, PlanMode};
use wardian_report::{Tally, stream, text};
use wardian_state::Backup;

use crate::failure::Failure;
use crate::gates::record::Recorder;
use crate::gates::{self, approvals};
use crate::operation::{APPLYING, Goal, Operation, RunOptions, saved};
use crate::options::WriteOptions;
use crate::project::Project;
use crate::storage::Storage;
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct Args {
    /// Do not ask before making changes
    #[arg(long)]
    pub auto_approve: bool,
    #[command(flatten)]
    pub goal: Goal,
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    write: WriteOptions,
    #[command(flatten)]
    gates: gates::Options,
}

#[derive(clap::Args)]
pub struct ArgsWithPlan {
    /// A plan that `wardian plan -out` saved, to apply without asking
    plan: Option<PathBuf>,
    #[command(flatten)]
    pub args: Args,
}

pub fn apply(ArgsWithPlan { plan, args }: ArgsWithPlan, ui: &Ui) -> Result<ExitCode, Failure> {
    run(args, plan.as_deref(), PlanMode::Normal, ui)
}

/// `implied` tells `destroy` and `refresh` from `apply`.
pub fn run(
    args: Args,
    file: Option<&Path>,
    implied: PlanMode,
    ui: &Ui,
) -> Result<ExitCode, Failure> {
    let Args { auto_approve, goal, run, write, gates: gating } = args;
    if run.json {
        ui.start_streaming()?;
    }
    let is_refresh = implied == PlanMode::RefreshOnly;
    if run.json && !auto_approve && file.is_none() && !is_refresh {
        let detail =
            "With -json Wardian cannot ask for approval. Give it a saved plan, or -auto-approve.";
        return Err(Failure::new("Plan file or auto-approve required", detail));
    }
    let options = goal.resolve(implied)?;
    let begin = |storage: Storage, project| {
        let storage = storage.writing(&write, Backup::Beside);
        Operation::begin(ui, project, storage, (&write.lock, APPLYING)).map(|it| it.with(&run))
    };
    let reason = gating.override_policy.as_deref();
    let (mut operation, plan, ephemeral, gates, passage);
    if let Some(path) = file {
        let (mut saved, digest) = saved::read_digested(path, ui)?;
        let project = Project::restore(ui, &saved.configuration, &run.variables)?;
        operation = begin(Storage::planned(ui, &saved.backend, project.encryption()?)?, project)?;
        operation.project.rights().protect(path);
        operation.project.providers.start_stock();
        saved::check(&saved, &operation, &options)?;
        ephemeral = saved::ephemeral_inputs(&saved.plan, &operation.project, &run.variables, ui)?;
        gates = gating.policies.gates(Some(&saved), &operation.project.providers)?;
        saved::restore_withheld(&mut saved.plan, &operation.project)?;
        plan = saved.plan;
        operation.check_may_apply(&plan)?;
        if run.json {
            stream::changes(&mut ui.out(), &plan)?;
        }
        let file = Some(PlanFile { path, digest });
        passage = gates::pass(&gates, &operation, (&plan, file), reason, ui)?;
    } else {
        let project = Project::load_to_plan(ui, &run.variables)?;
        operation = begin(project.storage()?, project)?;
        gates = gating.policies.gates(None, &operation.project.providers)?;
        approvals::refuse_unsaved(&gates.approvals, false)?;
        (plan, ephemeral) = plan_now(&mut operation, options, !is_refresh, ui)?;
        passage = gates::pass(&gates, &operation, (&plan, None), reason, ui)?;
        if plan.has_changes() && !auto_approve && !is_refresh && !approved(&operation, &plan, ui)? {
            ui.say(if plan.mode == PlanMode::Destroy {
                "Destroy cancelled."
            } else {
                "Apply cancelled."
            });
            return Ok(ExitCode::FAILURE);
        }
    }
    let conclude = |operation: Operation<'_>, plan: Plan, tally| {
        match (is_refresh, run.json) {
            (true, _) => {}
            (false, true) => stream::applied(&mut ui.out(), &plan, tally)?,
            (false, false) => text::applied(&mut ui.out(), &plan, tally, ui.style())?,
        }
        operation.show_outputs()?;
        operation.end(plan).map(|()| ExitCode::SUCCESS)
    };
    if gates.approvals.is_idle(&plan) {
        return conclude(operation, plan, Tally::default());
    }
    if plan.has_changes() {
        operation.check_may_write()?;
    }
    let mut recorder = Recorder::begin(passage, &operation, &plan, ui)?;
    let applied = operation.apply(&plan, &ephemeral);
    recorder.finish(applied.is_ok(), &operation.session);
    let concluded = applied.and_then(|tally| conclude(operation, plan, tally));
    recorder.announce();
    concluded
}

/// A plan without errors, and the values of its ephemeral variables.
fn plan_now(
    operation: &mut Operation<'_>,
    mut options: PlanOptions,
    show: bool,
    ui: &Ui,
) -> Result<(Plan, Inputs), Failure> {
    options.variables = operation.inputs(options.mode)?;
    let mut ephemeral = options.variables.clone();
    let (plan, diagnostics) = operation.plan(options)?;
    ephemeral.retain(|name, _| !plan.variables.contains_key(name));
    if !plan.errored {
        operation.check_may_apply(&plan)?;
    }
    if show {
        operation.show(&plan)?;
    }
    ui.check(diagnostics).map(|()| (plan, ephemeral))
}

fn approved(operation: &Operation<'_>, plan: &Plan, ui: &Ui) -> Result<bool, Failure> {
    let (question, effect) = match plan.mode {
        PlanMode::Normal => {
            ("Do you want to perform these actions", "perform the actions described above")
        }
        PlanMode::Destroy => (
            "Do you really want to destroy all resources",
            "delete the objects shown above. There is no undo",
        ),
        PlanMode::RefreshOnly => (
            "Do you want to record these changes",
            "write them to the state, and change no real object",
        ),
    };
    let place = match operation.storage.workspace.is_default() {
        true => String::new(),
        false => format!(" in workspace \"{}\"", operation.storage.workspace),
    };
    ui.confirm(format_args!("\n{question}{place}?\n  Wardian will {effect}."), "-auto-approve")
}
