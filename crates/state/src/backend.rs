//! What a place that keeps states has to offer.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::{Error, LockInfo, Workspace};

/// Keeps one state for each workspace.
pub trait Backend {
    /// Sorted, with the default workspace first.
    fn workspaces(&self) -> Result<Vec<Workspace>, Error>;

    fn create_workspace(&self, workspace: &Workspace) -> Result<(), Error>;

    /// Deletes the workspace and its state, whatever that holds.
    fn delete_workspace(&self, workspace: &Workspace) -> Result<(), Error>;

    fn store(&self, workspace: &Workspace) -> Box<dyn Store>;
}

/// The bytes of one state, and its lock. A [`Session`](crate::Session) encodes, seals and parses
/// them, and calls [`unlock`](Self::unlock). A store retries passing failures by itself.
pub trait Store: Send {
    /// For messages, such as `s3://bucket/key`. It holds no secret.
    fn location(&self) -> String;

    /// Where this machine keeps the journal of an apply. No other state may have the same path.
    fn journal_path(&self) -> &Path;

    /// Whether the state outlives this machine, and so its journal.
    fn is_remote(&self) -> bool {
        true
    }

    /// Tries once, and answers [`Error::Locked`] if another run has the lock. A lock that has
    /// `info.id` is this run's own, from a request whose answer was lost.
    fn lock(&mut self, info: &LockInfo) -> Result<(), Error>;

    /// Confirms that this run still has the lock, or answers [`Error::LockLost`]. `info` is what
    /// was locked with, and a new [`LockInfo::heartbeat`] for other runs to see. A store that
    /// cannot renew that time must leave it out of its locks.
    fn heartbeat(&mut self, info: &LockInfo) -> Result<(), Error>;

    /// Releases this run's lock, and never another's.
    fn unlock(&mut self) -> Result<(), Error>;

    /// Clears the lock that has this ID, or answers [`Error::NoSuchLock`].
    fn force_unlock(&mut self, id: &str) -> Result<(), Error>;

    /// `None` only when it is certain that there is no state: never after a refusal or a timeout.
    fn read(&mut self) -> Result<Option<Vec<u8>>, Error>;

    /// Replaces the state in one step, durably. Where the store can tell, it answers
    /// [`Error::Conflict`] unless it still holds what was last read or written through `self`.
    /// The session then reads again, to see whether the other write was its own.
    fn write(&mut self, bytes: Vec<u8>) -> Result<(), Error>;

    /// [`read`](Self::read), for a store that need not hold it all in memory. The last call of
    /// `consume` counts, and only if the answer is true.
    fn read_streaming(&mut self, consume: &mut dyn FnMut(&mut dyn Source)) -> Result<bool, Error> {
        Ok(self.read()?.map(|bytes| consume(&mut io::Cursor::new(bytes))).is_some())
    }

    /// [`write`](Self::write), for a store that need not hold it all in memory.
    fn write_streaming(&mut self, fill: Fill<'_>) -> Result<(), Error> {
        let mut bytes = Vec::new();
        fill(&mut bytes).map_err(|error| Error::remote("encode", self.location(), error))?;
        self.write(bytes)
    }

    /// `None` if the store has room for nothing but the state.
    fn records(&mut self) -> Option<&mut dyn Records> {
        None
    }

    /// The versions that can still be read, newest first, starting with the current one.
    fn versions(&mut self) -> Result<Vec<Version>, Error> {
        Err(Error::NoHistory(self.location()))
    }

    /// Leaves the condition of the next [`write`](Self::write) as it is.
    fn read_version(&mut self, _id: &str) -> Result<Vec<u8>, Error> {
        Err(Error::NoHistory(self.location()))
    }

    /// The files on this machine in which the store keeps earlier versions.
    fn local_copies(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

pub trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

/// Writes out a whole state.
pub type Fill<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Small documents beside a state, which stock clients neither touch nor take for workspaces.
/// A name has only lower-case letters, digits, `-` and `.`.
pub trait Records {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, Error>;

    fn put(&mut self, name: &str, bytes: Vec<u8>) -> Result<(), Error>;

    /// Succeeds also if there is no such record.
    fn delete(&mut self, name: &str) -> Result<(), Error>;

    /// The names that start with `prefix`, in any order.
    fn list(&mut self, prefix: &str) -> Result<Vec<String>, Error>;
}

/// A bucket's version of a state, or a local backup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub id: String,
    pub written: jiff::Timestamp,
    pub size: u64,
}
