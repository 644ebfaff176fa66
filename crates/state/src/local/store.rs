use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use wardian_files as files;

use super::history;
use super::lock::{self, Lock};
use super::records::Shelf;
use crate::{Error, Fill, LockInfo, Records, Source, Store, Version, format};

/// Where a run copies the state before it first replaces it.
#[derive(Clone, Debug)]
pub enum Backup {
    /// `STATE.backup`
    Beside,
    /// `STATE.SECONDS.backup`, so that a series of edits by hand can each be undone.
    Timestamped,
    At(PathBuf),
    Off,
}

/// A state file, with its lock, its backup and its journal beside it.
pub struct LocalStore {
    path: PathBuf,
    /// Read in place of `path`.
    source: Option<PathBuf>,
    journal: PathBuf,
    records: Shelf,
    backup: Backup,
    /// Where this run has put a backup that is no part of the history.
    named_backup: Option<PathBuf>,
    lock: Option<Lock>,
    /// An earlier run died with the lock, which explains an empty file.
    found_lock_info: bool,
    /// What `path` was like when it was last read or written.
    seen: Option<Stamp>,
}

/// A file's inode, length and time of change. All zeros if it is missing or empty.
#[derive(Default, PartialEq)]
struct Stamp(u64, u64, i64, i64);

impl Stamp {
    fn of(file: &fs::Metadata) -> Self {
        match file.len() {
            0 => Self::default(),
            length => Self(file.ino(), length, file.mtime(), file.mtime_nsec()),
        }
    }
}

impl LocalStore {
    pub fn new(path: PathBuf, backup: Backup) -> Self {
        // Renaming over a link would cut it, and leave the real state behind.
        let path = if path.is_symlink() { follow(path) } else { path };
        let journal = path.with_added_extension("journal");
        Self {
            records: Shelf::beside(&path),
            path,
            source: None,
            journal,
            backup,
            named_backup: None,
            lock: None,
            found_lock_info: false,
            seen: None,
        }
    }

    pub(super) fn starting_from(mut self, source: PathBuf) -> Self {
        self.source = (source != self.path).then_some(source);
        self
    }

    fn lock_info_path(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.path.with_file_name(format!(".{}.lock.info", name.strip_prefix('.').unwrap_or(&name)))
    }

    fn holder(&self) -> Option<Box<LockInfo>> {
        serde_json::from_slice(&fs::read(self.lock_info_path()).ok()?).ok()
    }

    fn acquire(&self) -> Result<Lock, Error> {
        let lock = Lock::acquire(&self.path).map_err(Error::io("lock", &self.path))?;
        lock.ok_or_else(|| Error::Locked {
            place: self.path.display().to_string(),
            holder: self.holder(),
            ends_with_process: true,
        })
    }

    /// Every client leaves an empty file while it holds the lock on a state that does not exist
    /// yet. Without that excuse, and with a backup, the file has lost its contents.
    fn check_empty(&self, path: &Path) -> Result<(), Error> {
        let excused = match &self.lock {
            Some(lock) => lock.is_placeholder || self.found_lock_info,
            None => self.lock_info_path().exists(),
        };
        let backup = path.with_added_extension("backup");
        if !excused && fs::metadata(&backup).is_ok_and(|backup| backup.len() > 0) {
            return Err(Error::Emptied { path: path.to_owned(), backup });
        }
        Ok(())
    }

    fn release(&mut self) {
        let Some(lock) = self.lock.take() else { return };
        let release = || {
            // A run with -lock=false may have put a real state there meanwhile.
            let unused = lock.is_placeholder
                && lock::is_at(lock.file(), &self.path)?
                && lock.file().metadata()?.len() == 0;
            files::remove(&self.lock_info_path())?;
            if unused {
                files::remove(&self.path)?;
            }
            lock.retire()
        };
        if let Err(error) = release() {
            tracing::warn!(%error, "could not tidy up after the state lock");
        }
    }

    fn back_up(&mut self) -> Result<(), Error> {
        let target = match &self.backup {
            Backup::Beside => self.path.with_added_extension("backup"),
            Backup::Timestamped => (jiff::Timestamp::now().as_second()..)
                .map(|second| self.path.with_added_extension(format!("{second}.backup")))
                .find(|path| !path.exists())
                .unwrap_or_default(),
            Backup::At(path) => path.clone(),
            Backup::Off => return Ok(()),
        };
        let copy = || match files::if_present(File::open(&self.path))? {
            Some(mut old) if old.metadata()?.len() > 0 => {
                if matches!(self.backup, Backup::Beside) {
                    history::keep(&self.path, &target)?;
                }
                let written = old.metadata()?.modified()?;
                let fill = |new: &mut File| {
                    io::copy(&mut old, new)?;
                    new.set_modified(written)
                };
                files::write_private(&target, fill).map(drop)
            }
            _ => Ok(()),
        };
        copy().map_err(Error::io("write the backup", &target))?;
        self.named_backup = matches!(self.backup, Backup::At(_)).then_some(target);
        self.backup = Backup::Off;
        Ok(())
    }

