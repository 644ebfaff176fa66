//! Puts resolved packages in the project's data directory, and writes the lock.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wardian_addr::ProviderAddr;
use wardian_package::{Digest, Entry, Namespace, PublicKey, Version, read_dir};
use wardian_syntax::{Diagnostic, Diagnostics};

use crate::calls::{Obtained, Wanted};
use crate::fetch::Fetched;
use crate::files::{self, Readers, cannot};
use crate::listing::ModuleList;
use crate::parallel::in_parallel;
use crate::store::{Expected, Store};
use crate::{Lock, Pin, Pinned, Project, Result, StockChanges};

const UNGRANTED_FILE: &str = "ungranted-v1.json";

/// A complete, verified choice of packages, all of them in the store.
pub struct Resolution<'a> {
    pub(crate) project: &'a Project,
    pub(crate) placements: Vec<Placement>,
    pub(crate) list: ModuleList,
    pub lock: Lock,
    /// Keys that are trusted only because they are the first that each namespace showed.
    pub new_signers: BTreeMap<Namespace, BTreeSet<PublicKey>>,
    pub warnings: Diagnostics,
    pub stock: StockChanges,
}

pub(crate) struct Placement {
    user: String,
    pub(crate) dir: PathBuf,
    pub(crate) pinned: Pinned,
    pub(crate) previous: Option<Pinned>,
    pub(crate) expected: Expected,
}

/// What became of one package.
pub struct Selection<'a> {
    /// A module call's address, or "provider".
    pub user: &'a str,
    pub pinned: &'a Pinned,
    /// What the lock had before.
    pub previous: Option<&'a Pinned>,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    AlreadyInstalled,
    Installed,
    /// The directory did not hold what the lock said, and was replaced.
    Repaired,
}

impl Placement {
    pub(crate) fn new(user: String, dir: PathBuf, new: &Fetched, previous: Option<&Pin>) -> Self {
        let (pinned, previous) = (Pinned::Signed(new.pin.clone()), previous.cloned());
        Self { user, dir, pinned, previous: previous.map(Pinned::Signed), expected: new.expected }
    }

    pub(crate) fn module(project: &Project, wanted: &Wanted, new: &Obtained) -> Self {
        Self {
            user: wanted.path.to_string(),
            dir: project.module_dir(&wanted.key),
            pinned: new.pinned.clone(),
            previous: project.lock.modules.get(&wanted.key).cloned(),
            expected: new.expected,
        }
    }

    fn outcome(&self, dir: &Path) -> Outcome {
        let found: Option<Digest> = read_dir(dir, |_| Ok(())).ok().map(|tree| tree.digest());
        // A stock client links to a directory that it takes from the disk.
        if found == Some(self.pinned.digest()) && !dir.is_symlink() {
            Outcome::AlreadyInstalled
        } else if dir.exists() && self.previous.as_ref() == Some(&self.pinned) {
            Outcome::Repaired
        } else {
            Outcome::Installed
        }
    }
}

