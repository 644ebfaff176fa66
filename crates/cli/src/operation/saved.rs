//! Saved plans: what goes into one, and when it may still be applied.

use std::path::Path;

use wardian_engine::{Inputs, PlanOptions};
use wardian_lang::inputs;
use wardian_package::Digest;
use wardian_plan::{Plan, SavedPlan};

use super::Operation;
use super::withheld::{is_withheld, withhold};
use crate::encryption;
use crate::failure::{Failure, OrFail};
use crate::gates::Policies;
use crate::options::Variables;
use crate::project::Project;
use crate::ui::Ui;

pub fn read(path: &Path, ui: &Ui) -> Result<SavedPlan, Failure> {
    read_digested(path, ui).map(|(saved, _)| saved)
}

/// The digest is of the very bytes that the plan is read from. The plan's own copy of the
/// encryption block is inside it, so the working directory's opens it.
pub fn read_digested(path: &Path, ui: &Ui) -> Result<(SavedPlan, Digest), Failure> {
    let unreadable = |error| {
        Failure::new("Cannot read the saved plan", format_args!("{} {error}", path.display()))
    };
    let cipher = encryption::here(ui)?.plan();
    SavedPlan::read_seeing(path, cipher.as_deref(), |it| Digest::of(it)).map_err(unreadable)
}

/// Hands the plan back, which saves copying it.
pub fn write(
    path: &Path,
    mut plan: Plan,
    policies: &Policies,
    operation: &Operation<'_>,
) -> Result<Plan, Failure> {
    let Operation { project, storage, .. } = operation;
    let variables = plan.variables.clone();
    let saved = SavedPlan {
        configuration: withhold(&project.config, storage, &mut plan),
        plan,
        workspace: storage.workspace.as_str().into(),
        backend: storage.settings(),
        lock_digest: project.providers.installed.lock_digest(),
        grants_digest: project.rights().settings().digest(),
        policies: policies.saved(operation.ui),
    };
    saved
        .write(path, storage.encryption.plan().as_deref())
        .or_fail(format_args!("Cannot save the plan to {}", path.display()))?;
    Ok(Plan { variables, ..saved.plan })
}

/// Refuses a plan that no longer says what would happen, or that `options` ask something else of.
pub fn check(
    saved: &SavedPlan,
    operation: &Operation<'_>,
    options: &PlanOptions,
) -> Result<(), Failure> {
    let plan = &saved.plan;
    if plan.errored {
        let detail = "Planning failed, so this plan is incomplete. Fix the errors and plan again.";
        return Err(Failure::new("Cannot apply an incomplete plan", detail));
    }
    if !options.agree_with(plan) {
        let detail = "A saved plan is applied whole, as it was made. Give -destroy, -refresh-only, \
                      -replace, -target and -exclude to `wardian plan`.";
        return Err(Failure::new("Incompatible options", detail));
    }
    let Operation { project: Project { config, providers, .. }, storage, session, .. } = operation;
    let digests = (&*providers.installed.lock_digest(), &*providers.rights.settings().digest());
    if let Some(reason) = saved.staleness(storage.workspace.as_str(), session.state(), digests) {
        return Err(Failure::new("Saved plan is stale", format_args!("{reason}. Plan again.")));
    }
    config.walk().try_for_each(|module| providers.installed.verify_module(&module.path))?;
    // Loading a provider verifies it, which must come before the state is touched.
    providers.all_schemas(&plan.prior_state).map(drop)
}

/// The ephemeral variables, which no plan holds. Options may repeat the others but not change them.
pub fn ephemeral_inputs(
    plan: &Plan,
    project: &Project<'_>,
    variables: &Variables,
    ui: &Ui,
) -> Result<Inputs, Failure> {
    let root = &project.config.module;
    let (flagged, diagnostics) = inputs::from_flags(root, ui.sources(), &variables.0);
    ui.check(diagnostics)?;
    for (name, input) in &flagged {
        let planned = plan.variables.get(name).filter(|value| !is_withheld(value));
        let Some((planned, variable)) = planned.zip(root.variables.get(name)) else { continue };
        if variable.constraint.apply(planned).ok() != variable.constraint.apply(&input.value).ok() {
            let detail = format!(
                "The plan was made with another value of var.{name}. Leave the option out, or plan again."
            );
            return Err(Failure::new(
                "Cannot change a variable when applying a saved plan",
                detail,
            ));
        }
    }
    if !root.variables.values().any(|variable| variable.ephemeral) {
        return Ok(Inputs::new());
    }
    let mut inputs = project.given_inputs()?;
    inputs.retain(|name, _| root.variables.get(name).is_some_and(|variable| variable.ephemeral));
    project.ask_for(&mut inputs, |variable| plan.ephemeral_variables.contains(&variable.name))?;
    match plan.ephemeral_variables.iter().find(|name| !inputs.contains_key(*name)) {
        None => Ok(inputs),
        Some(name) => Err(Failure::new(
            "No value for an ephemeral variable",
            format_args!(
                "A plan does not hold var.{name}. Set it again, with -var or TF_VAR_{name}."
            ),
        )),
    }
}
