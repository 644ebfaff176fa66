//! Makes a [`Store`] of what one backend does with one state.

use std::path::Path;

use bytes::Bytes;
use wardian_state::{Error, LockInfo, Records, Store, Version};

use crate::place::{Place, Trouble};

/// The methods of [`Store`] and [`Records`], which say what each must do.
pub trait Slot: Send + 'static {
    fn lock(&mut self, info: &LockInfo) -> Result<(), Trouble>;
    fn heartbeat(&mut self, info: &LockInfo) -> Result<(), Trouble>;
    fn unlock(&mut self) -> Result<(), Trouble>;
    fn force_unlock(&mut self, id: &str) -> Result<(), Trouble>;
    fn read(&mut self) -> Result<Option<Vec<u8>>, Trouble>;
    fn write(&mut self, bytes: Bytes) -> Result<(), Trouble>;

    fn shelf(&mut self) -> Option<&mut dyn Shelf> {
        None
    }
}

pub trait Shelf {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, Trouble>;
    fn put(&mut self, name: &str, bytes: Vec<u8>) -> Result<(), Trouble>;
    fn delete(&mut self, name: &str) -> Result<(), Trouble>;
    fn list(&mut self, prefix: &str) -> Result<Vec<String>, Trouble>;

    /// Only an object store keeps one.
    fn history(&self) -> Option<&dyn History> {
        None
    }
}

pub trait History {
    /// Newest first.
    fn versions(&self) -> Result<Vec<Version>, Trouble>;
    fn read_version(&self, id: &str) -> Result<Vec<u8>, Trouble>;
}

pub struct RemoteStore {
    pub slot: Box<dyn Slot>,
    pub place: Place,
}

impl RemoteStore {
    fn attempt<T>(
        &mut self,
        action: &'static str,
        work: impl FnOnce(&mut dyn Slot) -> Result<T, Trouble>,
    ) -> Result<T, Error> {
        work(self.slot.as_mut()).map_err(|trouble| self.place.error(action, trouble))
    }

    fn on_shelf<T: Default>(
        &mut self,
        work: impl FnOnce(&mut dyn Shelf) -> Result<T, Trouble>,
    ) -> Result<T, Error> {
        self.attempt("use a record beside", |slot| {
            slot.shelf().map_or_else(|| Ok(T::default()), work)
        })
    }

    fn in_history<T>(
        &mut self,
        work: impl FnOnce(&dyn History) -> Result<T, Trouble>,
    ) -> Result<T, Error> {
        let history = self.slot.shelf().and_then(|shelf| shelf.history());
        let history = history.ok_or_else(|| Error::NoHistory(self.place.location.clone()))?;
        work(history).map_err(|trouble| self.place.error("read the history of", trouble))
    }
}

impl Store for RemoteStore {
    fn location(&self) -> String {
        self.place.location.clone()
    }

    fn journal_path(&self) -> &Path {
        &self.place.journal
    }

    fn lock(&mut self, info: &LockInfo) -> Result<(), Error> {
        self.attempt("lock", |slot| slot.lock(info))
    }

    fn heartbeat(&mut self, info: &LockInfo) -> Result<(), Error> {
        self.attempt("renew the lock on", |slot| slot.heartbeat(info))
    }

    fn unlock(&mut self) -> Result<(), Error> {
        self.attempt("unlock", |slot| slot.unlock())
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Error> {
        self.attempt("unlock", |slot| slot.force_unlock(id))
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>, Error> {
        self.attempt("read", |slot| match slot.read()? {
            Some(bytes) if bytes.is_empty() => Err(Trouble::Empty),
            found => Ok(found),
        })
    }

    fn write(&mut self, bytes: Vec<u8>) -> Result<(), Error> {
        self.attempt("write", |slot| slot.write(bytes.into()))
    }

    fn records(&mut self) -> Option<&mut dyn Records> {
        self.slot.shelf()?;
        Some(self)
    }

    fn versions(&mut self) -> Result<Vec<Version>, Error> {
        self.in_history(|history| history.versions())
    }

    fn read_version(&mut self, id: &str) -> Result<Vec<u8>, Error> {
        self.in_history(|history| history.read_version(id))
    }
}

impl Records for RemoteStore {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        self.on_shelf(|shelf| shelf.get(name))
    }

    fn put(&mut self, name: &str, bytes: Vec<u8>) -> Result<(), Error> {
        self.on_shelf(|shelf| shelf.put(name, bytes))
    }

    fn delete(&mut self, name: &str) -> Result<(), Error> {
        self.on_shelf(|shelf| shelf.delete(name))
    }

    fn list(&mut self, prefix: &str) -> Result<Vec<String>, Error> {
        self.on_shelf(|shelf| shelf.list(prefix))
    }
}
