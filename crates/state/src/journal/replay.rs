//! Reads what an apply left behind.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Header, VERSION, line, take_step};
use crate::compare::same_object;
use crate::format::Interner;
use crate::unfinished::{InFlight, by_address};
use crate::{
    Cipher, Entry, Error, FormatError, Object, ObjectAddr, State, Unfinished, Unresolved, cipher,
};

/// The places where an apply leaves word of itself, from the most exact to the least.
pub struct Left<'a> {
    pub path: &'a Path,
    pub journal: Option<&'a [u8]>,
    /// In the state.
    pub note: Option<&'a Unfinished>,
    /// Beside the state. It counts only if a stock client has dropped the note.
    pub witness: Option<Unfinished>,
}

#[derive(Default)]
pub struct Recovery {
    /// The state gained something from the journal, and has the next serial.
    pub changed: bool,
    /// Whose journal it is, if it extends this very state.
    pub run: Option<String>,
    pub unresolved: InFlight,
    /// Results that could not be applied, and that the state does not agree with.
    pub stranded: Vec<ObjectAddr>,
}

/// Applies the journal's records for as long as they are known to extend `state`, and works out
/// what is unresolved.
pub fn recover(
    Left { path, journal, note, witness }: Left<'_>,
    cipher: Option<&dyn Cipher>,
    state: &mut Option<State>,
) -> Result<Recovery, Error> {
    let text = journal.unwrap_or_default();
    let first = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let header = read_header(path, first)?;
    let is_own = |note: &Unfinished| header.as_ref().is_some_and(|header| header.run == note.run);
    let is_base = header.as_ref().is_some_and(|header| match state {
        Some(state) => header.serial == Some(state.serial) && header.lineage == state.lineage,
        None => header.serial.is_none(),
    });
    let checkpoint = note.filter(|note| !is_base && is_own(note));
    let witness = witness.filter(|_| note.is_none());
    // A stock client started from the checkpoint that the witness describes, or from a later one.
    let resumed = checkpoint.or(witness.as_ref().filter(|it| !is_base && is_own(it)));
    let rest = text.get(resumed.map_or(first.len(), |note| note.covered)..).unwrap_or_default();
    let records = open_records(path, rest, cipher)?;

    let belongs = is_base || checkpoint.is_some();
    let unresolved = by_address(resumed.into_iter().flat_map(|note| note.in_flight.clone()));
    let mut recovery = Recovery { unresolved, ..Recovery::default() };
    let existed = state.is_some();
    let mut current = state.take().unwrap_or_default();
    let is_whole = recovery.replay(&records, belongs, &mut current);

    // Only a whole journal of the same run proves that an intended operation never began.
    if !is_whole || !(belongs || resumed.is_some()) {
        let intended = note.map(Unfinished::operations).unwrap_or_default().into_values();
        // The object at the address may now be the stock client's own.
        let witnessed = witness.iter().flat_map(|witness| witness.operations().into_values());
        let witnessed = witnessed.map(|it| Unresolved { deletes_first: false, ..it });
        for operation in intended.chain(witnessed.filter(Unresolved::blocks_apply)) {
            if !recovery.unresolved.get(&operation.addr).is_some_and(Unresolved::blocks_apply) {
                recovery.unresolved.insert(operation.addr.clone(), operation);
            }
        }
    }
    if let Some(header) = header.filter(|_| belongs) {
        if recovery.changed {
            if !existed {
                current.lineage = header.lineage;
            }
            current.serial = current.serial.saturating_add(1);
        }
        recovery.run = Some(header.run);
    }
    *state = (existed || recovery.changed).then_some(current);
    Ok(recovery)
}

/// The JSON of each record, or `None` where a line is damaged.
fn open_records<'a>(
    path: &Path,
    text: &'a [u8],
    cipher: Option<&dyn Cipher>,
) -> Result<Vec<Option<Cow<'a, [u8]>>>, Error> {
    let open = |json: &'a str| match cipher {
        Some(_) => Ok(cipher::open(cipher, json.into(), path.display())?.plain.into()),
        None if json.starts_with('[') => Ok(json.as_bytes().into()),
        None => Err(Error::format(path.display())(FormatError::Encrypted)),
    };
    let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    let mut lines: Vec<_> = lines.map(line::verify).collect();
    // A last line without its line feed was being written, so nothing was done on its strength.
    lines.pop_if(|last| last.is_none() && !text.ends_with(b"\n"));
    lines.into_iter().map(|json| json.map(open).transpose()).collect()
}

impl Recovery {
    /// Applies no record unless the journal `belongs`, and none after a hole. The others are only
    /// compared with the state. Says whether every record could be read.
    fn replay(&mut self, records: &[Option<Cow<[u8]>>], belongs: bool, state: &mut State) -> bool {
        let (mut unapplied, mut interner, mut is_whole) =
            (BTreeMap::new(), Interner::default(), true);
        for record in records {
            match record.as_ref().and_then(|json| line::decode_record(json, &mut interner)) {
                None => is_whole = false,
                Some(entries) if belongs && is_whole => {
                    for entry in entries {
                        self.changed |= take_step(entry, state, &mut self.unresolved);
                    }
                }
                Some(entries) => note_unapplied(entries, &mut self.unresolved, &mut unapplied),
            }
        }
        for (addr, Unapplied { object, cause }) in unapplied {
            let (agrees, is_kept) = match (state.objects.get(&addr), &object) {
                (Some(stored), Some(object)) => {
                    (same_object(stored, object), stored.is_same_real_object(object))
                }
                (stored, object) => (stored.is_none() && object.is_none(), object.is_none()),
            };
            if let Some(cause) = cause.filter(|_| !is_kept) {
                self.unresolved.insert(addr.clone(), cause);
            }
            if !agrees {
                self.stranded.push(addr);
            }
        }
        is_whole
    }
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
                in_flight.insert(addr.clone(), Unresolved::new(addr, operation, repeatable));
            }
        }
    }
    for create in settled.into_iter().filter(Unresolved::blocks_apply) {
        if let Some(result) = unapplied.get_mut(&create.addr) {
            result.cause = Some(create);
        }
    }
}
