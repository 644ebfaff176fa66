//! A store as one run uses it: locked, sealed, and written only while it is still this run's.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::cipher::{self, Content};
use crate::{Cipher, Error, LockInfo, State, Store, Unfinished, format, reseal};

/// A second copy of [`Unfinished`], since a stock client drops the one in the state. A bucket's
/// policy may allow no object but the state and its lock, so no run fails for want of it.
const WITNESS: &str = "unfinished";

pub(crate) struct Keeper {
    pub location: String,
    pub journal_path: PathBuf,
    pub is_remote: bool,
    cipher: Option<Arc<dyn Cipher>>,
    lost_lock: OnceLock<()>,
    inner: Mutex<Inner>,
}

struct Inner {
    store: Box<dyn Store>,
    lock: Option<LockInfo>,
    /// The store holds another run's work, which nothing from this one may replace.
    superseded: bool,
    has_witness: bool,
    /// The state was read with a method that is being given up, so its backups have that too.
    has_outdated_copies: bool,
}

pub(crate) struct Loaded {
    pub state: State,
    /// See [`Opened::outdated`](crate::Opened::outdated).
    pub outdated: bool,
}

impl Keeper {
    pub fn new(store: Box<dyn Store>, cipher: Option<Arc<dyn Cipher>>) -> Self {
        Self {
            location: store.location(),
            journal_path: store.journal_path().to_owned(),
            is_remote: store.is_remote(),
            cipher,
            lost_lock: OnceLock::new(),
            inner: Mutex::new(Inner {
                store,
                lock: None,
                superseded: false,
                has_witness: false,
                has_outdated_copies: false,
            }),
        }
    }

    pub fn cipher(&self) -> Option<&dyn Cipher> {
        self.cipher.as_deref()
    }

    pub fn with_store<T>(&self, work: impl FnOnce(&mut dyn Store) -> T) -> T {
        work(self.inner.lock().store.as_mut())
    }

    pub fn lock(&self, info: LockInfo) -> Result<(), Error> {
        let mut inner = self.inner.lock();
        inner.store.lock(&info)?;
        inner.lock = Some(info);
        Ok(())
    }

    /// A heartbeat that fails says nothing about the lock. The next write meets the same trouble.
    pub fn beat(&self) {
        let Inner { store, lock: Some(info), .. } = &mut *self.inner.lock() else { return };
        if self.check_lock().is_ok() {
            match store.heartbeat(&info.renewed()) {
                Ok(()) => {}
                Err(Error::LockLost(_)) => _ = self.lost_lock.set(()),
                Err(error) => tracing::warn!(%error, "could not renew the state lock"),
            }
        }
    }

    /// What the last heartbeat found, without asking the store.
    pub fn check_lock(&self) -> Result<(), Error> {
        self.lost_lock.get().map_or(Ok(()), |()| Err(Error::LockLost(self.location.clone())))
    }

    pub fn unlock(&self) -> Result<(), Error> {
        let mut inner = self.inner.lock();
        let Some(info) = inner.lock.take().filter(|_| self.check_lock().is_ok()) else {
            return Ok(());
        };
        inner.store.unlock().map_err(|source| match source {
            Error::LockLost(_) => source,
            _ => Error::StillLocked { id: info.id, source: Box::new(source) },
        })
    }

    pub fn read(&self) -> Result<Option<Loaded>, Error> {
        let mut inner = self.inner.lock();
        let loaded = self.read_from(inner.store.as_mut())?;
        inner.has_outdated_copies = loaded.as_ref().is_some_and(|loaded| loaded.outdated);
        Ok(loaded)
    }

    fn read_from(&self, store: &mut dyn Store) -> Result<Option<Loaded>, Error> {
        let (mut parsed, mut outdated) = (None, false);
        if self.cipher.is_none() {
            let found = store.read_streaming(&mut |source| parsed = Some(State::read(source)))?;
            parsed = parsed.filter(|_| found);
        } else if let Some(stored) = store.read()? {
            let opened = cipher::open(self.cipher(), stored, &self.location)?;
            (parsed, outdated) = (Some(State::parse(&opened.plain)), opened.outdated);
        }
        let state = parsed.transpose().map_err(Error::format(&self.location))?;
        Ok(state.map(|state| Loaded { state: state.with_concealed_restored(), outdated }))
    }

