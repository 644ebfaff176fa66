//! Configurations that several tests use, and the things that no honest tool would produce.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use tar::{EntryType, Header};
use wardian_package::api::{KeyList, Release};
use wardian_package::{Digest, Envelope, Packed, Packer, ReleaseStatement, SigningKey, limits};
pub use wardian_tests::modules::saying;
use wardian_tests::{Project, Registry, Run};

pub const APP: &str = "acme/app/any";
pub const INSTALLED_MAIN: &str = ".terraform/modules/app/main.tf";

/// A root module that calls [`APP`] and shows its output.
pub fn calling_app(constraint: &str) -> String {
    format!(
        "module \"app\" {{\n  source  = \"$HOST/{APP}\"\n  version = \"{constraint}\"\n}}\n\
         output \"said\" {{ value = module.app.said }}\n"
    )
}

/// Publishes versions of [`APP`] that each say their own number.
pub fn publish_app(registry: &Registry, versions: &[&str]) {
    for version in versions {
        registry.publish_module(APP, version, &[("main.tf", &saying(version))]);
    }
}

pub fn requiring_notes(constraint: &str) -> String {
    format!(
        "terraform {{\n  required_providers {{\n    \
         notes = {{ source = \"$HOST/acme/notes\", version = \"{constraint}\" }}\n  }}\n}}\n"
    )
}

pub fn packed(main: &str) -> Packed {
    Packer::pack_files(&[("main.tf", main.as_bytes())]).unwrap()
}

pub fn signed(name: &str, version: &str, digest: Digest, key: &SigningKey) -> Envelope {
    let (package, version) = (name.parse().unwrap(), version.parse().unwrap());
    Envelope::sign(&ReleaseStatement { package, version, digest }, key)
}

/// Archives that must never be unpacked, each with the words that should explain why.
pub fn unsafe_archives() -> Vec<(Vec<u8>, &'static str)> {
    let file = |name| (name, EntryType::Regular, 0);
    let archive = |entries: &[(&str, EntryType, u64)]| {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        for (name, kind, size) in entries {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(*kind);
            header.set_mode(0o644);
            header.set_size(*size);
            header.set_cksum();
            gzip.write_all(header.as_bytes()).unwrap();
        }
        gzip.finish().unwrap()
    };
    let whole = packed("").archive;
    vec![
        (archive(&[file("../escaped.tf")]), "../escaped.tf"),
        (archive(&[file("/escaped.tf")]), "is absolute"),
        (archive(&[("main.tf", EntryType::Symlink, 0)]), "is a link"),
        (archive(&[("main.tf", EntryType::Link, 0)]), "is a link"),
        (archive(&[file("main.tf"), file("main.tf")]), "appears twice"),
        (archive(&[file("main.tf"), file("Main.tf")]), "ignores case"),
        (archive(&[("big", EntryType::Regular, limits::UNPACKED_BYTES + 1)]), "size limit"),
        (whole[..whole.len() - 9].to_vec(), "damaged"),
        (b"not an archive".to_vec(), "damaged"),
    ]
}

/// A registry that has been broken into: it answers whatever a test tells it to.
pub struct Impostor {
    pub host: String,
    answers: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    /// The head of each.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Impostor {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let impostor = Self { host, answers: Arc::default(), requests: Arc::default() };
        let (answers, requests) = (impostor.answers.clone(), impostor.requests.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                requests.lock().unwrap().push(head.join("\n"));
                let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("");
                let answer = answers.lock().unwrap().get(path).cloned();
                // A client may hang up on an answer that is too long.
                let _ = stream.write_all(&answer.unwrap_or(b"HTTP/1.0 404 No\r\n\r\n".into()));
            }
        });
        impostor.answer("whoami", "200 OK", br#"{"name":"anyone","role":"admin"}"#);
        let no_keys = json!(KeyList::default()).to_string();
        impostor.answer("namespaces/acme/keys", "200 OK", no_keys.as_bytes());
        impostor
    }

    /// `head` is the status, and any headers after it.
    pub fn answer(&self, path: &str, head: &str, body: &[u8]) {
        let answer = [format!("HTTP/1.0 {head}\r\n\r\n").as_bytes(), body].concat();
        self.answers.lock().unwrap().insert(format!("/api/v1/{path}"), answer);
    }

    /// Makes this the only version of `modules/NAME` or `providers/NAME`.
    pub fn offer(&self, package: &str, version: &str, envelope: Envelope, archive: &[u8]) {
        let list = json!({ "versions": [{ "version": version, "published_at": 0 }] });
        let release = json!(Release { envelope, archive: Digest::of(archive) });
        self.answer(package, "200 OK", list.to_string().as_bytes());
        self.answer(&format!("{package}/{version}"), "200 OK", release.to_string().as_bytes());
        self.answer(&format!("{package}/{version}/archive"), "200 OK", archive);
    }

    /// Offers a well-formed release of [`APP`].
    pub fn offer_app(&self, version: &str, text: &str, key: &SigningKey) {
        let Packed { tree, archive } = packed(&saying(text));
        let envelope = signed(APP, version, tree.digest(), key);
        self.offer(&format!("modules/{APP}"), version, envelope, &archive);
    }

    pub fn requests(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    pub fn has_seen(&self, text: &str) -> bool {
        self.requests.lock().unwrap().iter().any(|head| head.contains(text))
    }

    pub fn project(&self, main: &str) -> Project {
        let project = Project::with_main(main.replace("$HOST", &self.host));
        let mut login = project.command(["login", &self.host, "--token-stdin"]);
        Run::with_input(&mut login, "any-token").exits(0);
        project
    }
}

pub fn flip_a_byte(path: &std::path::Path, pick: impl Fn(usize) -> usize) {
    let mut bytes = std::fs::read(path).unwrap();
    let index = pick(bytes.len());
    bytes[index] ^= 1;
    std::fs::write(path, bytes).unwrap();
}
