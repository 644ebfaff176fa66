//! A stand-in for AWS: `moto_server`, which must be on the `PATH`.

use std::net::TcpStream;
use std::process::Command;

use crate::daemon::Daemon;

/// A server with nothing in it, which runs until it is dropped.
pub struct Moto(Daemon);

impl Moto {
    pub fn start() -> Self {
        let server = |port: u16| {
            let mut server = Command::new("moto_server");
            server.args(["--host", "127.0.0.1", "--port", &port.to_string()]);
            server.env("AWS_EC2_METADATA_DISABLED", "true");
            server
        };
        let is_ready = |port| TcpStream::connect(("127.0.0.1", port)).is_ok();
        Self(Daemon::start(Daemon::dir(), server, is_ready))
    }

    pub fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.0.port)
    }

    /// What a client needs to reach this server, and no other.
    pub fn environment(&self) -> [(&'static str, String); 5] {
        [
            ("AWS_ENDPOINT_URL", self.endpoint()),
            ("AWS_REGION", "us-east-1".into()),
            ("AWS_ACCESS_KEY_ID", "test-key".into()),
            ("AWS_SECRET_ACCESS_KEY", "test-secret".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ]
    }
}
