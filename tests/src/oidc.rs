//! An identity provider: npm's `oidc-provider`, which must be on `NODE_PATH`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::daemon::{Daemon, listens};
use crate::{Seen, Visitor, repository};

pub struct Oidc {
    daemon: Daemon,
    dir: PathBuf,
}

impl Oidc {
    /// For a registry at this origin.
    pub fn start(origin: &str) -> Self {
        let dir = Daemon::dir();
        // As Windows saves it.
        fs::write(dir.join("secret"), "\u{feff}client-secret\r\n").unwrap();
        let server = |port: u16| {
            let mut server = Command::new("node");
            server.arg(repository().join("tests/fixtures/oidc/server.mjs")).arg(port.to_string());
            server.arg(dir.join("people.json")).arg(format!("{origin}/signin/callback"));
            server
        };
        Self { daemon: Daemon::start(dir.clone(), server, listens), dir }
    }

    /// The options that make a registry use it.
    pub fn flags(&self) -> Vec<String> {
        vec![
            format!("--oidc-issuer=http://127.0.0.1:{}", self.daemon.port),
            "--oidc-client-id=wardian".into(),
            format!("--oidc-client-secret-file={}", self.dir.join("secret").display()),
        ]
    }

    /// Each person's claims, by subject.
    pub fn set_people(&self, people: Value) {
        fs::write(self.dir.join("people.json"), people.to_string()).unwrap();
    }

    /// From the registry's sign-in page through the provider's, up to the redirect back.
    pub fn authenticate(&self, visitor: &mut Visitor, page: &Seen, subject: &str) -> Seen {
        let start = page.url.join(&page.find(r#"href="(/signin/start[^"]*)""#)).unwrap();
        self.authenticate_at(visitor, start.as_str(), subject)
    }

    pub fn authenticate_at(&self, visitor: &mut Visitor, url: &str, subject: &str) -> Seen {
        let login = visitor.open(url);
        let consent = visitor.submit(&login, "login", &[("login", subject), ("password", "any")]);
        let resume = visitor.post(&consent, "consent", &[]).location().unwrap();
        visitor.send(resume.as_str(), &[], None)
    }
}
