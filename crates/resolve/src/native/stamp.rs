//! Remembers the hash of large files for as long as the file system vouches that they are unchanged.
//!
//! A stamp covers each file's name, device, inode, size and change time. Any write moves the change
//! time, and no user can set it back. A copied or restored store has new inodes, so it is hashed.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use wardian_package::Digest;

use super::contents;

/// Longer than a step of the clock that the kernel dates files by.
const TICK: Duration = Duration::from_millis(12);

struct Sighting {
    identity: Digest,
    last_change: (i64, i64),
    paths: Vec<PathBuf>,
}

impl Sighting {
    fn of(path: &Path) -> io::Result<Self> {
        let files = contents::list(path)?;
        let line = |(name, file): (&String, &Metadata)| {
            format!("{:?}\n", (name, file.dev(), file.ino(), file.len(), changed(file)))
        };
        let whole = |name: &String| if name.is_empty() { path.into() } else { path.join(name) };
        Ok(Self {
            identity: Digest::of(files.iter().map(line).collect::<String>()),
            last_change: files.values().map(changed).max().unwrap_or_default(),
            paths: files.keys().map(whole).collect(),
        })
    }

    /// A file that changed in the stamp's own tick could change again unseen.
    fn is_settled(&self, stamp: &Path) -> bool {
        fs::metadata(stamp).is_ok_and(|stamp| changed(&stamp) > self.last_change)
    }

    fn recall(&self, stamp: &Path) -> Option<Digest> {
        let text = fs::read_to_string(stamp).ok().filter(|_| self.is_settled(stamp))?;
        text.strip_prefix(&format!("{} ", self.identity))?.parse().ok()
    }

    /// The files reach the disk first, or a crash could leave a stamp on half of one.
    fn record(&self, stamp: &Path, hash: Digest) -> io::Result<()> {
        self.paths.iter().try_for_each(|path| File::open(path)?.sync_data())?;
        let write = || fs::write(stamp, format!("{} {hash}", self.identity));
        write()?;
        if !self.is_settled(stamp) {
            thread::sleep(TICK);
            write()?;
        }
        Ok(())
    }
}

fn changed(file: &Metadata) -> (i64, i64) {
    (file.ctime(), file.ctime_nsec())
}

fn stamp_of(path: &Path) -> PathBuf {
    path.with_extension("stamp")
}

/// What `hash` gives for the file or directory, or gave when it was last as it is now.
pub(super) fn hash(path: &Path, hash: impl FnOnce() -> io::Result<Digest>) -> io::Result<Digest> {
    let (before, stamp) = (Sighting::of(path)?, stamp_of(path));
    if let Some(known) = before.recall(&stamp) {
        return Ok(known);
    }
    let found = hash()?;
    if Sighting::of(path)?.identity != before.identity {
        return Err(io::Error::other("it changed while it was being checked"));
    }
    // A store that cannot be written is only slower.
    let _ = before.record(&stamp, found);
    Ok(found)
}

/// For files that this process has just hashed as it wrote them.
pub(super) fn vouch(path: &Path, hash: Digest) -> io::Result<()> {
    Sighting::of(path)?.record(&stamp_of(path), hash)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_is_remembered_until_a_byte_changes_even_with_the_old_size_and_date() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("program.bin");
        fs::write(&path, "one").unwrap();
        let afresh = || hash(&path, || contents::hash_file(&path)).unwrap();
        assert_eq!(afresh(), Digest::of("one"));
        assert_eq!(hash(&path, || Ok(Digest::of("not asked"))).unwrap(), Digest::of("one"));

        let date = path.metadata().unwrap().modified().unwrap();
        fs::write(&path, "two").unwrap();
        File::open(&path).unwrap().set_modified(date).unwrap();
        assert_eq!(afresh(), Digest::of("two"));
    }
}
