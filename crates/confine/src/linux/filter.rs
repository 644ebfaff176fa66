//! The seccomp filter: the system calls that a provider may make, and those that ask Wardian.
//!
//! Any other fails as if the kernel lacked it. That takes in ptrace, `process_vm_*`, pidfds,
//! io_uring, keyrings, BPF, mounts, namespaces, System V IPC, and whatever Linux adds next.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::*;

#[cfg(target_arch = "aarch64")]
use super::numbers::{SYS_getrlimit, SYS_renameat, SYS_setrlimit};

/// `AUDIT_ARCH_*`.
const ARCHITECTURE: Option<u32> = match () {
    () if cfg!(target_arch = "x86_64") => Some(0xc000_003e),
    () if cfg!(target_arch = "aarch64") => Some(0xc000_00b7),
    () => None,
};

/// These touch only the process itself, what it already holds, or what Landlock guards.
#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    SYS_futex, SYS_read, SYS_write, SYS_epoll_pwait, SYS_nanosleep, SYS_sched_yield,
    // Descriptors.
    SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3, SYS_pipe2, SYS_flock,
    SYS_fsync, SYS_fdatasync, SYS_ftruncate, SYS_fallocate, SYS_fadvise64, SYS_sendfile,
    SYS_splice, SYS_copy_file_range, SYS_getdents64, SYS_memfd_create, SYS_eventfd2,
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait2, SYS_ppoll, SYS_pselect6,
    // Paths.
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2,
    SYS_readlinkat, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_umask, SYS_linkat, SYS_symlinkat,
    SYS_mknodat,
    // Sockets.
    SYS_accept, SYS_accept4, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_recvfrom,
    SYS_recvmsg, SYS_recvmmsg, SYS_shutdown,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_mincore, SYS_msync,
    SYS_mlock, SYS_munlock, SYS_membarrier,
    // Signals and time.
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend,
    SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_signalfd4, SYS_restart_syscall, SYS_clock_gettime,
    SYS_clock_getres, SYS_clock_nanosleep, SYS_gettimeofday, SYS_times, SYS_getitimer,
    SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete,
    SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime,
    // Itself.
    SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_prctl, SYS_rseq, SYS_set_tid_address,
    SYS_set_robust_list, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getsid, SYS_getuid,
    SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_capget,
    SYS_setuid, SYS_setgid, SYS_setresuid, SYS_setresgid, SYS_getrlimit, SYS_setrlimit,
    SYS_getrusage, SYS_getpriority, SYS_getcpu, SYS_sched_getaffinity, SYS_sched_getparam,
    SYS_sched_getscheduler, SYS_sched_get_priority_min, SYS_sched_get_priority_max, SYS_uname,
    SYS_sysinfo, SYS_getrandom,
];

/// The broker answers these.
#[rustfmt::skip]
const ASKED: &[c_long] = &[
    SYS_openat, SYS_mkdirat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_fchmod, SYS_fchmodat,
    SYS_utimensat, SYS_execve, SYS_connect, SYS_bind, SYS_kill, SYS_tkill,
];

/// These succeed and do nothing: no process leaves the group, and Wardian does the listening.
const IGNORED: &[c_long] = &[SYS_setpgid, SYS_setsid, SYS_listen];

/// Landlock does not guard owners and extended attributes. Programs expect these errors.
const NOT_PERMITTED: &[c_long] = &[SYS_fchown, SYS_fchownat];
#[rustfmt::skip]
const NOT_SUPPORTED: &[c_long] = &[
    SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr,
];

/// Older forms of the calls above, allowed and asked.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER: [&[c_long]; 2] = [
    &[
        SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_link, SYS_symlink, SYS_getdents,
        SYS_pipe, SYS_dup2, SYS_poll, SYS_select, SYS_epoll_create, SYS_epoll_wait, SYS_eventfd,
        SYS_fork, SYS_vfork, SYS_getpgrp, SYS_arch_prctl, SYS_alarm, SYS_pause, SYS_time,
    ],
    &[SYS_open, SYS_creat, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_chmod],
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: [&[c_long]; 2] = [&[], &[]];

const ESCAPING_CLONES: c_int = CLONE_NEWUSER
    | CLONE_NEWNS
    | CLONE_NEWNET
    | CLONE_NEWPID
    | CLONE_NEWIPC
    | CLONE_NEWUTS
    | CLONE_NEWCGROUP
    | CLONE_PARENT;

const ALLOW: u32 = SECCOMP_RET_ALLOW;
const ASK: u32 = SECCOMP_RET_USER_NOTIF;

/// Stands for the process's own id, until it has one.
const OWN_ID: u32 = 0xfeed_0001;
const SOCKET_TYPE_MASK: c_int = 0xf;
const F_SETOWN_EX: c_int = 15;

const fn fail(errno: c_int) -> u32 {
    SECCOMP_RET_ERRNO | errno as u32
}

/// A condition on the low half of an argument, which is all that the kernel reads of these.
#[derive(Clone, Copy)]
struct Test {
    argument: u32,
    mask: u32,
    value: u32,
}

fn is(argument: u32, value: c_int) -> Test {
    masked(argument, -1, value)
}

fn masked(argument: u32, mask: c_int, value: c_int) -> Test {
    Test { argument, mask: mask as u32, value: value as u32 }
}

pub struct Filter(Vec<sock_filter>);

