use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::{fs, thread};

use rustix::process::Signal;
use tempfile::TempDir;
use wardian_package::SigningKey;

use crate::http_client::{Answer, ask};
use crate::{Backend, Project, Replica, Run, files_under, repository};

/// A running `wardian-registry` on free loopback ports, and a user who publishes to it.
pub struct Registry {
    replicas: Vec<Replica>,
    temporary: TempDir,
    flags: Vec<String>,
    pub backend: Backend,
    /// The first replica's `127.0.0.1:PORT`.
    pub host: String,
    /// The admin token.
    pub token: String,
    /// Logged in, with a signing key.
    pub publisher: Project,
}

impl Registry {
    /// One process, on SQLite and the disk.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// The same, with more options for `serve`.
    pub fn start_with(flags: &[&str]) -> Self {
        Self::on(Backend::Local, flags)
    }

    /// Two replicas that start together, on PostgreSQL and S3, with no data directory.
    pub fn cluster() -> Self {
        Self::on(Backend::shared(), &[])
    }

    pub fn on(backend: Backend, flags: &[&str]) -> Self {
        let temporary = TempDir::new().unwrap();
        let flags: Vec<_> = flags.iter().map(ToString::to_string).collect();
        let (count, token_file) = match backend {
            Backend::Local => (1, "data/admin.token"),
            Backend::Shared(..) => (2, "admin.token"),
        };
        let start = || Replica::start(&backend, temporary.path(), "127.0.0.1:0", &flags);
        let replicas: Vec<_> = thread::scope(|scope| {
            let starting: Vec<_> = (0..count).map(|_| scope.spawn(start)).collect();
            starting.into_iter().map(|replica| replica.join().unwrap()).collect()
        });
        let token = fs::read_to_string(temporary.path().join(token_file)).unwrap();
        let (host, token) = (replicas[0].host.clone(), token.trim().to_owned());
        let publisher = Project::new();
        let registry = Self { replicas, temporary, flags, backend, host, token, publisher };
        registry.login(&registry.publisher);
        registry.publisher.ok(["key", "generate"]);
        registry
    }

    pub fn replicas(&self) -> &[Replica] {
        &self.replicas
    }

    pub fn replicas_mut(&mut self) -> &mut [Replica] {
        &mut self.replicas
    }

    /// Counts round, so that a test for several replicas also runs on one.
    pub fn replica(&self, index: usize) -> &Replica {
        &self.replicas[index % self.replicas.len()]
    }

    /// Sends the first replica a signal and waits for it to end.
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.replicas[0].stop(signal)
    }

    /// Starts it again after [`stop`](Self::stop), with the same data and address.
    pub fn restart(&mut self) {
        self.replicas[0] = Replica::start(&self.backend, self.dir(), &self.host, &self.flags);
    }

    /// The working directory of the replicas and of the operator's commands.
    pub fn dir(&self) -> &Path {
        self.temporary.path()
    }

    pub fn data(&self) -> PathBuf {
        self.temporary.path().join("data")
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.temporary.path().join("log")).unwrap()
    }

    /// The archives that are stored on the disk.
    pub fn archives(&self) -> Vec<PathBuf> {
        let dir = self.data().join("archives");
        files_under(&dir).keys().map(|path| dir.join(path)).collect()
    }

    /// An operator's command, such as `["verify"]`.
    pub fn admin<const N: usize>(&self, args: [&str; N]) -> Run {
        Run::of(self.backend.command(self.dir()).args(args))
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

    /// The admin's HEAD request, with `more` headers.
    pub fn head(&self, path: &str, more: &[(&str, &str)]) -> Answer {
        let login = [("Authorization", &*format!("Bearer {}", self.token))];
        ask(&self.host, &format!("HEAD {path}"), &[&login, more].concat(), b"").unwrap()
    }

    /// Sends one request with exactly these headers, and returns the status and the body.
    pub fn request(&self, line: &str, headers: &[(&str, &str)], body: &[u8]) -> (u16, Vec<u8>) {
        self.replica(0).request(line, headers, body)
    }
}
