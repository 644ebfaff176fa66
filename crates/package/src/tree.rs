//! The files of a package. Archives and directories both pass through [`TreeBuilder`], so they
//! meet the same rules and get the same digest.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Write};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::limits::{self, MIB};
use crate::{Digest, Hashing};

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("the path {path:?} {reason}")]
    Path { path: String, reason: &'static str },
    #[error("{0:?} is a link, and a package holds only plain files")]
    Link(String),
    #[error("{0:?} is not a plain file or a directory")]
    Special(String),
    #[error("{0:?} appears twice")]
    Duplicate(String),
    #[error("{0:?} and {1:?} would be one name on a file system that ignores case")]
    Collision(String, String),
    #[error("there are more than the limit of {} files and directories", limits::ENTRIES)]
    TooManyEntries,
    #[error("{0:?} takes the files past the size limit of {mib} MiB", mib = limits::UNPACKED_BYTES / MIB)]
    TooLarge(String),
    #[error("the archive is past the size limit of {} MiB", limits::ARCHIVE_BYTES / MIB)]
    ArchiveTooLarge,
    #[error("the archive is damaged: {}", .0.to_string().escape_debug())]
    Damaged(io::Error),
    #[error("{path:?}: {error}")]
    Io { path: String, error: io::Error },
}

impl TreeError {
    pub(crate) fn io(path: &impl fmt::Display) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io { path: path.to_string(), error }
    }
}

/// A `/`-separated path that stays inside its package on every platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FilePath(String);

impl FilePath {
    pub fn new(bytes: &[u8]) -> Result<Self, TreeError> {
        let shown = &bytes[..bytes.len().min(limits::PATH_BYTES)];
        let refuse =
            |reason| Err(TreeError::Path { path: String::from_utf8_lossy(shown).into(), reason });
        if shown.len() < bytes.len() {
            return refuse("is past the length limit");
        }
        let Ok(text) = str::from_utf8(bytes) else { return refuse("is not UTF-8") };
        if text.starts_with('/') {
            return refuse("is absolute");
        }
        for part in text.split('/') {
            match part {
                ".." => return refuse("leaves the package through \"..\""),
                "" | "." => return refuse("has an empty or \".\" part"),
                // Git would obey a repository's configuration there, and so run its commands.
                _ if part.eq_ignore_ascii_case(".git") => return refuse("is inside .git"),
                _ if part.len() > 255 => return refuse("has a name longer than 255 bytes"),
                _ => {}
            }
        }
        if text.contains(|c: char| c.is_control() || c == '\\' || c == ':') {
            return refuse("has a backslash, a colon or a control character");
        }
        Ok(Self(text.to_owned()))
    }