    fn replace(&mut self, fill: Fill<'_>) -> io::Result<()> {
        fs::create_dir_all(files::directory(&self.path))?;
        let file = files::write_private(&self.path, |file| {
            // Locked before it gets its name, so that the state is never there unlocked.
            if self.lock.is_some() && !lock::try_lock(file)? {
                return Err(io::ErrorKind::ResourceBusy.into());
            }
            fill(file)?;
            file.sync_data()
        })?;
        self.seen = Some(Stamp::of(&file.metadata()?));
        // Until the rename is durable, a power cut brings the old file back.
        let synced = files::sync_directory(&self.path);
        match &mut self.lock {
            Some(lock) => lock.move_to(file).and(synced),
            None => synced,
        }
    }
}

/// The target may not exist yet.
fn follow(link: PathBuf) -> PathBuf {
    fs::canonicalize(&link)
        .or_else(|_| fs::read_link(&link).map(|target| files::directory(&link).join(target)))
        .unwrap_or(link)
}

impl Store for LocalStore {
    fn location(&self) -> String {
        self.source.as_ref().unwrap_or(&self.path).display().to_string()
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn lock(&mut self, info: &LockInfo) -> Result<(), Error> {
        self.lock = Some(self.acquire()?);
        let path = self.lock_info_path();
        self.found_lock_info = path.exists();
        if self.found_lock_info {
            files::remove_drafts(&self.path, &["", ".backup", ".journal"])
                .map_err(Error::io("tidy up beside", &self.path))?;
        }
        let mut text = Vec::new();
        let info =
            LockInfo { path: self.path.display().to_string(), heartbeat: None, ..info.clone() };
        format::serialize(&info, &mut text);
        fs::write(&path, text).map_err(Error::io("write", &path))
    }

    /// The lock lasts as long as the process.
    fn heartbeat(&mut self, _: &LockInfo) -> Result<(), Error> {
        Ok(())
    }

    /// Closing the file cannot fail, so neither can this.
    fn unlock(&mut self) -> Result<(), Error> {
        self.release();
        Ok(())
    }

    /// The system frees a dead run's lock by itself, so only its description can be left.
    fn force_unlock(&mut self, id: &str) -> Result<(), Error> {
        if self.holder().is_none_or(|holder| holder.id != id) {
            return Err(Error::NoSuchLock(id.to_owned()));
        }
        let mut lock = self.acquire()?;
        lock.is_placeholder |= lock.file().metadata().is_ok_and(|file| file.len() == 0);
        self.lock = Some(lock);
        Ok(())
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let mut bytes = Ok(Vec::new());
        let found = self.read_streaming(&mut |source| {
            let mut all = Vec::new();
            bytes = source.read_to_end(&mut all).map(|_| all);
        })?;
        found.then_some(bytes).transpose().map_err(Error::io("read", &self.path))
    }

    fn write(&mut self, bytes: Vec<u8>) -> Result<(), Error> {
        self.write_streaming(&|out| out.write_all(&bytes))
    }

    fn read_streaming(&mut self, consume: &mut dyn FnMut(&mut dyn Source)) -> Result<bool, Error> {
        let path = self.source.clone().unwrap_or_else(|| self.path.clone());
        let failed = || Error::io("read", &path);
        loop {
            let file = files::if_present(File::open(&path)).map_err(failed())?;
            let metadata = file.as_ref().map(File::metadata).transpose().map_err(failed())?;
            let stamp = metadata.as_ref().map(Stamp::of).unwrap_or_default();
            let is_empty = stamp == Stamp::default();
            self.seen = self.source.is_none().then_some(stamp);
            let Some(mut file) = file else { return Ok(false) };
            if is_empty {
                self.check_empty(&path)?;
                if let Some(lock) = self.lock.as_mut().filter(|_| self.source.is_none()) {
                    lock.is_placeholder = true;
                }
                return Ok(false);
            }
            consume(&mut file);
            // Without the lock, a writer may have retired the file as we read it.
            if lock::is_at(&file, &path).map_err(failed())? {
                return Ok(true);
            }
        }
    }

    fn write_streaming(&mut self, fill: Fill<'_>) -> Result<(), Error> {
        let now =
            files::if_present(fs::metadata(&self.path)).map_err(Error::io("write", &self.path))?;
        let now = now.as_ref().map(Stamp::of).unwrap_or_default();
        // A file that has gone holds nothing that could be lost.
        if now != Stamp::default() && self.seen.as_ref().is_some_and(|seen| *seen != now) {
            return Err(Error::Conflict(self.location()));
        }
        self.back_up()?;
        self.replace(fill).map_err(Error::io("write", &self.path))
    }

    fn records(&mut self) -> Option<&mut dyn Records> {
        Some(&mut self.records)
    }

    fn versions(&mut self) -> Result<Vec<Version>, Error> {
        let path = self.source.as_ref().unwrap_or(&self.path);
        history::versions(path).map_err(Error::io("list the versions of", path))
    }

    fn read_version(&mut self, id: &str) -> Result<Vec<u8>, Error> {
        fs::read(id).map_err(Error::io("read", id.as_ref()))
    }

    fn local_copies(&self) -> Vec<PathBuf> {
        let copies = history::copies(&self.path).unwrap_or_default();
        copies.into_iter().chain(self.named_backup.clone()).collect()
    }

    fn journal_path(&self) -> &Path {
        &self.journal
    }
}

impl Drop for LocalStore {
    fn drop(&mut self) {
        self.release();
    }
}
