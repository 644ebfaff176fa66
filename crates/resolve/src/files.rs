//! File operations whose errors name the file, and whose writes are whole or absent.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;
pub(crate) use wardian_files::if_present;
use wardian_package::limits::MIB;
use wardian_syntax::Diagnostic;

use crate::Result;

#[derive(Clone, Copy)]
pub(crate) enum Readers {
    Owner,
    /// Whoever the umask allows.
    Anyone,
}

/// For `map_err`: "Cannot VERB a file".
pub(crate) fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Diagnostic + 'a {
    move |error| Diagnostic::error(format!("Cannot {verb} {}", path.display()), format!("{error}."))
}

pub(crate) fn read_text(path: &Path) -> Result<Option<String>> {
    if_present(fs::read_to_string(path)).map_err(cannot("read", path))
}

/// Refuses a larger file before it reads any of it.
pub(crate) fn copy_at_most(path: &Path, bytes: u64, to: &mut impl Write) -> io::Result<()> {
    let file = File::open(path)?;
    if file.metadata()?.len() > bytes || io::copy(&mut file.take(bytes + 1), to)? > bytes {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", bytes / MIB)));
    }
    Ok(())
}

/// A temporary file that can be renamed to `path`. Creates the directories above it.
pub(crate) fn beside(path: &Path, readers: Readers) -> io::Result<NamedTempFile> {
    let (dir_mode, file_mode) = match readers {
        Readers::Owner => (0o700, 0o600),
        Readers::Anyone => (0o777, 0o666),
    };
    let dir = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(dir_mode).create(dir)?;
    tempfile::Builder::new().permissions(Permissions::from_mode(file_mode)).tempfile_in(dir)
}

/// Like [`beside`], with `bytes` already on the disk.
pub(crate) fn staged(path: &Path, bytes: &[u8], readers: Readers) -> io::Result<NamedTempFile> {
    let mut file = beside(path, readers)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

pub(crate) fn replace(path: &Path, bytes: &[u8], readers: Readers) -> Result<()> {
    let written = staged(path, bytes, readers).and_then(|file| Ok(file.persist(path)?));
    written.map(drop).map_err(cannot("write", path))
}

/// Removes whatever is at `path`, without following a link.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = fs::symlink_metadata(path).and_then(|metadata| {
        if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    });
    if_present(removed).map(drop).map_err(cannot("remove", path))
}
