//! Makes a provider's connections, and its one listener. Its own sockets never reach anything.

use std::ffi::OsStr;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, thread};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::listener::{Answer, Listener, Question};
use super::{dns, files};
use crate::policy::Policy;

/// Connections being made, and names being looked up, at one time.
const MAX_THREADS: usize = 512;

/// The C library tries these on its own, and does without.
const NAME_SERVICES: [&str; 2] = ["/run/nscd", "/run/systemd/userdb"];

#[derive(Debug, PartialEq)]
enum Address {
    Internet(SocketAddr),
    /// Empty if it is abstract.
    Unix(PathBuf),
}

/// Each thread holds a clone, so the count of references is the count of threads.
#[derive(Clone)]
pub struct Sockets {
    policy: Arc<Policy>,
    listener: Arc<Listener>,
}

impl Sockets {
    pub fn new(policy: Arc<Policy>, listener: Arc<Listener>) -> Self {
        Self { policy, listener }
    }

    /// Answers from another thread, since a connection takes time.
    pub fn connect(&self, question: Question) {
        let (sockets, question) = (self.clone(), Arc::new(question));
        let asked = question.clone();
        let started = self.in_background(move || {
            let answer = address(&asked).and_then(|address| sockets.dial(address));
            sockets.listener.answer(&asked, answer);
        });
        if let Err(error) = started {
            self.listener.answer(&question, Err(error));
        }
    }

    /// Binds and listens in one, directly in the private directory, where no link can mislead it.
    pub fn bind(&self, question: &Question, private: &Path) -> io::Result<Answer> {
        match address(question)? {
            Address::Unix(path) if path.parent() == Some(private) => {
                return Ok(Answer::Socket(UnixListener::bind(path)?.into()));
            }
            // Go does this to learn whether there is IPv6.
            Address::Internet(address) if address.is_ipv6() && address.port() == 0 => {}
            _ => self.policy.refuse("listen for connections", "only Wardian may connect to it"),
        }
        Err(Errno::ACCESS.into())
    }

    fn dial(&self, address: Address) -> io::Result<Answer> {
        let socket = match address {
            Address::Internet(dns::SERVER) => {
                let ((theirs, ours), sockets) = (dns::pair()?, self.clone());
                self.in_background(move || drop(dns::serve(ours, &sockets.policy)))?;
                theirs.into()
            }
            Address::Internet(to) => self.policy.connect(to).ok_or(Errno::ACCESS)??.into(),
            Address::Unix(path) => self.dial_unix(&path)?.into(),
        };
        Ok(Answer::Socket(socket))
    }

    fn dial_unix(&self, path: &Path) -> io::Result<UnixStream> {
        if !path.is_absolute() {
            return Err(Errno::ACCESS.into());
        }
        let real = path.canonicalize()?;
        if NAME_SERVICES.iter().any(|service| real.starts_with(service)) {
            return Err(Errno::NOENT.into());
        }
        self.policy.use_socket(&real).ok_or(Errno::ACCESS)?;
        let handle = files::without_links(&real, OFlags::PATH, Mode::empty())?;
        UnixStream::connect(format!("/proc/self/fd/{}", handle.as_raw_fd()))
    }

    fn in_background(&self, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        if Arc::strong_count(&self.listener) > MAX_THREADS {
            return Err(Errno::NOBUFS.into());
        }
        thread::Builder::new().name("connect".into()).spawn(work).map(drop)
    }
}

fn address(question: &Question) -> io::Result<Address> {
    let [_, pointer, length, ..] = question.arguments;
    let length = (length as u32 as usize).min(size_of::<libc::sockaddr_storage>());
    parse(&question.bytes(pointer, length)?).ok_or_else(|| Errno::AFNOSUPPORT.into())
}

/// Reads a `sockaddr`.
fn parse(bytes: &[u8]) -> Option<Address> {
    let (family, rest) = bytes.split_first_chunk()?;
    let internet = |address: IpAddr| {
        Some(Address::Internet((address, u16::from_be_bytes(*rest.first_chunk()?)).into()))
    };
    match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => internet((*rest.get(2..)?.first_chunk::<4>()?).into()),
        libc::AF_INET6 => internet((*rest.get(6..)?.first_chunk::<16>()?).into()),
        libc::AF_UNIX => {
            Some(Address::Unix(OsStr::from_bytes(rest.split(|byte| *byte == 0).next()?).into()))
        }
        _ => None,
    }
}
