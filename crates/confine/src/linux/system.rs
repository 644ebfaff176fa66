//! Files that describe the machine, which any provider may read.

use std::env;
use std::path::{Path, PathBuf};

use super::dns;

/// The rest of `/etc`, `/proc` and `/sys` has keys, and other processes' command lines.
#[rustfmt::skip]
const PUBLIC: &[&str] = &[
    "/etc/ld.so.cache", "/etc/ld.so.preload", "/etc/ld-musl-x86_64.path",
    "/etc/ld-musl-aarch64.path", "/etc/localtime", "/etc/timezone", "/etc/locale.alias",
    "/etc/passwd", "/etc/group", "/etc/os-release", "/etc/debian_version", "/etc/lsb-release",
    "/etc/mime.types", "/etc/services", "/etc/protocols", "/etc/gai.conf", "/etc/host.conf",
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates",
    "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf", "/etc/crypto-policies",
    "/var/lib/ca-certificates",
    "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/version", "/proc/filesystems",
    "/proc/sys/crypto", "/proc/sys/kernel/osrelease", "/proc/sys/net/core/somaxconn",
    "/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage",
];

/// Below `/proc/self`. Runtimes size their heaps and thread pools by them.
const OWN: [&str; 6] = ["cgroup", "maps", "mountinfo", "stat", "statm", "status"];
const LIMITS: [&str; 4] = ["cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us", "memory.max"];

/// What a provider finds in the files that say how names are looked up: ask Wardian, over TCP.
pub fn substitute(spelled: &Path) -> Option<String> {
    Some(match spelled.to_str()? {
        "/etc/resolv.conf" => {
            format!("nameserver {}\nsearch .\noptions use-vc timeout:30\n", dns::SERVER.ip())
        }
        "/etc/hosts" => "127.0.0.1 localhost\n::1 localhost\n".into(),
        "/etc/nsswitch.conf" => "passwd: files\ngroup: files\nhosts: files dns\n".into(),
        _ => return None,
    })
}

/// A thread's own file in `/proc`, by a path that means the same to Wardian.
pub fn own(thread: u32, spelled: &Path) -> Option<PathBuf> {
    let name = spelled.strip_prefix("/proc/self").ok()?.to_str()?;
    OWN.contains(&name).then(|| format!("/proc/{thread}/{name}").into())
}

pub fn is_public(real: &Path) -> bool {
    let chosen = ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(env::var_os);
    let mut authorities = chosen.flat_map(|list| Vec::from_iter(env::split_paths(&list)));
    PUBLIC.iter().any(|place| real.starts_with(place))
        || real.starts_with("/sys/fs/cgroup") && LIMITS.iter().any(|name| real.ends_with(name))
        || real.starts_with("/etc") && real.ends_with("sitecustomize.py")
        || authorities.any(|it| it.canonicalize().is_ok_and(|it| real.starts_with(it)))
}

/// No grant covers these. Opened by Wardian, they would be Wardian's own memory and terminal.
pub fn is_kernel(path: &Path) -> bool {
    ["/proc", "/sys", "/dev"].iter().any(|top| path.starts_with(top))
        && !path.starts_with("/dev/shm")
}
