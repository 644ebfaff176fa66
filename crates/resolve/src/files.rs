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

/// Replaces `path` in one step, without waiting for the disk.
pub(crate) fn fill(
    path: &Path,
    readers: Readers,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<()> {
    let written = beside(path, readers).and_then(|mut file| {
        write(file.as_file_mut())?;
        Ok(file.persist(path)?)
    });
    written.map(drop).map_err(cannot("write", path))
}

pub(crate) fn replace(path: &Path, bytes: &[u8], readers: Readers) -> Result<()> {
    fill(path, readers, |file| file.write_all(bytes).and_then(|()| file.sync_all()))
}

/// The copy is for everyone who may read its directory, unlike the store that it comes from.
pub(crate) fn copy_out(from: &Path, to: &Path) -> Result<()> {
    let mut original = File::open(from).map_err(cannot("read", from))?;
    fill(to, Readers::Anyone, |file| io::copy(&mut original, file).map(drop))
}

/// Removes whatever is at `path`, without following a link.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = fs::symlink_metadata(path).and_then(|metadata| {
        if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    });
    if_present(removed).map(drop).map_err(cannot("remove", path))
}
