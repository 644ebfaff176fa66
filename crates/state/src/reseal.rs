//! When a state changes its encryption, the copies of it on this machine follow.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use wardian_files as files;

use crate::{Cipher, CipherError, Session, State};

/// How far into an encrypted state or journal the first sign of that may be.
const START_BYTES: u64 = 4096;

/// A copy that cannot be converted stays as it is. If it is plain, [`Session::plain_copies`] has it.
pub(crate) fn files(paths: &[PathBuf], cipher: &dyn Cipher) {
    for path in paths {
        if let Err(error) = file(path, cipher) {
            tracing::warn!(path = %path.display(), %error, "could not convert a backup");
        }
    }
}

fn file(path: &Path, cipher: &dyn Cipher) -> Result<(), CipherError> {
    let opened = cipher.open(fs::read(path)?)?;
    if opened.outdated {
        let State { lineage, serial, .. } = State::parse(&opened.plain)?;
        let content = crate::Content::State { lineage: &lineage, serial };
        let (sealed, written) = (cipher.seal(opened.plain, content)?, path.metadata()?.modified()?);
        files::write_private(path, |file| {
            file.write_all(&sealed)?;
            file.set_modified(written)?;
            file.sync_data()
        })?;
    }
    Ok(())
}

impl Session {
    /// Backups, rescued copies and journals that were set aside, if they are not encrypted and the
    /// next write will not see to that. Rescued copies are looked for in `dir`.
    pub fn plain_copies(&self, dir: &Path) -> Vec<PathBuf> {
        let journal = &self.keeper.journal_path;
        let name = journal.file_name().unwrap_or_default().to_string_lossy();
        let mut paths = named(dir, "errored", ".tfstate");
        paths.extend(named(files::directory(journal), &name, ".unapplied"));
        if !self.outdated {
            paths.extend(self.keeper.with_store(|store| store.local_copies()));
        }
        paths.retain(|path| is_plain(path));
        paths.sort();
        paths
    }

    /// Whether the next write changes the encryption of a state whose earlier versions are beyond
    /// Wardian's reach.
    pub fn leaves_outdated_versions(&self) -> bool {
        self.outdated && self.keeper.is_remote
    }
}

fn named(dir: &Path, prefix: &str, suffix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let fits = |name: &str| name.starts_with(prefix) && name.ends_with(suffix);
    entries.filter(|it| it.file_name().to_str().is_some_and(fits)).map(|it| it.path()).collect()
}

fn is_plain(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    read.is_ok_and(|length| length > 0)
        && memchr::memmem::find(&start, br#""encrypted_data""#).is_none()
}
