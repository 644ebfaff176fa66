//! States as files on this machine.

mod history;
mod lock;
mod records;
mod store;

use std::fs;
use std::path::PathBuf;

use wardian_files as files;

pub use store::{Backup, LocalStore};

use crate::{Backend, Error, Store, Workspace};

const STATE_FILE: &str = "terraform.tfstate";

/// The settings of `backend "local"`, and the options that override them.
#[derive(Clone, Debug)]
pub struct LocalBackend {
    /// The default workspace's state.
    pub path: PathBuf,
    /// Holds a directory for each other workspace.
    pub workspace_dir: PathBuf,
    /// Used in place of any workspace's own file.
    pub state: Option<PathBuf>,
    /// Written in place of the file that was read.
    pub state_out: Option<PathBuf>,
    pub backup: Backup,
}

impl Default for LocalBackend {
    fn default() -> Self {
        Self {
            path: STATE_FILE.into(),
            workspace_dir: "terraform.tfstate.d".into(),
            state: None,
            state_out: None,
            backup: Backup::Beside,
        }
    }
}

impl LocalBackend {
    /// The file that this workspace's state is read from.
    pub fn state_path(&self, workspace: &Workspace) -> PathBuf {
        match &self.state {
            Some(path) => path.clone(),
            None if workspace.is_default() => self.path.clone(),
            None => self.directory(workspace).join(STATE_FILE),
        }
    }

    fn directory(&self, workspace: &Workspace) -> PathBuf {
        self.workspace_dir.join(workspace.as_str())
    }
}

impl Backend for LocalBackend {
    fn workspaces(&self) -> Result<Vec<Workspace>, Error> {
        let failed = || Error::io("list", &self.workspace_dir);
        let entries = files::if_present(fs::read_dir(&self.workspace_dir)).map_err(failed())?;
        let mut workspaces = vec![Workspace::default()];
        for entry in entries.into_iter().flatten() {
            let entry = entry.map_err(failed())?;
            let name = entry.file_name().to_str().and_then(|name| name.parse::<Workspace>().ok());
            workspaces.extend(name.filter(|name| !name.is_default() && entry.path().is_dir()));
        }
        workspaces[1..].sort();
        Ok(workspaces)
    }

    fn create_workspace(&self, workspace: &Workspace) -> Result<(), Error> {
        let dir = self.directory(workspace);
        if workspace.is_default() || dir.is_dir() {
            return Err(Error::WorkspaceExists(workspace.clone()));
        }
        fs::create_dir_all(&dir).map_err(Error::io("create", &dir))
    }

    fn delete_workspace(&self, workspace: &Workspace) -> Result<(), Error> {
        if workspace.is_default() {
            return Err(Error::Refused("The default workspace cannot be deleted.".into()));
        }
        let dir = self.directory(workspace);
        fs::remove_dir_all(&dir).map_err(Error::io("delete", &dir))
    }

    fn store(&self, workspace: &Workspace) -> Box<dyn Store> {
        let path = self.state_path(workspace);
        Box::new(match self.state_out.clone() {
            Some(out) => LocalStore::new(out, self.backup.clone()).starting_from(path),
            None => LocalStore::new(path, self.backup.clone()),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;
    use crate::State;
    use crate::testing::*;

    #[test]
    fn looking_leaves_nothing_behind() {
        let dir = tempfile::tempdir().unwrap();
        assert!(!open(dir.path()).exists());
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
    }

    #[test]
    fn what_a_killed_run_left_is_tidied_up() {
        let dir = tempfile::tempdir().unwrap();
        for name in ["s.tfstate", ".s.tfstate.lock.info", "s.tfstate.draft-a1b2c3"] {
            fs::write(dir.path().join(name), "").unwrap();
        }
        drop(open(dir.path()));
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
    }

    #[test]
    fn the_lock_outlasts_a_write_and_another_close_of_the_file() {
        let dir = tempfile::tempdir().unwrap();
        let mut holder = open(dir.path());
        holder.save(state_of(&["x_a.r"])).unwrap();
        fs::read(dir.path().join("s.tfstate")).unwrap();
        let refusal = try_open(dir.path()).err().unwrap().to_string();
        assert!(refusal.contains("Operation: test"), "{refusal}");
        drop(holder);
        assert_eq!(addresses(open(dir.path()).state()), ["x_a.r"]);
    }

    #[test]
    fn only_a_change_raises_the_serial_and_makes_a_private_backup() {
        let dir = tempfile::tempdir().unwrap();
        let backup = dir.path().join("s.tfstate.backup");
        for (name, serial) in [("x_a.r", 1), ("x_a.r", 1), ("x_a.s", 2)] {
            assert!(!backup.exists());
            open(dir.path()).save(state_of(&[name])).unwrap();
            assert_eq!(open(dir.path()).state().serial, serial);
        }
        assert_eq!(addresses(&State::parse(&fs::read(backup).unwrap()).unwrap()), ["x_a.r"]);
        for entry in fs::read_dir(dir.path()).unwrap() {
            assert_eq!(entry.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }

    #[test]
    fn an_emptied_state_with_a_backup_is_not_taken_for_a_new_one() {
        let dir = tempfile::tempdir().unwrap();
        open(dir.path()).save(state_of(&["x_a.r"])).unwrap();
        open(dir.path()).save(state_of(&["x_a.s"])).unwrap();
        fs::write(dir.path().join("s.tfstate"), "").unwrap();
        for _ in 0..2 {
            assert!(matches!(try_open(dir.path()), Err(Error::Emptied { .. })));
        }
    }

    #[test]
    fn a_linked_state_is_written_through_the_link() {
        let dir = tempfile::tempdir().unwrap();
        symlink("real", dir.path().join("s.tfstate")).unwrap();
        open(dir.path()).save(state_of(&["x_a.r"])).unwrap();
        assert!(dir.path().join("s.tfstate").is_symlink() && dir.path().join("real").is_file());
    }
}
