//! Deprecated, yanked and revoked versions, from the publisher's command to the consumer's `init`.

use rustix::process::Signal;
use serde_json::json;
use wardian_package::SigningKey;
use wardian_tests::{Project, Registry, Run};

use super::fixtures::*;

/// A consumer that has locked and stored the higher of two versions.
fn locked_at_1_1() -> (Registry, Project) {
    let registry = Registry::start();
    publish_app(&registry, &["1.0.0", "1.1.0"]);
    let project = registry.project(&calling_app("~> 1.0"));
    project.ok(["init"]).says("1.1.0").never_says("Warning");
    (registry, project)
}

fn mark(registry: &Registry, verb: &str, more: &[&str]) -> Run {
    let command = [verb, &registry.address(APP), "--version", "1.1.0"];
    registry.publisher.run(command.iter().chain(more))
}

#[test]
fn a_deprecated_version_installs_with_a_warning() {
    let (registry, project) = locked_at_1_1();
    let details = ["--reason=No IPv6", "--replacement=2.0.0", "--date=2030-06-30"];
    mark(&registry, "deprecate", &details).exits(0).never_says("Stock clients");
    let warning = "1.1.0 is deprecated: No IPv6 (replacement: 2.0.0) (support ends: 2030-06-30)";
    project.ok(["init", "--locked"]).says(warning);
    let twice = calling_app("~> 1.0") + "module \"again\" { source = \"$HOST/acme/app/any\" }\n";
    let run = registry.project(&twice).ok(["init"]).says("1.1.0 (installed)");
    assert_eq!(format!("{}{}", run.stdout, run.stderr).matches("No IPv6").count(), 1, "{run}");

    mark(&registry, "deprecate", &["--undo"]).exits(0);
    project.ok(["init"]).never_says("Warning");
}

#[test]
fn a_yanked_version_installs_only_from_a_lock() {
    let (registry, project) = locked_at_1_1();
    let run =
        mark(&registry, "yank", &["--reason=Broken"]).exits(0).says("breaks their exact pins");
    assert!(run.stdout.starts_with("Stock clients"), "{run}");

    registry.project(&calling_app("~> 1.0")).ok(["init"]).says("1.0.0 (installed)");
    let exact = registry.project(&calling_app("1.1.0"));
    exact.refuses(["init"]).says("No matching version").says("1.1.0 is yanked: Broken");
    project.forget_packages();
    project.ok(["init", "--locked"]).says("1.1.0 (installed)").says("is yanked: Broken");
    project.ok(["init", "--upgrade"]).says("1.1.0 -> 1.0.0").says("Moving to a lower version");

    mark(&registry, "yank", &["--undo"]).exits(0).never_says("Stock clients");
    exact.ok(["init"]).never_says("Warning");
}

#[test]
fn a_revoked_version_needs_an_excuse_even_from_a_lock_and_a_warm_store() {
    let (registry, project) = locked_at_1_1();
    let (app, other) = (registry.address(APP), registry.address("acme/other/any"));
    mark(&registry, "revoke", &["--reason=Opens port 22"]).exits(0);
    for init in [&["init"][..], &["init", "--locked"]] {
        let run = project.refuses(init).says("1.1.0 is revoked: Opens port 22").says("main.tf");
        run.says(format!("--allow-revoked {app} --reason"));
    }
    project.refuses(["init", "--allow-revoked", &app]).says("--reason");
    project.refuses(["init", "--allow-revoked", &other, "--reason=x"]).says("is revoked");

    let allowing = ["init", "--allow-revoked", &app, "--reason", "Moving off it"];
    project.forget_packages();
    project.ok(allowing).says("Opens port 22").says("Moving off it");
    project.ok(["plan"]).says("1.1.0");
    project.refuses(["init"]).says("is revoked");
    // The excuse never makes a revoked version the better choice.
    registry.project(&calling_app("~> 1.0")).ok(allowing).says("1.0.0 (installed)");
    registry.project(&calling_app("1.1.0")).ok(allowing).says("1.1.0 (installed)");
    project.ok(["init", "--upgrade"]).says("1.1.0 -> 1.0.0");

    mark(&registry, "revoke", &["--undo"]).exits(0);
    project.ok(["init", "--upgrade"]).says("1.0.0 -> 1.1.0");
}

