//! What a place that keeps states has to offer.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Error, State, TERRAFORM_VERSION, Workspace};

/// Keeps one state for each workspace.
pub trait Backend {
    /// Sorted, with the default workspace first.
    fn workspaces(&self) -> Result<Vec<Workspace>, Error>;

    fn create_workspace(&self, workspace: &Workspace) -> Result<(), Error>;

    /// Deletes the workspace and its state, whatever that holds.
    fn delete_workspace(&self, workspace: &Workspace) -> Result<(), Error>;

    fn store(&self, workspace: &Workspace) -> Box<dyn Store>;
}

/// One state. Dropping the store releases its lock.
pub trait Store: Send {
    /// Tries once, and answers [`Error::Locked`] if another run has the lock.
    fn lock(&mut self, info: &LockInfo) -> Result<(), Error>;

    /// Clears a lock that a dead run left.
    fn force_unlock(&mut self, id: &str) -> Result<(), Error>;

    /// `None` only when it is certain that no state was ever written.
    fn read(&mut self) -> Result<Option<State>, Error>;

    /// Replaces the state in one step, durably.
    fn write(&mut self, state: &State) -> Result<(), Error>;

    /// Where this machine keeps the journal of an apply.
    fn journal_path(&self) -> &Path;
}

/// Describes the holder of a lock, in the form that stock clients read and write.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    pub who: String,
    pub version: String,
    pub created: String,
    pub path: String,
}

impl LockInfo {
    pub fn new(operation: &str) -> Self {
        let user = std::env::var("USER").unwrap_or_default();
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            info: format!("Wardian {}, process {}", env!("CARGO_PKG_VERSION"), std::process::id()),
            who: format!("{user}@{}", rustix::system::uname().nodename().to_string_lossy()),
            version: TERRAFORM_VERSION.to_owned(),
            created: jiff::Timestamp::now().to_string(),
            path: String::new(),
        }
    }
}

impl fmt::Display for LockInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = [
            ("ID:", &self.id),
            ("Operation:", &self.operation),
            ("Who:", &self.who),
            ("Created:", &self.created),
            ("Info:", &self.info),
        ];
        f.write_str("Lock Info:")?;
        rows.iter()
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(label, text)| write!(f, "\n  {label:<10} {}", text.escape_debug()))
    }
}
