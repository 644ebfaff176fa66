//! Frees the space of stored packages that have not been used for a while.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;
use wardian_package::Digest;

use crate::store::SCRATCH_DIR;
use crate::{Home, Result, files};

/// Anything younger may belong to an `init` that is still running.
const IN_PROGRESS: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, Default)]
pub struct Pruned {
    pub entries: u64,
    pub bytes: u64,
}

/// Whatever goes is fetched again when it is next needed. Signatures and keys stay: they are
/// small, and the news of a compromised key must not be lost.
pub fn prune(home: &Home, unused_for: Duration, dry_run: bool) -> Result<Pruned> {
    let (store, mut pruned) = (home.store_dir(), Pruned::default());
    let mut walk = WalkDir::new(&store).into_iter();
    while let Some(entry) = walk.next() {
        // Another run may be adding or pruning.
        let Ok(entry) = entry else { continue };
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let is_leftover =
            name.starts_with(".tmp") || path.parent() == Some(&store.join(SCRATCH_DIR));
        let is_provider = path.starts_with(store.join("native"))
            && format!("sha256:{name}").parse::<Digest>().is_ok();
        let keep_for = match is_leftover {
            true => IN_PROGRESS,
            false if is_provider || name.ends_with(".tar.gz") => unused_for,
            false => continue,
        };
        if entry.file_type().is_dir() {
            walk.skip_current_dir();
        }
        let (idle, bytes) = measure(path);
        if idle >= keep_for {
            if !dry_run {
                files::remove(path)?;
            }
            pruned = Pruned { entries: pruned.entries + 1, bytes: pruned.bytes + bytes };
        }
    }
    Ok(pruned)
}

/// How long ago anything there was last read or written, and its size.
fn measure(path: &Path) -> (Duration, u64) {
    let entries = WalkDir::new(path).into_iter().flatten();
    let found: Vec<Metadata> = entries.filter_map(|entry| entry.metadata().ok()).collect();
    // Listing a directory counts as reading it, so only a file's reads tell.
    let read = found.iter().filter(|it| it.is_file()).flat_map(Metadata::accessed);
    let used = found.iter().flat_map(Metadata::modified).chain(read).max();
    let idle = used.and_then(|used| SystemTime::now().duration_since(used).ok());
    (idle.unwrap_or_default(), found.iter().filter(|it| it.is_file()).map(Metadata::len).sum())
}
