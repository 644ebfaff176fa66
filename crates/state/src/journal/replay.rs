//! Reads what an apply left behind.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Header, InFlight, Unresolved, VERSION, line, take_step};
use crate::compare::same_object;
use crate::format::Interner;
use crate::{Entry, Error, Object, ObjectAddr, State};

#[derive(Default)]
pub struct Recovery {
    /// The state gained something from the journal, and has the next serial.
    pub changed: bool,
    /// The journal extends this very state, and is whole.
    pub belongs: bool,
    pub unresolved: InFlight,
    /// Results that could not be applied, and that the state does not agree with.
    pub stranded: Vec<ObjectAddr>,
}

/// Applies the journal's records for as long as they are known to extend `state`.
///
/// That is none of them if something else has written the state since, and those before the
/// damage if there is a hole. The others are only compared with the state.
pub fn recover(path: &Path, text: &[u8], state: &mut Option<State>) -> Result<Recovery, Error> {
    let mut lines = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    let header = read_header(path, lines.next().unwrap_or_default())?;
    let header = header.filter(|header| match state {
        Some(state) => header.serial == Some(state.serial) && header.lineage == state.lineage,
        None => header.serial.is_none(),
    });
    let mut recovery = Recovery { belongs: header.is_some(), ..Recovery::default() };
    let existed = state.is_some();
    let mut current = state.take().unwrap_or_default();
    let mut unapplied = BTreeMap::new();
    let mut interner = Interner::default();
    for line in lines {
        let Some(entries) = line::decode_record(line, &mut interner) else {
            recovery.belongs = false;
            continue;
        };
        if recovery.belongs {
            for entry in entries {
                recovery.changed |= take_step(entry, &mut current, &mut recovery.unresolved);
            }
        } else {
            note_unapplied(entries, &mut recovery.unresolved, &mut unapplied);
        }
    }
    for (addr, Unapplied { object, cause }) in unapplied {
        let agrees = match (current.objects.get(&addr), &object) {
            (Some(stored), Some(object)) => same_object(stored, object),
            (stored, object) => stored.is_none() && object.is_none(),
        };
        if !agrees {
            if let Some(cause) = cause.filter(|_| object.is_some()) {
                recovery.unresolved.entry(addr.clone()).or_insert(cause);
            }
            recovery.stranded.push(addr);
        }
    }
    if let Some(header) = header.filter(|_| recovery.changed) {
        current.lineage = header.lineage;
        current.serial = current.serial.saturating_add(1);
    }
    *state = (existed || recovery.changed).then_some(current);
    Ok(recovery)
}

fn read_header(path: &Path, line: &[u8]) -> Result<Option<Header>, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let json = line::verify(line).unwrap_or_default();
    match serde_json::from_str(json) {
        Ok(Versioned { version }) if version > VERSION => {
            Err(Error::NewerJournal { path: path.to_owned(), version })
        }
        _ => Ok(serde_json::from_str(json).ok()),
    }
}

/// The last thing that the journal says about an address.
#[derive(Default)]
struct Unapplied {
    object: Option<Arc<Object>>,
    /// The create that made the object, if making it again would leave two.
    cause: Option<Unresolved>,
}

fn note_unapplied(
    entries: Vec<Entry>,
    in_flight: &mut InFlight,
    unapplied: &mut BTreeMap<ObjectAddr, Unapplied>,
) {
    let mut settled = Vec::new();
    for entry in entries {
        match entry {
            Entry::Put(addr, object) => unapplied.entry(addr).or_default().object = Some(object),
            Entry::Remove(addr) => unapplied.entry(addr).or_default().object = None,
            Entry::Settled(addr) => settled.extend(in_flight.remove(&addr)),
            Entry::Intent { addr, operation, repeatable } => {
                in_flight.insert(addr.clone(), Unresolved { addr, operation, repeatable });
            }
        }
    }
    for create in settled.into_iter().filter(Unresolved::blocks_apply) {
        if let Some(result) = unapplied.get_mut(&create.addr) {
            result.cause = Some(create);
        }
    }
}
