use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::http_client::{ask, ask_exactly};
use crate::{Bucket, Postgres, binary};

/// Where a registry keeps its database and its archives.
#[derive(Clone)]
pub enum Backend {
    /// SQLite and the disk.
    Local,
    Shared(Postgres, Bucket),
}

impl Backend {
    pub fn shared() -> Self {
        Self::Shared(Postgres::create(), Bucket::create())
    }

    /// `wardian-registry`, run in `dir` and told of this backend through its variables.
    pub fn command(&self, dir: &Path) -> Command {
        let mut command = Command::new(binary("wardian-registry"));
        command.current_dir(dir).env_clear();
        match self {
            Self::Local => command.env("WARDIAN_REGISTRY_DATA", dir.join("data")),
            Self::Shared(database, bucket) => command
                .env("WARDIAN_REGISTRY_DATABASE", database.url())
                .env("WARDIAN_REGISTRY_STORAGE", bucket.url())
                .envs(bucket.environment()),
        };
        command
    }
}

/// One `wardian-registry serve`.
pub struct Replica {
    process: Child,
    /// `127.0.0.1:PORT`.
    pub host: String,
}

impl Replica {
    /// Adds its log to `DIR/log`.
    pub fn start(backend: &Backend, dir: &Path, listen: &str, flags: &[String]) -> Self {
        let mut command = backend.command(dir);
        command.args(["serve", "--listen", listen]).args(flags);
        Self::of(command, &dir.join("log"))
    }

    pub(crate) fn of(mut command: Command, log: &Path) -> Self {
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(fs::File::options().create(true).append(true).open(log).unwrap())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let Some((_, host)) = line.trim().split_once("://") else {
            let status = process.wait().unwrap();
            panic!("the registry ended with {status}: {}", fs::read_to_string(log).unwrap());
        };
        Self { host: host.to_owned(), process }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    /// Sends a signal and waits for the process to end.
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        kill_process(self.pid(), signal).unwrap();
        self.process.wait().unwrap()
    }

    /// Sends one request with exactly these headers, and returns the status and the body.
    pub fn request(&self, line: &str, headers: &[(&str, &str)], body: &[u8]) -> (u16, Vec<u8>) {
        self.try_request(line, headers, body).unwrap()
    }

    /// The same, for a replica that may die meanwhile.
    pub fn try_request(
        &self,
        line: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> io::Result<(u16, Vec<u8>)> {
        ask_exactly(&self.host, line, headers, body).map(|answer| (answer.status, answer.body))
    }

    /// Sends JSON, unless it is null, with a token, unless it is empty. An answer that is not JSON
    /// comes back as a string.
    pub fn call(&self, token: &str, line: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let bearer = format!("Bearer {token}");
        let login = (!token.is_empty()).then_some(("Authorization", &*bearer));
        let answer = ask(&self.host, line, login.as_slice(), body.as_bytes()).unwrap();
        (answer.status, answer.json())
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        // Both succeed on a process that has already been stopped.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
