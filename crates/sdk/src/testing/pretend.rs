//! The host's functions, in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use wasip2::clocks::wall_clock::Datetime;

use crate::Problem;
use crate::bindings::wardian::provider::host::{Failure, FailureKind};
use crate::http::{Error, ErrorKind, Request, Response};

/// When the clock starts: the year 2000.
const START: Duration = Duration::from_secs(946_684_800);

#[derive(Default)]
pub struct Host {
    pub variables: BTreeMap<String, String>,
    pub reported: Vec<Problem>,
    files: BTreeMap<String, Vec<u8>>,
    slept: Duration,
    bytes_drawn: u64,
}

type Server = Box<dyn FnMut(&Request) -> Response>;

thread_local! {
    pub static HOST: RefCell<Host> = RefCell::default();
    pub static SERVER: RefCell<Option<Server>> = RefCell::default();
}

pub fn now() -> Datetime {
    let now = START + HOST.with_borrow(|host| host.slept);
    Datetime { seconds: now.as_secs(), nanoseconds: now.subsec_nanos() }
}

pub fn get_random_bytes(length: u64) -> Vec<u8> {
    HOST.with_borrow_mut(|host| {
        let (first, hasher) = (host.bytes_drawn, BuildHasherDefault::<DefaultHasher>::new());
        host.bytes_drawn += length;
        (first..first + length).map(|index| hasher.hash_one(index) as u8).collect()
    })
}

pub fn exchange(request: &Request) -> Result<Response, Error> {
    let response = SERVER.with_borrow_mut(|server| server.as_mut().map(|serve| serve(request)));
    let message = "This test has no server. Give it one with `testing::serve`.".into();
    response.ok_or(Error { kind: ErrorKind::NotSent, message })
}

pub mod host {
    use super::{Duration, Failure, HOST, Problem};
    use crate::Level;
    use crate::bindings::wardian::provider::host as wire;

    pub(crate) fn report(problem: &wire::Problem) {
        HOST.with_borrow_mut(|host| host.reported.push(Problem(problem.clone())));
    }

    /// Writes to the log that `TF_LOG` turns on.
    pub fn log(level: Level, message: &str) {
        eprintln!("{level:?}: {message}");
    }

    pub(crate) fn sleep(nanoseconds: u64) -> Result<(), ()> {
        HOST.with_borrow_mut(|host| host.slept += Duration::from_nanos(nanoseconds));
        Ok(())
    }

    /// Whether the user has interrupted the run. A long call should then wind up.
    pub fn stopping() -> bool {
        false
    }

    pub(crate) fn variable(name: &str) -> Result<Option<String>, Failure> {
        Ok(HOST.with_borrow(|host| host.variables.get(name).cloned()))
    }
}

/// Paths are compared as they are spelled, and a directory exists while it has a file.
pub mod files {
    use std::collections::BTreeSet;

    use super::{Failure, FailureKind, HOST};
    use crate::files::{Entry, Modes};

    pub fn inspect(path: &str) -> Result<Entry, Failure> {
        read(path).map(|_| Entry::File).or_else(|_| list(path).map(|_| Entry::Directory))
    }

    pub fn read(path: &str) -> Result<Vec<u8>, Failure> {
        found(HOST.with_borrow(|host| host.files.get(path).cloned()))
    }

    pub fn list(path: &str) -> Result<Vec<String>, Failure> {
        let prefix = format!("{}/", path.trim_end_matches('/'));
        let name = |file: &String| Some(file.strip_prefix(&prefix)?.split('/').next()?.to_owned());
        let names: BTreeSet<_> =
            HOST.with_borrow(|host| host.files.keys().filter_map(name).collect());
        found((!names.is_empty()).then(|| names.into_iter().collect()))
    }

    pub fn write(path: &str, contents: &[u8], _: Modes) -> Result<(), Failure> {
        HOST.with_borrow_mut(|host| host.files.insert(path.into(), contents.into()));
        Ok(())
    }

    pub fn remove(path: &str) -> Result<(), Failure> {
        found(HOST.with_borrow_mut(|host| host.files.remove(path))).map(drop)
    }

    fn found<T>(value: Option<T>) -> Result<T, Failure> {
        value
            .ok_or_else(|| Failure { kind: FailureKind::NotFound, message: "No such file.".into() })
    }
}
