//! Finds the root modules under a directory, and the local modules that each one uses.
//!
//! A directory of configuration files is a root if it has a lock or a backend, or if no other
//! directory calls it. Hidden directories and what git ignores are not searched, but a call is
//! followed wherever it leads.

pub mod git;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use ignore::WalkBuilder;
use wardian_addr::Origin;
use wardian_lang::{Module, ModuleFiles};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

const LOCK_FILE: &str = "wardian.lock";

/// The modules under one directory. Every path in it is relative to that directory, which is `.`.
pub struct Survey {
    top: PathBuf,
    modules: BTreeMap<PathBuf, LocalModule>,
    roots: Vec<PathBuf>,
    /// An error for each directory that could not be searched or read.
    pub unreadable: Diagnostics,
}

pub struct LocalModule {
    pub files: Arc<ModuleFiles>,
    /// The directories that it calls by a literal path. A file that does not parse adds none.
    pub calls: BTreeSet<PathBuf>,
    pub has_lock: bool,
    has_backend: bool,
}

/// The top of the git repository around `dir`, which must be absolute.
pub fn repository_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| dir.join(".git").exists())
}

/// An absolute path without links or `..`, whether or not all of it exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        path.components().fold(PathBuf::new(), |mut real, part| {
            match part {
                Component::ParentDir => drop(real.pop()),
                part => real.push(part),
            }
            real.canonicalize().unwrap_or(real)
        })
    })
}

impl Survey {
    /// Searches `starts`, which are relative to `top`, even if they are hidden or ignored.
    pub fn of(top: &Path, starts: &[&Path]) -> Self {
        let (modules, roots, unreadable) = Default::default();
        let mut survey = Self { top: top.to_owned(), modules, roots, unreadable };
        let found: BTreeSet<PathBuf> = starts.iter().flat_map(|dir| survey.search(dir)).collect();
        let mut pending = Vec::from_iter(found.iter().cloned());
        let mut called = BTreeSet::new();
        while let Some(dir) = pending.pop() {
            match survey.read(&dir) {
                Ok(module) => {
                    let first = module.calls.iter().filter(|to| called.insert(PathBuf::clone(to)));
                    pending.extend(first.filter(|to| !found.contains(*to)).cloned());
                    survey.modules.insert(dir, module);
                }
                Err(error) if found.contains(&dir) => {
                    survey.cannot_read(format!("{}: {error}", dir.display()));
                }
                // Loading the caller reports this, at the call.
                Err(_) => {}
            }
        }
        let is_root = |dir: &PathBuf| {
            let module = survey.modules.get(dir);
            module.is_some_and(|it| it.has_lock || it.has_backend || !called.contains(dir))
        };
        survey.roots = found.into_iter().filter(is_root).collect();
        survey
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// In order of their paths.
    pub fn roots(&self) -> impl Iterator<Item = &LocalModule> {
        self.roots.iter().map(|dir| &self.modules[dir])
    }

    /// The roots to plan and apply. What is in a `modules` directory needs a lock, a backend or a
    /// state to count, since it may just be a library that nothing calls at present.
    pub fn deployed(&self) -> impl Iterator<Item = &LocalModule> {
        self.roots().filter(|root| {
            let has_state = || self.top.join(root.dir()).join("terraform.tfstate").exists();
            let is_library = root.dir().iter().any(|part| part == "modules");
            !is_library || root.has_lock || root.has_backend || has_state()
        })
    }

    pub fn modules(&self) -> impl Iterator<Item = &LocalModule> {
        self.modules.values()
    }

    /// `root`, and every local module that it leads to, each once.
    pub fn used_by<'a>(&'a self, root: &'a LocalModule) -> Vec<&'a LocalModule> {
        let (mut used, mut seen) = (vec![root], BTreeSet::from([root.dir()]));
        let mut next = 0;
        while let Some(&module) = used.get(next) {
            let new = module.calls.iter().filter(|dir| seen.insert(dir.as_path()));
            used.extend(new.filter_map(|dir| self.modules.get(dir)));
            next += 1;
        }
        used
    }

    /// The directories that hold configuration files.
    fn search(&mut self, start: &Path) -> BTreeSet<PathBuf> {
        let mut walk = WalkBuilder::new(self.top.join(start));
        // Only the repository's own rules count, so that every machine finds the same roots.
        walk.require_git(false).git_global(false).ignore(false);
        walk.parents(start != Path::new("."));
        let mut dirs = BTreeSet::new();
        for entry in walk.build() {
            match entry {
                Ok(file) if ModuleFiles::is_configuration(&file.file_name().to_string_lossy()) => {
                    let dir = file.path().parent().filter(|_| !file.path().is_dir());
                    let dir = dir.and_then(|dir| dir.strip_prefix(&self.top).ok());
                    dirs.extend(dir.map(|dir| match dir.file_name() {
                        Some(_) => dir.components().collect(),
                        None => PathBuf::from("."),
                    }));
                }
                Ok(_) => {}
                Err(error) => self.cannot_read(error.to_string()),
            }
        }
        dirs
    }

    fn read(&self, dir: &Path) -> std::io::Result<LocalModule> {
        let place = self.top.join(dir);
        let files = ModuleFiles::read_dir(&place, Origin::Project)?;
        let files = ModuleFiles { dir: dir.to_owned(), ..files };
        let (module, _) = Module::parse_for_any_client(&Sources::default(), &files);
        let local = module.calls.values().filter(|call| call.is_local());
        Ok(LocalModule {
            calls: local.map(|call| files.local_dir(&call.source)).collect(),
            has_lock: place.join(LOCK_FILE).exists(),
            has_backend: module.backend.is_some(),
            files: files.into(),
        })
    }

    fn cannot_read(&mut self, what: String) {
        self.unreadable.push(Diagnostic::error("Cannot search for root modules", what));
    }
}

impl LocalModule {
    pub fn dir(&self) -> &Path {
        &self.files.dir
    }

    /// Whether this is `dir` or a directory below it.
    pub fn is_under(&self, dir: &Path) -> bool {
        dir == Path::new(".") || self.dir().starts_with(dir)
    }

    /// Its configuration files.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.files.iter().map(|(name, _)| self.dir().join(name))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn roots_are_what_nothing_calls_and_what_has_a_lock() {
        let call = |to: &str| format!("module \"m\" {{ source = \"{to}\" }}");
        let top = tempfile::tempdir().unwrap();
        for (path, text) in [
            (".gitignore", "generated/\n"),
            ("main.tf", ""),
            ("envs/dev/main.tf", &call("../../modules/app")),
            ("envs/dev/.terraform/modules/x/main.tf", ""),
            ("envs/broken/main.tf", "module {"),
            ("envs/prod/main.tf.json", r#"{"module": {"m": {"source": "../base"}}}"#),
            ("envs/base/main.tofu", &call("../missing")),
            ("envs/base/wardian.lock", ""),
            ("modules/app/main.tf", &call("../../generated/net")),
            ("generated/net/main.tf", &call("../../modules/app")),
            ("generated/other/main.tf", ""),
        ] {
            let path = top.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let survey = Survey::of(top.path(), &[Path::new(".")]);
        let uses = |root| {
            let dirs = survey.used_by(root).into_iter().map(|it| it.dir().to_str().unwrap());
            dirs.collect::<Vec<_>>().join(" ")
        };
        let dev = "envs/dev modules/app generated/net";
        let expected = [".", "envs/base", "envs/broken", dev, "envs/prod envs/base"];
        assert_eq!(survey.roots().map(uses).collect::<Vec<_>>(), expected);
        assert!(survey.unreadable.is_empty());
    }
}
