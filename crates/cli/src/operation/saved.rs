//! Saved plans: what goes into one, and when it may still be applied.

use std::path::Path;

use wardian_approvals::Gates;
use wardian_engine::{Inputs, PlanOptions};
use wardian_lang::{Module, inputs};
use wardian_package::Digest;
use wardian_plan::withheld::{self, Secrets};
use wardian_plan::{Plan, SavedPlan};
use wardian_resolve::signing_key;
use wardian_syntax::Sources;

use super::Operation;
use crate::failure::{Failure, OrFail};
use crate::options::Variables;
use crate::project::Project;
use crate::ui::Ui;
use crate::{encryption, storage};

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
    gates: &Gates,
    operation: &Operation<'_>,
) -> Result<Plan, Failure> {
    let Operation { project, storage, .. } = operation;
    let variables = plan.variables.clone();
    let is_setting = &|name: &str, value: &_| storage.setup.is_secret(name, value);
    let secrets = Secrets { values: storage.setup.secrets(), is_setting };
    let key = operation.ui.home().ok().and_then(|home| signing_key(home).ok());
    let saved = SavedPlan {
        configuration: withheld::withhold(&project.config, &secrets, &mut plan),
        plan,
        workspace: storage.workspace.as_str().into(),
        backend: storage.settings(),
        lock_digest: project.providers.installed.lock_digest(),
        grants_digest: project.rights().settings().digest(),
        policies: gates.saved(key.map(|key| key.public())),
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

/// Takes the variables that were withheld from the options, the environment or the working directory.
pub fn restore_withheld(plan: &mut Plan, project: &Project<'_>) -> Result<(), Failure> {
    Ok(withheld::restore(plan, &project.config, |name| {
        if let Some(input) = project.given_inputs()?.remove(name) {
            return Ok(Some(input.value));
        }
        let (mut here, _) = Module::parse(&Sources::default(), &storage::root_files()?);
        Ok(here.variables.remove(name).and_then(|variable| variable.default))
    })?)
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
    withheld::check_unchanged(plan, root, &flagged)?;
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
