//! The state format, its journal and its locks.
//!
//! A [`Backend`] keeps one [`Store`] for each workspace. A [`Session`] locks a store, reads it,
//! replays the journal of an apply that did not finish, and is the only way to write to it.

mod backend;
mod compare;
pub mod edit;
mod error;
mod files;
mod format;
mod journal;
mod local;
mod model;
mod recording;
mod session;
mod stored;
#[cfg(test)]
mod testing;
mod workspace;

pub use backend::{Backend, LockInfo, Store};
pub use error::Error;
pub use files::write_private;
pub use format::{FormatError, TERRAFORM_VERSION};
pub use journal::Unresolved;
pub use local::{Backup, LocalBackend, LocalStore};
pub use model::*;
pub use recording::Recording;
pub use session::{Locking, Session};
pub use workspace::Workspace;
