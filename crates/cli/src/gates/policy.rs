//! Puts a plan to the policies that the command line, `wardian.toml` and the ceiling name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wardian_approvals::{Checkout, Rules};
use wardian_grants::{Grantee, Settings};
use wardian_lang::Config;
use wardian_package::PublicKey;
use wardian_plan::{Plan, SavedPlan};
use wardian_policy::{
    Declaration, Declared, Exception, Files, Place, PolicySet, Source, Subject, Terms, Verdict,
};
use wardian_report::json;
use wardian_resolve::{Installed, signing_key};
use wardian_state::Workspace;
use wardian_syntax::Sources;

use super::approvals;
use crate::failure::{Failure, OrFail};
use crate::project::Project;
use crate::providers::Providers;
use crate::ui::Ui;

const UNUSABLE: &str = "Cannot check the policies";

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

/// What a plan is held to. A saved plan keeps this, so that its apply meets the same gates.
#[derive(Default, Serialize, Deserialize)]
pub struct Policies {
    sets: Vec<PolicySet>,
    cost: Option<Value>,
    pub approvals: Rules,
    /// Where a saved plan was made.
    checkout: Option<Checkout>,
    /// The key of whoever made it. Approvals cover it, since they sign the whole file.
    pub author: Option<PublicKey>,
    /// Never saved: they count as they stand at the time of the check.
    #[serde(skip)]
    exceptions: Vec<Exception>,
}

impl Policies {
    pub fn of(options: &Options, providers: &Providers) -> Result<Self, Failure> {
        Self::default().and(options, providers)
    }

    /// Those that a plan was held to, and those that are asked for now.
    pub fn of_saved(
        saved: &SavedPlan,
        options: &Options,
        providers: &Providers,
    ) -> Result<Self, Failure> {
        Self::kept_in(saved)?.and(options, providers)
    }

    pub fn kept_in(saved: &SavedPlan) -> Result<Self, Failure> {
        serde_json::from_str(&saved.policies).or_fail("The saved plan is damaged")
    }

    pub fn saved(&self, ui: &Ui) -> String {
        let mut saved = json!(self);
        saved["checkout"] = json!(self.checkout());
        let key = ui.home().ok().and_then(|home| signing_key(home).ok());
        saved["author"] = json!(key.map(|key| key.public()));
        saved.to_string()
    }

    pub fn checkout(&self) -> Checkout {
        let here = || Checkout::of(&env::current_dir().unwrap_or_default());
        self.checkout.clone().unwrap_or_else(here)
    }

    pub fn sets(&self) -> &[PolicySet] {
        &self.sets
    }

    fn and(mut self, options: &Options, providers: &Providers) -> Result<Self, Failure> {
        let (settings, installed) = (providers.rights.settings(), &providers.installed);
        let Declared { sets, exceptions } =
            Declared::read(settings).or_fail("Invalid wardian.toml")?;
        let given = options.policy.iter().map(|dir| Declaration {
            source: Source::Directory(dir.clone()),
            terms: Terms::default(),
        });
        for Declaration { source, terms } in sets.into_iter().chain(given) {
            let (name, files) = read(source, installed)?;
            if !self.sets.iter().any(|set| (&set.files, &set.terms) == (&files, &terms)) {
                self.sets.push(PolicySet { name, files, terms });
            }
        }
        if let Some(path) = &options.cost {
            self.cost = Some(read_cost(path, !self.is_empty())?);
        }
        let approvals = self.approvals.and(settings).or_fail(approvals::UNUSABLE)?;
        Ok(Self { approvals, exceptions, ..self })
    }

    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    pub fn judge(
        &self,
        ui: &Ui,
        project: &Project<'_>,
        plan: &Plan,
        workspace: &Workspace,
    ) -> Result<Verdict, Failure> {
        let Project { config, providers, .. } = project;
        let mut text = Vec::new();
        json::plan(&mut text, plan, config, &providers.all_schemas(&plan.prior_state)?)?;
        let mut verdict = self.judge_json(&text, providers, workspace)?;
        locate(&mut verdict, config, ui.sources());
        Ok(verdict)
    }

    /// For a plan as `show -json` prints it, which may be a stock client's.
    pub fn judge_json(
        &self,
        plan: &[u8],
        providers: &Providers,
        workspace: &Workspace,
    ) -> Result<Verdict, Failure> {
        // Only a policy that looks at the marks makes a plan wait for the registries.
        let looks_at = |mark| self.sets.iter().any(|set| set.files.mention(mark));
        let with_marks = ["deprecated", "yanked", "revoked"].into_iter().any(looks_at);
        let mut facts = json!({
            "workspace": workspace.as_str(),
            "lock": providers.installed.describe_lock(with_marks)?,
            "grants": grants(providers.rights.settings()),
        });
        self.cost.iter().for_each(|cost| facts["cost"] = cost.clone());
        let today = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date();
        let subject = Subject::new(plan, &facts).or_fail(UNUSABLE)?;
        wardian_policy::check(&self.sets, &self.exceptions, &subject, today).or_fail(UNUSABLE)
    }
}

fn read(source: Source, installed: &Installed) -> Result<(String, Files), Failure> {
    match source {
        Source::Starter => Ok(("starter".into(), Files::starter())),
        Source::Directory(dir) => {
            let here = env::current_dir().unwrap_or_default();
            let name = dir.strip_prefix(here).unwrap_or(&dir).display().to_string();
            Ok((name, Files::read(&dir).or_fail(UNUSABLE)?))
        }
        Source::Package { address, .. } => Ok((address.clone(), installed.policies(&address)?)),
    }
}

/// A report without its totals would pass every gate on cost.
fn read_cost(path: &Path, has_policies: bool) -> Result<Value, Failure> {
    let summary = format_args!("Cannot use the cost report {}", path.display());
    if !has_policies {
        return Err(Failure::new(
            summary,
            "Only policies read it, and there are none. Give --policy.",
        ));
    }
    let text = fs::read_to_string(path).or_fail(summary)?;
    let report: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).or_fail(summary)?;
    if !report["projects"].is_array() || report.get("diffTotalMonthlyCost").is_none() {
        let detail = "It is not what `infracost breakdown --format json` or `infracost diff --format json` prints.";
        return Err(Failure::new(summary, detail));
    }
    Ok(report)
}

fn grants(settings: &Settings) -> Value {
    let mut grants = json!({ "providers": {}, "modules": {} });
    for grantee in settings.grantees() {
        let table = if let Grantee::Provider(_) = grantee { "providers" } else { "modules" };
        grants[table][grantee.to_string()] = json!(settings.granted(&grantee));
    }
    grants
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
