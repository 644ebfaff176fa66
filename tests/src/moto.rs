//! A stand-in for AWS: `moto_server`, which must be on the `PATH`.

use std::io::{Read, Write};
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

    /// Makes a KMS key, and returns its ID.
    pub fn create_key(&self) -> String {
        let mut stream = TcpStream::connect(("127.0.0.1", self.0.port)).unwrap();
        // moto tells the service from the signature's scope, and checks nothing else of it.
        let request = "POST / HTTP/1.0\r\nHost: 127.0.0.1\r\nX-Amz-Target: TrentService.CreateKey\r\n\
            Authorization: AWS4-HMAC-SHA256 Credential=test-key/20270101/us-east-1/kms/aws4_request\r\n\
            Content-Type: application/x-amz-json-1.1\r\nContent-Length: 2\r\n\r\n{}";
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let body = answer.split_once("\r\n\r\n").unwrap().1;
        let created: serde_json::Value = serde_json::from_str(body).unwrap();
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
