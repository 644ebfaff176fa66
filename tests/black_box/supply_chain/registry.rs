use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use wardian_package::{Digest, Envelope, Packed, Packer, SigningKey, limits};
use wardian_tests::{Project, Registry, files_under};

use super::fixtures::{APP, calling_app, packed, publish_app, signed, unsafe_archives};
use crate::api::support;

const MODULE: &str = "/api/v1/modules/acme/app/any";

fn get(registry: &Registry, path: &str) -> (u16, Vec<u8>) {
    let authorization = format!("Bearer {}", registry.token);
    registry.request(&format!("GET {path}"), &[("Authorization", &authorization)], b"")
}

/// Claims `length` bytes, whatever is sent.
fn put_claiming(
    registry: &Registry,
    path: &str,
    envelope: &Envelope,
    (length, archive): (u64, &[u8]),
) -> (u16, String) {
    let headers = [
        ("Authorization", &*format!("Bearer {}", registry.token)),
        ("Wardian-Envelope", &envelope.to_json()),
        ("Content-Length", &length.to_string()),
    ];
    let (status, body) = registry.request(&format!("PUT {path}"), &headers, archive);
    (status, String::from_utf8(body).unwrap())
}

fn put(registry: &Registry, path: &str, envelope: &Envelope, archive: &[u8]) -> (u16, String) {
    put_claiming(registry, path, envelope, (archive.len() as u64, archive))
}

#[test]
fn a_private_package_needs_a_valid_bearer_token() {
    let registry = Registry::start();
    publish_app(&registry, &["1.0.0"]);
    assert_eq!(registry.request("GET /healthz", &[], b"").0, 200);
    for line in [
        "GET /api/v1/whoami".to_owned(),
        "GET /api/v1/providers/acme/none".to_owned(),
        format!("GET {MODULE}"),
        format!("GET {MODULE}/1.0.0"),
        format!("HEAD {MODULE}/1.0.0/archive"),
        format!("GET {MODULE}/1.0.0/archive"),
        format!("PUT {MODULE}/2.0.0"),
    ] {
        let basic = format!("Basic {}", registry.token);
        for headers in [&[][..], &[("Authorization", "Bearer wrong")], &[("Authorization", &basic)]]
        {
            assert_eq!(registry.request(&line, headers, b"").0, 401, "{line} {headers:?}");
        }
    }
    assert_eq!(get(&registry, &format!("{MODULE}/1.0.0/archive")).0, 200);
    assert_eq!(get(&registry, &format!("{MODULE}/9.0.0/archive")).0, 404);
    assert_eq!(get(&registry, "/api/v1/modules/acme/%2e%2e/any").0, 400);
}

#[test]
fn tokens_are_kept_only_in_private_files() {
    let registry = Registry::start();
    let holders = |dir: std::path::PathBuf| {
        let holds = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(&registry.token);
        let files = files_under(&dir).into_iter().filter(move |(_, bytes)| holds(bytes));
        let mode = |path| dir.join(path).metadata().unwrap().permissions().mode() & 0o777;
        files.map(|(path, _)| (path.display().to_string(), mode(path))).collect::<Vec<_>>()
    };
    assert_eq!(holders(registry.data()), [("admin.token".to_owned(), 0o600)]);
    let credentials = format!("credentials/{}.json", registry.host);
    assert_eq!(holders(registry.publisher.home()), [(credentials, 0o600)]);
    assert!(!registry.log().contains(&registry.token));
}

#[test]
fn a_bad_token_is_refused_and_not_saved() {
    let registry = Registry::start();
    let project = Project::with_main(registry.fill(&calling_app("1.0.0")));
    let run = registry.login_with(&project, "wardian_wrong").exits(1);
    run.says("refused the token").says(&registry.host).never_says("wardian_wrong");
    registry.login_with(&project, "two\nlines").exits(1).says("Invalid token");
    project.refuses(["init"]).says(format!("wardian login {}", registry.host));
}

