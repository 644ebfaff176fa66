//! The lock that stock clients take: `fcntl` on the state file itself. `flock` would not see it.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use wardian_files as files;

/// A stock client that is waiting for the lock has the file open already. Once that file has lost
/// its name, the client would read an old state from it and write the new one to nowhere. It
/// refuses this text instead, and quotes the message.
const RETIRED: &[u8] = br#"{"version":4,"terraform_version":"(none: Wardian replaced this file while you waited for its lock, so run the command again)"}"#;

/// Holds the lock on the file that a path names, until it is dropped.
pub struct Lock {
    file: File,
    /// The file exists only to be locked.
    pub is_placeholder: bool,
}

impl Lock {
    /// `None` if another run has the lock.
    pub fn acquire(path: &Path) -> io::Result<Option<Self>> {
        loop {
            let mut options = File::options();
            options.read(true).write(true).mode(0o600);
            let lock = match files::if_present(options.open(path))? {
                Some(file) => Self { file, is_placeholder: false },
                None => {
                    fs::create_dir_all(files::directory(path))?;
                    Self { file: options.create(true).open(path)?, is_placeholder: true }
                }
            };
            if !try_lock(&lock.file)? {
                return Ok(None);
            }
            // The last holder may have replaced or removed the file since we opened it.
            if is_at(&lock.file, path)? {
                let is_placeholder = lock.is_placeholder && lock.file.metadata()?.len() == 0;
                return Ok(Some(Self { is_placeholder, ..lock }));
            }
        }
    }

    /// Takes over a file that was locked with [`try_lock`] and then renamed over this one.
    pub fn move_to(&mut self, file: File) -> io::Result<()> {
        std::mem::replace(self, Self { file, is_placeholder: false }).retire()
    }

    /// Releases a file that has been removed or replaced.
    pub fn retire(self) -> io::Result<()> {
        let metadata = self.file.metadata()?;
        // A hard link elsewhere is somebody's copy.
        if metadata.nlink() == 0 {
            // Padding a small file is quicker than shrinking it, which waits for the disk.
            let mut text = RETIRED.to_vec();
            text.resize(text.len().max(metadata.len().min(64 << 10) as usize), b' ');
            self.file.set_len(text.len() as u64)?;
            self.file.write_all_at(&text, 0)?;
        }
        Ok(())
    }

    pub fn file(&self) -> &File {
        &self.file
    }
}

pub fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    let (open, named) = (file.metadata()?, files::if_present(fs::metadata(path))?);
    Ok(named.is_some_and(|named| (named.dev(), named.ino()) == (open.dev(), open.ino())))
}

/// Takes an "open file description" lock. It conflicts with the classic kind that stock clients
/// take, but is not lost when something else in this process, such as `file()`, closes the file.
#[expect(unsafe_code, reason = "neither std nor rustix offers F_OFD_SETLK")]
pub fn try_lock(file: &File) -> io::Result<bool> {
    // SAFETY: `flock` holds only integers. Zeros mean the whole file, and the zero pid is required.
    let mut request: libc::flock = unsafe { std::mem::zeroed() };
    request.l_type = libc::F_WRLCK as libc::c_short;
    // SAFETY: the descriptor is open, and `request` outlives the call.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &request) } == 0 {
        return Ok(true);
    }
    let error = io::Error::last_os_error();
    match error.raw_os_error() {
        Some(libc::EAGAIN | libc::EACCES) => Ok(false),
        _ => Err(error),
    }
}
