//! The steps of an apply that are not yet in the stored state.
//!
//! A journal is a file of lines, each a CRC-32 in hexadecimal, a space and JSON. The first names
//! the state that the journal extends. Each later one is a list of entries that take effect
//! together.

mod line;
mod replay;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::BTreeMap;
use std::fmt;

pub(crate) use line::encode_record;
pub(crate) use replay::{Recovery, recover};
use serde::{Deserialize, Serialize};
pub(crate) use writer::{Journal, Position};

use crate::compare::same_object;
use crate::{Entry, ObjectAddr, Operation, State};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    version: u64,
    /// For a state that has never been written, this is the lineage that it will get.
    lineage: String,
    /// Absent when no state has been written yet.
    serial: Option<u64>,
}

impl Header {
    pub fn new(lineage: &str, serial: Option<u64>) -> Self {
        Self { version: VERSION, lineage: lineage.to_owned(), serial }
    }
}

/// An operation that began, and whose result is not in the state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unresolved {
    pub addr: ObjectAddr,
    pub operation: Operation,
    pub repeatable: bool,
}

impl Unresolved {
    /// Going on could make a second object and lose the first.
    pub fn blocks_apply(&self) -> bool {
        self.operation == Operation::Create && !self.repeatable
    }

    /// What to do about creates that block an apply.
    pub fn advice(blocking: &[Self]) -> String {
        let list: String = blocking.iter().map(|create| format!("\n  {}", create.addr)).collect();
        let example = match blocking {
            [only] => only.addr.instance.to_string().replace('\'', r"'\''"),
            _ => "ADDRESS".to_owned(),
        };
        format!(
            "Wardian began to create these, and the state does not hold the result:\n{list}\n\n\
             Look for each real object. If it exists, bring it into the state:\n\n  \
             wardian import '{example}' ID\n\n\
             If it does not, or you have deleted it, let Wardian create it again:\n\n  \
             wardian state dismiss '{example}'"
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

pub(crate) type InFlight = BTreeMap<ObjectAddr, Unresolved>;

/// Takes one step, and says whether the state is different for it.
pub(crate) fn take_step(entry: Entry, state: &mut State, in_flight: &mut InFlight) -> bool {
    match entry {
        Entry::Intent { addr, operation, repeatable } => {
            in_flight.insert(addr.clone(), Unresolved { addr, operation, repeatable });
            false
        }
        Entry::Settled(addr) => {
            in_flight.remove(&addr);
            false
        }
        Entry::Put(addr, object) => {
            state.objects.insert(addr, object.clone()).is_none_or(|old| !same_object(&old, &object))
        }
        Entry::Remove(addr) => state.objects.remove(&addr).is_some(),
    }
}
