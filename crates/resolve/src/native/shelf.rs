//! The stock providers in the user's store: one copy of each, which every project runs from there.
//!
//! A package is a directory named by the hash of its files. It holds them, and the zip that they
//! came in, which ties them to a lock that knows only the zip's hash.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use wardian_package::{Digest, Manifest};
use wardian_syntax::Diagnostic;

use super::{Build, Hash, Hashes, NativeProgram, contents, stamp};
use crate::client::printable;
use crate::files::{self, cannot};
use crate::{Home, Result};

const FILES: &str = "files";
const ZIP: &str = "package.zip";

/// Where the packages of one build are kept. Mirrors may differ, so there can be several.
pub(crate) struct Shelf<'a> {
    build: &'a Build,
    dir: PathBuf,
}

/// A package whose files have just been checked.
pub(crate) struct Stored {
    dir: PathBuf,
    digest: Digest,
}

pub(crate) enum Found {
    Sound(Stored),
    /// Says what is wrong with it.
    Damaged(String),
    Absent,
}

pub(crate) enum Incoming<'a> {
    Directory(&'a Path),
    /// Writes the zip.
    Zip(&'a dyn Fn(&mut File) -> Result<()>),
}

/// Hashes of which a package must have one, and who says so.
#[derive(Clone, Copy)]
pub(crate) struct Expected<'a> {
    pub(crate) hashes: &'a Hashes,
    pub(crate) by: &'a str,
}

impl<'a> Shelf<'a> {
    pub(crate) fn new(home: &Home, build: &'a Build) -> Self {
        Self { build, dir: home.store_dir().join("native").join(build.dir()) }
    }

    /// The package that has one of these hashes.
    pub(crate) fn find(&self, hashes: &Hashes) -> Found {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let packages = entries.filter_map(|entry| {
            let digest = format!("sha256:{}", entry.file_name().to_str()?).parse().ok()?;
            Some(Stored { dir: entry.path(), digest })
        });
        let (named, others): (Vec<_>, Vec<_>) =
            packages.partition(|package| hashes.contains(&package.hash()));
        let by_zip = |package: &Stored| package.zip().is_some_and(|(_, it)| hashes.contains(&it));
        match named.into_iter().next().or_else(|| others.into_iter().find(by_zip)) {
            Some(package) => package.damage().map_or(Found::Sound(package), Found::Damaged),
            None => Found::Absent,
        }
    }

    /// Keeps other processes from adding to this shelf until the file is dropped, so that a
    /// package is downloaded once.
    pub(crate) fn reserve(&self) -> Result<File> {
        let locked = wardian_files::create_private_dir(&self.dir).and_then(|()| {
            let file = File::options().append(true).create(true).open(self.dir.join("lock"))?;
            file.lock().map(|()| file)
        });
        locked.map_err(cannot("lock", &self.dir))
    }

    /// Takes in a package that is as `expected`. The shelf must be reserved.
    pub(crate) fn add(&self, incoming: Incoming<'_>, expected: &[Expected<'_>]) -> Result<Stored> {
        let staging = self.dir.join("staging");
        files::remove(&staging)?;
        fs::create_dir(&staging).map_err(cannot("create", &staging))?;
        let added = self.stage(&staging, incoming, expected).and_then(|(digest, zip)| {
            let package = Stored { dir: self.dir.join(digest.hex()), digest };
            package.take(&staging, zip).map_err(cannot("write", &package.dir))?;
            Ok(package)
        });
        files::remove(&staging).and(added)
    }

    /// Returns the hashes of the files and of the zip.
    fn stage(
        &self,
        staging: &Path,
        incoming: Incoming<'_>,
        expected: &[Expected<'_>],
    ) -> Result<(Digest, Option<Digest>)> {
        let (files, zip) = (staging.join(FILES), staging.join(ZIP));
        let (read, zip_digest) = match incoming {
            Incoming::Directory(dir) => (contents::read_dir(dir, Some(&files)), None),
            Incoming::Zip(write) => {
                write(&mut File::create(&zip).map_err(cannot("write", &zip))?)?;
                let digest = contents::hash_file(&zip).map_err(cannot("read", &zip))?;
                // A zip is not opened when its own hash shows that it is the wrong one.
                let of_zips = expected.iter().filter(|it| !it.hashes.iter().any(Hash::is_of_files));
                self.check(of_zips, &[Hash::of_zip(digest)].into())?;
                (contents::read_zip(&zip, Some(&files)), Some(digest))
            }
        };
        let digest = read.map_err(|error| invalid(self.build, &error))?;
        let found = zip_digest.map(Hash::of_zip).into_iter().chain([Hash::of_files(digest)]);
        self.check(expected, &found.collect())?;
        executable(&files, self.build).map(|_| (digest, zip_digest))
    }

    fn check<'e>(
        &self,
        expected: impl IntoIterator<Item = &'e Expected<'e>>,
        found: &Hashes,
    ) -> Result<()> {
        let is_unmet = |it: &&Expected| !it.hashes.is_empty() && it.hashes.is_disjoint(found);
        let Some(Expected { by, .. }) = expected.into_iter().find(is_unmet) else { return Ok(()) };
        let found: String = found.iter().map(|hash| format!("\n  {hash}")).collect();
        let Build { platform, .. } = self.build;
        let detail = format!(
            "{} matches none of the hashes in {by}. It has:{found}\n\nNothing was installed or \
             run. Either the package has been altered, or it was locked from a mirror that lacks \
             this platform. If so, run `wardian providers lock --platform {platform}`.",
            self.build
        );
        Err(Diagnostic::error("Provider failed verification", detail))
    }
}

