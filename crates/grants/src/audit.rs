//! The record of what was done for providers and modules, as one JSON object on each line.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fmt, process};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Serialize, Serializer};

use crate::{Access, Actor, Refusal};

const FORMAT_VERSION: u32 = 1;

/// Something that needs a decision. It holds no contents, arguments, headers or values.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Act<'a> {
    File {
        access: Access,
        #[serde(serialize_with = "lossy")]
        path: &'a Path,
    },
    Command {
        program: &'a str,
    },
    Variable {
        name: &'a str,
    },
    Request {
        method: &'a str,
        #[serde(serialize_with = "without_secrets")]
        url: &'a str,
        /// Absent if there was no answer.
        status: Option<u16>,
    },
    /// A stock provider's, whose requests cannot be seen. Looking a name up has no port.
    Connection {
        host: &'a str,
        port: Option<u16>,
    },
    RemoteState,
}

/// Continues "may not".
impl fmt::Display for Act<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { access, path } => write!(f, "{access} {path:?}"),
            Self::Command { program } => write!(f, "run {program:?}"),
            Self::Variable { name } => write!(f, "read the variable {name:?}"),
            Self::Request { method, url, .. } => write!(f, "send {method} {:?}", public_part(url)),
            Self::Connection { host, .. } => write!(f, "connect to {host:?}"),
            Self::RemoteState => f.write_str("use terraform_remote_state"),
        }
    }
}

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    time: String,
    pid: u32,
    actor: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    address: String,
    #[serde(flatten)]
    act: Act<'a>,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'a str>,
}

#[derive(Debug)]
pub struct Audit {
    path: PathBuf,
    file: Mutex<File>,
}

impl Audit {
    /// Appends, so that a plan and its apply can share a file.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.append(true).create(true).open(path)?;
        Ok(Self { path: std::path::absolute(path)?, file: Mutex::new(file) })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a whole line at once, unbuffered, so that a killed run loses nothing.
    pub(crate) fn write(
        &self,
        actor: Actor<'_>,
        act: Act<'_>,
        refusal: Option<&Refusal>,
    ) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line {
            version: FORMAT_VERSION,
            time: format!("{:.3}", Timestamp::now()),
            pid: process::id(),
            actor: actor.kind(),
            address: actor.address(),
            act,
            allowed: refusal.is_none(),
            rule: refusal.map(Refusal::rule),
        })?;
        line.push(b'\n');
        self.file.lock().write_all(&line)
    }
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

fn without_secrets<S: Serializer>(url: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&public_part(url))
}

/// A URL without its user, query and fragment, which is where credentials travel.
fn public_part(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_loses_its_user_and_query() {
        let url = "https://me:p@ss@example.com:8443/users/@me?token=x#y";
        assert_eq!(super::public_part(url), "https://example.com:8443/users/@me");
    }
}
