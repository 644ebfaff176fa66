//! Operations whose results the state does not hold, and the note about them that it carries.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Object, ObjectAddr, Operation, State};

pub(crate) const VERSION: u64 = 1;

/// An operation that may have begun, and whose result is not in the state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unresolved {
    pub addr: ObjectAddr,
    pub operation: Operation,
    pub repeatable: bool,
    /// This create begins only once the object that the state has at its address is deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deletes_first: bool,
}

pub(crate) type InFlight = BTreeMap<ObjectAddr, Unresolved>;

impl Unresolved {
    pub(crate) fn new(addr: ObjectAddr, operation: Operation, repeatable: bool) -> Self {
        Self { addr, operation, repeatable, deletes_first: false }
    }

    /// Going on could make a second object and lose the first.
    pub fn blocks_apply(&self) -> bool {
        self.operation == Operation::Create && !self.repeatable
    }

    /// What to do about creates that block an apply.
    pub fn advice(blocking: &[Self], state: &State) -> String {
        let line = |create: &Self| {
            let describe = |(_, object): (_, &Arc<Object>)| {
                object.id().map_or_else(|| "the one without an ID".into(), |id| format!("{id:?}"))
            };
            let known: Vec<_> = state.objects_of(&create.addr.instance).map(describe).collect();
            match known.is_empty() {
                true => format!("\n  {}", create.addr),
                false => {
                    format!("\n  {} (besides {} in the state)", create.addr, known.join(" and "))
                }
            }
        };
        let list: String = blocking.iter().map(line).collect();
        let (example, rest) = match blocking {
            [only] => (only.addr.instance.to_string().replace('\'', r"'\''"), ""),
            _ => (
                "ADDRESS".to_owned(),
                "\n\n`wardian state dismiss -all` does so for all that are left.",
            ),
        };
        format!(
            "Wardian may have created these, and the state does not hold the result:\n{list}\n\n\
             Look for each real object. If it exists, bring it into the state:\n\n  \
             wardian import '{example}' ID\n\n\
             If it does not, or you have deleted it, let Wardian create it again:\n\n  \
             wardian state dismiss '{example}'{rest}"
        )
    }
}

impl fmt::Display for Unresolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.operation {
            Operation::Create => "creating",
            Operation::Update => "updating",
            Operation::Delete => "deleting",
        };
        write!(f, "{verb} {}", self.addr)
    }
}

/// What a state says of an apply that is running or did not finish. It is part of the document, so
/// that every backend stores both in one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unfinished {
    pub(crate) version: u64,
    /// Ties the state to the journal of the run that wrote it.
    pub(crate) run: String,
    /// How many bytes of that journal the state covers.
    pub(crate) covered: usize,
    pub(crate) in_flight: Vec<Unresolved>,
    /// Not begun when this was written. Only the journal can say that they never were.
    pub(crate) intended: Vec<Unresolved>,
    /// In a copy that could not be stored: the serial that the store had, or 0 if it had no state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rescued_from: Option<u64>,
}

impl Unfinished {
    pub(crate) fn new(
        run: &str,
        covered: usize,
        in_flight: &InFlight,
        intended: &InFlight,
    ) -> Self {
        let [in_flight, intended] = [in_flight, intended].map(|it| it.values().cloned().collect());
        Self { version: VERSION, run: run.into(), covered, in_flight, intended, rescued_from: None }
    }

    /// All that may have happened since. Of a replacement's two halves the create, which is later, counts.
    pub(crate) fn operations(&self) -> InFlight {
        by_address(self.in_flight.iter().chain(&self.intended).cloned())
    }

    pub(crate) fn blocks_apply(&self) -> bool {
        self.in_flight.iter().chain(&self.intended).any(Unresolved::blocks_apply)
    }
}

pub(crate) fn by_address(operations: impl IntoIterator<Item = Unresolved>) -> InFlight {
    let mut found = InFlight::new();
    found.extend(operations.into_iter().map(|operation| (operation.addr.clone(), operation)));
    found
}
