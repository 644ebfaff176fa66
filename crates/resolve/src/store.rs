//! The user's cache of packages, shared by all projects.
//!
//! Every entry is one file that is renamed into place, so any number of processes can use the store
//! at once with no lock. Nothing in it is trusted: each read is verified like a download.
//! A project's vendored packages have the same layout, and answer when the user's store does not.

use std::fs::{self, DirBuilder, File, FileTimes};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use tempfile::TempDir;
use wardian_package::api::{KeyList, Release};
use wardian_package::{Digest, Entry, Namespace, PackageAddr, Tree, Version, read_archive};

use crate::files::{self, Readers, cannot};
use crate::{Home, Pinned, Project, RefName, Result, vendor};

/// Where work in progress goes.
pub(crate) const SCRATCH_DIR: &str = "scratch";

/// Noting each use of an archive would be a write for each read.
const USE_PRECISION: Duration = Duration::from_secs(3600);

pub(crate) struct Store {
    dir: PathBuf,
    vendored: Option<PathBuf>,
}

/// What an archive must turn out to be.
#[derive(Clone, Copy)]
pub(crate) struct Expected {
    /// Only a registry's archive has bytes of its own to expect.
    pub(crate) archive: Option<Digest>,
    pub(crate) tree: Digest,
}

impl Expected {
    pub(crate) fn tree(tree: Digest) -> Self {
        Self { archive: None, tree }
    }

    /// Reads an archive, or says why it is not the expected one.
    pub(crate) fn read(
        self,
        input: impl Read,
        visit: impl FnMut(Entry<'_>) -> io::Result<()>,
    ) -> Result<Tree, String> {
        let (tree, archive) = read_archive(input, visit).map_err(|error| error.to_string())?;
        match (tree.digest(), self.archive) {
            (found, _) if found != self.tree => Err(format!("its files have the digest {found}")),
            (_, Some(expected)) if archive != expected => {
                Err(format!("the archive's checksum is {archive}, not {expected}"))
            }
            _ => Ok(tree),
        }
    }
}

impl Store {
    pub(crate) fn new(home: &Home) -> Self {
        Self::at(home.store_dir())
    }

    pub(crate) fn at(dir: PathBuf) -> Self {
        Self { dir, vendored: None }
    }

    pub(crate) fn of(project: &Project) -> Self {
        let vendored = Some(project.path(vendor::DIR).join(vendor::STORE)).filter(|it| it.exists());
        Self { vendored, ..Self::new(&project.home) }
    }

    /// Where an archive is to be written.
    pub(crate) fn archive_path(&self, expected: Expected) -> PathBuf {
        match expected.archive {
            Some(archive) => self.dir.join(format!("archives/{}.tar.gz", archive.hex())),
            None => self.dir.join(format!("trees/{}.tar.gz", expected.tree.hex())),
        }
    }

    /// Where an archive is to be read.
    pub(crate) fn find(&self, expected: Expected) -> PathBuf {
        self.or_vendored(self.archive_path(expected))
    }

    pub(crate) fn or_vendored(&self, path: PathBuf) -> PathBuf {
        match (&self.vendored, path.strip_prefix(&self.dir)) {
            (Some(vendored), Ok(inside)) if !path.exists() => vendored.join(inside),
            _ => path,
        }
    }

    pub(crate) fn put_archive(&self, expected: Expected, archive: &[u8]) -> Result<()> {
        put(&self.archive_path(expected), archive)
    }

    /// Records what an unsigned source held, for choosing offline.
    pub(crate) fn put_pin(&self, pinned: &Pinned) -> Result<()> {
        let unsigned = pinned.unsigned().map(|pin| (pin.query, pin.version.as_ref()));
        // A tag or a branch has one record, which holds where it was last seen.
        let name = pinned.revision().map(|revision| match &revision.name {
            RefName::Tag(name) | RefName::Branch(name) => name,
            RefName::None => &revision.commit,
        });
        let name = Digest::of(format!("{unsigned:?} {name:?}")).hex();
        put_json(&self.pins_dir(&pinned.address()).join(name + ".json"), pinned)
    }

    pub(crate) fn pins(&self, address: &str) -> Vec<Pinned> {
        let entries = fs::read_dir(self.pins_dir(address)).into_iter().flatten().flatten();
        entries.filter_map(|it| serde_json::from_slice(&fs::read(it.path()).ok()?).ok()).collect()
    }

    fn pins_dir(&self, address: &str) -> PathBuf {
        self.dir.join("sources").join(Digest::of(address).hex())
    }

    pub(crate) fn scratch_dir(&self) -> io::Result<TempDir> {
        let dir = self.dir.join(SCRATCH_DIR);
        DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
        TempDir::new_in(dir)
    }

    pub(crate) fn read(
        &self,
        expected: Expected,
        visit: impl FnMut(Entry<'_>) -> io::Result<()>,
    ) -> Result<Tree, String> {
        let file = File::open(self.find(expected)).map_err(|error| error.to_string())?;
        // Pruning goes by this. A store that cannot be written to is never pruned.
        let used = file.metadata().and_then(|metadata| metadata.accessed()).ok();
        if used.and_then(|time| time.elapsed().ok()).is_none_or(|age| age > USE_PRECISION) {
            let _ = file.set_times(FileTimes::new().set_accessed(SystemTime::now()));
        }
        expected.read(file, visit)
    }

    /// `None` for an entry that is missing or unreadable, since the cure is the same.
    pub(crate) fn release(&self, package: &PackageAddr, version: &Version) -> Option<Release> {
        serde_json::from_slice(
            &fs::read(self.or_vendored(self.release_path(package, version))).ok()?,
        )
        .ok()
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
        let json = fs::read(self.or_vendored(self.keys_path(namespace))).unwrap_or_default();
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

    pub(crate) fn keys_path(&self, namespace: &Namespace) -> PathBuf {
        self.dir.join(format!("keys/{namespace}.json"))
    }

    pub(crate) fn versions(&self, package: &PackageAddr) -> Vec<Version> {
        let entries = fs::read_dir(self.or_vendored(self.releases_dir(package)))
            .into_iter()
            .flatten()
            .flatten();
        let version = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.strip_suffix(".json")?.parse::<Version>().ok()
        };
        entries.filter_map(version).collect()
    }

    fn releases_dir(&self, package: &PackageAddr) -> PathBuf {
        self.dir.join(format!("{}s/{package}", package.kind()))
    }

    pub(crate) fn release_path(&self, package: &PackageAddr, version: &Version) -> PathBuf {
        self.releases_dir(package).join(format!("{version}.json"))
    }
}

fn put_json(path: &Path, entry: &impl Serialize) -> Result<()> {
    put(path, &serde_json::to_vec(entry).map_err(|error| cannot("write", path)(error.into()))?)
}

/// Not synced to the disk: an entry that a crash tears is simply fetched again.
fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    files::fill(path, Readers::Owner, |file| file.write_all(bytes))
}
