//! Receiving a provider's stopped system calls, and answering them.

#![expect(unsafe_code, reason = "rustix offers neither these ioctls nor process_vm_readv")]

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, io, mem};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};

const PAGE: u64 = 4096;

/// Each may end in an error for the provider instead.
pub enum Answer {
    /// Wardian has done it.
    Done,
    /// The kernel goes on with the call. The provider can change its memory first, so this is only
    /// for what Landlock will judge anyway, or what was judged by its registers.
    Proceed,
    /// The call's result is this file.
    Opened { file: OwnedFd, close_on_exec: bool },
    /// This takes the place of the socket that the call was about.
    Socket(OwnedFd),
}

pub struct Listener(OwnedFd);

/// A thread of the provider, stopped in a system call.
pub struct Question {
    id: u64,
    pub thread: u32,
    pub call: libc::c_long,
    pub arguments: [u64; 6],
}

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        // Since Linux 6.6 this hands the processor straight over, in both directions.
        // SAFETY: the request takes a number.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, 1u64) };
        Self(descriptor)
    }

    /// Waits for a question. There is none once every process has ended.
    pub fn next(&self) -> Option<Question> {
        loop {
            let mut ready = [PollFd::new(&self.0, PollFlags::IN)];
            retry_on_intr(|| poll(&mut ready, None)).ok()?;
            if !ready[0].revents().contains(PollFlags::IN) {
                return None;
            }
            // SAFETY: it holds only numbers, and the kernel wants them zero.
            let mut asked: libc::seccomp_notif = unsafe { mem::zeroed() };
            match self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut asked) {
                Ok(_) => {
                    let (call, arguments) = (asked.data.nr.into(), asked.data.args);
                    return Some(Question { id: asked.id, thread: asked.pid, call, arguments });
                }
                // The thread was interrupted or killed meanwhile.
                Err(Errno::NOENT) => {}
                Err(_) => return None,
            }
        }
    }

    pub fn answer(&self, question: &Question, answer: io::Result<Answer>) {
        let outcome = answer.and_then(|answer| match answer {
            Answer::Done => Ok((0, 0)),
            Answer::Proceed => Ok((0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32)),
            Answer::Opened { file, close_on_exec } => {
                Ok((self.hand_over(question, &file, None, close_on_exec)?, 0))
            }
            Answer::Socket(socket) => {
                let number = question.arguments[0] as i32;
                let flags = question.descriptor_flags(number)?;
                rustix::io::ioctl_fionbio(&socket, flags & libc::O_NONBLOCK != 0)?;
                self.hand_over(question, &socket, Some(number), flags & libc::O_CLOEXEC != 0)?;
                Ok((0, 0))
            }
        });
        let (value, error, flags) = match outcome {
            Ok((value, flags)) => (value, 0, flags),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => (0, -libc::ETIMEDOUT, 0),
            Err(error) => (0, -error.raw_os_error().unwrap_or(libc::EIO), 0),
        };
        let mut reply =
            libc::seccomp_notif_resp { id: question.id, val: value.into(), error, flags };
        // It fails only if the thread has been killed.
        let _ = self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply);
    }

    /// Gives the provider a descriptor, and returns its number there.
    fn hand_over(
        &self,
        question: &Question,
        descriptor: &OwnedFd,
        in_place_of: Option<i32>,
        close_on_exec: bool,
    ) -> io::Result<i32> {
        let mut request = libc::seccomp_notif_addfd {
            id: question.id,
            flags: in_place_of.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: descriptor.as_raw_fd() as u32,
            newfd: in_place_of.unwrap_or(0) as u32,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        Ok(self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request)?)
    }

    fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<i32, Errno> {
        retry_on_intr(|| {
            // SAFETY: each caller passes the structure that its request is defined with.
            match unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *argument) } {
                ..0 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
                result => Ok(result),
            }
        })
    }
}

impl Question {
    /// Copies from the provider's memory. Only the copy is judged and used.
    pub fn bytes(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0u8; length];
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: `local` describes `bytes`, and the kernel checks `remote`.
        match unsafe { libc::process_vm_readv(self.thread as i32, &local, 1, &remote, 1, 0) } {
            ..0 => Err(io::Error::last_os_error()),
            read if read as usize == length => Ok(bytes),
            _ => Err(Errno::FAULT.into()),
        }
    }

    /// The absolute form of a path that starts from a directory's descriptor.
    pub fn path(&self, directory: i32, address: u64) -> io::Result<PathBuf> {
        let mut text = Vec::new();
        // The next page may not exist.
        while !text.contains(&0) {
            if text.len() >= libc::PATH_MAX as usize {
                return Err(Errno::NAMETOOLONG.into());
            }
            let next = address.wrapping_add(text.len() as u64);
            text.extend(self.bytes(next, (PAGE - next % PAGE) as usize)?);
        }
        text.truncate(text.iter().position(|byte| *byte == 0).unwrap_or(0));
        match PathBuf::from(OsString::from_vec(text)) {
            path if path.as_os_str().is_empty() => Err(Errno::NOENT.into()),
            path if path.is_absolute() => Ok(path),
            path => Ok(self.descriptor_path(directory)?.join(path)),
        }
    }

    pub fn descriptor_path(&self, number: i32) -> io::Result<PathBuf> {
        let path = fs::read_link(match number {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            _ => format!("/proc/{}/fd/{number}", self.thread),
        });
        path.ok().filter(|path| path.is_absolute()).ok_or_else(|| Errno::BADF.into())
    }

    pub fn umask(&self) -> Result<u32, Errno> {
        self.octal("status", "Umask:").ok_or(Errno::IO)
    }

    fn descriptor_flags(&self, number: i32) -> Result<i32, Errno> {
        self.octal(&format!("fdinfo/{number}"), "flags:").map(u32::cast_signed).ok_or(Errno::BADF)
    }

    /// Reads a field from one of the thread's files in `/proc`.
    fn octal(&self, file: &str, field: &str) -> Option<u32> {
        let text = fs::read(format!("/proc/{}/{file}", self.thread)).ok()?;
        let text = String::from_utf8_lossy(&text);
        u32::from_str_radix(text.lines().find_map(|line| line.strip_prefix(field))?.trim(), 8).ok()
    }
}
