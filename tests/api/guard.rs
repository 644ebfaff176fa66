//! The semver guard, against a client that makes no checks of its own.

use std::thread;

use serde_json::{Value, json};
use wardian_package::{Envelope, NotedRelease, Packed, Packer, ReleaseNotes, ReleaseStatement};
use wardian_tests::Registry;

use super::support::{Upload, as_admin, member};
use crate::deployment;

const APP: &str = "acme/app/any";

fn upload(
    registry: &Registry,
    version: &str,
    files: &[(&str, &[u8])],
    notes: ReleaseNotes,
) -> Upload {
    let Packed { tree, archive } = Packer::pack_files(files).unwrap();
    let path = format!("/api/v1/modules/{APP}/{version}");
    let (package, version) = (APP.parse().unwrap(), version.parse().unwrap());
    let release = ReleaseStatement { package, version, digest: tree.digest() };
    let envelope = Envelope::sign(&NotedRelease { release, notes }, &registry.key()).to_json();
    Upload { path, envelope, archive }
}

/// A module with an output for each letter.
fn with_outputs(registry: &Registry, version: &str, names: &str, reason: Option<&str>) -> Upload {
    let main: String =
        names.chars().map(|it| format!("output \"{it}\" {{ value = 1 }}\n")).collect();
    let notes = ReleaseNotes { guard_override: reason.map(Into::into), ..Default::default() };
    upload(registry, version, &[("main.tf", main.as_bytes())], notes)
}

fn send(registry: &Registry, upload: &Upload) -> u16 {
    upload.send(registry.replica(0), &registry.token).unwrap()
}

#[test]
fn the_registry_refuses_a_bump_that_is_too_small() {
    let registry = deployment();
    for (version, outputs, status) in [
        ("0.1.0", "ab", 201),
        ("0.1.1", "a", 422),
        ("0.2.0", "a", 201),
        ("1.0.0", "ab", 201),
        ("1.1.0-rc.1", "a", 422),
        ("1.1.0-rc.1", "abc", 201),
        ("1.1.0", "ab", 201),
        ("1.0.1", "abc", 422),
        ("1.0.1", "ab", 201),
        ("2.0.0-rc.1", "", 201),
    ] {
        let upload = with_outputs(&registry, version, outputs, None);
        assert_eq!(send(&registry, &upload), status, "{version} with {outputs:?}");
        assert_eq!(upload.is_on(registry.replica(1), &registry.token), status == 201);
    }
}

#[test]
fn of_two_racing_releases_that_break_each_other_one_wins() {
    let registry = deployment();
    for major in 1..=6 {
        let uploads = [(1, "ab"), (2, "ac")].map(|(minor, names)| {
            with_outputs(&registry, &format!("{major}.{minor}.0"), names, None)
        });
        let mut statuses = thread::scope(|scope| {
            let racer = |index: usize| {
                let (upload, replica, token) =
                    (&uploads[index], registry.replica(index), &registry.token);
                scope.spawn(move || upload.send(replica, token).unwrap())
            };
            [0, 1].map(racer).map(|running| running.join().unwrap())
        });
        statuses.sort_unstable();
        assert_eq!(statuses, [201, 422]);
    }
}

#[test]
fn only_an_owner_overrides_and_the_reason_is_kept() {
    let registry = deployment();
    assert_eq!(send(&registry, &with_outputs(&registry, "1.0.0", "a", None)), 201);
    assert_eq!(send(&registry, &with_outputs(&registry, "1.0.1", "", Some(" "))), 400);
    let breaking = with_outputs(&registry, "1.0.1", "", Some("It leaked a password"));
    for (role, status) in [("publisher", 403), ("owner", 201)] {
        let token = member(&registry, role, "acme", role);
        assert_eq!(breaking.send(registry.replica(0), &token).unwrap(), status);
    }
    let listed = as_admin(&registry, &format!("GET /api/v1/modules/{APP}/overrides"), Value::Null);
    assert_eq!(listed, json!([{ "version": "1.0.1", "reason": "It leaked a password" }]));
}

#[test]
fn an_upload_must_parse_and_its_details_are_recorded() {
    let registry = deployment();
    let deep = format!("locals {{ a = {} }}", "[".repeat(100_000));
    for main in ["locals {", "module \"m\" { source = \"../m\" }", &deep] {
        let files = [("main.tf", main.as_bytes())];
        assert_eq!(send(&registry, &upload(&registry, "1.0.0", &files, Default::default())), 400);
    }
    let files: [(&str, &[u8]); 3] =
        [("main.tf", b"variable \"a\" {}"), ("Readme.md", b"Hello\0"), ("CHANGELOG.md", b"First")];
    let from = |url: &str| {
        let notes = ReleaseNotes { source: Some(url.into()), ..Default::default() };
        upload(&registry, "1.0.0", &files, notes)
    };
    assert_eq!(send(&registry, &from("https://me:secret@example.com/app")), 400);
    assert_eq!(send(&registry, &from("https://example.com/app")), 201);

    let details =
        as_admin(&registry, &format!("GET /api/v1/modules/{APP}/1.0.0/details"), Value::Null);
    assert_eq!([&details["readme"], &details["changelog"]], ["Hello\u{fffd}", "First"]);
    assert_eq!(details["interface"]["modules"][""]["variables"]["a"]["type"], "any");
    let stock = as_admin(&registry, &format!("GET /v1/modules/{APP}/versions"), Value::Null);
    assert_eq!(stock["modules"][0]["source"], "https://example.com/app");
}

#[test]
fn a_policy_set_cannot_follow_a_module_in_its_line() {
    let registry = deployment();
    assert_eq!(send(&registry, &with_outputs(&registry, "1.0.0", "a", None)), 201);
    for (version, status) in [("1.1.0", 422), ("2.0.0", 201), ("2.1.0", 201)] {
        let rules = upload(&registry, version, &[("a.rego", b"package a")], Default::default());
        assert_eq!(send(&registry, &rules), status, "{version}");
    }
    let (publisher, address) = (&registry.publisher, registry.address(APP));
    publisher.write("a.rego", "package a");
    let release = ["publish", ".", &address, "--version=1.1.0", "--dry-run"];
    publisher.fails(release).says("the module was removed");
}
