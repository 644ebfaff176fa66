use std::time::{Duration, Instant};
use std::{io, thread};

use serde_json::{Value, json};
use wardian_package::{Envelope, Packed, Packer, ReleaseStatement, SigningKey};
use wardian_tests::{Registry, Replica};

/// A signed module, ready to be sent to any replica.
pub struct Upload {
    /// The version's path in the API.
    pub path: String,
    pub envelope: String,
    pub archive: Vec<u8>,
}

impl Upload {
    /// `text` sets its contents apart, and leaves its interface the same.
    pub fn module(name: &str, version: &str, text: &str, key: &SigningKey) -> Self {
        let main = format!("# {text}\noutput \"said\" {{ value = 1 }}\n");
        let Packed { tree, archive } = Packer::pack_files(&[("main.tf", main.as_bytes())]).unwrap();
        let path = format!("/api/v1/modules/{name}/{version}");
        let (package, version) = (name.parse().unwrap(), version.parse().unwrap());
        let statement = ReleaseStatement { package, version, digest: tree.digest() };
        Self { path, envelope: Envelope::sign(&statement, key).to_json(), archive }
    }

    /// The status, unless the replica died first.
    pub fn send(&self, replica: &Replica, token: &str) -> io::Result<u16> {
        let headers = [
            ("Authorization", &*format!("Bearer {token}")),
            ("Wardian-Envelope", &self.envelope),
            ("Content-Length", &self.archive.len().to_string()),
        ];
        Ok(replica.try_request(&format!("PUT {}", self.path), &headers, &self.archive)?.0)
    }

    /// Whether the version is there. Panics if only a part of it is.
    #[track_caller]
    pub fn is_on(&self, replica: &Replica, token: &str) -> bool {
        let headers = [("Authorization", &*format!("Bearer {token}"))];
        let get = |rest| replica.request(&format!("GET {}{rest}", self.path), &headers, b"");
        match get("").0 {
            404 => false,
            200 => {
                eventually(|| get("/archive") == (200, self.archive.clone()));
                true
            }
            status => panic!("{} answered {status}", self.path),
        }
    }
}

/// Publishes a module as the admin.
#[track_caller]
pub fn publish(registry: &Registry, name: &str, version: &str) -> Upload {
    let upload = Upload::module(name, version, &format!("{name} {version}"), &registry.key());
    assert_eq!(upload.send(registry.replica(0), &registry.token).unwrap(), 201);
    upload
}

/// A request by the admin to the first replica, which must succeed.
#[track_caller]
pub fn as_admin(registry: &Registry, line: &str, body: Value) -> Value {
    let (status, answer) = registry.replica(0).call(&registry.token, line, body);
    assert!((200..300).contains(&status), "{line}: {status} {answer}");
    answer
}

/// Makes a token as the admin, and returns its secret.
#[track_caller]
pub fn token(registry: &Registry, request: Value) -> String {
    as_admin(registry, "POST /api/v1/tokens", request)["secret"].as_str().unwrap().to_owned()
}

/// Makes an account with a role in a namespace, and returns a token that limits it no further.
#[track_caller]
pub fn member(registry: &Registry, account: &str, namespace: &str, role: &str) -> String {
    as_admin(registry, "POST /api/v1/accounts", json!({ "name": account }));
    let line = format!("PUT /api/v1/namespaces/{namespace}/members/{account}");
    as_admin(registry, &line, json!({ "role": role }));
    token(registry, json!({ "account": account, "name": "main", "role": "owner" }))
}

/// Waits for what another replica learns only after a moment.
#[track_caller]
pub fn eventually(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(50));
    }
}
