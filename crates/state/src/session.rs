//! A state from locking to saving.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use wardian_addr::ResourceInstance;

use crate::journal::{self, Header, InFlight, Journal, Recovery};
use crate::{Error, LockInfo, ObjectAddr, State, Store, Unresolved, files};

const LOCK_RETRY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub enum Locking<'a> {
    /// Nothing is written unless the state is saved, so this is also how to look at a state while
    /// an apply runs.
    Unlocked,
    Locked {
        operation: &'a str,
        timeout: Duration,
    },
}

/// A store and what it holds, with any journal replayed. Dropping it releases the lock.
pub struct Session {
    store: Box<dyn Store>,
    pub(crate) state: State,
    /// The serial in the store, or `None` if it holds no state.
    stored_serial: Option<u64>,
    /// `state` holds something that the store does not.
    pub(crate) unsaved: bool,
    pub(crate) unresolved: InFlight,
    recovered: bool,
    stranded: Vec<ObjectAddr>,
    set_aside: Option<PathBuf>,
}

impl Session {
    pub fn open(mut store: Box<dyn Store>, locking: Locking<'_>) -> Result<Self, Error> {
        if let Locking::Locked { operation, timeout } = locking {
            wait_for_lock(store.as_mut(), &LockInfo::new(operation), timeout)?;
        }
        // The journal comes first: if an apply ends in between, the newer state covers it.
        let path = store.journal_path().to_owned();
        let text = files::optional(fs::read(&path)).map_err(Error::io("read", &path))?;
        let mut state = store.read()?;
        let stored_serial = state.as_ref().map(|state| state.serial);
        let recovery = match &text {
            Some(text) => journal::recover(&path, text, &mut state)?,
            None => Recovery::default(),
        };
        let mut session = Self {
            store,
            state: state.unwrap_or_default(),
            stored_serial,
            unsaved: recovery.changed,
            unresolved: recovery.unresolved,
            recovered: recovery.changed,
            stranded: recovery.stranded,
            set_aside: None,
        };
        if text.is_some() && matches!(locking, Locking::Locked { .. }) {
            session.flush()?;
        }
        Ok(session)
    }

    /// Empty if there is none.
    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn exists(&self) -> bool {
        self.stored_serial.is_some() || self.unsaved
    }

    /// Whether results were taken from the journal of an apply that did not finish.
    pub fn recovered(&self) -> bool {
        self.recovered
    }

    pub fn unresolved(&self) -> impl Iterator<Item = &Unresolved> {
        self.unresolved.values()
    }

    /// The file that holds results which do not fit this state, and the objects they are about.
    pub fn stranded(&self) -> Option<(&Path, &[ObjectAddr])> {
        let path = self.set_aside.as_deref().unwrap_or(self.store.journal_path());
        (!self.stranded.is_empty()).then_some((path, &self.stranded))
    }

    /// Releases the lock.
    pub fn into_state(self) -> State {
        self.state
    }

    /// Stores `state` as the next version of this one, unless it says the same.
    pub fn save(&mut self, state: State) -> Result<(), Error> {
        self.unsaved |= !self.exists() || !self.state.same_content(&state);
        self.adopt(state);
        self.flush()
    }

    /// Stores a state from elsewhere, with its own lineage. [`crate::edit::check_push`] says
    /// whether that is safe.
    pub fn overwrite(&mut self, state: State) -> Result<(), Error> {
        self.unsaved |= !self.exists()
            || (&state.lineage, state.serial) != (&self.state.lineage, self.state.serial)
            || !self.state.same_content(&state);
        self.state = state;
        self.flush()
    }

    /// Forgets that an operation on `instance` was in flight, and says whether one was. This lasts
    /// once the session is [flushed](Self::flush) or saved.
    pub fn dismiss(&mut self, instance: &ResourceInstance) -> bool {
        let before = self.unresolved.len();
        self.unresolved.retain(|addr, _| addr.instance != *instance);
        self.unresolved.len() < before
    }

    /// Writes what the store lacks, and keeps a journal only for unresolved operations.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.write_state()?;
        if self.unresolved.is_empty() {
            self.keep_stranded()?;
            let path = self.store.journal_path();
            files::remove(path).map_err(Error::io("remove", path))
        } else {
            self.start_journal().map(drop)
        }
    }

    pub(crate) fn journal_path(&self) -> &Path {
        self.store.journal_path()
    }

    /// Takes the contents of `state`, and keeps the lineage and serial.
    pub(crate) fn adopt(&mut self, state: State) {
        let lineage = std::mem::take(&mut self.state.lineage);
        self.state = State { lineage, serial: self.state.serial, ..state };
    }

    pub(crate) fn write_state(&mut self) -> Result<(), Error> {
        if self.unsaved {
            if self.state.lineage.is_empty() {
                self.state.lineage = uuid::Uuid::new_v4().to_string();
            }
            let next = self.stored_serial.unwrap_or(0).saturating_add(1);
            self.state.serial = self.state.serial.max(next);
            self.store.write(&self.state)?;
            (self.stored_serial, self.unsaved) = (Some(self.state.serial), false);
        }
        Ok(())
    }

    /// Begins a journal that extends the stored state.
    pub(crate) fn start_journal(&mut self) -> Result<Journal, Error> {
        self.keep_stranded()?;
        let lineage = match self.stored_serial {
            Some(_) => self.state.lineage.clone(),
            None => uuid::Uuid::new_v4().to_string(),
        };
        let path = self.store.journal_path();
        Journal::start(path, &Header::new(&lineage, self.stored_serial), &self.unresolved)
            .map_err(Error::io("write", path))
    }

    /// The journal is about to go, and may be the only record of some objects.
    fn keep_stranded(&mut self) -> Result<(), Error> {
        if !self.stranded.is_empty() && self.set_aside.is_none() {
            let path = self.store.journal_path();
            let now = jiff::Timestamp::now().as_millisecond();
            let copy = files::with_suffix(path, &format!(".{now}.unapplied"));
            let fill = |file: &mut fs::File| {
                std::io::copy(&mut fs::File::open(path)?, file)?;
                file.sync_data()
            };
            files::write_private(&copy, fill).map_err(Error::io("write", &copy))?;
            self.set_aside = Some(copy);
        }
        Ok(())
    }
}

fn wait_for_lock(store: &mut dyn Store, info: &LockInfo, timeout: Duration) -> Result<(), Error> {
    let start = Instant::now();
    loop {
        match store.lock(info) {
            Err(Error::Locked { .. }) if start.elapsed() < timeout => {
                std::thread::sleep(LOCK_RETRY)
            }
            outcome => return outcome,
        }
    }
}