#[test]
fn a_revoked_provider_is_refused() {
    let registry = Registry::start();
    registry.publish_notes("1.0.0");
    let (project, notes) =
        (registry.project(&requiring_notes("1.0.0")), registry.address("acme/notes"));
    project.ok(["grant", &notes, "--requested"]);
    project.ok(["init"]);
    registry.publisher.ok(["revoke", &notes, "--version=1.0.0", "--reason=Loses notes"]);
    project.refuses(["init"]).says("1.0.0 is revoked: Loses notes");
    project.ok(["init", "--allow-revoked", &notes, "--reason=To destroy its objects"]);
}

#[test]
fn one_request_learns_of_a_revocation_among_many_locked_packages() {
    let (mut registry, names) = (Registry::start(), ["acme/a/any", "acme/b/any", "acme/c/any"]);
    let mut main = String::new();
    for (index, name) in names.iter().enumerate() {
        registry.publish_module(name, "1.0.0", &[("main.tf", "")]);
        main += &format!("module \"m{index}\" {{ source = \"$HOST/{name}\" }}\n");
    }
    let project = registry.project(&main);
    project.ok(["init"]);
    let revoked = registry.address(names[1]);
    registry.publisher.ok(["revoke", &revoked, "--version=1.0.0", "--reason=Opens a port"]);
    project.refuses(["init", "--locked"]).says(format!("{revoked} 1.0.0 is revoked"));

    registry.stop(Signal::TERM);
    let log = registry.log();
    let (_, since) = log.split_once("/api/v1/namespaces/acme/versions").unwrap();
    assert!(!since.contains("/api/v1/modules/"), "{since}");
    project.ok(["init", "--locked"]).says("Cannot check for revocations");
}

#[test]
fn a_registry_that_is_down_only_warns_and_offline_asks_nothing() {
    let (mut registry, project) = locked_at_1_1();
    registry.stop(Signal::TERM);
    project.ok(["init", "--locked"]).says("Cannot check for revocations");
    project.refuses(["init", "--upgrade"]).says("Cannot reach the registry");
    project.forget_packages();
    project.refuses(["init", "--locked"]).says("Cannot reach the registry");

    let registry = Impostor::start();
    registry.offer_app("1.0.0", "hello", &SigningKey::generate().unwrap());
    let project = registry.project(&calling_app("~> 1.0"));
    project.ok(["init"]);
    let answer = |status| registry.answer(&format!("modules/{APP}"), status, b"");
    answer("503 Unavailable");
    project.ok(["init"]).says("Cannot check for revocations");
    answer("401 Unauthorized");
    project.refuses(["init"]).says("refused the token");
    let requests = registry.requests();
    project.ok(["init", "--offline"]).never_says("Warning");
    assert_eq!(registry.requests(), requests);
}

#[test]
fn a_bad_notice_is_refused() {
    let (registry, project) = locked_at_1_1();
    mark(&registry, "yank", &[]).exits(1).says("--reason");
    for reason in [" ", "two\nlines", "\u{1b}[2J", &"x".repeat(501)] {
        mark(&registry, "yank", &["--reason", reason]).exits(1).says("must be one line");
    }
    for date in ["--date=2030-02-30", "--date=soon", "--date=20300630"] {
        mark(&registry, "deprecate", &["--reason=Old", date]).exits(1).says("YYYY-MM-DD");
    }
    let absent = ["yank", &registry.address(APP), "--version=9.0.0", "--reason=x"];
    registry.publisher.fails(absent).says("there is no acme/app/any 9.0.0");
    project.ok(["init"]).never_says("Warning");
}

#[test]
fn a_notice_cannot_control_the_terminal() {
    let registry = Impostor::start();
    registry.offer_app("1.0.0", "hello", &SigningKey::generate().unwrap());
    let project = registry.project(&calling_app("~> 1.0"));
    project.ok(["init"]);
    let text = "\u{1b}[2J\u{9b}\u{202e}gone";
    for mark in ["deprecated", "yanked", "revoked"] {
        let lifecycle = json!({ mark: { "reason": text, "replacement": text, "date": text } });
        let listed = json!({ "version": "1.0.0", "published_at": 0, "lifecycle": lifecycle });
        let list = json!({ "versions": [listed] }).to_string();
        registry.answer(&format!("modules/{APP}"), "200 OK", list.as_bytes());
        let run = project.run(["init"]).says(mark).says("gone");
        run.never_says("\u{1b}").never_says("\u{9b}").never_says("\u{202e}");
    }
}
