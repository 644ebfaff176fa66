//! Files that hold secrets and must never be seen half written.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const DRAFT: &str = ".draft-";

/// Replaces `path` in one step with a file that only its owner can read. This survives the
/// process being killed, but not a power cut.
pub fn write_private(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<File> {
    let mut draft = draft(path)?;
    fill(draft.as_file_mut())?;
    Ok(draft.persist(path)?)
}

/// The name starts like the target's, so that ignore patterns and grants cover it too.
fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(DRAFT);
    tempfile::Builder::new().prefix(&prefix).tempfile_in(directory(path))
}

/// Removes what a killed process had half written for `path`, its backup or its journal.
pub(crate) fn remove_drafts(path: &Path) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let prefixes = ["", ".backup", ".journal"].map(|suffix| format!("{name}{suffix}{DRAFT}"));
    for entry in fs::read_dir(directory(path))? {
        let entry = entry?;
        if prefixes.iter().any(|prefix| entry.file_name().to_string_lossy().starts_with(prefix)) {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

/// Makes the creation or renaming of `path` survive a power cut.
pub(crate) fn sync_directory(path: &Path) -> io::Result<()> {
    File::open(directory(path))?.sync_all()
}

pub(crate) fn directory(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(suffix);
    name.into()
}

/// Only a missing file means "nothing there"; every other error stays one.
pub(crate) fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    optional(fs::remove_file(path)).map(drop)
}
