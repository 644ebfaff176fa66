//! A stand-in for AWS: `moto_server`, which must be on the `PATH`.

use std::process::Command;

use crate::daemon::{Daemon, listens};
use crate::http_client::ask;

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
        Self(Daemon::start(Daemon::dir(), server, listens))
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}", self.host())
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.0.port)
    }

    /// Makes a KMS key, and returns its ID.
    pub fn create_key(&self) -> String {
        // moto tells the service from the signature's scope, and checks nothing else of it.
        let signature = "AWS4-HMAC-SHA256 Credential=test-key/20270101/us-east-1/kms/aws4_request";
        let headers = [
            ("X-Amz-Target", "TrentService.CreateKey"),
            ("Authorization", signature),
            ("Content-Type", "application/x-amz-json-1.1"),
        ];
        let created = ask(&self.host(), "POST /", &headers, b"{}").unwrap().json();
        created["KeyMetadata"]["KeyId"].as_str().unwrap().to_owned()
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
