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

use crate::fetch::Fetched;
use crate::files::{self, Readers, cannot};
use crate::store::{Expected, Store};
use crate::{Lock, LockedProvider, Pin, Project, Result, StockChanges};

const UNGRANTED_FILE: &str = "ungranted-v1.json";

/// A complete, verified choice of packages, all of them in the store.
pub struct Resolution<'a> {
    pub(crate) project: &'a Project,
    pub(crate) placements: Vec<Placement>,
    pub lock: Lock,
    /// Keys that are trusted only because they are the first that each namespace showed.
    pub new_signers: BTreeMap<Namespace, BTreeSet<PublicKey>>,
    pub warnings: Diagnostics,
    pub stock: StockChanges,
}

pub(crate) struct Placement {
    user: String,
    dir: PathBuf,
    pub(crate) pin: Pin,
    pub(crate) previous: Option<Pin>,
    expected: Expected,
}

/// What became of one package.
pub struct Selection<'a> {
    /// A module call's address, or "provider".
    pub user: &'a str,
    pub pin: &'a Pin,
    /// What the lock had before.
    pub previous: Option<&'a Pin>,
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
        Self {
            user,
            dir,
            pin: new.pin.clone(),
            previous: previous.cloned(),
            expected: new.expected,
        }
    }

    fn outcome(&self, dir: &Path) -> Outcome {
        let found: Option<Digest> = read_dir(dir, |_| Ok(())).ok().map(|tree| tree.digest());
        if found == Some(self.pin.digest) {
            Outcome::AlreadyInstalled
        } else if dir.exists() && self.previous.as_ref() == Some(&self.pin) {
            Outcome::Repaired
        } else {
            Outcome::Installed
        }
    }
}

impl Resolution<'_> {
    pub fn changes_lock(&self) -> bool {
        self.lock != self.project.lock
    }

    /// Packages are unpacked aside and renamed into place, and the lock is written last. Whatever
    /// an interruption leaves fails verification, and the next `init` replaces it.
    pub fn install(&self) -> Result<Vec<Selection<'_>>> {
        let project = self.project;
        let unused = self.unused_dirs();
        let touches_data = !(self.placements.is_empty() && unused.is_empty());
        let _turn = touches_data.then(|| wait_for_turn(project)).transpose()?;

        let staging = project.data_path("staging");
        let mut selections = Vec::new();
        let mut moves = Vec::new();
        if touches_data {
            files::remove(&staging)?;
        }
        for (index, placement) in self.placements.iter().enumerate() {
            let Placement { user, pin, previous, expected, .. } = placement;
            let dir = project.path(&placement.dir);
            let outcome = placement.outcome(&dir);
            if outcome != Outcome::AlreadyInstalled {
                let staged = staging.join(index.to_string());
                let unpacked = Store::new(&project.home).read(*expected, |e| unpack(&staged, e));
                unpacked.map_err(|reason| {
                    let detail = format!("{} into {}: {reason}.", pin.source, dir.display());
                    Diagnostic::error("Cannot unpack a package", detail)
                })?;
                moves.push((staged, dir));
            }
            selections.push(Selection { user, pin, previous: previous.as_ref(), outcome });
        }

        for (staged, dir) in moves {
            files::remove(&dir)?;
            let parent = dir.parent().unwrap_or(&dir);
            let moved = fs::create_dir_all(parent).and_then(|()| fs::rename(staged, &dir));
            moved.map_err(cannot("create", &dir))?;
        }
        self.stock.write()?;
        if self.changes_lock() {
            let path = project.path(Lock::FILE_NAME);
            files::replace(&path, self.lock.render().as_bytes(), Readers::Anyone)?;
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
        let providers = project.lock.providers.values().filter_map(LockedProvider::pin);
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

fn unpack(dir: &Path, entry: Entry<'_>) -> io::Result<()> {
    fs::create_dir_all(dir.join(entry.path.split().0))?;
    let mode = if entry.executable { 0o755 } else { 0o644 };
    let path = dir.join(entry.path.as_str());
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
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
