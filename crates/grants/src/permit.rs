//! File operations that [`Rights`](crate::Rights) has allowed.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirBuilder, OpenOptions};

/// Leave to touch one file.
///
/// The file is opened through a handle on the granted directory, so a link that appears after
/// the check still cannot lead out of it.
#[derive(Debug)]
pub struct Permit {
    pub(crate) scope: PathBuf,
    pub(crate) path: PathBuf,
    /// Devices and pipes can block for ever, so only the project's own code may open them.
    pub(crate) regular_only: bool,
}

/// Permission bits for whatever a write creates, before the umask.
#[derive(Clone, Copy, Debug)]
pub struct Modes {
    pub file: u32,
    pub directory: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    File,
    Directory,
    Other,
}

impl Permit {
    /// Where the file is, with no link on the way.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn entry(&self) -> io::Result<Entry> {
        let (dir, path) = self.anchor()?;
        entry(&dir, path)
    }

    pub fn read(&self, limit: usize) -> io::Result<Vec<u8>> {
        let (dir, path) = self.anchor_file()?;
        let mut bytes = Vec::new();
        dir.open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > limit {
            let message = format!("it is larger than {} MB", limit >> 20);
            return Err(io::Error::new(ErrorKind::FileTooLarge, message));
        }
        Ok(bytes)
    }

    /// The names in a directory, sorted.
    pub fn list(&self) -> io::Result<Vec<String>> {
        let (dir, path) = self.anchor()?;
        let mut names = (dir.read_dir(path)?)
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<Vec<_>>>()?;
        names.sort_unstable();
        Ok(names)
    }

    /// Replaces the file's contents, creating it and its directories as needed.
    pub fn write(&self, bytes: &[u8], modes: Modes) -> io::Result<()> {
        let (dir, path) = self.anchor_file()?;
        let (mut directories, mut file) = (DirBuilder::new(), OpenOptions::new());
        #[cfg(unix)]
        {
            use cap_std::fs::{DirBuilderExt, OpenOptionsExt};
            // Without the set-user-id, set-group-id and sticky bits.
            directories.mode(modes.directory & 0o777);
            file.mode(modes.file & 0o777);
        }
        if let Some(parent) = path.parent().filter(|parent| *parent != Path::new("")) {
            dir.create_dir_with(parent, directories.recursive(true))?;
        }
        dir.open_with(path, file.write(true).create(true).truncate(true))?.write_all(bytes)
    }

    /// Removes a file, a link or an empty directory.
    pub fn remove(&self) -> io::Result<()> {
        let (dir, path) = self.anchor()?;
        if dir.symlink_metadata(path)?.is_dir() {
            dir.remove_dir(path)
        } else {
            dir.remove_file(path)
        }
    }

    /// The granted directory, or the nearest one above it that exists, and the path from there.
    fn anchor(&self) -> io::Result<(Dir, &Path)> {
        for ancestor in self.scope.ancestors() {
            if let Ok(rest) = self.path.strip_prefix(ancestor)
                && rest != Path::new("")
                && ancestor.is_dir()
            {
                return Ok((Dir::open_ambient_dir(ancestor, ambient_authority())?, rest));
            }
        }
        Ok((Dir::open_ambient_dir(&self.path, ambient_authority())?, Path::new(".")))
    }

    fn anchor_file(&self) -> io::Result<(Dir, &Path)> {
        let (dir, path) = self.anchor()?;
        if self.regular_only && matches!(entry(&dir, path), Ok(Entry::Other)) {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok((dir, path))
    }
}

fn entry(dir: &Dir, path: &Path) -> io::Result<Entry> {
    Ok(match dir.metadata(path)? {
        metadata if metadata.is_file() => Entry::File,
        metadata if metadata.is_dir() => Entry::Directory,
        _ => Entry::Other,
    })
}