impl Filter {
    pub fn new() -> Option<Self> {
        let mut filter = Self(vec![
            load(4),
            jump(ARCHITECTURE?, 1, 0),
            finish(SECCOMP_RET_KILL_PROCESS),
            load(0),
        ]);
        filter.each(ALLOWED, ALLOW);
        filter.each(OLDER[0], ALLOW);
        filter.each(ASKED, ASK);
        filter.each(OLDER[1], ASK);
        filter.each(IGNORED, fail(0));
        filter.each(NOT_PERMITTED, fail(EPERM));
        filter.each(NOT_SUPPORTED, fail(EOPNOTSUPP));
        filter.processes();
        filter.sockets();
        filter.0.push(finish(fail(ENOSYS)));
        Some(filter)
    }

    fn processes(&mut self) {
        // Go signals its own threads all the time.
        self.when(SYS_tgkill, &[[is(0, OWN_ID as c_int)]], ALLOW, ASK);
        self.when(SYS_clone, &[[masked(0, ESCAPING_CLONES, 0)]], ALLOW, fail(EPERM));
        self.when(SYS_prlimit64, &[[is(0, 0)]], ALLOW, fail(EPERM));
        // A descriptor's owner is sent signals.
        self.when(SYS_fcntl, &[[is(1, F_SETOWN)], [is(1, F_SETOWN_EX)]], fail(EPERM), ALLOW);
        let harmless = [TCGETS, FIONBIO, FIONREAD, FIOCLEX, FIONCLEX];
        self.when(SYS_ioctl, &harmless.map(|it| [is(1, it as c_int)]), ALLOW, fail(ENOTTY));
    }

    /// Only streams, since they reach nothing until they are connected, and that asks Wardian.
    fn sockets(&mut self) {
        let stream = masked(1, SOCKET_TYPE_MASK, SOCK_STREAM);
        let tcp = masked(2, !IPPROTO_TCP, 0);
        let streams = [AF_UNIX, AF_INET, AF_INET6].map(|family| [is(0, family), stream, tcp]);
        self.when(SYS_socket, &streams, ALLOW, fail(EACCES));
        let pairs = [SOCK_STREAM, SOCK_SEQPACKET]
            .map(|kind| [is(0, AF_UNIX), masked(1, SOCKET_TYPE_MASK, kind)]);
        self.when(SYS_socketpair, &pairs, ALLOW, fail(EACCES));
        // Fast Open connects as it sends.
        for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
            self.when(call, &[[masked(flags, MSG_FASTOPEN, 0)]], ALLOW, fail(EACCES));
        }
        // A source route would take a connection's packets to another host.
        let routes = [
            (IPPROTO_IP, IP_OPTIONS),
            (IPPROTO_IPV6, IPV6_RTHDR),
            (IPPROTO_IPV6, IPV6_2292PKTOPTIONS),
        ];
        let routes = routes.map(|(level, option)| [is(1, level), is(2, option)]);
        self.when(SYS_setsockopt, &routes, fail(EPERM), ALLOW);
    }

    fn each(&mut self, calls: &[c_long], action: u32) {
        for (at, call) in calls.iter().enumerate() {
            let left = (calls.len() - 1 - at) as u8;
            self.0.push(jump(*call as u32, left, u8::from(left == 0)));
        }
        self.0.extend((!calls.is_empty()).then(|| finish(action)));
    }

    /// Takes the first action if all the tests of any one case hold, and otherwise the second.
    fn when<const N: usize>(&mut self, call: c_long, cases: &[[Test; N]], then: u32, or: u32) {
        let mut body = Vec::new();
        for case in cases {
            for (at, test) in case.iter().enumerate() {
                body.push(load(16 + 8 * test.argument));
                body.push(statement(BPF_ALU | BPF_AND | BPF_K, test.mask));
                body.push(jump(test.value, 0, (3 * (N - 1 - at) + 1) as u8));
            }
            body.push(finish(then));
        }
        body.push(finish(or));
        self.0.push(jump(call as u32, 0, body.len() as u8));
        self.0.extend(body);
    }

    /// Binds the calling process, and returns the descriptor on which its questions arrive.
    #[expect(unsafe_code, reason = "rustix does not offer seccomp")]
    pub fn install(&mut self) -> io::Result<OwnedFd> {
        let own = self.0.iter_mut().filter(|step| step.k == OWN_ID);
        own.for_each(|step| step.k = std::process::id());
        let program = sock_fprog { len: self.0.len() as u16, filter: self.0.as_mut_ptr() };
        // A signal must not restart a call that Wardian is already carrying out.
        let flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` points at its `len` steps, and a result that is not negative is a new
        // descriptor.
        unsafe {
            match syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &raw const program) {
                ..0 => Err(io::Error::last_os_error()),
                listener => Ok(OwnedFd::from_raw_fd(listener as c_int)),
            }
        }
    }
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// Reads the word at this offset of `seccomp_data`.
fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

/// Skips some steps, by whether the word equals `value`.
fn jump(value: u32, if_equal: u8, otherwise: u8) -> sock_filter {
    sock_filter { jt: if_equal, jf: otherwise, ..statement(BPF_JMP | BPF_JEQ | BPF_K, value) }
}

fn finish(action: u32) -> sock_filter {
    statement(BPF_RET | BPF_K, action)
}
