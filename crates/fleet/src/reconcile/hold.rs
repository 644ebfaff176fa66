//! The plan that `reconcile` keeps for a root until it may be applied.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use wardian_approvals::{Assessment, Gates, PlanFile, Rules};
use wardian_grants::Settings;
use wardian_package::Digest;
use wardian_plan::{Change, SavedPlan};
use wardian_syntax::{Diagnostic, Diagnostics};

pub(super) const FRESH: &str = "fresh.plan";
pub(super) const HELD: &str = "held.plan";

#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub is_new: bool,
    /// What it lacks. With nothing here, it goes to `apply`, which checks every gate itself.
    pub missing: Vec<String>,
}

/// Makes the fresh plan the held one, unless that says the same and is not too old.
/// `read` gives a plan with the digest of its file.
pub fn weigh(
    dir: &Path,
    settings: &Settings,
    allow_deletions: bool,
    read: impl Fn(&Path) -> Result<(SavedPlan, Digest), Diagnostics>,
) -> Result<Standing, Diagnostics> {
    let (fresh_path, path) = (dir.join(FRESH), dir.join(HELD));
    let rules = Rules::default().and(settings).map_err(Diagnostic::from)?;
    let assess = |saved: &SavedPlan, digest| {
        let author = Gates::kept_in(saved)?.author;
        rules
            .assess_saved(PlanFile { path: &path, digest }, &saved.plan, author)
            .map_err(Diagnostic::from)
    };
    let (fresh, fresh_digest) = read(&fresh_path)?;
    let kept = match read(&path) {
        // The two differ only in age, so the same approvals must do as much for each.
        Ok((held, digest)) if is_same_plan(&held, &fresh) => {
            let met = |it: &Assessment| it.requirements.iter().filter(|it| it.is_met).count();
            let assessment = assess(&held, digest)?;
            (met(&assessment) >= met(&assess(&fresh, digest)?)).then_some(assessment)
        }
        _ => None,
    };
    let is_new = kept.is_none();
    let unkept = |error: io::Error| {
        Diagnostic::error(format!("Cannot keep {}", path.display()), error.to_string())
    };
    let assessment = match kept {
        Some(assessment) => discard(&fresh_path).map_err(unkept).map(|()| assessment)?,
        None => {
            discard(&path).and_then(|()| fs::rename(&fresh_path, &path)).map_err(unkept)?;
            assess(&fresh, fresh_digest)?
        }
    };
    let mut missing = if assessment.is_sufficient() { Vec::new() } else { assessment.lines() };
    if fresh.plan.deletes() && !allow_deletions {
        // A commit could add an approver of its own, so under a ceiling only the ceiling's count.
        let (trusted, file) = match settings.ceiling() {
            Some(ceiling) => (ceiling.settings(), "the ceiling"),
            None => (settings, "wardian.toml"),
        };
        let trusted = Rules::default().and(trusted).map_err(Diagnostic::from)?;
        if assessment.approvals.iter().all(|it| trusted.approver(&it.key).is_none()) {
            missing.push(format!(
                "It deletes or replaces an object, which takes one of the [approvers] in {file}, \
                 or --allow-deletions."
            ));
        }
    }
    Ok(Standing { is_new, missing })
}

/// Removes a plan and its approvals, if they are there.
pub(super) fn discard(plan: &Path) -> io::Result<()> {
    let approvals =
        wardian_files::if_present(fs::remove_dir_all(wardian_approvals::directory(plan)));
    approvals.and(wardian_files::remove(plan))
}

/// Whether two plans would do the same, on the same terms. Their times and commits do not count,
/// nor what a refresh found that leads to no change, so that a busy system does not void approvals.
fn is_same_plan(held: &SavedPlan, fresh: &SavedPlan) -> bool {
    fn terms(saved: &SavedPlan) -> impl PartialEq {
        let SavedPlan { plan, configuration, workspace, backend, .. } = saved;
        let acts = plan.changes.iter().filter(|change| !change.is_idle());
        let acts = acts.map(|Change { addr, previous, action, before, after, import, .. }| {
            (addr, previous, action, before, after, import.as_ref().map(|import| &import.id))
        });
        let outputs = plan.outputs.iter().map(|(name, output)| (name, &output.after));
        let state = (&plan.prior_state.lineage, plan.prior_state.serial);
        let digests = (&saved.lock_digest, &saved.grants_digest);
        let source = (configuration, &plan.variables, workspace, backend);
        (Vec::from_iter(acts), Vec::from_iter(outputs), state, digests, source)
    }
    let gates = Gates::kept_in(held).ok().zip(Gates::kept_in(fresh).ok());
    terms(held) == terms(fresh) && gates.is_some_and(|(held, fresh)| held.is_like(&fresh))
}
