//! How many objects a run adds, changes and destroys.

use std::fmt;

use wardian_plan::{Action, Plan, PlanMode};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub import: usize,
    pub add: usize,
    pub change: usize,
    pub remove: usize,
    pub forget: usize,
}

impl Tally {
    pub fn planned(plan: &Plan) -> Self {
        let mut tally = Self::default();
        for change in &plan.changes {
            tally.import += usize::from(change.import.is_some());
            tally.add += usize::from(change.action.creates());
            tally.change += usize::from(change.action == Action::Update);
            tally.remove += usize::from(change.action.deletes());
            tally.forget += usize::from(change.action == Action::Forget);
        }
        tally
    }

    /// Imports and forgets call no provider during apply, so the plan has their counts.
    pub(crate) fn with_bookkeeping(self, plan: &Plan) -> Self {
        let Self { import, forget, .. } = Self::planned(plan);
        Self { import, forget, ..self }
    }

    fn list(self, f: &mut fmt::Formatter<'_>, words: [&str; 5]) -> fmt::Result {
        let [import, add, change, remove, forget] = words;
        if self.import > 0 {
            write!(f, "{} {import}, ", self.import)?;
        }
        write!(f, "{} {add}, {} {change}, {} {remove}", self.add, self.change, self.remove)?;
        if self.forget > 0 {
            write!(f, ", {} {forget}", self.forget)?;
        }
        f.write_str(".")
    }

    /// What follows `Plan: `.
    pub fn proposal(self) -> impl fmt::Display {
        let words = ["to import", "to add", "to change", "to destroy", "to forget"];
        fmt::from_fn(move |f| self.list(f, words))
    }

    pub(crate) fn outcome(self, mode: PlanMode) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            if mode == PlanMode::Destroy {
                return write!(f, "Destroy complete! Resources: {} destroyed.", self.remove);
            }
            f.write_str("Apply complete! Resources: ")?;
            self.list(f, ["imported", "added", "changed", "destroyed", "forgotten"])
        })
    }
}
