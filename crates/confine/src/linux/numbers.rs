//! The numbers of system calls that 64-bit ARM has, and that the libc crate leaves out there.

#![allow(non_upper_case_globals, reason = "libc spells the system calls so")]

use libc::c_long;

pub const SYS_renameat: c_long = 38;
pub const SYS_getrlimit: c_long = 163;
pub const SYS_setrlimit: c_long = 164;
