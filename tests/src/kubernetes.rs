//! A real Kubernetes API server, whose programs must be on the `PATH`. It has no nodes, and of
//! the controllers only the one that empties namespaces.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::Run;
use crate::daemon::{Daemon, listens};
use crate::http_server::Authority;

/// Asked to stop, an API server whose etcd has gone lingers for a minute.
const KILL_ON_TERM: &str = r#"trap 'kill -9 $!' TERM; "$0" "$@" & wait"#;

pub struct Cluster {
    _daemons: [Daemon; 3],
    /// Holds `ca.pem`, `client.pem`, `client.key`, and a `kubeconfig` with [`Self::TOKEN`].
    pub dir: PathBuf,
    pub url: String,
}

impl Cluster {
    pub const TOKEN: &str = "the-cluster-token";

    pub fn shared() -> &'static Self {
        static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);
        &CLUSTER
    }

    fn start() -> Self {
        let (etcd, dir) = (etcd(), Daemon::dir());
        let authority = Authority::new();
        fs::write(dir.join("ca.pem"), authority.pem()).unwrap();
        fs::write(dir.join("tokens"), format!("{},tester,1\n", Self::TOKEN)).unwrap();
        for name in ["server", "client"] {
            let (certificate, key) = authority.issue();
            fs::write(dir.join(format!("{name}.pem")), certificate).unwrap();
            fs::write(dir.join(format!("{name}.key")), key).unwrap();
        }
        let server = |port| {
            let config = kubeconfig(&url(port), &dir, &format!("token: {}", Self::TOKEN));
            fs::write(dir.join("kubeconfig"), config).unwrap();
            api_server(&dir, port, etcd.port)
        };
        let is_ready = |_| Run::of(kubectl(&dir).args(["get", "--raw=/readyz"])).code == Some(0);
        let api = Daemon::start(dir.clone(), server, |port| listens(port) && is_ready(port));
        let controllers = |_| {
            let mut command = killable("kube-controller-manager");
            command.args(["--controllers=namespace", "--leader-elect=false", "--secure-port=0"]);
            command.arg("--kubeconfig").arg(dir.join("kubeconfig"));
            command
        };
        let controllers = Daemon::start(Daemon::dir(), controllers, |_| true);
        Self { url: url(api.port), _daemons: [etcd, api, controllers], dir }
    }

    /// A kubeconfig whose user has these settings, in YAML's flow style.
    pub fn kubeconfig(&self, user: &str) -> String {
        kubeconfig(&self.url, &self.dir, user)
    }

    /// The line is split as a shell would.
    pub fn kubectl(&self, line: &str) -> Run {
        Run::of(kubectl(&self.dir).args(shlex::split(line).unwrap()))
    }
}

fn url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

fn kubeconfig(url: &str, dir: &Path, user: &str) -> String {
    format!(
        "current-context: test\n\
         contexts: [{{name: test, context: {{cluster: test, user: tester}}}}]\n\
         clusters: [{{name: test, cluster: {{server: '{url}', certificate-authority: '{}'}}}}]\n\
         users: [{{name: tester, user: {{{user}}}}}]\n",
        dir.join("ca.pem").display()
    )
}

fn kubectl(dir: &Path) -> Command {
    let mut command = Command::new("kubectl");
    command.env("HOME", dir).arg("--kubeconfig").arg(dir.join("kubeconfig"));
    command
}

fn killable(program: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", KILL_ON_TERM, program]);
    command
}

fn etcd() -> Daemon {
    let dir = Daemon::dir();
    let data = dir.join("data");
    let server = |port: u16| {
        let peer = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = killable("etcd");
        command.arg("--data-dir").arg(data).arg("--unsafe-no-fsync").args([
            format!("--listen-client-urls=http://127.0.0.1:{port}"),
            format!("--advertise-client-urls=http://127.0.0.1:{port}"),
            format!("--listen-peer-urls=http://{peer}"),
            format!("--initial-advertise-peer-urls=http://{peer}"),
            format!("--initial-cluster=default=http://{peer}"),
        ]);
        command
    };
    Daemon::start(dir, server, listens)
}

fn api_server(dir: &Path, port: u16, etcd_port: u16) -> Command {
    let mut command = killable("kube-apiserver");
    command.args([
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--service-account-issuer=https://127.0.0.1",
        "--disable-admission-plugins=StorageObjectInUseProtection",
        &format!("--secure-port={port}"),
        &format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
    ]);
    for (flag, file) in [
        ("--tls-cert-file", "server.pem"),
        ("--tls-private-key-file", "server.key"),
        ("--service-account-key-file", "server.pem"),
        ("--service-account-signing-key-file", "server.key"),
        ("--client-ca-file", "ca.pem"),
        ("--token-auth-file", "tokens"),
    ] {
        command.arg(flag).arg(dir.join(file));
    }
    command
}
