//! Hides old values that lost their marks when a stock client wrote the state. Reading the state
//! restores most of them. These take the configuration, or a fresh look at another state.

use std::collections::HashSet;
use std::sync::Arc;

use wardian_plan::{Action, Change};
use wardian_state::{Object, ObjectAddr, State};
use wardian_value::{Marks, Path, Step};

/// Where another state turns out to have secrets that the stored copy does not show, any attribute
/// of what depends on it may hold one.
pub(super) fn conceal_readers<'c>(
    stored: &State,
    updates: &[(ObjectAddr, Option<Arc<Object>>)],
    changes: impl Iterator<Item = &'c mut Change>,
) {
    let was_exposed = |(addr, fresh): &&(ObjectAddr, Option<Arc<Object>>)| {
        addr.instance.resource.type_name() == "terraform_remote_state"
            && fresh.as_ref().is_some_and(|fresh| !fresh.concealed.is_empty())
            && stored.objects.get(addr).is_none_or(|old| old.concealed.is_empty())
    };
    let sources: HashSet<_> =
        updates.iter().filter(was_exposed).map(|(addr, _)| addr.instance.config()).collect();
    if sources.is_empty() {
        return;
    }
    for change in changes.filter(|change| change.action != Action::NoOp) {
        if stored.objects.get(&change.addr).is_some_and(|old| old.depends_on_any(&sources)) {
            let fields = change.before.fields().into_iter().flat_map(|fields| fields.iter());
            let paths: Vec<_> = fields
                .filter(|(name, value)| *name != "id" && !value.is_null())
                .map(|(name, _)| Path(vec![Step::Attr(name.clone())]))
                .collect();
            change.before = change.before.clone().mark_paths(&paths, Marks::CONCEALED);
        }
    }
}
