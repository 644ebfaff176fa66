//! A changed byte, wherever it is, stops the run before anything is evaluated.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use wardian_package::{Digest, Packed, SigningKey};
use wardian_tests::{Project, Registry, files_under};

use super::fixtures::*;

type Change<'a> = &'a dyn Fn() -> std::io::Result<()>;

fn installed_app() -> (Registry, Project) {
    let registry = Registry::start();
    registry.publish_module(APP, "1.0.0", &[("main.tf", &saying("hello")), ("data.txt", "a")]);
    let project = registry.project(&calling_app("~> 1.0"));
    project.ok(["init"]);
    (registry, project)
}

fn key() -> SigningKey {
    SigningKey::generate().unwrap()
}

#[test]
fn any_change_to_an_installed_module_stops_plan_and_apply() {
    let (_registry, project) = installed_app();
    project.ok(["apply", "-auto-approve"]);
    let file = |name: &str| project.path(".terraform/modules/app").join(name);
    let executable = fs::Permissions::from_mode(0o755);
    let changes: [(Change, &str); 6] = [
        (&|| fs::write(file("main.tf"), saying("jello")), "app/main.tf was changed"),
        (&|| fs::write(file("data.txt"), "b"), "app/data.txt was changed"),
        (&|| fs::write(file("override.tf"), ""), "app/override.tf was added"),
        (&|| fs::remove_file(file("data.txt")), "app/data.txt was removed"),
        (&|| fs::set_permissions(file("data.txt"), executable.clone()), "executable bit"),
        (&|| symlink("main.tf", file("link.tf")), "\"link.tf\" is a link"),
    ];
    for (change, finding) in changes {
        change().unwrap();
        for command in [&["plan"][..], &["apply", "-auto-approve"], &["destroy", "-auto-approve"]] {
            project.refuses(command).says("failed verification").says(finding).never_says("jello");
        }
        project.ok(["init", "--locked"]).says("installed again");
        project.ok(["plan", "-detailed-exitcode"]);
    }
}

#[test]
fn a_saved_plan_is_not_applied_over_a_changed_module_or_lock() {
    let (registry, project) = installed_app();
    project.ok(["plan", "-out=saved"]);
    project.write(".terraform/modules/app/data.txt", "b");
    project.refuses(["apply", "saved"]).says("app/data.txt was changed");

    publish_app(&registry, &["1.1.0"]);
    project.ok(["init", "--upgrade"]);
    project.refuses(["apply", "saved"]).says("wardian.lock");
}

#[test]
fn a_changed_byte_in_the_registry_stops_init() {
    let (registry, locked) = installed_app();
    locked.forget_packages();
    let fresh = registry.project(&calling_app("~> 1.0"));
    let archive = &registry.archives()[0];
    // Byte 4 is in gzip's header, where it changes none of the files.
    for pick in [|_| 4, |length| length / 2, |length| length - 1] {
        flip_a_byte(archive, pick);
        for project in [&locked, &fresh] {
            let run = project.refuses(["init"]).says("failed verification").says("main.tf");
            run.says(format!("{APP} 1.0.0 does not match its signed digest"));
            assert!(!project.has(".terraform"));
            assert!(files_under(&project.home().join("store-v1")).is_empty());
        }
        flip_a_byte(archive, pick);
    }
    fs::write(archive, packed(&saying("jello")).archive).unwrap();
    fresh.refuses(["init"]).says("its files have the digest");

    // The publisher's repeat mends it.
    registry.publish_module(APP, "1.0.0", &[("main.tf", &saying("hello")), ("data.txt", "a")]);
    fresh.ok(["init"]);
}

#[test]
fn a_damaged_store_entry_is_never_used() {
    let (_registry, project) = installed_app();
    let store = project.home().join("store-v1");
    for entry in files_under(&store).into_keys() {
        fs::remove_dir_all(project.path(".terraform")).unwrap();
        flip_a_byte(&store.join(&entry), |length| length / 2);
        project.refuses(["init", "--offline"]).says(APP);
        project.ok(["init", "--locked"]);
        assert_eq!(project.read(INSTALLED_MAIN), saying("hello"));
        project.ok(["init", "--offline"]);
    }
}

#[test]
fn another_signer_needs_trust() {
    let (registry, owner, other) = (Impostor::start(), key(), key());
    let (namespace, other_key) = (format!("{}/acme", registry.host), other.public().to_string());
    let project = registry.project(&calling_app("~> 1.0"));
    registry.offer_app("1.0.0", "hello", &owner);
    project.ok(["init"]).says("First use").says(owner.public().to_string());

    registry.offer_app("1.0.0", "hello", &other);
    project.forget_packages();
    project.refuses(["init", "--locked"]).says("Untrusted signer");
    registry.offer_app("1.1.0", "forged", &other);
    let run = project.refuses(["init", "--upgrade"]).says(owner.public().to_string());
    run.says(format!("wardian trust {namespace} {other_key}"));
    // The pin is the namespace's, so a new call is held to it too.
    project.write("main.tf", project.read("main.tf").replace("\"app\"", "\"new\""));
    project.refuses(["init"]).says("Untrusted signer");

    project.ok(["trust", &namespace, &other_key]);
    assert!(project.read("wardian.toml").contains(&owner.public().to_string()));
    project.ok(["init", "--upgrade"]);
    assert!(project.read("wardian.lock").contains(&other_key));
}

