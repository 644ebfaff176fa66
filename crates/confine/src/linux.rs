//! Confinement with Landlock and seccomp. It needs no privilege and no namespace.

mod broker;
mod dns;
mod files;
mod filter;
mod listener;
#[cfg(target_arch = "aarch64")]
mod numbers;
mod places;
mod sockets;
mod system;

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::thread;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::Pid;
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use self::broker::Broker;
use self::filter::Filter;
use self::listener::Listener;
use self::places::Places;
use crate::NotStarted;
use crate::policy::Policy;

/// How the child reports that the kernel would not confine it. Running a program never gives this.
const UNSUPPORTED: i32 = libc::EPROTONOSUPPORT;

#[expect(unsafe_code, reason = "the child must confine itself between fork and exec")]
pub fn spawn(
    mut command: Command,
    policy: &Arc<Policy>,
    private: &Path,
    group: Pid,
) -> Result<Child, NotStarted> {
    let lacks = NotStarted::CannotConfine;
    let mut filter = Filter::new().ok_or(lacks("its processor is neither x86-64 nor ARM64"))?;
    let places = Places::new(policy, command.get_program().as_ref(), private);
    let ruleset = places.ruleset().map_err(NotStarted::Failed)?;
    let ruleset = ruleset.ok_or(lacks("it needs Linux 5.19 or later, with Landlock enabled"))?;
    let (ours, theirs) = UnixStream::pair().map_err(NotStarted::Failed)?;

    // The child's exec is the first thing that it asks about, so this must already be listening.
    let policy = policy.clone();
    let serve = move || {
        if let Some(listener) = receive(&ours) {
            Broker::new(policy, places, group).serve(Listener::new(listener));
        }
    };
    thread::Builder::new().name("confine".into()).spawn(serve).map_err(NotStarted::Failed)?;
    // SAFETY: `enter` only makes system calls. It does not allocate or take a lock.
    unsafe { command.pre_exec(move || enter(&ruleset, &mut filter, &theirs)) };
    command.spawn().map_err(|error| match error.raw_os_error() {
        Some(UNSUPPORTED) => lacks("it does not offer seccomp notifications"),
        _ => NotStarted::Failed(error),
    })
}

/// Confines the calling process for good, and sends Wardian the means to answer it.
#[expect(unsafe_code, reason = "rustix offers neither call")]
fn enter(ruleset: &OwnedFd, filter: &mut Filter, wardian: &UnixStream) -> io::Result<()> {
    set_no_new_privs(true)?;
    // Together with the line above, this leaves root nothing special, even after an exec.
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    // SAFETY: both take only numbers. The first closes, at exec, whatever Wardian has inherited.
    let failed = unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0
            || libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) != 0
    };
    if failed {
        return Err(io::Error::last_os_error());
    }
    let listener = filter.install().map_err(|error| match error.raw_os_error() {
        Some(libc::EINVAL | libc::ENOSYS | libc::EBUSY) => {
            io::Error::from_raw_os_error(UNSUPPORTED)
        }
        _ => error,
    })?;
    let (descriptors, mut space) =
        ([listener.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(wardian, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

/// Nothing comes if the child failed before it was confined.
fn receive(child: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut read =
        || recvmsg(child, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC);
    rustix::io::retry_on_intr(&mut read).ok()?;
    control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    })
}
