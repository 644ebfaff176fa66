//! One round: fetch the branch, and plan and apply each root in its turn.

use std::fs;
use std::path::{Path, PathBuf};

use wardian_roots::real_path;
use wardian_syntax::{Diagnostic, Diagnostics};

use super::Checkout;
use super::hold::{self, FRESH, HELD, Standing};
use crate::fleet::CHANGES_PRESENT;
use crate::{Fleet, Launcher, Links, Outcome, survey};

pub struct Follower<'a> {
    pub launcher: Launcher<'a>,
    pub checkout: Checkout,
    /// Only the roots in this directory of the repository, and below it, are followed.
    pub path: PathBuf,
    pub allow_deletions: bool,
}

pub struct Round {
    pub commit: String,
    pub outcomes: Vec<Outcome>,
    /// A line for each root.
    pub summary: String,
}

impl Follower<'_> {
    pub fn round(&self) -> Result<Round, Diagnostics> {
        let Self { launcher, checkout, path, .. } = self;
        let commit = checkout.update(launcher.console.interrupt())?;
        let top = real_path(&checkout.tree().join(path));
        let within = top.strip_prefix(checkout.tree()).map_err(|_| {
            Diagnostic::error(
                "Invalid --path",
                "It leads out of the repository. Name a directory in it.",
            )
        })?;
        let survey = survey(&top)?;
        let fleet = Fleet::all(launcher, &survey)?;
        let prepared = fleet.each(&|root| {
            let (code, _, said) = fleet.capture(fleet.command(root, &["init", "--locked"]));
            ((code != Some(0)).then_some(said), fleet.links(root, "plan"))
        })?;
        let (uninstalled, links): (Vec<_>, Vec<_>) = prepared.into_iter().unzip();
        let order = fleet.order(&links);
        let outcomes = fleet.schedule(&order.forwards(), &|root| {
            let fault = uninstalled[root].clone().or_else(|| order.faults[root].clone());
            let plans = checkout.plans_of(&within.join(fleet.roots[root].dir()));
            let outcome = match fault.or_else(|| self.unsafe_state(&links[root])) {
                Some(fault) => Err(fault),
                None => self.settle(&fleet, root, &plans),
            };
            outcome.inspect_err(|said| fleet.say(root, said)).unwrap_or(Outcome::Failed)
        });
        Ok(Round { commit, summary: fleet.summary(&outcomes, ["in sync", "applied"]), outcomes })
    }

    fn unsafe_state(&self, links: &Links) -> Option<String> {
        let Some(home) = &links.home else { return links.errors.clone() };
        self.checkout.holds(Path::new(&home.location)).then(|| {
            "Error: this root's state would be a file in the checkout, and lost with it. Give it a \
             remote backend, or a local one with an absolute path on a disk that lasts."
                .into()
        })
    }

    /// Plans a root, and applies the plan if it may. An error is what there is to say of it.
    fn settle(&self, fleet: &Fleet<'_>, root: usize, plans: &Path) -> Result<Outcome, String> {
        let cannot_keep = |error| format!("Error: cannot use {}: {error}.", plans.display());
        fs::create_dir_all(plans).map_err(cannot_keep)?;
        let (fresh, held) = (plans.join(FRESH), plans.join(HELD));
        let mut plan = fleet.command(root, &["plan", "--detailed-exitcode", "--concise"]);
        plan.arg("--out").arg(&fresh);
        let (code, shown, said) = fleet.capture(plan);
        if code != Some(CHANGES_PRESENT) {
            hold::discard(&fresh).map_err(cannot_keep)?;
            if code != Some(0) {
                return Err(shown + &said);
            }
            return hold::discard(&held).map(|()| Outcome::Done).map_err(cannot_keep);
        }
        let mut weigh = fleet.command(root, &["step", "hold"]);
        weigh.arg(plans).args(self.allow_deletions.then_some("--allow-deletions"));
        let Standing { is_new, missing } = fleet.ask(weigh)?;
        if is_new {
            let actions = shown.split("\nSaved the plan to:").next().unwrap_or_default();
            fleet.say(root, &[actions, &said].concat());
        }
        if !missing.is_empty() {
            let (missing, dir) = (missing.join("\n  "), fleet.dir(root));
            let advice = format!("To approve it: wardian -chdir={dir:?} approve {held:?}");
            fleet.say(root, &format!("The plan is held.\n  {missing}\n{advice}"));
            return Ok(Outcome::AwaitsApproval);
        }
        if fleet.is_interrupted() {
            return Ok(Outcome::NotStarted);
        }
        let mut apply = fleet.command(root, &["apply"]);
        apply.arg(&held);
        if fleet.relay(root, apply, false) != Some(0) {
            return Ok(Outcome::Failed);
        }
        hold::discard(&held).map(|()| Outcome::Changed).map_err(cannot_keep)
    }
}
