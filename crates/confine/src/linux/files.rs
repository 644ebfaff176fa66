//! Carries out the file operations that a provider's grants allow.
//!
//! Each path is resolved, judged, and then opened with links forbidden, so a link that appears in
//! between leads nowhere.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{
    self, AtFlags, CWD, FileType, MemfdFlags, Mode, OFlags, RenameFlags, ResolveFlags, Timespec,
    Timestamps,
};
use rustix::io::Errno;
use wardian_grants::Access;

use super::listener::Answer;
use super::places::Places;
use super::system;
use crate::policy::Policy;

const WRITING: OFlags = OFlags::WRONLY.union(OFlags::RDWR);
const CHANGING: OFlags = WRITING.union(OFlags::CREATE).union(OFlags::TRUNC);
const PASSED_ON: OFlags = (CHANGING.union(OFlags::APPEND).union(OFlags::EXCL))
    .union(OFlags::DIRECTORY)
    .union(OFlags::SYNC);

pub struct Files {
    policy: Arc<Policy>,
    places: Places,
}

impl Files {
    pub fn new(policy: Arc<Policy>, places: Places) -> Self {
        Self { policy, places }
    }

    pub fn private(&self) -> &Path {
        &self.places.private
    }

    pub fn open(
        &self,
        thread: u32,
        path: io::Result<PathBuf>,
        flags: OFlags,
        mode: Mode,
    ) -> io::Result<Answer> {
        // Before Linux 6.2, Landlock would let this empty a file that may only be read.
        let is_writing = flags.contains(OFlags::WRONLY) != flags.contains(OFlags::RDWR);
        if flags.contains(OFlags::TRUNC) && !is_writing {
            return Err(Errno::ACCESS.into());
        }
        let Some(path) = path.ok().filter(|_| !flags.contains(OFlags::PATH)) else {
            return Ok(Answer::Proceed);
        };
        let opened = |file| Answer::Opened { file, close_on_exec: flags.contains(OFlags::CLOEXEC) };
        let only_reads = !flags.intersects(CHANGING);
        if let Some(text) = system::substitute(&path).filter(|_| only_reads) {
            return in_memory(&text).map(opened);
        } else if let Some(own) = system::own(thread, &path).filter(|_| only_reads) {
            return open_plain(&own, flags, mode).map(opened);
        }
        let real = self.policy.rights.real(&path).map_err(|_| Errno::LOOP)?;
        if real.starts_with(self.private()) || only_reads && self.places.is_software(&real) {
            return Ok(Answer::Proceed);
        } else if only_reads && system::is_public(&real) {
            return open_plain(&real, flags, mode).map(opened);
        } else if system::is_kernel(&path) || system::is_kernel(&real) {
            return Ok(Answer::Proceed);
        } else if flags.contains(OFlags::TMPFILE) {
            return Err(Errno::OPNOTSUPP.into());
        } else if flags.intersects(OFlags::NOFOLLOW | OFlags::EXCL) && path.is_symlink() {
            return Err(
                if flags.contains(OFlags::EXCL) { Errno::EXIST } else { Errno::LOOP }.into()
            );
        } else if !flags.contains(OFlags::CREATE) {
            // Programs look in many places. What is not there is not worth a refusal.
            fs::stat(&real)?;
        }
        self.allow(if only_reads { Access::Read } else { Access::Write }, &real)?;
        open_plain(&real, flags, mode).map(opened)
    }

    pub fn make_directory(&self, path: &Path, mode: Mode) -> io::Result<Answer> {
        if fs::lstat(path).is_ok() {
            return Err(Errno::EXIST.into());
        }
        let Some(entry) = self.outside(path)? else { return Ok(Answer::Proceed) };
        let (parent, name) = split(&entry)?;
        self.policy.make_directory(&entry).ok_or(Errno::ACCESS)?;
        Ok(fs::mkdirat(parent, name, mode).map(|()| Answer::Done)?)
    }

    pub fn remove(&self, path: &Path, flags: AtFlags) -> io::Result<Answer> {
        let Some(entry) = self.outside(path)? else { return Ok(Answer::Proceed) };
        fs::lstat(&entry)?;
        self.allow(Access::Remove, &entry)?;
        let (parent, name) = split(&entry)?;
        Ok(fs::unlinkat(parent, name, flags).map(|()| Answer::Done)?)
    }