    pub fn from_relative(path: &Path) -> Result<Self, TreeError> {
        Self::new(path.as_os_str().as_bytes())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The directory, which is empty at the top of the package, and the file's name.
    pub fn split(&self) -> (&str, &str) {
        self.0.rsplit_once('/').unwrap_or(("", &self.0))
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A file on its way into a [`Tree`]. What a visitor reads from `content` is what gets hashed.
pub struct Entry<'a> {
    pub path: &'a FilePath,
    pub executable: bool,
    pub size: u64,
    pub content: &'a mut dyn Read,
}

impl Entry<'_> {
    pub fn read_all(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.content.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// The names, modes and hashes of a package's files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree {
    files: BTreeMap<FilePath, FileInfo>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct FileInfo {
    executable: bool,
    size: u64,
    digest: Digest,
}

impl Tree {
    pub fn digest(&self) -> Digest {
        let mut listing = String::from("wardian-tree-v1\n");
        for (path, file) in &self.files {
            let mode = if file.executable { "755" } else { "644" };
            // A path holds no newline, so the lines cannot run together.
            let _infallible = writeln!(listing, "{mode} {} {path}", file.digest.hex());
        }
        Digest::of(listing)
    }

    /// Each file's path and size, sorted by path.
    pub fn files(&self) -> impl Iterator<Item = (&FilePath, u64)> {
        self.files.iter().map(|(path, file)| (path, file.size))
    }

    /// What was done to `original` to get this tree, such as "was changed", file by file.
    pub fn changes_from<'a>(
        &'a self,
        original: &'a Tree,
    ) -> impl Iterator<Item = (&'a FilePath, &'static str)> {
        let present = self.files.iter().filter_map(|(path, now)| match original.files.get(path) {
            None => Some((path, "was added")),
            Some(before) if before.digest != now.digest => Some((path, "was changed")),
            Some(before) => (before != now).then_some((path, "had its executable bit changed")),
        });
        let gone = original.files.keys().filter(|path| !self.files.contains_key(path));
        present.chain(gone.map(|path| (path, "was removed")))
    }
}

#[derive(Default)]
pub(crate) struct TreeBuilder {
    tree: Tree,
    /// Every file and directory so far, by the name that a case-blind file system would see.
    names: HashMap<String, Name>,
    bytes: u64,
}

struct Name {
    spelling: String,
    is_file: bool,
}

impl TreeBuilder {
    pub(crate) fn add_directory(&mut self, path: &FilePath) -> Result<(), TreeError> {
        self.claim(path.as_str(), false)
    }

    pub(crate) fn add_file(
        &mut self,
        entry: Entry<'_>,
        visit: impl FnOnce(Entry<'_>) -> io::Result<()>,
    ) -> Result<(), TreeError> {
        let Entry { path, executable, size, content } = entry;
        self.claim(path.as_str(), true)?;
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes > limits::UNPACKED_BYTES {
            return Err(TreeError::TooLarge(path.to_string()));
        }
        let mut content = Hashing::new(content.take(size));
        let hashed = visit(Entry { path, executable, size, content: &mut content })
            .and_then(|()| content.finish());
        let (digest, length) = hashed.map_err(TreeError::io(path))?;
        if length != size {
            return Err(TreeError::io(path)(io::ErrorKind::UnexpectedEof.into()));
        }
        self.tree.files.insert(path.clone(), FileInfo { executable, size, digest });
        Ok(())
    }

    /// Adds the file at `full`, which must be a plain one, under the name `path`.
    pub(crate) fn add_from_disk(
        &mut self,
        full: &Path,
        path: &FilePath,
        visit: impl FnOnce(Entry<'_>) -> io::Result<()>,
    ) -> Result<(), TreeError> {
        let metadata = fs::symlink_metadata(full).map_err(TreeError::io(path))?;
        if metadata.is_symlink() {
            return Err(TreeError::Link(path.to_string()));
        } else if !metadata.is_file() {
            return Err(TreeError::Special(path.to_string()));
        }
        let content = &mut File::open(full).map_err(TreeError::io(path))?;
        let executable = is_executable(metadata.permissions().mode());
        self.add_file(Entry { path, executable, size: metadata.len(), content }, visit)
    }

    /// Reserves a name and the directories above it.
    fn claim(&mut self, mut path: &str, mut is_file: bool) -> Result<(), TreeError> {
        loop {
            match self.names.entry(case_blind(path)) {
                Slot::Vacant(slot) => slot.insert(Name { spelling: path.to_owned(), is_file }),
                Slot::Occupied(taken) => {
                    let taken = taken.get();
                    return if taken.spelling != path {
                        Err(TreeError::Collision(taken.spelling.clone(), path.to_owned()))
                    } else if taken.is_file || is_file {
                        Err(TreeError::Duplicate(path.to_owned()))
                    } else {
                        Ok(())
                    };
                }
            };
            if self.names.len() > limits::ENTRIES {
                return Err(TreeError::TooManyEntries);
            }
            let Some((parent, _)) = path.rsplit_once('/') else { return Ok(()) };
            (path, is_file) = (parent, false);
        }
    }

    pub(crate) fn finish(self) -> Tree {
        self.tree
    }
}

/// The name that a file system sees if it ignores case and Unicode normalisation.
pub fn case_blind(path: &str) -> String {
    path.to_uppercase().to_lowercase().nfc().collect()
}

/// Only the owner's bit counts, as in git, so a umask does not change a digest.
pub(crate) fn is_executable(mode: u32) -> bool {
    mode & 0o100 != 0
}

/// Hashes every file under `dir`, showing each to `visit`. Follows no link.
pub fn read_dir(
    dir: &Path,
    mut visit: impl FnMut(Entry<'_>) -> io::Result<()>,
) -> Result<Tree, TreeError> {
    let mut builder = TreeBuilder::default();
    let mut pending = vec![PathBuf::new()];
    while let Some(relative) = pending.pop() {
        let full = dir.join(&relative);
        let shown = full.display();
        let unreadable = TreeError::io(&shown);
        for child in fs::read_dir(&full).map_err(&unreadable)? {
            let child = child.map_err(&unreadable)?;
            let path = FilePath::from_relative(&relative.join(child.file_name()))?;
            if child.file_type().map_err(&unreadable)?.is_dir() {
                builder.add_directory(&path)?;
                pending.push(path.0.into());
            } else {
                builder.add_from_disk(&child.path(), &path, &mut visit)?;
            }
        }
    }
    Ok(builder.finish())
}
