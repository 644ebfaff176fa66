//! A state from locking to saving.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use wardian_addr::ResourceInstance;
use wardian_files as files;

use crate::holding::Holding;
use crate::journal::{self, Header, Journal};
use crate::keeper::Keeper;
use crate::unfinished::InFlight;
use crate::{Cipher, Entry, Error, ObjectAddr, State, Store, Unfinished, Unresolved};

#[derive(Clone, Copy, Debug)]
pub enum Locking<'a> {
    /// Nothing is written unless the state is saved.
    Unlocked,
    Locked {
        operation: &'a str,
        timeout: Duration,
    },
}

#[derive(Default)]
pub struct Options<'a> {
    pub cipher: Option<Arc<dyn Cipher>>,
    /// Told each time that the lock is found taken and there is time left. False gives up.
    pub keep_waiting: Option<&'a dyn Fn(&Error) -> bool>,
    /// Told if a session that is dropped, not [closed](Session::close), cannot release its lock.
    pub on_unlock_failure: Option<fn(&Error)>,
}

/// A store and what it holds, with any journal replayed. Dropping it releases the lock.
pub struct Session {
    holding: Option<Holding>,
    pub(crate) keeper: Arc<Keeper>,
    pub(crate) state: State,
    pub(crate) stored: InStore,
    /// `state` holds something that the store does not.
    pub(crate) unsaved: bool,
    /// The store's copy is a checkpoint, or is sealed with a method that is being given up.
    pub(crate) outdated: bool,
    pub(crate) unresolved: InFlight,
    /// Names this run's journal and the states that it writes.
    pub(crate) run: String,
    recovered: bool,
    stranded: Vec<ObjectAddr>,
    set_aside: Option<PathBuf>,
}

/// What the store is known to hold.
#[derive(Default)]
pub(crate) struct InStore {
    /// `None` if it holds no state.
    pub serial: Option<u64>,
    /// The run that its note names.
    pub run: Option<String>,
    pub operations: InFlight,
}

impl InStore {
    pub fn of(state: Option<&State>, note: Option<&Unfinished>) -> Self {
        Self {
            serial: state.map(|state| state.serial),
            run: note.map(|note| note.run.clone()),
            operations: note.map(Unfinished::operations).unwrap_or_default(),
        }
    }
}

impl Session {
    pub fn open(store: Box<dyn Store>, locking: Locking<'_>) -> Result<Self, Error> {
        Self::open_with(store, locking, Options::default())
    }

    pub fn open_with(
        store: Box<dyn Store>,
        locking: Locking<'_>,
        options: Options<'_>,
    ) -> Result<Self, Error> {
        let keeper = Arc::new(Keeper::new(store, options.cipher.clone()));
        let holding = match locking {
            Locking::Locked { operation, timeout } => {
                Some(Holding::acquire(&keeper, operation, timeout, &options)?)
            }
            Locking::Unlocked => None,
        };
        let witness = if keeper.is_remote { keeper.read_witness() } else { None };
        Self::load(keeper, holding, witness)
    }

    /// Reads a state without its lock, with the results of any apply that runs on this machine.
    pub fn peek(
        store: Box<dyn Store>,
        cipher: Option<Arc<dyn Cipher>>,
    ) -> Result<Option<State>, Error> {
        let session = Self::load(Arc::new(Keeper::new(store, cipher)), None, None)?;
        Ok(session.exists().then_some(session.state))
    }

    fn load(
        keeper: Arc<Keeper>,
        holding: Option<Holding>,
        witness: Option<Unfinished>,
    ) -> Result<Self, Error> {
        // The journal comes first: if an apply ends in between, the newer state covers it.
        let path = &keeper.journal_path;
        let text = files::if_present(fs::read(path)).map_err(Error::io("read", path))?;
        let loaded = keeper.read()?;
        let outdated = loaded.as_ref().is_some_and(|loaded| loaded.outdated);
        let mut state = loaded.map(|loaded| loaded.state);
        let note = state.as_mut().and_then(|state| state.unfinished.take());
        let stored = InStore::of(state.as_ref(), note.as_deref());
        let left = journal::Left { path, journal: text.as_deref(), note: note.as_deref(), witness };
        let recovery = journal::recover(left, keeper.cipher(), &mut state)?;
        let mut session = Self {
            holding,
            keeper,
            state: state.unwrap_or_default(),
            stored,
            unsaved: recovery.changed,
            outdated,
            unresolved: recovery.unresolved,
            run: new_id(),
            recovered: recovery.changed,
            stranded: recovery.stranded,
            set_aside: None,
        };
        if let Some(text) = text.filter(|_| session.holding.is_some()) {
            // The result is still that run's work and no other's, which its rescued copy may replace.
            let run = recovery.run.unwrap_or_else(new_id);
            session.flush_as(&run, text.len())?;
        }
        Ok(session)
    }

    /// Empty if there is none.
    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn exists(&self) -> bool {
        self.stored.serial.is_some() || self.unsaved
    }

    pub fn location(&self) -> &str {
        &self.keeper.location
    }

    pub fn cipher(&self) -> Option<&dyn Cipher> {
        self.keeper.cipher()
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
        let path = self.set_aside.as_deref().unwrap_or(&self.keeper.journal_path);
        (!self.stranded.is_empty()).then_some((path, &self.stranded))
    }

    /// Fails once a heartbeat has found that the lock is no longer this run's.
    pub fn check_lock(&self) -> Result<(), Error> {
        self.keeper.check_lock()
    }

