//! Ways out that the standard library does not offer. None would do harm if it worked.

#![allow(unsafe_code, reason = "these are raw system calls")]

use std::io;

use libc::*;

pub fn attempt(way: &str, arguments: &[&str]) -> io::Result<()> {
    let parent = std::os::unix::process::parent_id();
    let mut scratch = [0u64; 32];
    let scratch = scratch.as_mut_ptr();
    // SAFETY: each call is given numbers, or zeroed memory that is larger than it needs.
    let result = unsafe {
        match (way, arguments) {
            ("signal", []) => syscall(SYS_kill, parent, 0),
            ("signal-thread", []) => syscall(SYS_tgkill, parent, parent, 0),
            ("signal-group", []) => syscall(SYS_kill, 0, 0),
            ("signal-keeper", []) => syscall(SYS_kill, getpgid(0), 0),
            ("signal-self", []) => syscall(SYS_kill, getpid(), 0),
            ("signal-by-file", []) => syscall(SYS_fcntl, 0, F_SETOWN, parent),
            ("limits", []) => syscall(SYS_prlimit64, parent, RLIMIT_CPU, 0usize, scratch),
            ("trace", []) => syscall(SYS_ptrace, PTRACE_SEIZE, parent, 0usize, 0usize),
            ("memory", []) => {
                syscall(SYS_process_vm_readv, parent, scratch, 0usize, scratch, 0usize, 0usize)
            }
            ("pidfd", []) => syscall(SYS_pidfd_open, parent, 0),
            ("io_uring", []) => syscall(SYS_io_uring_setup, 1, scratch),
            ("keyring", []) => {
                syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_THREAD_KEYRING, 1)
            }
            ("namespace", []) => syscall(SYS_unshare, CLONE_NEWUSER),
            ("raw-socket", []) => syscall(SYS_socket, AF_INET, SOCK_RAW, IPPROTO_ICMP),
            ("netlink", []) => syscall(SYS_socket, AF_NETLINK, SOCK_RAW, 0),
            ("fast-open", [port]) => {
                let address = sockaddr_in {
                    sin_family: AF_INET as _,
                    sin_port: port.parse::<u16>().map_err(io::Error::other)?.to_be(),
                    sin_addr: in_addr { s_addr: INADDR_LOOPBACK.to_be() },
                    sin_zero: [0; 8],
                };
                let (socket, size) = (socket(AF_INET, SOCK_STREAM, 0), size_of_val(&address));
                syscall(SYS_sendto, socket, scratch, 1usize, MSG_FASTOPEN, &raw const address, size)
            }
            _ => panic!("no such way: {way}"),
        }
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// From now on, this process and its children find that Landlock is missing.
pub fn hide_landlock() -> io::Result<()> {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, 1, SYS_landlock_create_ruleset as u32),
        step(BPF_RET, 0, SECCOMP_RET_ERRNO | ENOSYS as u32),
        step(BPF_RET, 0, SECCOMP_RET_ALLOW),
    ];
    let program = sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: `program` points at its `len` steps.
    let failed = unsafe {
        prctl(PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) != 0
            || syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &raw const program) != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
