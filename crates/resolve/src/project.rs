use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_addr::{ModulePath, Origin};
use wardian_grants::Settings;
use wardian_lang::{LocalModules, ModuleCall, ModuleFiles, ModuleReader};
use wardian_package::{Digest, PackageAddr};

use crate::checkouts::Checkouts;
use crate::files::cannot;
use crate::listing::ModuleList;
use crate::lock::Merge;
use crate::{Home, Lock, Result};

/// A root module, with its settings, its lock and the places that its packages go.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    data_dir: PathBuf,
    pub(crate) home: Home,
    pub(crate) settings: Settings,
    pub(crate) checkouts: Checkouts,
    pub(crate) lock: Lock,
    pub(crate) lock_path: PathBuf,
    /// Present if the lock's file has conflict markers, and `lock` is made of both sides.
    pub(crate) merge: Option<Merge>,
    /// Contents to read in place of those on the disk, by canonical path.
    edits: BTreeMap<PathBuf, Vec<u8>>,
}

impl Project {
    /// Reads the lock, if there is one. `data_dir` is relative to `root` unless absolute.
    pub fn open(root: &Path, data_dir: &Path, home: &Home, settings: &Settings) -> Result<Self> {
        let mut project = Self::committed(root, data_dir, home, settings)?;
        let Self { root, lock, lock_path, checkouts, .. } = &mut project;
        *checkouts = Checkouts::find(root, settings)?;
        if !checkouts.is_empty() {
            // What a checkout needs stays out of the committed lock. The copy lasts only as long
            // as that lock and the overrides stay the same.
            let basis = Digest::of(lock.render() + &checkouts.listing());
            *lock_path = root.join(data_dir).join(format!("override-{:.16}.lock", basis.hex()));
            if lock_path.exists() {
                *lock = Lock::read(lock_path)?;
            }
        }
        Ok(project)
    }

    /// The same, and a lock with conflict markers is merged, for a resolution to write.
    pub fn open_merging(
        root: &Path,
        data_dir: &Path,
        home: &Home,
        settings: &Settings,
    ) -> Result<Self> {
        let project = Self::new(root, data_dir, home, settings);
        // With overrides the committed lock is never written, so it would stay in conflict.
        if !Checkouts::find(&project.root, settings)?.is_empty() {
            return Self::open(root, data_dir, home, settings);
        }
        let (lock, merge) = Lock::read_merging(&project.lock_path)?;
        Ok(Self { lock, merge, ..project })
    }

    /// As everyone else sees it: without this person's overrides.
    pub fn committed(
        root: &Path,
        data_dir: &Path,
        home: &Home,
        settings: &Settings,
    ) -> Result<Self> {
        let project = Self::new(root, data_dir, home, settings);
        Ok(Self { lock: Lock::read(&project.lock_path)?, ..project })
    }

    fn new(root: &Path, data_dir: &Path, home: &Home, settings: &Settings) -> Self {
        let root = if root == Path::new(".") { Path::new("") } else { root };
        let lock_path = root.join(Lock::FILE_NAME);
        let (lock, merge, checkouts, edits) = Default::default();
        let (root, data_dir) = (root.to_owned(), data_dir.to_owned());
        let (home, settings) = (home.clone(), settings.clone());
        Self { root, data_dir, home, settings, checkouts, lock, lock_path, merge, edits }
    }

    /// The project as it would be with these configuration files, named by canonical paths.
    pub fn with_edits(self, edits: BTreeMap<PathBuf, Vec<u8>>) -> Self {
        Self { edits, ..self }
    }

    /// Stock providers then come from these directories, and from no registry or other mirror.
    pub fn with_plugin_dirs(self, dirs: &[PathBuf]) -> Self {
        Self { home: self.home.with_plugin_dirs(dirs), ..self }
    }

    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// What `find` finds in the lock, or else among the entries that a merge passed over.
    pub(crate) fn in_lock<'l, T>(
        &'l self,
        find: impl Fn(&'l Lock) -> Result<T, String>,
    ) -> Result<T, String> {
        let passed_over = || find(&self.merge.as_ref()?.passed_over).ok();
        find(&self.lock).or_else(|reason| passed_over().ok_or(reason))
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

    pub(crate) fn module_list_path(&self) -> PathBuf {
        self.path(self.module_dir(ModuleList::FILE_NAME))
    }

    /// Not under `providers`, which stock clients search for their own executables.
    pub(crate) fn provider_dir(&self, provider: &PackageAddr) -> PathBuf {
        self.data_dir.join("components").join(provider.to_string())
    }

    /// One of the project's own modules. `dir` is relative to the root module.
    pub(crate) fn module_files(&self, dir: &Path) -> Result<ModuleFiles> {
        let path = self.path(dir);
        let files = ModuleFiles::read_dir(&path, Origin::Project).map_err(cannot("read", &path))?;
        let mut files = ModuleFiles { dir: dir.to_owned(), ..files };
        for (name, bytes) in files.files.iter_mut().filter(|_| !self.edits.is_empty()) {
            let real = path.join(name).canonicalize().map_err(cannot("read", &path))?;
            if let Some(edited) = self.edits.get(&real) {
                bytes.clone_from(edited);
            }
        }
        Ok(files)
    }

    pub(crate) fn local_module(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        parent: &ModuleFiles,
    ) -> Result<Arc<ModuleFiles>> {
        if self.root.as_os_str().is_empty() {
            return LocalModules.read(path, call, parent);
        }
        self.module_files(&parent.local_dir(&call.source)).map(Arc::new)
    }

    pub(crate) fn has_tests(&self) -> bool {
        let entries = [".", "tests"].into_iter().flat_map(|dir| fs::read_dir(self.path(dir)));
        entries.flatten().flatten().any(|entry| {
            [".tftest.", ".tofutest."]
                .iter()
                .any(|it| entry.file_name().to_string_lossy().contains(it))
        })
    }
}
