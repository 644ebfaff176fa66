use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use crate::{CipherError, FormatError, LockInfo, Workspace, lock};

/// The text says where the trouble is and what to do; [`Error::summary`] is its heading.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot {action} {}: {source}.", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    /// `reason` is whole sentences, and holds no secret.
    #[error("Cannot {action} {place}: {reason}")]
    Remote { action: &'static str, place: String, reason: String },
    #[error("{place} {source}\n\nIt was left as it is.")]
    Format { place: String, source: FormatError },
    #[error("Cannot decrypt {place}. {source}\n\nIt was left as it is.")]
    Open { place: String, source: CipherError },
    #[error("{0}")]
    Seal(CipherError),
    #[error(
        "{} is empty, but its backup {} is not. Copy the backup over it, or delete the empty file \
         to start from nothing.", path.display(), backup.display()
    )]
    Emptied { path: PathBuf, backup: PathBuf },
    #[error(
        "Another run holds the lock on {place}.\n\n{}",
        lock::advice(holder.as_deref(), *ends_with_process)
    )]
    Locked {
        place: String,
        holder: Option<Box<LockInfo>>,
        /// Such a lock cannot get stuck, so nobody is told to force it.
        ends_with_process: bool,
    },
    #[error(
        "This run no longer holds the lock on {0}: it was released by force, or its connection \
         ended. Another run may be using the state."
    )]
    LockLost(String),
    #[error(
        "{source}\n\nIf the lock is still there, release it:\n\n  {}",
        lock::unlock_command(id)
    )]
    StillLocked { id: String, source: Box<Self> },
    #[error("Something else has written {0} since this run read it, so Wardian left it as it is.")]
    Conflict(String),
    #[error("{0} keeps no earlier versions.")]
    NoHistory(String),
    #[error("{0}. `wardian state history` lists those that it has.")]
    NoSuchVersion(String),
    #[error("Nothing holds a lock with the ID {0:?} on this state.")]
    NoSuchLock(String),
    #[error(
        "{} has format {version}, and was left by a newer Wardian whose apply did not finish. Run \
         that version to recover it.", path.display()
    )]
    NewerJournal { path: PathBuf, version: u64 },
    #[error("{0}")]
    Unresolved(String),
    #[error("The state has nothing at {0}. `wardian state list` shows what it has.")]
    NotInState(String),
    #[error("{0}")]
    Refused(String),
    #[error(
        "{0:?} cannot name a workspace. Use only letters, digits and the characters -_.~$&+:=@."
    )]
    WorkspaceName(String),
    #[error("The workspace \"{0}\" already exists.")]
    WorkspaceExists(Workspace),
    #[error("The workspace \"{0}\" does not exist. Create it with `wardian workspace new {0}`.")]
    NoSuchWorkspace(Workspace),
}

impl Error {
    pub fn summary(&self) -> &'static str {
        match self {
            Self::Io { .. } | Self::Remote { .. } => "Cannot access the state",
            Self::Format { .. } | Self::Emptied { .. } => "Cannot read the state",
            Self::Locked { .. } => "Error acquiring the state lock",
            Self::LockLost(_) => "The state lock was lost",
            Self::StillLocked { .. } => "Error releasing the state lock",
            Self::Conflict(_) => "The state changed during this run",
            Self::Open { .. } => "Cannot decrypt the state",
            Self::Seal(_) => "Cannot encrypt the state",
            Self::NoHistory(_) => "No state history",
            Self::NoSuchVersion(_) => "No such version of the state",
            Self::NoSuchLock(_) => "No such lock",
            Self::NewerJournal { .. } => "Cannot read the journal",
            Self::Unresolved(_) => "An earlier apply may have left objects outside the state",
            Self::NotInState(_) => "No such resource in the state",
            Self::Refused(_) => "Cannot change the state",
            Self::WorkspaceName(_) | Self::WorkspaceExists(_) | Self::NoSuchWorkspace(_) => {
                "Invalid workspace"
            }
        }
    }

    pub fn remote(action: &'static str, place: impl Display, reason: impl Display) -> Self {
        Self::Remote { action, place: place.to_string(), reason: reason.to_string() }
    }

    pub fn format(place: impl Display) -> impl FnOnce(FormatError) -> Self {
        move |source| Self::Format { place: place.to_string(), source }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}
