//! Files that are never seen half written, and directories that only their owner can enter.
//!
//! A write survives the process being killed. To survive a power cut as well, the caller syncs the
//! file and then calls [`sync_directory`].

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use tempfile::NamedTempFile;

const DRAFT: &str = ".draft-";

/// Replaces `path` in one step with a file that only its owner can read.
pub fn write_private(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<File> {
    // The name starts like the target's, so that ignore patterns and grants cover it too.
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(DRAFT);
    let mut draft = tempfile::Builder::new().prefix(&prefix).tempfile_in(directory(path))?;
    fill(draft.as_file_mut())?;
    Ok(draft.persist(path)?)
}

/// Removes what a killed [`write_private`] left for `path` with any of these endings.
pub fn remove_drafts(path: &Path, endings: &[&str]) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let prefixes = Vec::from_iter(endings.iter().map(|ending| format!("{name}{ending}{DRAFT}")));
    for entry in fs::read_dir(directory(path))? {
        let entry = entry?;
        if prefixes.iter().any(|prefix| entry.file_name().to_string_lossy().starts_with(prefix)) {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

/// Replaces one of the user's own files in one step, keeping its permissions and any link to it.
pub fn rewrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // This creates a missing file, and refuses a read-only one.
    File::options().append(true).create(true).open(path)?;
    let path = path.canonicalize()?;
    Ok(successor(&path, bytes)?.persist(&path).map(drop)?)
}

/// A temporary file that is ready to take the place of `path`, whose permissions it has.
pub fn successor(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(directory(path))?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(fs::metadata(path)?.permissions())?;
    Ok(file)
}

/// Makes a directory, and those above it that are missing, for their owner alone.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Makes the creation or renaming of `path` survive a power cut.
pub fn sync_directory(path: &Path) -> io::Result<()> {
    File::open(directory(path))?.sync_all()
}

/// The directory that holds `path`, which is `.` for a bare name.
pub fn directory(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Only a missing file means "nothing there". Every other error stays one.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    if_present(fs::remove_file(path)).map(drop)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("secret");
        write_private(&path, |file| file.write_all(b"old")).unwrap();
        write_private(&path, |_| Err(io::ErrorKind::StorageFull.into())).unwrap_err();
        assert_eq!((fs::read(&path).unwrap(), mode(&path)), (b"old".to_vec(), 0o600));
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }

    #[test]
    fn a_rewrite_keeps_permissions_and_links() {
        let dir = tempfile::tempdir().unwrap();
        let (path, link) = (dir.path().join("main.tf"), dir.path().join("link.tf"));
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&path, &link).unwrap();
        rewrite(&link, b"new").unwrap();
        assert_eq!((fs::read(&path).unwrap(), mode(&path)), (b"new".to_vec(), 0o640));
        assert!(link.is_symlink());
    }
}