    pub fn read_witness(&self) -> Option<Unfinished> {
        let stored = self.get_record(WITNESS);
        let text = stored.inspect_err(|error| tracing::warn!(%error, "no witness")).ok()??;
        self.inner.lock().has_witness = true;
        serde_json::from_slice(&text).ok()
    }

    pub fn delete_witness(&self) -> Result<(), Error> {
        let mut inner = self.inner.lock();
        if inner.has_witness {
            inner.store.records().map_or(Ok(()), |records| records.delete(WITNESS))?;
            inner.has_witness = false;
        }
        Ok(())
    }

    pub fn get_record(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let stored = self.with_store(|store| store.records().map(|records| records.get(name)));
        let Some(stored) = stored.transpose()?.flatten() else { return Ok(None) };
        let place = format_args!("the record {name:?} beside {}", self.location);
        Ok(Some(cipher::open(self.cipher(), stored, place)?.plain))
    }

    /// False if the store keeps no records.
    pub fn put_record(&self, name: &str, plain: Vec<u8>) -> Result<bool, Error> {
        let sealed = cipher::seal(self.cipher(), plain, Content::Record)?;
        let stored = self.with_store(|store| store.records().map(|it| it.put(name, sealed)));
        Ok(stored.transpose()?.is_some())
    }

    /// Stores `state` with `note` in it, on behalf of `run`.
    pub fn write(
        &self,
        state: &mut State,
        note: Option<Unfinished>,
        run: &str,
    ) -> Result<(), Error> {
        if self.is_remote {
            self.beat();
        }
        self.check_lock()?;
        let mut inner = self.inner.lock();
        if inner.superseded {
            return Err(Error::Conflict(self.location.clone()));
        }
        state.unfinished = note.map(Box::new);
        let result = self.replace(&mut inner, state, run);
        if let (Ok(()), Some(cipher)) = (&result, self.cipher())
            && std::mem::take(&mut inner.has_outdated_copies)
        {
            reseal::files(&inner.store.local_copies(), cipher);
        }
        drop(inner);
        let note = state.unfinished.take();
        if let Err(Error::LockLost(_)) = result {
            _ = self.lost_lock.set(());
        }
        result?;
        if let Some(note) = note.filter(|note| self.is_remote && note.blocks_apply()) {
            self.write_witness(&note);
        }
        Ok(())
    }

    fn replace(&self, inner: &mut Inner, state: &State, run: &str) -> Result<(), Error> {
        tracing::debug!(place = %self.location, serial = state.serial, "writing the state");
        let store = inner.store.as_mut();
        let send = |store: &mut dyn Store| match self.cipher() {
            None => store.write_streaming(&|out| state.write(out)),
            cipher => store.write(state.seal(cipher)?),
        };
        let conflict = match send(store) {
            Err(conflict @ Error::Conflict(_)) => conflict,
            outcome => return outcome,
        };
        // The other write may be one of this run's own, whose answer was lost. Reading renews the
        // store's condition, so until that is known nothing more may be written.
        inner.superseded = true;
        let Some(Loaded { state: found, .. }) = self.read_from(store)? else {
            return Err(conflict);
        };
        let is_this_write = (&found.lineage, found.serial) == (&state.lineage, state.serial)
            && found.unfinished == state.unfinished
            && found.same_content(state);
        if !is_this_write && found.unfinished.is_none_or(|note| note.run != run) {
            return Err(conflict);
        }
        inner.superseded = false;
        if is_this_write { Ok(()) } else { send(store) }
    }

    fn write_witness(&self, note: &Unfinished) {
        let mut text = Vec::new();
        format::serialize(note, &mut text);
        let stored = self.put_record(WITNESS, text);
        if let Err(error) = &stored {
            tracing::warn!(%error, "could not copy the intended operations beside the state");
        }
        // A request that failed may still have arrived.
        self.inner.lock().has_witness |= !matches!(stored, Ok(false));
    }
}
