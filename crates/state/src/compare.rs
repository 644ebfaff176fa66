//! Whether two states say the same thing, however each is spelled.

use std::sync::Arc;

use wardian_value::{Marks, Path, Value, json};

use crate::{CheckResult, Entry, Object, State, Stored};

impl State {
    /// Compares everything but the lineage and the serial.
    pub fn same_content(&self, other: &Self) -> bool {
        self.objects.keys().eq(other.objects.keys())
            && self.objects.values().zip(other.objects.values()).all(|(a, b)| same_object(a, b))
            && self.same_results(other)
    }

    /// Compares outputs and checks.
    pub(crate) fn same_results(&self, other: &Self) -> bool {
        self.outputs.keys().eq(other.outputs.keys())
            && self.outputs.values().zip(other.outputs.values()).all(|(a, b)| same_output(a, b))
            && self.deprecations == other.deprecations
            && unordered(&self.checks) == unordered(&other.checks)
    }

    /// The entries that turn this state's objects into those of `target`.
    pub(crate) fn steps_to(&self, target: &Self) -> Vec<Entry> {
        let mut steps = Vec::new();
        let mut own = self.objects.iter().peekable();
        for (addr, object) in &target.objects {
            while let Some((gone, _)) = own.next_if(|(own, _)| *own < addr) {
                steps.push(Entry::Remove(gone.clone()));
            }
            if !own.next_if(|(own, _)| *own == addr).is_some_and(|(_, o)| same_object(o, object)) {
                steps.push(Entry::Put(addr.clone(), object.clone()));
            }
        }
        steps.extend(own.map(|(gone, _)| Entry::Remove(gone.clone())));
        steps
    }
}

impl Object {
    /// Compares what a person would see, and not the bookkeeping around it.
    pub fn same_values(&self, other: &Self) -> bool {
        (&self.provider, self.tainted) == (&other.provider, other.tainted)
            && same_stored(&self.attributes, &other.attributes)
    }
}

pub(crate) fn same_object(a: &Arc<Object>, b: &Arc<Object>) -> bool {
    let same_identity = || match (&a.identity, &b.identity) {
        (Some((a_version, a)), Some((b_version, b))) => a_version == b_version && same_stored(a, b),
        (a, b) => a.is_none() && b.is_none(),
    };
    Arc::ptr_eq(a, b)
        || (a.provider == b.provider
            && a.schema_version == b.schema_version
            && a.tainted == b.tainted
            && a.create_before_destroy == b.create_before_destroy
            && a.private == b.private
            && (Arc::ptr_eq(&a.dependencies, &b.dependencies) || a.dependencies == b.dependencies)
            && same_paths(&a.sensitive, &b.sensitive)
            && same_paths(&a.concealed, &b.concealed)
            && same_identity()
            && same_stored(&a.attributes, &b.attributes))
}

pub(crate) fn same_stored(a: &Stored, b: &Stored) -> bool {
    let (a, b) = (a.json(), b.json());
    // Other writers escape and order differently.
    a == b || matches!((json::read_plain(&a), json::read_plain(&b)), (Ok(a), Ok(b)) if a == b)
}

fn same_paths(a: &[Path], b: &[Path]) -> bool {
    fn sorted(paths: &[Path]) -> Vec<&Path> {
        let mut paths: Vec<_> = paths.iter().collect();
        paths.sort_unstable();
        paths
    }
    a == b || sorted(a) == sorted(b)
}

fn same_output(a: &Value, b: &Value) -> bool {
    a == b
        && a.ty() == b.ty()
        && a.marks() == b.marks()
        && a.marked_paths(Marks::CONCEALED) == b.marked_paths(Marks::CONCEALED)
}

/// Stock clients write checks in no fixed order.
fn unordered(checks: &[CheckResult]) -> Vec<CheckResult> {
    let mut checks = checks.to_vec();
    checks.sort_unstable_by(|a, b| a.config_address.cmp(&b.config_address));
    for check in &mut checks {
        check.instances.sort_unstable_by(|a, b| a.address.cmp(&b.address));
    }
    checks
}
