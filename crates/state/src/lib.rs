//! The state format, its journal and its locks.
//!
//! A [`Backend`] keeps one [`Store`] for each workspace. A [`Session`] locks a store, reads it,
//! replays the journal of an apply that did not finish, and is the only way to write to it.

mod backend;
mod cipher;
mod compare;
mod conceal;
pub mod edit;
mod error;
mod format;
pub mod history;
mod holding;
mod journal;
mod keeper;
mod local;
mod lock;
mod model;
mod recording;
#[cfg(test)]
mod remote_tests;
mod repair;
mod reseal;
mod session;
mod stored;
#[cfg(test)]
mod testing;
mod unfinished;
mod workspace;

pub use backend::{Backend, Fill, Records, Source, Store, Version};
pub use cipher::{Cipher, CipherError, Content, Opened};
pub use error::Error;
pub use format::{FormatError, Indenter, TERRAFORM_VERSION};
pub use local::{Backup, LocalBackend, LocalStore};
pub use lock::LockInfo;
pub use model::*;
pub use recording::{CHECKPOINT_INTERVAL, Recording};
pub use repair::write_rescued;
pub use session::{Locking, Options, Session};
pub use unfinished::{Unfinished, Unresolved};
pub use workspace::Workspace;
