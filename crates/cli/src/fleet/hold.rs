//! The plan that `reconcile` keeps for a root until it may be applied.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use wardian_approvals::{Assessment, Rules};
use wardian_fleet::reconcile::is_same_plan;
use wardian_plan::SavedPlan;

use crate::failure::{Failure, OrFail};
use crate::gates::Policies;
use crate::gates::approvals::{self, PlanFile, UNUSABLE};
use crate::operation::saved;
use crate::project;
use crate::ui::Ui;

pub const FRESH: &str = "fresh.plan";
pub const HELD: &str = "held.plan";

#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub is_new: bool,
    /// What it lacks. With nothing here, it goes to `apply`, which checks every gate itself.
    pub missing: Vec<String>,
}

/// Makes the fresh plan the held one, unless that says the same and is not too old.
pub fn weigh(dir: &Path, allow_deletions: bool, ui: &Ui) -> Result<Standing, Failure> {
    let (fresh_path, path) = (dir.join(FRESH), dir.join(HELD));
    let settings = project::settings(ui)?;
    let rules = Rules::default().and(&settings).or_fail(UNUSABLE)?;
    let assess = |saved: &SavedPlan, digest| {
        approvals::assess(
            &rules,
            PlanFile { path: &path, digest },
            &saved.plan,
            Policies::kept_in(saved)?.author,
        )
    };
    let (fresh, fresh_digest) = saved::read_digested(&fresh_path, ui)?;
    let kept = match saved::read_digested(&path, ui) {
        // The two differ only in age, so the same approvals must do as much for each.
        Ok((held, digest)) if is_same_plan(&held, &fresh) => {
            let met = |it: &Assessment| it.requirements.iter().filter(|it| it.is_met).count();
            let assessment = assess(&held, digest)?;
            (met(&assessment) >= met(&assess(&fresh, digest)?)).then_some(assessment)
        }
        _ => None,
    };
    let (is_new, summary) = (kept.is_none(), format!("Cannot keep {}", path.display()));
    let assessment = match kept {
        Some(assessment) => discard(&fresh_path).or_fail(summary).map(|()| assessment)?,
        None => {
            discard(&path).and_then(|()| fs::rename(&fresh_path, &path)).or_fail(summary)?;
            assess(&fresh, fresh_digest)?
        }
    };
    let mut missing = if assessment.is_sufficient() { Vec::new() } else { assessment.lines() };
    if approvals::deletes(&fresh.plan) && !allow_deletions {
        // A commit could add an approver of its own, so under a ceiling only the ceiling's count.
        let (trusted, file) = match settings.ceiling() {
            Some(ceiling) => (ceiling.settings(), "the ceiling"),
            None => (&settings, "wardian.toml"),
        };
        let trusted = Rules::default().and(trusted).or_fail(UNUSABLE)?;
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
pub fn discard(plan: &Path) -> io::Result<()> {
    let removals = [fs::remove_dir_all(wardian_approvals::directory(plan)), fs::remove_file(plan)];
    let mut errors = removals.into_iter().filter_map(Result::err);
    errors.find(|error| error.kind() != io::ErrorKind::NotFound).map_or(Ok(()), Err)
}
