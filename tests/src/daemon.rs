use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

/// Runs `$@` until standard input closes, and then deletes the directory `$0`.
const SUPERVISOR: &str = r#""$@" & read -r _; kill $!; wait; rm -rf "$0""#;

/// A server that all the tests in a process share. It ends with that process, however that ends.
pub(crate) struct Daemon {
    _supervisor: Child,
    pub port: u16,
}

impl Daemon {
    /// A directory for the server's files, which goes when the server does.
    pub fn dir() -> PathBuf {
        tempfile::tempdir().unwrap().keep()
    }

    pub fn start(
        dir: PathBuf,
        server: impl FnOnce(u16) -> Command,
        is_ready: impl Fn(u16) -> bool,
    ) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (server, log) = (server(port), File::create(dir.join("log")).unwrap());
        let mut supervisor = Command::new("sh");
        supervisor.args(["-c", SUPERVISOR]).arg(&dir);
        supervisor.arg(server.get_program()).args(server.get_args());
        supervisor.envs(server.get_envs().filter_map(|(name, value)| Some((name, value?))));
        supervisor.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        let daemon = Self { _supervisor: supervisor.spawn().unwrap(), port };
        let deadline = Instant::now() + Duration::from_secs(120);
        while !is_ready(port) {
            let log = || fs::read_to_string(dir.join("log")).unwrap();
            assert!(Instant::now() < deadline, "{server:?} did not start: {}", log());
            thread::sleep(Duration::from_millis(50));
        }
        daemon
    }
}

pub(crate) fn listens(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}
