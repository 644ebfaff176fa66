//! Runs git, with the user's own credential helpers, ssh setup and URL rewrites.
//!
//! The URL travels in the environment, as the value of one setting. The only other text of a
//! source that git sees is a commit's hexadecimal id.

use std::fs;
use std::io::{self, Write};
use std::process::{Command, Output};

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::{NamedTempFile, TempDir};

use crate::lock::Revision;
use crate::source::GitSource;
use crate::store::Store;
use crate::transfer;

const REMOTE: &str = "wardian-source";

/// How git words a failure that may pass.
const PASSING: [&str; 7] = [
    "returned error: 5",
    "returned error: 429",
    "Connection reset",
    "Connection closed",
    "early EOF",
    "Empty reply",
    "RPC failed",
];

pub(super) struct Git<'a> {
    source: &'a GitSource,
    /// An empty bare repository, unless the work needs none.
    dir: Option<TempDir>,
    ssh_key: Option<NamedTempFile>,
}

impl<'a> Git<'a> {
    /// With the length of its ids, this has a repository to fetch into.
    pub(super) fn new(
        source: &'a GitSource,
        store: &Store,
        id_length: Option<usize>,
    ) -> Result<Self, String> {
        let dir = id_length.map(|length| bare_repository(store, length)).transpose();
        let dir = dir.map_err(|error| format!("cannot write to the store: {error}"))?;
        let ssh_key = source.ssh_key.as_deref().map(key_file).transpose();
        Ok(Self { source, dir, ssh_key: ssh_key.map_err(|error| format!("its sshkey: {error}"))? })
    }

    pub(super) fn list_refs(&self) -> Result<String, String> {
        self.run(&["ls-remote", REMOTE])
    }

    /// Fetches the one commit where the server allows that, and else every branch and tag.
    pub(super) fn fetch(&self, commit: &str) -> Result<(), String> {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules"];
        let run = |rest: &[&str]| self.run(&[&fetch, rest].concat()).map(drop);
        if Revision::is_commit(commit) && run(&["--depth=1", REMOTE, commit]).is_ok() {
            return Ok(());
        }
        run(&[REMOTE, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])
    }

    pub(super) fn run(&self, args: &[&str]) -> Result<String, String> {
        let said = |output: &Output| String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let may_pass = |output: &io::Result<Output>| {
            let failed = output.as_ref().ok().filter(|output| !output.status.success());
            failed.map(said).is_some_and(|said| PASSING.iter().any(|words| said.contains(words)))
        };
        let output = transfer::repeating(may_pass, || self.command(args).output());
        let output = output.map_err(not_started)?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(format!("git said: {}", self.source.redact(&said(&output)))),
        }
    }

    pub(super) fn command(&self, args: &[&str]) -> Command {
        let mut git = wardian_roots::git::command_in(".".as_ref());
        git.arg(format!("--config-env=remote.{REMOTE}.url=WARDIAN_GIT_URL"));
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsync=none"]);
        git.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"]);
        // One pack is faster to write than a file for each object.
        git.args(["-c", "fetch.unpackLimit=1", "--no-replace-objects"]).args(args);
        git.env("WARDIAN_GIT_URL", self.source.url.as_str());
        git.env("GIT_DIR", self.dir.as_ref().map_or("/dev/null".as_ref(), TempDir::path));
        git.env("GIT_ALLOW_PROTOCOL", "https:ssh:file:http:git");
        git.env("LC_ALL", "C");
        if let Some(key) = &self.ssh_key {
            let ssh = std::env::var("GIT_SSH_COMMAND").unwrap_or_else(|_| "ssh".into());
            git.env("WARDIAN_SSH_KEY", key.path());
            git.env("GIT_SSH_COMMAND", format!("{ssh} -i \"$WARDIAN_SSH_KEY\""));
        }
        git
    }
}

pub(super) fn not_started(error: io::Error) -> String {
    format!("cannot run git, which a git source needs: {error}")
}

/// What `git init --bare` would make, without a process or a template's hooks.
fn bare_repository(store: &Store, id_length: usize) -> io::Result<TempDir> {
    let dir = store.scratch_dir()?;
    fs::create_dir(dir.path().join("objects"))?;
    fs::create_dir(dir.path().join("refs"))?;
    fs::write(dir.path().join("HEAD"), "ref: refs/heads/main\n")?;
    let format = match id_length {
        64 => "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        _ => "",
    };
    fs::write(dir.path().join("config"), format!("[core]\nbare = true\n{format}"))?;
    Ok(dir)
}

/// Only its owner can read it, as ssh demands.
fn key_file(encoded: &str) -> io::Result<NamedTempFile> {
    let key = BASE64_STANDARD.decode(encoded).map_err(|_| io::Error::other("it is not base64"))?;
    let mut file = NamedTempFile::new()?;
    file.write_all(&key).map(|()| file)
}
