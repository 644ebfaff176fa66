//! Frees the space of packages that have not been used for a while.

use std::fs;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::files::{cannot, if_present};
use crate::store::SCRATCH_DIR;
use crate::{Home, Result};

/// A younger file may belong to an `init` that is still running.
const IN_PROGRESS: Duration = Duration::from_secs(3600);
/// Signatures and keys are small, are read without a trace, and matter offline.
const RECORD_EXTENSION: &str = "json";

#[derive(Clone, Copy, Debug, Default)]
pub struct Pruned {
    pub files: u64,
    pub bytes: u64,
}

/// Whatever goes is fetched again when it is next needed. With an `unused_for` of
/// zero, the records go too.
pub fn prune(home: &Home, unused_for: Duration, dry_run: bool) -> Result<Pruned> {
    let (now, mut pruned) = (SystemTime::now(), Pruned::default());
    let scratch = home.store_dir().join(SCRATCH_DIR);
    for entry in WalkDir::new(home.store_dir()).contents_first(true).into_iter().flatten() {
        let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else { continue };
        let is_temporary =
            path.starts_with(&scratch) || entry.file_name().as_encoded_bytes().starts_with(b".tmp");
        let used = [metadata.modified(), metadata.accessed()].into_iter().flatten().max();
        let age = used.and_then(|used| now.duration_since(used).ok()).unwrap_or_default();
        let is_record = path.extension().is_some_and(|it| it == RECORD_EXTENSION);
        if metadata.is_dir() {
            let made = metadata.modified().ok().and_then(|it| now.duration_since(it).ok());
            if !dry_run && made.is_some_and(|age| age >= IN_PROGRESS) {
                // One that still holds something stays.
                let _ = fs::remove_dir(path);
            }
        } else if match is_temporary {
            true => age >= IN_PROGRESS,
            false => age >= unused_for && (!is_record || unused_for.is_zero()),
        } {
            if !dry_run {
                if_present(fs::remove_file(path)).map_err(cannot("remove", path))?;
            }
            (pruned.files, pruned.bytes) = (pruned.files + 1, pruned.bytes + metadata.len());
        }
    }
    Ok(pruned)
}