impl Resolution<'_> {
    pub fn changes_lock(&self) -> bool {
        let Project { lock, merge, checkouts, .. } = self.project;
        (self.lock != *lock || merge.is_some()) && checkouts.is_empty()
    }

    /// If the lock had conflict markers: what has become of each entry that the sides differed on.
    pub fn merged(&self) -> Option<Vec<String>> {
        Some(self.project.merge.as_ref()?.choices(&self.lock))
    }

    pub fn write_lock(&self) -> Result<()> {
        let Project { lock_path, checkouts, .. } = self.project;
        if checkouts.is_empty() {
            self.stock.write()?;
        }
        if !self.changes_lock() && checkouts.is_empty() {
            return Ok(());
        }
        self.lock.write(lock_path)
    }

    /// Tells stock clients where the modules are.
    pub fn write_module_list(&self) -> Result<()> {
        self.list.write(&self.project.module_list_path())
    }

    /// Packages are unpacked aside and renamed into place, and the lock is written last. Whatever
    /// an interruption leaves fails verification, and the next `init` replaces it.
    pub fn install(&self) -> Result<Vec<Selection<'_>>> {
        let project = self.project;
        let unused = self.unused_dirs();
        let touches_data = !(self.placements.is_empty() && unused.is_empty());
        let _turn = touches_data.then(|| wait_for_turn(project)).transpose()?;

        let staging = project.data_path("staging");
        if touches_data {
            files::remove(&staging)?;
        }
        let store = Store::of(project);
        let numbered: Vec<_> = self.placements.iter().enumerate().collect();
        let staged = in_parallel(&numbered, |(index, placement)| {
            let outcome = placement.outcome(&project.path(&placement.dir));
            let staged = staging.join(index.to_string());
            if outcome != Outcome::AlreadyInstalled {
                unpack_into(&staged, &store, placement)?;
            }
            Ok((outcome, staged))
        });
        let staged = staged.into_iter().collect::<Result<Vec<_>>>()?;

        let mut selections = Vec::new();
        for (placement, (outcome, staged)) in self.placements.iter().zip(staged) {
            let Placement { user, pinned, previous, dir, .. } = placement;
            if outcome != Outcome::AlreadyInstalled {
                put_in_place(&staged, &project.path(dir))?;
            }
            selections.push(Selection { user, pinned, previous: previous.as_ref(), outcome });
        }
        self.write_lock()?;
        // A stock client's list must not go on naming versions that have been replaced.
        if touches_data && project.module_list_path().exists() {
            self.write_module_list()?;
        }
        if touches_data {
            let leftovers = [staging, project.data_path(UNGRANTED_FILE)];
            unused.iter().chain(&leftovers).try_for_each(|path| files::remove(path))?;
        }
        Ok(selections)
    }

    /// The directories of what the old lock had and the new one does not.
    fn unused_dirs(&self) -> Vec<PathBuf> {
        let Self { project, placements, .. } = self;
        let used: HashSet<&PathBuf> = placements.iter().map(|placement| &placement.dir).collect();
        let modules = project.lock.modules.keys().map(|key| project.module_dir(key));
        let providers = project.lock.providers.iter();
        let providers =
            providers.filter(|(at, locked)| self.lock.providers.get(at) != Some(locked));
        let providers = providers.filter_map(|(_, locked)| locked.pin());
        let dirs = modules.chain(providers.map(|pin| project.provider_dir(&pin.source)));
        dirs.filter(|dir| !used.contains(dir)).map(|dir| project.path(dir)).collect()
    }
}

/// Keeps other `init`s out of this data directory until the file is dropped.
fn wait_for_turn(project: &Project) -> Result<File> {
    let path = project.data_path("init.lock");
    let locked = fs::create_dir_all(project.data_path("")).and_then(|()| {
        let file = File::options().append(true).create(true).open(&path)?;
        file.lock()?;
        Ok(file)
    });
    locked.map_err(cannot("lock", &path))
}

/// The old directory leaves in one step too, so that none is ever half there.
fn put_in_place(staged: &Path, dir: &Path) -> Result<()> {
    let moved = fs::rename(staged, dir).or_else(|_| {
        fs::create_dir_all(dir.parent().unwrap_or(dir))?;
        files::if_present(fs::rename(dir, staged.with_extension("old")))?;
        fs::rename(staged, dir)
    });
    moved.map_err(cannot("create", dir))
}

pub(crate) fn unpack_into(dir: &Path, store: &Store, placement: &Placement) -> Result<()> {
    store.read(placement.expected, |entry| unpack(dir, entry)).map(drop).map_err(|reason| {
        let detail = format!("{} into {}: {reason}.", placement.pinned.address(), dir.display());
        Diagnostic::error("Cannot unpack a package", detail)
    })
}

fn unpack(dir: &Path, entry: Entry<'_>) -> io::Result<()> {
    let mode = if entry.executable { 0o755 } else { 0o644 };
    let path = dir.join(entry.path.as_str());
    let create = || File::options().write(true).create_new(true).mode(mode).open(&path);
    let mut file = match files::if_present(create())? {
        Some(file) => file,
        None => fs::create_dir_all(path.parent().unwrap_or(dir)).and_then(|()| create())?,
    };
    io::copy(entry.content, &mut file).map(drop)
}

/// The versions that a failed `init` chose. The lock cannot hold them, since it did not change.
#[derive(Default, Serialize, Deserialize)]
struct Ungranted {
    providers: BTreeMap<ProviderAddr, Version>,
}

pub(crate) fn remember_ungranted(
    project: &Project,
    providers: BTreeMap<ProviderAddr, Version>,
) -> Result<()> {
    let json = serde_json::to_vec(&Ungranted { providers }).expect("addresses are strings");
    files::replace(&project.data_path(UNGRANTED_FILE), &json, Readers::Anyone)
}

/// Only a hint of which release to verify and read, so a damaged file counts as none.
pub(crate) fn ungranted(project: &Project) -> BTreeMap<ProviderAddr, Version> {
    let json = fs::read(project.data_path(UNGRANTED_FILE)).unwrap_or_default();
    serde_json::from_slice::<Ungranted>(&json).unwrap_or_default().providers
}
