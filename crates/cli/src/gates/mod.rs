//! What a plan has to pass before it is applied.

pub mod approvals;
pub mod findings;
mod policy;
pub mod record;
mod review;

use clap::builder::NonEmptyStringValueParser;
use wardian_approvals::history::Override;
use wardian_approvals::{Checkout, Gates, PlanFile, Signature, Waivers};
use wardian_package::Digest;
use wardian_plan::Plan;
use wardian_policy::{Level, Verdict};

pub use self::policy::{Options as PolicyOptions, locate, verdict, verdict_on_json};
pub use self::review::Review;
use crate::failure::Failure;
use crate::operation::Operation;
use crate::ui::Ui;

/// The options of a command that applies.
#[derive(clap::Args, Default)]
#[group(id = "gates")]
pub struct Options {
    #[command(flatten)]
    pub policies: PolicyOptions,
    /// Apply in spite of overridable policies, for this reason
    #[arg(long, value_name = "REASON", value_parser = NonEmptyStringValueParser::new())]
    pub override_policy: Option<String>,
}

/// How a plan got through its gates, for the record.
pub struct Passage {
    checkout: Checkout,
    digest: Option<Digest>,
    verdict: Verdict,
    approvals: Vec<Signature>,
    overrides: Vec<Override>,
}

/// Puts a plan to every gate. `reason` is that of `--override-policy`.
pub fn pass(
    gates: &Gates,
    operation: &Operation<'_>,
    (plan, file): (&Plan, Option<PlanFile<'_>>),
    reason: Option<&str>,
    ui: &Ui,
) -> Result<Passage, Failure> {
    let verdict = judge(gates, operation, plan, ui)?;
    let assessment = file.map(|file| gates.assess(file, plan)).transpose()?.unwrap_or_default();
    let Waivers { passes_policy, used: overrides } =
        Waivers::of(&assessment, (&verdict, gates), reason);
    if !passes_policy {
        enforce(&verdict, reason, ui)?;
    }
    match file {
        Some(file) => approvals::enforce(&assessment, file.path)?,
        None => approvals::refuse_unsaved(&gates.approvals, plan.deletes())?,
    }
    approvals::show(&assessment, ui);
    for Override { gate, reason, by } in &overrides {
        if let Some(name) = by {
            let summary = format_args!("An emergency passes the {gate} gate");
            ui.warn(summary, format_args!("{name}: {reason}"));
        }
    }
    let (checkout, digest) = (gates.checkout(), file.map(|file| file.digest));
    Ok(Passage { checkout, digest, verdict, approvals: assessment.approvals, overrides })
}

/// Shows what the policies make of a plan.
pub fn judge(
    gates: &Gates,
    operation: &Operation<'_>,
    plan: &Plan,
    ui: &Ui,
) -> Result<Verdict, Failure> {
    if !gates.has_policies() {
        return Ok(Verdict::default());
    }
    let verdict = verdict(gates, &operation.project, (plan, &operation.storage.workspace), ui)?;
    findings::show(&verdict, ui);
    Ok(verdict)
}

pub fn enforce(verdict: &Verdict, reason: Option<&str>, ui: &Ui) -> Result<(), Failure> {
    let advice = match (verdict.blocks(), reason) {
        (None, _) => return Ok(()),
        (Some(Level::Overridable), Some(reason)) => {
            ui.warn("Policies overridden", reason);
            return Ok(());
        }
        (Some(Level::Overridable), None) => {
            "Change the configuration, add an exception to wardian.toml, or apply with \
             --override-policy REASON."
        }
        _ => {
            "A mandatory rule cannot be overridden. Change the configuration, or add an exception \
             to the file that names its policy set."
        }
    };
    Err(Failure::new("The plan is denied by policy", advice))
}
