//! A real JSON API: `gitea`, which must be on the `PATH`.

use std::process::Command;
use std::{fs, io};

use crate::daemon::Daemon;
use crate::{Run, http_client};

/// Gitea has one user, `admin`, whose token is known.
pub struct Gitea {
    daemon: Daemon,
    pub token: String,
}

impl Gitea {
    /// Pages hold two items at most.
    pub fn start() -> Self {
        let dir = Daemon::dir();
        let gitea = |arguments: &str| {
            let mut gitea = Command::new("gitea");
            gitea.arg("--work-path").arg(&dir).arg("--config").arg(dir.join("app.ini"));
            gitea.args(arguments.split(' ')).env("HOME", &dir);
            gitea
        };
        let mut token = String::new();
        let server = |port| {
            fs::write(dir.join("app.ini"), settings(port)).unwrap();
            Run::of(&mut gitea("migrate")).exits(0);
            let user = "admin user create --admin --username admin --email admin@example.com \
                        --random-password --must-change-password=false --access-token";
            let said = Run::of(&mut gitea(user)).exits(0).stdout;
            let line = said.lines().find(|line| line.starts_with("Access token")).unwrap();
            token = line.rsplit(' ').next().unwrap().to_owned();
            gitea("web")
        };
        let is_ready = |port| ask(port, "", "GET /version", "").is_ok_and(|it| it.0 == 200);
        Self { daemon: Daemon::start(dir.clone(), server, is_ready), token }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.daemon.port)
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Sends a request such as `GET /orgs` to the API, and returns the status and the JSON.
    pub fn ask(&self, line: &str, body: &str) -> (u16, serde_json::Value) {
        ask(self.daemon.port, &self.token, line, body).unwrap()
    }
}

/// It listens on loopback alone, and never looks for updates, avatars or anything else.
fn settings(port: u16) -> String {
    format!(
        "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
         [server]
         HTTP_ADDR = 127.0.0.1
         HTTP_PORT = {port}
         ROOT_URL = http://127.0.0.1:{port}/
         OFFLINE_MODE = true
         DISABLE_SSH = true
         [database]
         DB_TYPE = sqlite3
         SQLITE_JOURNAL_MODE = WAL
         SQLITE_TIMEOUT = 60000
         [security]
         INSTALL_LOCK = true
         [oauth2]
         ENABLED = false
         [api]
         MAX_RESPONSE_ITEMS = 2
         [cron.update_checker]
         ENABLED = false"
    )
}

fn ask(port: u16, token: &str, line: &str, body: &str) -> io::Result<(u16, serde_json::Value)> {
    let (host, line) = (format!("127.0.0.1:{port}"), line.replacen(' ', " /api/v1", 1));
    let headers =
        [("Authorization", &*format!("token {token}")), ("Content-Type", "application/json")];
    let answer = http_client::ask(&host, &line, &headers, body.as_bytes())?;
    Ok((answer.status, answer.json()))
}
