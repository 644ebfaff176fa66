//! The thread that answers one provider, and all that it starts.

#![allow(non_upper_case_globals, reason = "libc spells the system calls so")]

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use libc::*;
use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use rustix::process::{Pid, getpgid};

use super::files::Files;
use super::listener::{Answer, Listener, Question};
#[cfg(target_arch = "aarch64")]
use super::numbers::SYS_renameat;
use super::places::Places;
use super::sockets::Sockets;
use crate::policy::Policy;

pub struct Broker {
    files: Files,
    policy: Arc<Policy>,
    group: Pid,
    /// The first program is the provider itself.
    has_started: bool,
}

impl Broker {
    pub fn new(policy: Arc<Policy>, places: Places, group: Pid) -> Self {
        Self { files: Files::new(policy.clone(), places), policy, group, has_started: false }
    }

    /// Returns when the last process has ended. Were it to stop sooner, their calls would fail.
    pub fn serve(mut self, listener: Listener) {
        let listener = Arc::new(listener);
        let sockets = Sockets::new(self.policy.clone(), listener.clone());
        while let Some(question) = listener.next() {
            match question.call {
                SYS_connect => sockets.connect(question),
                SYS_bind => {
                    listener.answer(&question, sockets.bind(&question, self.files.private()))
                }
                _ => listener.answer(&question, self.answer(&question)),
            }
        }
    }

    fn answer(&mut self, question: &Question) -> io::Result<Answer> {
        let (files, [a, b, c, d, e, _]) = (&self.files, question.arguments);
        let at = |directory: u64, path| question.path(directory as i32, path);
        let here = |path| at(AT_FDCWD as u64, path);
        let mode = |bits: u64| Mode::from_bits_truncate(bits as u32 & 0o777);
        // A helper may rely on its own umask to keep a token private.
        let masked = |bits: u64| question.umask().map(|umask| mode(bits & !u64::from(umask)));
        let open = |path: io::Result<PathBuf>, flags: u64, bits| {
            let flags = OFlags::from_bits_retain(flags as u32);
            let mode = if flags.contains(OFlags::CREATE) { masked(bits)? } else { mode(bits) };
            files.open(question.thread, path, flags, mode)
        };
        let rename_flags = RenameFlags::from_bits_retain(e as u32);
        match question.call {
            SYS_openat => open(at(a, b), c, d),
            SYS_mkdirat => files.make_directory(&at(a, b)?, masked(c)?),
            SYS_unlinkat => files.remove(&at(a, b)?, AtFlags::from_bits_retain(c as u32)),
            SYS_renameat => files.rename(&at(a, b)?, &at(c, d)?, RenameFlags::empty()),
            SYS_renameat2 => files.rename(&at(a, b)?, &at(c, d)?, rename_flags),
            SYS_fchmod => files.set_mode(&question.descriptor_path(a as i32)?, mode(b)),
            SYS_fchmodat => files.set_mode(&at(a, b)?, mode(c)),
            SYS_utimensat => {
                let path = if b == 0 { question.descriptor_path(a as i32) } else { at(a, b) };
                let times = (c != 0).then(|| question.bytes(c, 2 * size_of::<timespec>()));
                files.set_times(&path?, times.transpose()?.as_deref())
            }
            SYS_execve if !self.has_started => {
                self.has_started = true;
                Ok(Answer::Proceed)
            }
            SYS_execve => files.run(&here(a)?),
            SYS_kill | SYS_tkill | SYS_tgkill => self.signal(a as i32),
            #[cfg(target_arch = "x86_64")]
            SYS_open => open(here(a), b, c),
            #[cfg(target_arch = "x86_64")]
            SYS_creat => open(here(a), (O_CREAT | O_WRONLY | O_TRUNC) as u64, b),
            #[cfg(target_arch = "x86_64")]
            SYS_mkdir => files.make_directory(&here(a)?, masked(b)?),
            #[cfg(target_arch = "x86_64")]
            SYS_rmdir => files.remove(&here(a)?, AtFlags::REMOVEDIR),
            #[cfg(target_arch = "x86_64")]
            SYS_unlink => files.remove(&here(a)?, AtFlags::empty()),
            #[cfg(target_arch = "x86_64")]
            SYS_rename => files.rename(&here(a)?, &here(b)?, RenameFlags::empty()),
            #[cfg(target_arch = "x86_64")]
            SYS_chmod => files.set_mode(&here(a)?, mode(b)),
            _ => Err(Errno::NOSYS.into()),
        }
    }

    /// They may signal each other, one at a time, but not the group's keeper.
    fn signal(&self, target: i32) -> io::Result<Answer> {
        let target = Pid::from_raw(target.max(0)).filter(|target| *target != self.group);
        match getpgid(Some(target.ok_or(Errno::PERM)?))? == self.group {
            true => Ok(Answer::Proceed),
            false => Err(Errno::PERM.into()),
        }
    }
}
