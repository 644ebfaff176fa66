//! What a plan has to pass before it is applied.

pub mod approvals;
pub mod findings;
mod policy;
pub mod record;
mod review;

use clap::builder::NonEmptyStringValueParser;
use wardian_approvals::history::Override;
use wardian_approvals::{Assessment, Checkout, Signature};
use wardian_package::Digest;
use wardian_plan::Plan;
use wardian_policy::{Finding, Level, Standing, Verdict};

use self::approvals::PlanFile;
pub use self::policy::{Options as PolicyOptions, Policies, locate};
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
    policies: &Policies,
    operation: &Operation<'_>,
    (plan, file): (&Plan, Option<PlanFile<'_>>),
    reason: Option<&str>,
    ui: &Ui,
) -> Result<Passage, Failure> {
    let (rules, verdict) = (&policies.approvals, judge(policies, operation, plan, ui)?);
    let assessment = match file {
        Some(file) => approvals::assess(rules, file, plan, policies.author)?,
        None => Assessment::default(),
    };
    let is_overridden = |it: &Finding| reason.is_some() && it.level == Level::Overridable;
    let standing = verdict.with(Standing::Denied).filter(|finding| !is_overridden(finding));
    let needed = standing.map(|finding| policies.authority(finding)).max();
    let waives_policy = needed.is_some() && needed <= assessment.emergency;
    if !waives_policy {
        enforce(&verdict, reason, ui)?;
    }
    match file {
        Some(file) => approvals::enforce(&assessment, file.path)?,
        None => approvals::refuse_unsaved(rules, approvals::deletes(plan))?,
    }
    approvals::show(&assessment, ui);
    let waives_approvals = assessment.requirements.iter().any(|it| it.is_waived);
    let gates = [("policy", waives_policy), ("approvals", waives_approvals)];
    let waived = gates.into_iter().filter_map(|(gate, is_waived)| is_waived.then_some(gate));
    let mut overrides = Vec::from_iter(waived.flat_map(|gate| emergencies(gate, &assessment, ui)));
    if let Some(reason) = reason.filter(|_| verdict.with(Standing::Denied).any(is_overridden)) {
        overrides.push(Override { gate: "policy".into(), reason: reason.into(), by: None });
    }
    let (checkout, digest) = (policies.checkout(), file.map(|file| file.digest));
    Ok(Passage { checkout, digest, verdict, approvals: assessment.approvals, overrides })
}

/// Warns of each emergency that has been declared for a gate.
fn emergencies(gate: &str, assessment: &Assessment, ui: &Ui) -> Vec<Override> {
    let declared =
        assessment.approvals.iter().filter_map(|Signature { name, emergency, .. }| {
            let reason = emergency.clone()?;
            ui.warn(
                format_args!("An emergency passes the {gate} gate"),
                format_args!("{name}: {reason}"),
            );
            Some(Override { gate: gate.into(), reason, by: Some(name.clone()) })
        });
    declared.collect()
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
