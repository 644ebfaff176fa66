//! What a plan is asked for.

use wardian_addr::{Mode, ResourceInstance, Target};
use wardian_plan::{Plan, PlanMode};
use wardian_syntax::Diagnostic;

use crate::Inputs;

#[derive(Default)]
pub struct PlanOptions {
    pub mode: PlanMode,
    pub variables: Inputs,
    pub targets: Vec<Target>,
    pub excludes: Vec<Target>,
    pub replace: Vec<ResourceInstance>,
    pub skip_refresh: bool,
    /// Lets an `import` block name a resource that is not declared, and writes its block.
    pub generate_config: bool,
}

impl PlanOptions {
    /// Why these cannot be used together. [`plan`] reports it too.
    pub fn conflict(&self) -> Option<Diagnostic> {
        let detail = match self.mode {
            _ if !self.targets.is_empty() && !self.excludes.is_empty() => {
                "Use -target or -exclude, not both."
            }
            PlanMode::RefreshOnly if self.skip_refresh => {
                "With -refresh=false, a run that only refreshes has nothing to do."
            }
            PlanMode::Destroy | PlanMode::RefreshOnly if !self.replace.is_empty() => {
                "-replace needs a normal plan, not one that destroys or only refreshes."
            }
            _ if self.replace.iter().any(|it| it.resource.mode() != Mode::Managed) => {
                "Only a managed resource can be given to -replace."
            }
            _ => return None,
        };
        Some(Diagnostic::error("Incompatible options", detail))
    }

    /// Whether these ask nothing more of a plan that has been made.
    pub fn agree_with(&self, plan: &Plan) -> bool {
        (self.mode == PlanMode::Normal || self.mode == plan.mode)
            && (self.targets.is_empty() || self.targets == plan.targets)
            && (self.excludes.is_empty() || self.excludes == plan.excludes)
            && self.replace.is_empty()
    }
}

/// A warning, if `-replace` was given an address that the plan does not cover.
pub(super) fn unreplaced(plan: &Plan, addr: &ResourceInstance) -> Option<Diagnostic> {
    plan.changes.binary_search_by(|change| change.addr.instance.cmp(addr)).err()?;
    let block = addr.config();
    let example = plan.changes.iter().map(|it| &it.addr.instance).find(|it| it.config() == block);
    let hint = example.map(|it| format!(" Give each instance in full, as in -replace='{it}'."));
    let detail = format!("The plan has no instance {addr}.{}", hint.unwrap_or_default());
    Some(Diagnostic::warning("Nothing to replace", detail))
}
