//! Buckets on a real S3 server: `minio`, which must be on the `PATH`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::daemon::Daemon;
use crate::http_client::ask;

const USER: &str = "test-user";
const PASSWORD: &str = "test-password";

static SERVER: LazyLock<(Daemon, PathBuf)> = LazyLock::new(|| {
    let dir = Daemon::dir();
    let (data, certificates) = (dir.join("data"), dir.join("certificates"));
    let server = |port| {
        let mut server = Command::new("minio");
        server.args(["server", "--quiet", "--address", &format!("127.0.0.1:{port}")]);
        server.arg("--certs-dir").arg(certificates).arg(&data);
        server.env("MINIO_ROOT_USER", USER).env("MINIO_ROOT_PASSWORD", PASSWORD);
        // It must not look for updates, open a console, or object to the system's own disk.
        server.env("MINIO_UPDATE", "off").env("MINIO_BROWSER", "off").env("MINIO_CI_CD", "on");
        server
    };
    (Daemon::start(dir, server, is_ready), data)
});

/// An empty bucket of its own.
#[derive(Clone)]
pub struct Bucket {
    name: String,
    pub port: u16,
}

impl Bucket {
    pub fn create() -> Self {
        let (server, data) = &*SERVER;
        let name = format!("test-{}", fastrand::u64(..));
        fs::create_dir(data.join(&name)).unwrap();
        Self { name, port: server.port }
    }

    pub fn url(&self) -> String {
        format!("s3://{}/registry", self.name)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// All of an `s3` backend's settings but its key. They send no request to any other server.
    pub fn backend_settings(&self) -> String {
        format!(
            "bucket = {:?}\nendpoints = {{ s3 = \"http://127.0.0.1:{}\" }}\nuse_path_style = true\n\
             skip_credentials_validation = true\nskip_requesting_account_id = true",
            self.name, self.port
        )
    }

    /// What a client needs to reach this server, and no other.
    pub fn environment(&self) -> [(&'static str, String); 6] {
        [
            ("AWS_ENDPOINT", format!("http://127.0.0.1:{}", self.port)),
            ("AWS_ALLOW_HTTP", "true".into()),
            ("AWS_REGION", "us-east-1".into()),
            ("AWS_ACCESS_KEY_ID", USER.into()),
            ("AWS_SECRET_ACCESS_KEY", PASSWORD.into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ]
    }
}

fn is_ready(port: u16) -> bool {
    let health = ask(&format!("127.0.0.1:{port}"), "GET /minio/health/cluster", &[], b"");
    health.is_ok_and(|answer| answer.status == 200)
}
