//! What a plan has to pass before it is applied.

pub mod findings;
mod policy;

use clap::builder::NonEmptyStringValueParser;
use wardian_plan::Plan;
use wardian_policy::{Level, Verdict};

pub use self::policy::{Options as PolicyOptions, Policies, locate};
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

/// Shows what the policies make of a plan.
pub fn judge(
    policies: &Policies,
    operation: &Operation<'_>,
    plan: &Plan,
    ui: &Ui,
) -> Result<Verdict, Failure> {
    if policies.is_empty() {
        return Ok(Verdict::default());
    }
    let verdict = policies.judge(ui, &operation.project, plan, &operation.storage.workspace)?;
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