    /// Only a file moves, and only between grants: a directory could carry a protected file out,
    /// and the private directory could supply a link. Programs then copy, as between two disks.
    pub fn rename(&self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<Answer> {
        let (from, to) = match (self.outside(from)?, self.outside(to)?) {
            (None, None) => return Ok(Answer::Proceed),
            (Some(from), Some(to)) if from.symlink_metadata()?.is_file() => (from, to),
            _ => return Err(Errno::XDEV.into()),
        };
        if !RenameFlags::NOREPLACE.contains(flags) {
            return Err(Errno::INVAL.into());
        }
        self.allow(Access::Remove, &from)?;
        self.allow(Access::Remove, &to)?;
        let [(from_parent, from), (to_parent, to)] = [split(&from)?, split(&to)?];
        Ok(fs::renameat_with(from_parent, from, to_parent, to, flags).map(|()| Answer::Done)?)
    }

    pub fn set_mode(&self, path: &Path, mode: Mode) -> io::Result<Answer> {
        self.change(path, |handle| fs::chmod(handle, mode))
    }

    /// `times` is two `timespec`s. Without it they are now.
    pub fn set_times(&self, path: &Path, times: Option<&[u8]>) -> io::Result<Answer> {
        let time = |at: usize| match times.and_then(|it| it.as_chunks().0.get(at..at + 2)) {
            Some(&[seconds, nanoseconds]) => Timespec {
                tv_sec: i64::from_ne_bytes(seconds),
                tv_nsec: i64::from_ne_bytes(nanoseconds) as _,
            },
            _ => Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW },
        };
        let times = Timestamps { last_access: time(0), last_modification: time(2) };
        self.change(path, |handle| fs::utimensat(CWD, handle, &times, AtFlags::empty()))
    }

    /// Whether it may run programs does not depend on the path, and Landlock decides which.
    pub fn run(&self, path: &Path) -> io::Result<Answer> {
        let real = path.canonicalize()?;
        self.policy.run(path).ok_or(Errno::ACCESS)?;
        let is_within = self.places.is_software(&real) || real.starts_with(self.private());
        if !is_within && !system::is_kernel(path) {
            self.policy.out_of_reach(&real);
        }
        Ok(Answer::Proceed)
    }

    /// Landlock does not guard modes and times, so Wardian sets them even in the private directory.
    fn change(
        &self,
        path: &Path,
        change: impl FnOnce(String) -> Result<(), Errno>,
    ) -> io::Result<Answer> {
        let real = self.policy.rights.real(path).map_err(|_| Errno::LOOP)?;
        let handle = without_links(&real, OFlags::PATH, Mode::empty())?;
        if real.parent().is_none_or(|parent| !parent.starts_with(self.private())) {
            self.allow(Access::Write, &real)?;
        }
        change(format!("/proc/self/fd/{}", handle.as_raw_fd()))?;
        Ok(Answer::Done)
    }

    /// Where the last name of a path is, unless that is in the private directory.
    fn outside(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let entry = self.policy.entry(path).ok_or(Errno::INVAL)?;
        Ok(Some(entry).filter(|entry| !entry.starts_with(self.private())))
    }

    fn allow(&self, access: Access, real: &Path) -> Result<(), Errno> {
        let is_allowed = !system::is_kernel(real) && self.policy.file(access, real).is_some();
        if is_allowed { Ok(()) } else { Err(Errno::ACCESS) }
    }
}

pub fn without_links(real: &Path, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
    let mode = if flags.contains(OFlags::CREATE) { mode } else { Mode::empty() };
    Ok(fs::openat2(CWD, real, flags | OFlags::CLOEXEC, mode, ResolveFlags::NO_SYMLINKS)?)
}

/// Opens a file or a directory, and never waits for a pipe.
fn open_plain(real: &Path, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
    let file = without_links(real, flags & PASSED_ON | OFlags::NONBLOCK | OFlags::NOCTTY, mode)?;
    match FileType::from_raw_mode(fs::fstat(&file)?.st_mode) {
        FileType::RegularFile | FileType::Directory => Ok(file),
        _ => Err(Errno::ACCESS.into()),
    }
}

fn split(entry: &Path) -> io::Result<(OwnedFd, &Path)> {
    let (parent, name) = entry.parent().zip(entry.file_name()).ok_or(Errno::INVAL)?;
    Ok((without_links(parent, OFlags::PATH | OFlags::DIRECTORY, Mode::empty())?, name.as_ref()))
}

fn in_memory(text: &str) -> io::Result<OwnedFd> {
    let mut file = File::from(fs::memfd_create("wardian", MemfdFlags::CLOEXEC)?);
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file.into())
}
