use std::io;
use std::path::{Path, PathBuf};

use crate::{FormatError, LockInfo, Unresolved, Workspace};

/// The text says where the trouble is and what to do; [`Error::summary`] is its heading.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot {action} {}: {source}.", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{} {source}\n\nThe file was left as it is.", path.display())]
    Format { path: PathBuf, source: FormatError },
    #[error(
        "{} is empty, but its backup {} is not. Copy the backup over it, or delete the empty file \
         to start from nothing.", path.display(), backup.display()
    )]
    Emptied { path: PathBuf, backup: PathBuf },
    #[error(
        "Another run holds the lock on {}.{}\n\nWait for it to finish, or retry with \
         -lock-timeout=5m. The lock ends with the process that holds it.",
        path.display(),
        holder.as_ref().map(|holder| format!("\n\n{holder}")).unwrap_or_default()
    )]
    Locked { path: PathBuf, holder: Option<Box<LockInfo>> },
    #[error("Nothing holds a lock with the ID {0:?} on this state.")]
    NoSuchLock(String),
    #[error(
        "{} has format {version}, and was left by a newer Wardian whose apply did not finish. Run \
         that version to recover it.", path.display()
    )]
    NewerJournal { path: PathBuf, version: u64 },
    #[error("{}", Unresolved::advice(.0))]
    Unresolved(Vec<Unresolved>),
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
            Self::Io { .. } => "Cannot access the state",
            Self::Format { .. } | Self::Emptied { .. } => "Cannot read the state",
            Self::Locked { .. } => "Error acquiring the state lock",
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

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}