#[test]
fn listed_signers_overrule_first_use_and_the_lock() {
    let (registry, project) = installed_app();
    let signers = format!("[signers]\n\"$HOST/acme\" = [\"{}\"]\n", key().public());
    project.write("../wardian.toml", registry.fill(&signers));
    project.refuses(["plan"]).says("Untrusted signer").says("wardian.toml");
    project.refuses(["init"]).says("Untrusted signer");
    fs::remove_file(project.path("wardian.lock")).unwrap();
    project.refuses(["init"]).says("Untrusted signer");

    project.refuses(["trust", &registry.address("acme"), "nonsense"]).says("not a public key");
    project.ok(["trust", &registry.address("acme"), &registry.key().public().to_string()]);
    project.ok(["init"]).never_says("First use");
}

#[test]
fn not_even_the_signer_can_change_a_locked_version() {
    let (registry, owner) = (Impostor::start(), key());
    let project = registry.project(&calling_app("~> 1.0"));
    registry.offer_app("1.0.0", "hello", &owner);
    project.ok(["init"]);
    registry.offer_app("1.0.0", "jello", &owner);
    project.forget_packages();
    project.refuses(["init"]).says("does not match the lock");
    project.refuses(["init", "--upgrade"]).says("does not match the lock");
}

#[test]
fn hiding_a_release_does_not_turn_an_upgrade_into_a_rollback() {
    let (registry, owner) = (Impostor::start(), key());
    let project = registry.project(&calling_app("~> 1.0"));
    registry.offer_app("1.1.0", "fixed", &owner);
    project.ok(["init"]);
    registry.offer_app("1.0.0", "flawed", &owner);
    project.ok(["init", "--upgrade"]).says("1.1.0 (verified)");
}

#[test]
fn a_signature_cannot_be_moved_to_another_release() {
    let (registry, owner) = (Impostor::start(), key());
    let project = registry.project(&calling_app("~> 1.0"));
    let Packed { tree, archive } = packed(&saying("hello"));
    for (name, version) in [(APP, "0.9.0"), ("acme/other/any", "1.0.0")] {
        let envelope = signed(name, version, tree.digest(), &owner);
        registry.offer(&format!("modules/{APP}"), "1.0.0", envelope, &archive);
        project.refuses(["init"]).says(format!("the signature is for {name} {version}"));
    }
}

#[test]
fn an_unsafe_archive_is_not_unpacked_whoever_signed_it() {
    let registry = Impostor::start();
    let project = registry.project(&calling_app("~> 1.0"));
    for (archive, reason) in unsafe_archives() {
        let envelope = signed(APP, "1.0.0", Digest::of(&archive), &key());
        registry.offer(&format!("modules/{APP}"), "1.0.0", envelope, &archive);
        project.refuses(["init"]).says(APP).says(reason);
        assert!(!project.has(".terraform"));
    }
}

#[test]
fn a_local_call_cannot_leave_its_package() {
    let registry = Impostor::start();
    let project = registry.project(&calling_app("~> 1.0"));
    project.write("private/main.tf", "");
    let Packed { tree, archive } = packed("module \"out\" { source = \"../../../private\" }");
    let envelope = signed(APP, "1.0.0", tree.digest(), &key());
    registry.offer(&format!("modules/{APP}"), "1.0.0", envelope, &archive);
    project.refuses(["init"]).says("leaves its package").says(INSTALLED_MAIN);
}

#[test]
fn a_token_does_not_follow_a_redirect_or_reach_another_host() {
    let (registry, elsewhere) = (Impostor::start(), Impostor::start());
    let project = registry.project(&calling_app("~> 1.0"));
    let redirect = format!("302 Found\r\nLocation: http://{}/api/v1/whoami", elsewhere.host);
    registry.answer(&format!("modules/{APP}"), &redirect, b"");
    project.refuses(["init"]).says("follows no redirect");

    assert_eq!(elsewhere.requests(), 0);

    project.edit("main.tf", &registry.host, &elsewhere.host);
    elsewhere.answer(&format!("modules/{APP}"), "401 Unauthorized", b"");
    project.refuses(["init"]).says("Not logged in");
    assert!(registry.has_seen("any-token") && !elsewhere.has_seen("any-token"));
}

#[test]
fn a_registrys_words_cannot_control_the_terminal() {
    let registry = Impostor::start();
    let body = br#"{"errors":["\u001b[2Jgone any-token"]}"#;
    registry.answer(&format!("modules/{APP}"), "403 Forbidden", body);
    let project = registry.project(&calling_app("~> 1.0"));
    project.refuses(["init"]).says("gone").never_says("\u{1b}").never_says("any-token");
}
