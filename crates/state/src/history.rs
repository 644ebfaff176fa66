//! Earlier versions of a state, whichever store keeps them.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Cipher, Error, Session, State, Store, Version};

/// How many versions are read in search of a serial. An ID finds any version at once.
const MAX_SEARCHED: usize = 1000;

/// What can be told of a version without its key.
pub struct Entry {
    pub version: Version,
    pub serial: Option<u64>,
    pub lineage: Option<String>,
    /// `None` if it is encrypted or unreadable.
    pub objects: Option<u64>,
    pub is_encrypted: bool,
}

/// An encrypted state leaves these readable.
#[derive(Default, Deserialize)]
struct Label {
    serial: Option<u64>,
    lineage: Option<String>,
    encryption_version: Option<IgnoredAny>,
}

impl Label {
    fn of(stored: &[u8]) -> Self {
        serde_json::from_slice(crate::format::without_mark(stored)).unwrap_or_default()
    }
}

impl Entry {
    pub fn read(store: &mut dyn Store, version: Version) -> Result<Self, Error> {
        let stored = store.read_version(&version.id)?;
        let Label { serial, lineage, encryption_version } = Label::of(&stored);
        let objects = State::parse(&stored).ok().map(|state| state.objects.len() as u64);
        Ok(Self { version, serial, lineage, objects, is_encrypted: encryption_version.is_some() })
    }
}

/// The version with this ID, or the newest in the lineage of `current` with this serial. Without a
/// name, it is the newest in that lineage before `current`.
pub fn find(
    store: &mut dyn Store,
    cipher: Option<&dyn Cipher>,
    current: &State,
    name: Option<&str>,
) -> Result<State, Error> {
    let versions = store.versions()?;
    let place = store.location();
    let open =
        |stored, id: &str| State::unseal(stored, cipher, format_args!("version {id} of {place}"));
    if let Some(version) = versions.iter().find(|version| Some(version.id.as_str()) == name) {
        return open(store.read_version(&version.id)?, &version.id);
    }
    let wanted = match name.map(str::parse::<u64>) {
        None => 0..current.serial,
        Some(Ok(serial)) => serial..serial.saturating_add(1),
        Some(Err(_)) => 0..0,
    };
    let mut foreign = None;
    for Version { id, .. } in versions.iter().take(if wanted.is_empty() { 0 } else { MAX_SEARCHED })
    {
        let stored = store.read_version(id)?;
        let label = Label::of(&stored);
        if !label.serial.is_some_and(|serial| wanted.contains(&serial)) {
            continue;
        }
        if label.lineage.is_some_and(|lineage| lineage == current.lineage) {
            return open(stored, id);
        }
        foreign = foreign.or(name.map(|_| (stored, id)));
    }
    if let Some((stored, id)) = foreign {
        return open(stored, id);
    }
    Err(Error::NoSuchVersion(match name {
        Some(name) => format!("{place} has no version {name:?}"),
        None => format!("{place} has no version before serial {}", current.serial),
    }))
}

impl Session {
    /// A version to go back to, as [`find`] names it. [`save`](Self::save) makes it the next one.
    pub fn earlier(&self, name: Option<&str>, cipher: Option<&dyn Cipher>) -> Result<State, Error> {
        let current = self.state();
        let earlier = self.keeper.with_store(|store| find(store, cipher, current, name))?;
        if self.exists() && earlier.lineage != current.lineage {
            return Err(Error::Refused(format!(
                "That version has the lineage {:?}, and the state has {:?}, so it describes other \
                 infrastructure. If you do mean to replace the state with it, use `wardian state \
                 push -force`.",
                earlier.lineage, current.lineage
            )));
        }
        Ok(earlier)
    }
}
