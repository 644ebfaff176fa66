//! The user's cache of packages, shared by all projects.
//!
//! Every entry is one file that is renamed into place, so any number of processes can use the store
//! at once with no lock. Nothing in it is trusted: each read is verified like a download.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use wardian_package::api::{KeyList, Release};
use wardian_package::{Digest, Entry, Namespace, PackageAddr, Tree, Version, read_archive};

use crate::files::{self, Readers, cannot};
use crate::{Home, Result};

pub(crate) struct Store {
    dir: PathBuf,
}

/// What an archive must turn out to be.
#[derive(Clone, Copy)]
pub(crate) struct Expected {
    pub(crate) archive: Digest,
    pub(crate) tree: Digest,
}

impl Expected {
    /// Reads an archive, or says why it is not the expected one.
    pub(crate) fn read(
        self,
        input: impl Read,
        visit: impl FnMut(Entry<'_>) -> io::Result<()>,
    ) -> Result<Tree, String> {
        let (tree, archive) = read_archive(input, visit).map_err(|error| error.to_string())?;
        match tree.digest() {
            found if found != self.tree => Err(format!("its files have the digest {found}")),
            _ if archive != self.archive => {
                Err(format!("the archive's checksum is {archive}, not {}", self.archive))
            }
            _ => Ok(tree),
        }
    }
}

impl Store {
    pub(crate) fn new(home: &Home) -> Self {
        Self { dir: home.store_dir() }
    }

    pub(crate) fn archive_path(&self, archive: Digest) -> PathBuf {
        self.dir.join("archives").join(format!("{}.tar.gz", archive.hex()))
    }

    pub(crate) fn read(
        &self,
        expected: Expected,
        visit: impl FnMut(Entry<'_>) -> io::Result<()>,
    ) -> Result<Tree, String> {
        let file = File::open(self.archive_path(expected.archive));
        expected.read(file.map_err(|error| error.to_string())?, visit)
    }

    /// `None` for an entry that is missing or unreadable, since the cure is the same.
    pub(crate) fn release(&self, package: &PackageAddr, version: &Version) -> Option<Release> {
        serde_json::from_slice(&fs::read(self.release_path(package, version)).ok()?).ok()
    }

    pub(crate) fn put_release(
        &self,
        package: &PackageAddr,
        version: &Version,
        release: &Release,
    ) -> Result<()> {
        put_json(&self.release_path(package, version), release)
    }

    /// What the registry last said, for when it cannot be asked.
    pub(crate) fn keys(&self, namespace: &Namespace) -> KeyList {
        let json = fs::read(self.keys_path(namespace)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    pub(crate) fn put_keys(&self, namespace: &Namespace, keys: &KeyList) -> Result<()> {
        // A lone key needs no record: each release names it.
        let is_lone =
            keys.roots.len() <= 1 && keys.endorsements.is_empty() && keys.compromised.is_empty();
        let (stored, empty) = (self.keys(namespace), KeyList::default());
        let kept = if is_lone { &empty } else { keys };
        if stored == *kept { Ok(()) } else { put_json(&self.keys_path(namespace), kept) }
    }

    fn keys_path(&self, namespace: &Namespace) -> PathBuf {
        self.dir.join(format!("keys/{namespace}.json"))
    }

    pub(crate) fn versions(&self, package: &PackageAddr) -> Vec<Version> {
        let entries = fs::read_dir(self.releases_dir(package)).into_iter().flatten().flatten();
        let version = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.strip_suffix(".json")?.parse::<Version>().ok()
        };
        entries.filter_map(version).collect()
    }

    fn releases_dir(&self, package: &PackageAddr) -> PathBuf {
        self.dir.join(format!("{}s/{package}", package.kind()))
    }

    fn release_path(&self, package: &PackageAddr, version: &Version) -> PathBuf {
        self.releases_dir(package).join(format!("{version}.json"))
    }
}

/// Not synced to the disk: an entry that a crash tears is simply fetched again.
fn put_json(path: &Path, entry: &impl Serialize) -> Result<()> {
    let written = files::beside(path, Readers::Owner).and_then(|mut file| {
        file.write_all(&serde_json::to_vec(entry)?)?;
        Ok(file.persist(path)?)
    });
    written.map(drop).map_err(cannot("write", path))
}
