//! Earlier versions of a local state.
//!
//! They are its backups. When `STATE.backup` is about to be replaced it moves to `STATE.history`,
//! so keeping a version costs no copy. A hard link would be as cheap, but stock clients write both
//! the state and its backup in place.

use std::cmp::Reverse;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use wardian_files as files;

use crate::Version;

const KEPT: usize = 20;
/// Grants, `publish` and the usual ignore patterns all know a state by this.
pub(super) const EXTENSION: &str = ".tfstate";

fn directory(state: &Path) -> PathBuf {
    state.with_added_extension("history")
}

/// Moves `backup` into the history of `state`, and forgets the oldest versions there.
pub(super) fn keep(state: &Path, backup: &Path) -> io::Result<()> {
    let found = files::if_present(fs::symlink_metadata(backup))?;
    if !found.is_some_and(|file| file.is_file() && file.len() > 0) {
        return Ok(());
    }
    let dir = directory(state);
    let kept = numbered(&dir, "", EXTENSION)?;
    files::create_private_dir(&dir)?;
    let number = kept.last().map_or(1, |(last, _)| last.saturating_add(1));
    let target = dir.join(format!("{number}{EXTENSION}"));
    fs::rename(backup, &target)?;
    fs::set_permissions(target, Permissions::from_mode(0o600))?;
    kept.iter().rev().skip(KEPT - 1).try_for_each(|(_, path)| files::remove(path))
}

/// Every file that holds an earlier version of `state`.
pub(super) fn copies(state: &Path) -> io::Result<Vec<PathBuf>> {
    let name = state.file_name().unwrap_or_default().to_string_lossy();
    let kept = numbered(&directory(state), "", EXTENSION)?;
    let timestamped = numbered(files::directory(state), &format!("{name}."), ".backup")?;
    let backup = Some(state.with_added_extension("backup")).filter(|path| path.is_file());
    Ok(kept.into_iter().chain(timestamped).map(|(_, path)| path).chain(backup).collect())
}

/// The files in `dir` whose names are a number between `prefix` and `suffix`, by that number.
fn numbered(dir: &Path, prefix: &str, suffix: &str) -> io::Result<Vec<(u64, PathBuf)>> {
    let mut found = Vec::new();
    for entry in files::if_present(fs::read_dir(dir))?.into_iter().flatten() {
        let entry = entry?;
        let name = entry.file_name();
        let number = || name.to_str()?.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok();
        found.extend(number().map(|number| (number, entry.path())));
    }
    found.sort_unstable();
    Ok(found)
}

/// The state and its copies, newest first. A version's ID is its path.
pub(super) fn versions(state: &Path) -> io::Result<Vec<Version>> {
    let mut versions = Vec::new();
    for path in copies(state)?.into_iter().chain([state.to_owned()]).rev() {
        if let Some(file) = files::if_present(fs::metadata(&path))?.filter(|file| file.len() > 0) {
            let id = path.strip_prefix(".").unwrap_or(&path).display().to_string();
            let written = file.modified()?.try_into().map_err(io::Error::other)?;
            versions.push((path != state, Version { id, written, size: file.len() }));
        }
    }
    versions.sort_by_key(|(is_copy, version)| (*is_copy, Reverse(version.written)));
    Ok(versions.into_iter().map(|(_, version)| version).collect())
}
