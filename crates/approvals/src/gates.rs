//! The policies and the rules about approvals, together.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wardian_grants::{Grantee, Settings};
use wardian_package::PublicKey;
use wardian_plan::{Plan, SavedPlan};
use wardian_policy::{
    Declaration, Declared, Exception, Files, PolicySet, Source, Subject, Terms, Verdict,
};
use wardian_state::Workspace;
use wardian_syntax::Diagnostic;

use crate::{Assessment, Checkout, PlanFile, Rules};

const UNUSABLE: &str = "Cannot check the policies";

type Result<T> = std::result::Result<T, Diagnostic>;

/// What a plan is held to. A saved plan keeps this, so that its apply meets the same gates.
#[derive(Default, Serialize, Deserialize)]
pub struct Gates {
    pub(crate) sets: Vec<PolicySet>,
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

impl Gates {
    pub fn kept_in(saved: &SavedPlan) -> Result<Self> {
        serde_json::from_str(&saved.policies).map_err(under("The saved plan is damaged"))
    }

    /// As a plan by `author` is to keep them.
    pub fn saved(&self, author: Option<PublicKey>) -> String {
        let mut saved = json!(self);
        saved["checkout"] = json!(self.checkout());
        saved["author"] = json!(author);
        saved.to_string()
    }

    /// Adds those of the settings, these directories of policies and this cost report. `package`
    /// reads the policies that are installed for an address.
    pub fn and(
        mut self,
        settings: &Settings,
        (directories, cost): (&[PathBuf], Option<&Path>),
        package: &dyn Fn(&str) -> Result<Files>,
    ) -> Result<Self> {
        let Declared { sets, exceptions } =
            Declared::read(settings).map_err(under("Invalid wardian.toml"))?;
        let given = directories.iter().map(|dir| Declaration {
            source: Source::Directory(dir.clone()),
            terms: Terms::default(),
        });
        for Declaration { source, terms } in sets.into_iter().chain(given) {
            let (name, files) = match source {
                Source::Starter => ("starter".into(), Files::starter()),
                Source::Directory(dir) => {
                    let here = env::current_dir().unwrap_or_default();
                    let name = dir.strip_prefix(here).unwrap_or(&dir).display().to_string();
                    (name, Files::read(&dir).map_err(under(UNUSABLE))?)
                }
                Source::Package { address, .. } => (address.clone(), package(&address)?),
            };
            if !self.sets.iter().any(|set| (&set.files, &set.terms) == (&files, &terms)) {
                self.sets.push(PolicySet { name, files, terms });
            }
        }
        if let Some(path) = cost {
            self.cost = Some(read_cost(path, self.has_policies())?);
        }
        Ok(Self { approvals: self.approvals.and(settings)?, exceptions, ..self })
    }

    pub fn has_policies(&self) -> bool {
        !self.sets.is_empty()
    }

    pub fn checkout(&self) -> Checkout {
        let here = || Checkout::of(&env::current_dir().unwrap_or_default());
        self.checkout.clone().unwrap_or_else(here)
    }

    /// Whether two plans were held to the same, by the same author, at whatever commits.
    pub fn is_like(&self, other: &Self) -> bool {
        let terms = |it: &Self| json!((&it.sets, &it.cost, &it.approvals, it.author));
        terms(self) == terms(other)
    }

    /// Only a policy that looks at the locked versions' marks makes a plan wait for the registries.
    pub fn looks_at_marks(&self) -> bool {
        let looks_at = |mark| self.sets.iter().any(|set| set.files.mention(mark));
        ["deprecated", "yanked", "revoked"].into_iter().any(looks_at)
    }

    /// Puts a plan, as `show -json` prints it, to the policies.
    pub fn judge(
        &self,
        (plan, workspace): (&[u8], &Workspace),
        lock: Value,
        settings: &Settings,
    ) -> Result<Verdict> {
        let mut facts =
            json!({ "workspace": workspace.as_str(), "lock": lock, "grants": grants(settings) });
        self.cost.iter().for_each(|cost| facts["cost"] = cost.clone());
        let today = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date();
        let subject = Subject::new(plan, &facts).map_err(under(UNUSABLE))?;
        wardian_policy::check(&self.sets, &self.exceptions, &subject, today)
            .map_err(under(UNUSABLE))
    }

    /// Weighs the approvals beside the plan's file.
    pub fn assess(&self, file: PlanFile<'_>, plan: &Plan) -> Result<Assessment> {
        Ok(self.approvals.assess_saved(file, plan, self.author)?)
    }
}

/// A report without its totals would pass every gate on cost.
fn read_cost(path: &Path, has_policies: bool) -> Result<Value> {
    let summary = &format!("Cannot use the cost report {}", path.display());
    if !has_policies {
        return Err(Diagnostic::error(
            summary,
            "Only policies read it, and there are none. Give --policy.",
        ));
    }
    let text = fs::read_to_string(path).map_err(under(summary))?;
    let report: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(under(summary))?;
    if !report["projects"].is_array() || report.get("diffTotalMonthlyCost").is_none() {
        let detail = "It is not what `infracost breakdown --format json` or `infracost diff --format json` prints.";
        return Err(Diagnostic::error(summary, detail));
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

/// Makes an error's own text the detail under this summary.
fn under<E: Display>(summary: &str) -> impl FnOnce(E) -> Diagnostic {
    move |error| Diagnostic::error(summary, error.to_string())
}
