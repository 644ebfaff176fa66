//! Changes to the root module's outputs.

use std::collections::BTreeMap;

use wardian_plan::{Action, OutputChange, PlanMode};
use wardian_value::{Marks, Str, Type, Value};

use super::Planner;
use crate::program::ROOT;

impl Planner<'_> {
    pub(super) fn output_changes(
        &self,
        stored: &BTreeMap<Str, Value>,
    ) -> BTreeMap<Str, OutputChange> {
        let (program, mode) = (self.walk.program, self.options.mode);
        let declared = &program.modules[ROOT].outputs;
        let null = || Value::null(Type::Dynamic);
        let goes = |name: &Str| {
            !self.selection.is_partial()
                && (mode == PlanMode::Destroy || !declared.contains_key(name))
        };
        let deletion = |before: &Value| OutputChange {
            action: Action::Delete,
            before: before.clone(),
            after: null(),
        };
        let mut changes: BTreeMap<_, _> = stored
            .iter()
            .filter(|(name, _)| goes(name))
            .map(|(name, before)| (name.clone(), deletion(before)))
            .collect();

        for (&name, &node) in declared.iter().filter(|_| mode != PlanMode::Destroy) {
            let Some(after) = self.walk.value(node, 0).cloned() else { continue };
            let is_sensitive = |value: &Value| value.marks().contains(Marks::SENSITIVE);
            let action = match stored.get(name) {
                None if after.is_null() => Action::NoOp,
                None => Action::Create,
                Some(before)
                    if *before == after && is_sensitive(before) == is_sensitive(&after) =>
                {
                    Action::NoOp
                }
                Some(_) => Action::Update,
            };
            changes.insert(
                name.clone(),
                OutputChange {
                    action,
                    before: stored.get(name).cloned().unwrap_or_else(null),
                    after,
                },
            );
        }
        changes
    }
}