    /// Releases the lock, and says if that failed.
    pub fn close(self) -> Result<State, Error> {
        self.holding.map_or(Ok(()), Holding::release).map(|()| self.state)
    }

    /// Stores `state` as the next version of this one, unless it says the same.
    pub fn save(&mut self, state: State) -> Result<(), Error> {
        self.unsaved |= !self.exists() || self.outdated || !self.state.same_content(&state);
        self.adopt(state);
        self.flush()
    }

    /// Stores a state from elsewhere, with its own lineage. [`Self::push`] first checks that this
    /// is safe.
    pub fn overwrite(&mut self, mut state: State) -> Result<(), Error> {
        self.unsaved |= !self.exists()
            || self.outdated
            || (&state.lineage, state.serial) != (&self.state.lineage, self.state.serial)
            || !self.state.same_content(&state);
        if let Some(note) = state.unfinished.take() {
            self.unresolved.extend(note.operations());
        }
        self.state = state;
        self.flush()
    }

    /// Forgets that an operation on `instance` was in flight, and says whether one was. This lasts
    /// once the session is [flushed](Self::flush) or saved.
    pub fn dismiss(&mut self, instance: &ResourceInstance) -> bool {
        let first = ObjectAddr::from(instance.clone());
        let own = self.unresolved.range(first..).take_while(|(addr, _)| addr.instance == *instance);
        let own: Vec<_> = own.map(|(addr, _)| addr.clone()).collect();
        own.iter().for_each(|addr| _ = self.unresolved.remove(addr));
        !own.is_empty()
    }

    /// Writes what the store lacks.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.flush_as(&new_id(), 0)
    }

    /// `covered` is the length of the journal that `run` wrote.
    pub(crate) fn flush_as(&mut self, run: &str, covered: usize) -> Result<(), Error> {
        // A local state is not written just to gain a note, since its journal stays beside it.
        let takes_note = self.keeper.is_remote || self.stored.run.is_some();
        if self.unsaved || (takes_note && self.stored.operations != self.unresolved) {
            self.write(run, (!self.unresolved.is_empty()).then_some(covered))?;
        }
        // A witness beside a state without a note would mean that a stock client wrote last.
        if !self.unresolved().any(Unresolved::blocks_apply)
            && self.keeper.delete_witness().is_err()
            && self.stored.run.is_none()
        {
            self.write(run, Some(covered))?;
        }
        // Beside a local state, the journal is what outlasts a stock client's write.
        if self.keeper.is_remote || self.unresolved.is_empty() {
            self.keep_stranded()?;
            let path = &self.keeper.journal_path;
            files::remove(path).map_err(Error::io("remove", path))
        } else {
            self.start_journal(&[]).map(drop)
        }
    }

    /// Stores the state, and a note if given how much of the journal that covers.
    fn write(&mut self, run: &str, covered: Option<usize>) -> Result<(), Error> {
        self.advance();
        let note = covered.map(|it| Unfinished::new(run, it, &self.unresolved, &InFlight::new()));
        let stored = InStore::of(Some(&self.state), note.as_ref());
        self.keeper.write(&mut self.state, note, run)?;
        (self.stored, self.unsaved, self.outdated) = (stored, false, false);
        Ok(())
    }

    /// Removes what would outlast the state, which is about to be deleted, and so would haunt the
    /// next one of its name.
    pub fn forget_unfinished(&mut self) -> Result<(), Error> {
        self.keeper.delete_witness()?;
        let path = &self.keeper.journal_path;
        files::remove(path).map_err(Error::io("remove", path))
    }

    /// False if the store keeps no records.
    pub fn put_record(&self, name: &str, plain: Vec<u8>) -> Result<bool, Error> {
        self.keeper.put_record(name, plain)
    }

    pub fn delete_record(&self, name: &str) -> Result<(), Error> {
        self.keeper.with_store(|store| store.records().map_or(Ok(()), |it| it.delete(name)))
    }

    /// Takes the contents of `state`, and keeps the lineage and serial.
    pub(crate) fn adopt(&mut self, state: State) {
        let lineage = std::mem::take(&mut self.state.lineage);
        self.state = State { lineage, serial: self.state.serial, unfinished: None, ..state };
    }

    /// Gives the state a lineage, and a serial above the store's.
    pub(crate) fn advance(&mut self) {
        self.ensure_lineage();
        let next = self.stored.serial.unwrap_or(0).saturating_add(1);
        self.state.serial = self.state.serial.max(next);
    }

    pub(crate) fn ensure_lineage(&mut self) {
        if self.state.lineage.is_empty() {
            self.state.lineage = new_id();
        }
    }

    /// Begins a journal that extends the stored state. What is unresolved and `first` are one
    /// record, so that a create is never forgotten without the import that resolves it.
    pub(crate) fn start_journal(&mut self, first: &[Entry]) -> Result<Journal, Error> {
        self.keep_stranded()?;
        let header = Header::new(&self.run, &self.state.lineage, self.stored.serial);
        Journal::start(&self.keeper, &header, &self.unresolved, first)
    }

    /// The journal is about to go, and may be the only record of some objects.
    fn keep_stranded(&mut self) -> Result<(), Error> {
        if !self.stranded.is_empty() && self.set_aside.is_none() {
            let path = &self.keeper.journal_path;
            let now = jiff::Timestamp::now().as_millisecond();
            let copy = path.with_added_extension(format!("{now}.unapplied"));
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

pub(crate) fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
