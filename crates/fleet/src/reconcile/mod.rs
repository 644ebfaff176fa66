//! The parts of following a branch: its files, its held plans, its pace and its health.

mod checkout;
mod monitor;

use std::time::Duration;

pub use checkout::{Checkout, REPOSITORY_VARIABLE};
pub use monitor::Monitor;
use wardian_plan::{Change, SavedPlan};

const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

/// Doubles with each failed round in a row.
pub fn pause(interval: Duration, failures: u32) -> Duration {
    interval.saturating_mul(2u32.saturating_pow(failures)).min(LONGEST_PAUSE.max(interval))
}

/// Whether two plans would do the same, on the same terms. Their times and commits do not count,
/// nor what a refresh found that leads to no change, so that a busy system does not void approvals.
pub fn is_same_plan(held: &SavedPlan, fresh: &SavedPlan) -> bool {
    fn terms(saved: &SavedPlan) -> impl PartialEq {
        let SavedPlan { plan, configuration, workspace, backend, policies, .. } = saved;
        let acts = plan.changes.iter().filter(|change| !change.is_idle());
        let acts = acts.map(|Change { addr, previous, action, before, after, import, .. }| {
            (addr, previous, action, before, after, import.as_ref().map(|import| &import.id))
        });
        let outputs = plan.outputs.iter().map(|(name, output)| (name, &output.after));
        let state = (&plan.prior_state.lineage, plan.prior_state.serial);
        let mut policies: serde_json::Value = serde_json::from_str(policies).unwrap_or_default();
        policies.as_object_mut().and_then(|members| members.remove("checkout"));
        let gates = (&saved.lock_digest, &saved.grants_digest, policies);
        let source = (configuration, &plan.variables, workspace, backend);
        (Vec::from_iter(acts), Vec::from_iter(outputs), state, gates, source)
    }
    terms(held) == terms(fresh)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_a_limit_and_never_shrinks() {
        let seconds = |interval, failures| pause(Duration::from_secs(interval), failures).as_secs();
        assert_eq!(
            [0, 1, 3, 4, 99].map(|failures| seconds(60, failures)),
            [60, 120, 480, 900, 900]
        );
        assert_eq!(seconds(3600, 5), 3600);
    }
}
