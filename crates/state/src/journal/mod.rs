//! The steps of an apply that are not yet in the stored state.
//!
//! A journal is a file of lines, each a CRC-32 in hexadecimal, a space and JSON. The first names
//! the state that the journal extends. Each later one is a list of entries that take effect
//! together, sealed if the state is.

mod line;
mod replay;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use replay::{Left, recover};
use serde::{Deserialize, Serialize};
pub(crate) use writer::{Journal, Position};

use crate::compare::same_object;
use crate::unfinished::InFlight;
use crate::{Entry, State, Unresolved};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    version: u64,
    /// The checkpoints of this run name it too, and say how much of the journal they cover.
    #[serde(default)]
    run: String,
    /// For a state that has never been written, this is the lineage that it will get.
    lineage: String,
    /// Absent when no state has been written yet.
    serial: Option<u64>,
}

impl Header {
    pub fn new(run: &str, lineage: &str, serial: Option<u64>) -> Self {
        Self { version: VERSION, run: run.to_owned(), lineage: lineage.to_owned(), serial }
    }
}

/// Takes one step, and says whether the state is different for it.
pub(crate) fn take_step(entry: Entry, state: &mut State, in_flight: &mut InFlight) -> bool {
    match entry {
        Entry::Intent { addr, operation, repeatable } => {
            in_flight.insert(addr.clone(), Unresolved::new(addr, operation, repeatable));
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
