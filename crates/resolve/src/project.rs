use std::path::{Path, PathBuf};

use wardian_grants::Settings;
use wardian_package::PackageAddr;

use crate::{Home, Lock, Result};

/// A root module, with its settings, its lock and the places that its packages go.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    data_dir: PathBuf,
    pub(crate) home: Home,
    pub(crate) settings: Settings,
    pub(crate) lock: Lock,
}

impl Project {
    /// Reads the lock, if there is one. `data_dir` is relative to `root` unless absolute.
    pub fn open(root: &Path, data_dir: &Path, home: &Home, settings: &Settings) -> Result<Self> {
        let root = if root == Path::new(".") { Path::new("") } else { root };
        Ok(Self {
            lock: Lock::read(&root.join(Lock::FILE_NAME))?,
            root: root.to_owned(),
            data_dir: data_dir.to_owned(),
            home: home.clone(),
            settings: settings.clone(),
        })
    }

    /// Where a path that is relative to the root module is on the disk.
    pub(crate) fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub(crate) fn data_path(&self, name: &str) -> PathBuf {
        self.path(&self.data_dir).join(name)
    }

    /// Relative to the root module, and the same as Terraform's, since `path.module` shows it.
    pub(crate) fn module_dir(&self, key: &str) -> PathBuf {
        self.data_dir.join("modules").join(key)
    }

    /// Not under `providers`, which stock clients search for their own executables.
    pub(crate) fn provider_dir(&self, provider: &PackageAddr) -> PathBuf {
        self.data_dir.join("components").join(provider.to_string())
    }
}
