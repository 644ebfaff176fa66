//! Reads a directory that a module's source names.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use wardian_stock::{Loose, SPECIAL};

/// Skips what the tools that were run in the directory have left there.
pub(super) fn directory(top: &Path) -> Result<Loose, String> {
    let mut loose = Loose::default();
    let walk = walkdir::WalkDir::new(top).min_depth(1).into_iter();
    for entry in walk.filter_entry(|it| wardian_grants::off_limits(it.file_name()).is_none()) {
        let entry = entry.map_err(|error| error.to_string())?;
        let (path, kind) = (entry.path(), entry.file_type());
        let name = path.strip_prefix(top).unwrap_or(path).as_os_str().as_bytes();
        let unreadable = |error: io::Error| format!("{}: {error}", path.display());
        if kind.is_symlink() {
            let target = fs::read_link(path).map_err(unreadable)?;
            loose.add_link(name, target.as_os_str().as_bytes())?;
        } else if kind.is_file() {
            let file = File::open(path).map_err(unreadable)?;
            loose.add_file(
                name,
                file.metadata().map_err(unreadable)?.permissions().mode(),
                file,
            )?;
        } else if !kind.is_dir() {
            loose.omit(name, SPECIAL)?;
        }
    }
    Ok(loose)
}
