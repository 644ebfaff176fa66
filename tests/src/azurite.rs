//! Microsoft's emulator of Azure Blob Storage: `azurite-blob`, which must be on the `PATH`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;

use crate::Run;
use crate::daemon::{Daemon, listens};
use crate::http_server::Authority;

/// A server with one empty container, which runs until it is dropped.
pub struct Azurite {
    pub authority: Authority,
    daemon: Daemon,
    dir: PathBuf,
}

impl Azurite {
    pub const ACCOUNT: &str = "account";
    pub const KEY: &str = "dGVzdC1rZXk=";

    pub fn start(container: &str) -> Self {
        let (authority, dir) = (Authority::new(), Daemon::dir());
        let (certificate, key) = authority.issue();
        for (name, pem) in
            [("ca.pem", authority.pem()), ("cert.pem", certificate), ("key.pem", key)]
        {
            fs::write(dir.join(name), pem).unwrap();
        }
        let server = |port: u16| {
            let mut server = Command::new("azurite-blob");
            server.args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string()]);
            server.args(["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]);
            server.arg("--cert").arg(dir.join("cert.pem")).arg("--key").arg(dir.join("key.pem"));
            server.env("AZURITE_ACCOUNTS", format!("{}:{}", Self::ACCOUNT, Self::KEY));
            server
        };
        let daemon = Daemon::start(dir.clone(), server, listens);
        let azurite = Self { authority, daemon, dir };
        azurite.create(container);
        azurite
    }

    pub fn endpoint(&self) -> String {
        format!("https://127.0.0.1:{}/{}", self.daemon.port, Self::ACCOUNT)
    }

    pub fn authority_file(&self) -> String {
        self.dir.join("ca.pem").display().to_string()
    }

    fn create(&self, container: &str) {
        let (account, version) = (Self::ACCOUNT, "x-ms-version:2021-12-02");
        let date = format!("x-ms-date:{}", httpdate::fmt_http_date(SystemTime::now()));
        let resource = format!("/{account}/{account}/{container}\nrestype:container");
        let signed = format!("PUT{}{date}\n{version}\n{resource}", "\n".repeat(12));
        let key = hmac::Key::new(hmac::HMAC_SHA256, &STANDARD.decode(Self::KEY).unwrap());
        let signature = STANDARD.encode(hmac::sign(&key, signed.as_bytes()));
        let mut curl = Command::new("curl");
        curl.args([
            "--silent",
            "--fail-with-body",
            "--noproxy",
            "*",
            "--cacert",
            &self.authority_file(),
            "-X",
            "PUT",
        ]);
        curl.args([
            "-H",
            &date,
            "-H",
            version,
            "-H",
            &format!("Authorization: SharedKey {account}:{signature}"),
        ]);
        Run::of(curl.arg(format!("{}/{container}?restype=container", self.endpoint()))).exits(0);
    }
}