#[test]
fn a_token_does_what_its_role_allows_until_it_is_revoked() {
    let registry = Registry::start();
    publish_app(&registry, &["1.0.0"]);
    let user = &registry.publisher;
    user.write("main.tf", registry.fill(&calling_app("1.0.0"))).write("next/main.tf", "");
    let log_in_as = |role| {
        let token = support::member(&registry, role, "acme", role);
        registry.login_with(user, &token).exits(0);
        format!("Bearer {token}")
    };
    let publish = |name| user.run(["publish", "next", &registry.address(name), "--version=2.0.0"]);

    let reader = log_in_as("reader");
    user.ok(["init"]);
    publish(APP).exits(1).says("can only read");
    let line = format!("PUT {MODULE}/2.0.0");
    assert_eq!(registry.request(&line, &[("Authorization", &reader)], b"").0, 403);

    log_in_as("publisher");
    publish("other/app/any").exits(1).says("no namespace other");
    publish(APP).exits(0);

    user.ok(["token", "revoke", &registry.host, "main"]);
    publish(APP).exits(1).says("unknown or revoked");
    user.refuses(["init", "--upgrade"]).says("unknown or revoked");
}

#[test]
fn bad_uploads_are_refused_with_a_reason_and_store_nothing() {
    let registry = Registry::start();
    let (key, path) = (registry.key(), format!("{MODULE}/1.0.0"));
    let Packed { tree, archive } = packed("");
    let good = signed(APP, "1.0.0", tree.digest(), &key);
    let stranger = SigningKey::generate().unwrap().public().to_string();
    let forged = good.to_json().replace(&key.public().to_string(), &stranger);

    let mut cases = vec![
        (signed(APP, "1.0.0", Digest::of("other"), &key), archive, "but the signature is for"),
        (signed(APP, "1.0.1", tree.digest(), &key), vec![], "is for acme/app/any 1.0.1"),
        (Envelope::from_json(forged.as_bytes()).unwrap(), vec![], "does not match the statement"),
    ];
    cases.extend(unsafe_archives().into_iter().map(|(bytes, why)| (good.clone(), bytes, why)));
    for (envelope, archive, reason) in cases {
        let (status, body) = put(&registry, &path, &envelope, &archive);
        assert!(status == 400 && body.contains(reason), "expected {reason:?}: {status} {body}");
    }
    let (status, body) = put_claiming(&registry, &path, &good, (limits::ARCHIVE_BYTES + 1, b""));
    assert!(status == 413 && body.contains("64 MiB"), "{status} {body}");

    let files: [(&str, &[u8]); 2] = [("manifest.json", b"{}"), ("provider.wasm", b"text")];
    let Packed { tree, archive } = Packer::pack_files(&files).unwrap();
    let envelope = signed("acme/notes", "1.0.0", tree.digest(), &key);
    let (status, body) = put(&registry, "/api/v1/providers/acme/notes/1.0.0", &envelope, &archive);
    assert!(status == 400 && body.contains("not a WebAssembly component"), "{status} {body}");

    assert!(registry.archives().is_empty());
    assert_eq!(get(&registry, MODULE).0, 404);
    assert_eq!(registry.publisher.ok(["namespace", "list", &registry.host]).stdout, "");
}

#[test]
fn a_version_whose_archive_cannot_be_stored_is_absent() {
    let registry = Registry::start();
    let obstacle = registry.data().join("archives");
    std::fs::write(&obstacle, "").unwrap();
    registry.publisher.write("main.tf", "");
    let publish = ["publish", ".", &registry.address(APP), "--version=1.0.0"];
    registry.publisher.fails(publish).says("The registry failed").never_says("archives");
    assert_eq!(get(&registry, MODULE).0, 404);

    std::fs::remove_file(obstacle).unwrap();
    registry.publisher.ok(publish).says("Published");
}

#[test]
fn what_was_acknowledged_outlives_a_kill_and_a_clean_stop() {
    let mut registry = Registry::start();
    publish_app(&registry, &["1.0.0"]);
    registry.stop(Signal::KILL);
    registry.restart();
    assert!(registry.stop(Signal::TERM).success());
    registry.restart();
    registry.project(&calling_app("1.0.0")).ok(["init"]).says("1.0.0 (installed)");
}