impl Stored {
    pub(crate) fn hash(&self) -> Hash {
        Hash::of_files(self.digest)
    }

    pub(crate) fn hashes(&self) -> Hashes {
        self.zip().map(|(_, hash)| hash).into_iter().chain([self.hash()]).collect()
    }

    pub(crate) fn is_launcher(&self) -> bool {
        self.files().join(Manifest::COMPONENT_FILE).exists()
    }

    pub(super) fn files(&self) -> PathBuf {
        self.dir.join(FILES)
    }

    /// The zip and its hash, if there is one that holds these very files.
    pub(super) fn zip(&self) -> Option<(PathBuf, Hash)> {
        let path = self.dir.join(ZIP);
        let digest = stamp::hash(&path, || match contents::read_zip(&path, None)? == self.digest {
            true => contents::hash_file(&path),
            false => Err(io::ErrorKind::InvalidData.into()),
        });
        Some((path, Hash::of_zip(digest.ok()?)))
    }

    pub(crate) fn program(&self, build: &Build) -> Result<NativeProgram> {
        let (path, version) = (executable(&self.files(), build)?, build.version.clone());
        Ok(NativeProgram { path, digest: self.digest, version })
    }

    fn damage(&self) -> Option<String> {
        let files = self.files();
        let findings = match stamp::hash(&files, || contents::read_dir(&files, None)) {
            Ok(found) if found == self.digest => return None,
            Ok(found) => format!("locked {}\n  found  {}", self.hash(), Hash::of_files(found)),
            Err(error) => error.to_string(),
        };
        Some(format!("{} has been changed:\n  {findings}", files.display()))
    }

    /// Sound files stay where they are, since another process may be about to run them.
    fn take(&self, staging: &Path, zip: Option<Digest>) -> io::Result<()> {
        fs::create_dir_all(&self.dir)?;
        if self.damage().is_some() {
            files::if_present(fs::remove_dir_all(self.files()))?;
            fs::rename(staging.join(FILES), self.files())?;
            stamp::vouch(&self.files(), self.digest)?;
        }
        if let Some(digest) = zip {
            fs::rename(staging.join(ZIP), self.dir.join(ZIP))?;
            stamp::vouch(&self.dir.join(ZIP), digest)?;
        }
        Ok(())
    }
}

fn executable(files: &Path, build: &Build) -> Result<PathBuf> {
    let program = build.listing.program();
    let is_program = |name: &String| {
        let rest = name.strip_prefix(&program).filter(|rest| !rest.contains('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']))
    };
    let name = contents::list(files).unwrap_or_default().into_keys().find(is_program);
    let missing = || invalid(build, &format!("it has no file whose name starts with {program}"));
    name.map(|name| files.join(name)).ok_or_else(missing)
}

fn invalid(build: &Build, reason: &dyn ToString) -> Diagnostic {
    let detail = format!("{build} cannot be installed: {}.", printable(&reason.to_string()));
    Diagnostic::error("Invalid provider package", detail)
}
