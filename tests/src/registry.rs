use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use wardian_package::SigningKey;

use crate::{Project, Run, binary, files_under, repository};

/// A running `wardian-registry` on a free loopback port, and a user who publishes to it.
pub struct Registry {
    process: Child,
    temporary: TempDir,
    /// `127.0.0.1:PORT`.
    pub host: String,
    /// The admin token.
    pub token: String,
    /// Logged in, with a signing key.
    pub publisher: Project,
}

impl Registry {
    pub fn start() -> Self {
        let temporary = TempDir::new().unwrap();
        let (process, host) = serve(temporary.path(), "127.0.0.1:0");
        let token = fs::read_to_string(temporary.path().join("data/admin.token")).unwrap();
        let token = token.trim().to_owned();
        let registry = Self { process, temporary, host, token, publisher: Project::new() };
        registry.login(&registry.publisher);
        registry.publisher.ok(["key", "generate"]);
        registry
    }

    /// Sends a signal and waits for the process to end.
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
        self.process.wait().unwrap()
    }

    /// Starts again after [`stop`](Self::stop), with the same data and address.
    pub fn restart(&mut self) {
        self.process = serve(self.temporary.path(), &self.host).0;
    }

    pub fn data(&self) -> PathBuf {
        self.temporary.path().join("data")
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.temporary.path().join("log")).unwrap()
    }

    /// The stored archives.
    pub fn archives(&self) -> Vec<PathBuf> {
        let dir = self.data().join("archives");
        files_under(&dir).keys().map(|path| dir.join(path)).collect()
    }

    /// An operator's command, such as `["token", "list"]`.
    pub fn admin<const N: usize>(&self, args: [&str; N]) -> Run {
        Run::of(Command::new(binary("wardian-registry")).args(args).arg("--data").arg(self.data()))
    }

    /// `HOST/name`.
    pub fn address(&self, name: &str) -> String {
        format!("{}/{name}", self.host)
    }

    /// Puts this registry's address wherever the text says `$HOST`.
    pub fn fill(&self, text: &str) -> String {
        text.replace("$HOST", &self.host)
    }

    pub fn login(&self, project: &Project) {
        self.login_with(project, &self.token).exits(0);
    }

    pub fn login_with(&self, project: &Project, token: &str) -> Run {
        Run::with_input(&mut project.command(["login", &self.host, "--token-stdin"]), token)
    }

    /// A logged-in project with this `main.tf`, in which `$HOST` is the registry.
    pub fn project(&self, main: &str) -> Project {
        let project = Project::with_main(self.fill(main));
        self.login(&project);
        project
    }

    /// The publisher's key.
    pub fn key(&self) -> SigningKey {
        let text = fs::read_to_string(self.publisher.home().join("signing.key")).unwrap();
        SigningKey::from_secret_text(&text).unwrap()
    }

    /// Publishes `NAMESPACE/NAME/SYSTEM` with these files, in which `$HOST` is the registry.
    #[track_caller]
    pub fn publish_module(&self, name: &str, version: &str, files: &[(&str, &str)]) -> Run {
        let dir = TempDir::new_in(self.publisher.dir()).unwrap();
        for (path, text) in files {
            self.publisher.write(dir.path().join(path), self.fill(text));
        }
        self.publish(dir.path(), name, version)
    }

    /// Publishes the example provider as `acme/notes`.
    #[track_caller]
    pub fn publish_notes(&self, version: &str) -> Run {
        self.publish(
            &repository().join("examples/provider-notes/notes.wasm"),
            "acme/notes",
            version,
        )
    }

    /// Publishes a module's directory or a provider's component.
    #[track_caller]
    pub fn publish(&self, path: &Path, name: &str, version: &str) -> Run {
        let path = path.to_str().unwrap();
        self.publisher.ok(["publish", path, &self.address(name), "--version", version])
    }

    /// Sends one request with exactly these headers, and returns the status and the body.
    pub fn request(&self, line: &str, headers: &[(&str, &str)], body: &[u8]) -> (u16, Vec<u8>) {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let headers: String = headers.iter().map(|(k, v)| format!("{k}: {v}\r\n")).collect();
        let head = format!("{line} HTTP/1.0\r\n{headers}\r\n");
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).unwrap();
        let body_start = answer.windows(4).position(|four| four == b"\r\n\r\n").unwrap() + 4;
        let status = str::from_utf8(answer.split(|byte| *byte == b' ').nth(1).unwrap()).unwrap();
        (status.parse().unwrap(), answer.split_off(body_start))
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        // Both succeed on a process that has already been stopped.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn serve(dir: &Path, listen: &str) -> (Child, String) {
    let log = dir.join("log");
    let mut process = Command::new(binary("wardian-registry"))
        .args(["serve", "--listen", listen, "--data"])
        .arg(dir.join("data"))
        .stdout(Stdio::piped())
        .stderr(fs::File::options().create(true).append(true).open(&log).unwrap())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
    let Some(host) = line.trim().strip_prefix("Listening on http://") else {
        let status = process.wait().unwrap();
        panic!("the registry ended with {status}: {}", fs::read_to_string(log).unwrap());
    };
    (process, host.to_owned())
}
