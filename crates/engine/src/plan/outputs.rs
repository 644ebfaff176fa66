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
        let deletion = |name: &Str, before: &Value| {
            // A stock client may have dropped the stored marks, which the expression still has.
            let now = declared.get(name).and_then(|&node| self.walk.value(node, 0));
            let is_exposed = !before.deep_marks().is_hidden()
                && now.is_some_and(|now| now.deep_marks().contains(Marks::CONCEALED));
            let marks = if is_exposed { Marks::CONCEALED } else { Marks::NONE };
            let before = before.clone().marked(marks);
            OutputChange { action: Action::Delete, before, after: null() }
        };
        let mut changes: BTreeMap<_, _> = stored
            .iter()
            .filter(|(name, _)| goes(name))
            .map(|(name, before)| (name.clone(), deletion(name, before)))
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
