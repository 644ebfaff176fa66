//! Databases on a real PostgreSQL server, whose programs must be on the `PATH`.

use std::process::Command;
use std::sync::LazyLock;

use crate::Run;
use crate::daemon::Daemon;

static SERVER: LazyLock<Daemon> = LazyLock::new(|| {
    let dir = Daemon::dir();
    let data = dir.join("data");
    // A language's collation, as most servers have, so that tests notice an order that needs it.
    let locale = ["--locale=C", "--encoding=UTF8", "--locale-provider=icu", "--icu-locale=en"];
    let options = ["--username=wardian", "--auth=trust", "--no-sync"];
    Run::of(unprivileged("initdb").args(options).args(locale).arg(&data)).exits(0);
    let server = |port: u16| {
        let mut server = unprivileged("postgres");
        server.arg("-D").arg(data).args(["-h", "127.0.0.1", "-p", &port.to_string()]);
        server.args(["--unix_socket_directories=", "--fsync=off", "--max_connections=400"]);
        server
    };
    Daemon::start(dir, server, |port| psql(port, "postgres", "SELECT 1").code == Some(0))
});

/// An empty database of its own.
#[derive(Clone)]
pub struct Postgres {
    name: String,
    pub port: u16,
}

impl Postgres {
    pub fn create() -> Self {
        let (name, port) = (format!("test_{}", fastrand::u64(..)), SERVER.port);
        psql(port, "postgres", &format!("CREATE DATABASE {name}")).exits(0);
        Self { name, port }
    }

    pub fn url(&self) -> String {
        url(self.port, &self.name)
    }

    pub fn query(&self, sql: &str) -> Run {
        psql(self.port, &self.name, sql)
    }
}

fn url(port: u16, database: &str) -> String {
    format!("postgres://wardian@127.0.0.1:{port}/{database}?sslmode=disable")
}

fn psql(port: u16, database: &str, sql: &str) -> Run {
    let plain = ["--no-psqlrc", "--no-align", "--tuples-only"];
    Run::of(Command::new("psql").args(plain).args(["--command", sql, &url(port, database)]))
}

/// PostgreSQL will not run as root. In a user namespace it is nobody, yet can reach its files.
fn unprivileged(program: &str) -> Command {
    if !rustix::process::geteuid().is_root() {
        return Command::new(program);
    }
    let mut command = Command::new("unshare");
    command.args(["--user", program]);
    command
}
