//! Puts a plan to the policies that the command line, `wardian.toml` and the ceiling name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use wardian_approvals::Gates;
use wardian_lang::Config;
use wardian_plan::{Plan, SavedPlan};
use wardian_policy::{Place, Verdict};
use wardian_report::json;
use wardian_state::Workspace;
use wardian_syntax::Sources;

use crate::failure::Failure;
use crate::project::Project;
use crate::providers::Providers;
use crate::ui::Ui;

#[derive(clap::Args, Default)]
#[group(id = "policies")]
pub struct Options {
    /// Hold the plan to the Rego policies in this directory too; can be repeated
    #[arg(long, value_name = "DIR")]
    policy: Vec<PathBuf>,
    /// Show policies this report, in Infracost's JSON format
    #[arg(long, value_name = "FILE")]
    cost: Option<PathBuf>,
}

impl Options {
    /// The gates that are asked for now, on top of those that a saved plan was held to.
    pub fn gates(
        &self,
        saved: Option<&SavedPlan>,
        providers: &Providers,
    ) -> Result<Gates, Failure> {
        let kept = saved.map(Gates::kept_in).transpose()?.unwrap_or_default();
        let given = (&self.policy[..], self.cost.as_deref());
        let package = |address: &str| providers.installed.policies(address);
        Ok(kept.and(providers.rights.settings(), given, &package)?)
    }
}

pub fn verdict(
    gates: &Gates,
    Project { config, providers, .. }: &Project<'_>,
    (plan, workspace): (&Plan, &Workspace),
    ui: &Ui,
) -> Result<Verdict, Failure> {
    let mut text = Vec::new();
    json::plan(&mut text, plan, config, &providers.all_schemas(&plan.prior_state)?)?;
    let mut verdict = verdict_on_json(gates, providers, (&text, workspace))?;
    locate(&mut verdict, config, ui.sources());
    Ok(verdict)
}

/// For a plan as `show -json` prints it, which may be a stock client's.
pub fn verdict_on_json(
    gates: &Gates,
    providers: &Providers,
    plan: (&[u8], &Workspace),
) -> Result<Verdict, Failure> {
    let lock = providers.installed.describe_lock(gates.looks_at_marks())?;
    Ok(gates.judge(plan, lock, providers.rights.settings())?)
}

/// Points each finding at the block of its first address.
pub fn locate(verdict: &mut Verdict, config: &Config, sources: &Sources) {
    if verdict.findings.is_empty() {
        return;
    }
    let modules: BTreeMap<_, _> =
        config.walk().map(|config| (&config.path, &config.module)).collect();
    let place = |address: &str| {
        let instance: wardian_addr::ResourceInstance = address.parse().ok()?;
        let span = modules.get(&instance.module.path())?.resources.get(&instance.resource)?.span;
        let line = sources.position(span.file, span.start).line.try_into().ok()?;
        Some(Place { file: sources.name(span.file).to_string(), line })
    };
    for finding in &mut verdict.findings {
        finding.at = finding.addresses.first().and_then(|address| place(address));
    }
}
