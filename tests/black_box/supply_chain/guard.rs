//! The semver guard as a publisher and a consumer meet it, and `wardian diff`.

use serde_json::json;
use wardian_tests::{Project, Registry, Run, repository};

use super::fixtures::{APP, calling_app, saying};

const SIZE: &str = "variable \"size\" { default = 1 }\n";

fn publish(registry: &Registry, flags: &[&str]) -> Run {
    registry.publisher.run([&["publish", ".", &registry.address(APP)], flags].concat())
}

fn with_first_release() -> Registry {
    let registry = Registry::start();
    registry.publisher.write("main.tf", saying("hello") + SIZE);
    publish(&registry, &["--version=1.0.0"]).exits(0);
    registry
}

#[test]
fn a_break_is_refused_with_its_reasons_and_a_changed_default_is_reported() {
    let registry = with_first_release();
    registry.publisher.write("main.tf", "variable \"zone\" {}\n");
    for flags in [&["--version=1.1.0"][..], &["--version=1.1.0", "--dry-run"]] {
        let refused = publish(&registry, flags).exits(1).says("Publish this as 2.0.0");
        let reasons = ["size was removed", "zone is new and required", "output said was removed"];
        reasons.iter().fold(refused, Run::says);
    }
    publish(&registry, &[]).exits(1).says("Add --version 2.0.0");
    publish(&registry, &["--dry-run"]).exits(0).says("Suggested version: 2.0.0");
    assert_eq!(registry.archives().len(), 1);

    registry.publisher.write("main.tf", saying("hello") + &SIZE.replace('1', "2"));
    publish(&registry, &["--version=1.0.1"]).exits(0).says("size changed its default from 1 to 2");
}

#[test]
fn a_dry_run_needs_no_signing_key() {
    let registry = with_first_release();
    let checker = registry.project(&(saying("other") + SIZE));
    let run = checker.ok(["publish", ".", &registry.address(APP), "--dry-run"]);
    run.says("Would publish").says("1.0.1");
    checker.fails(["publish", ".", &registry.address(APP), "--dry-run", "--version=1.0.0"]);
}

#[test]
fn consumers_see_an_override_even_when_they_pass_over_it() {
    let registry = with_first_release();
    let early = registry.project(&calling_app("~> 1.0"));
    early.ok(["init"]).never_says("Breaking release");

    registry.publisher.write("main.tf", saying("hello"));
    publish(&registry, &["--version=1.0.1", "--allow-breaking="]).exits(1).says("one line");
    publish(&registry, &["--version=1.0.1", "--allow-breaking=Size was unsafe"]).exits(0);
    let late = registry.project(&calling_app("~> 1.0"));
    late.ok(["init"]).says("Size was unsafe");
    late.ok(["init", "--offline"]).says("Size was unsafe");

    registry.publisher.write("main.tf", saying("again"));
    publish(&registry, &["--version=1.0.2", "--allow-breaking=Needless"]).exits(0);
    early.ok(["init", "--upgrade"]).says("Size was unsafe").never_says("Needless");
    early.ok(["init"]).never_says("Breaking release");
}

#[test]
fn a_damaged_release_does_not_stop_the_next_and_the_guard_still_holds() {
    let registry = with_first_release();
    std::fs::write(&registry.archives()[0], "damaged").unwrap();
    registry.publisher.write("main.tf", saying("hello"));
    publish(&registry, &["--version=1.0.1"]).exits(1).says("422").says("size was removed");
    registry.publisher.write("main.tf", saying("mended") + SIZE);
    publish(&registry, &["--version=1.0.1"]).exits(0);
}

#[test]
fn diff_compares_releases_and_directories() {
    let registry = with_first_release();
    let (author, released) = (&registry.publisher, format!("{}@1.0.0", registry.address(APP)));
    author.ok(["diff", &released, "."]).says("has not changed");
    author.write("main.tf", saying("hello"));
    author.ok(["diff", &released, "."]).says("Breaking: ! variable size was removed");
    let run = author.run(["diff", "-json", "-detailed-exitcode", &released, "."]).exits(2);
    let change = json!({"impact": "breaking", "subject": "variable", "name": "size", "detail": "was removed"});
    assert_eq!(
        run.json(),
        json!({ "format_version": "1.0", "breaking": true, "changes": [change] })
    );
    author.fails(["diff", "nowhere", "."]).says("ADDRESS@VERSION");
    author.fails(["diff", &released.replace("@1.0.0", "@9.0.0"), "."]).says("9.0.0");
}

#[test]
fn a_provider_is_guarded_by_its_manifest() {
    let registry = Registry::start();
    registry.publish_notes("1.0.0");
    let other = repository().join("plugins/null/null.wasm");
    let (other, address) = (other.to_str().unwrap(), registry.address("acme/notes"));
    let refused = registry.publisher.fails(["publish", other, &address, "--version=1.1.0"]);
    refused.says("resource notes_note was removed");
    let run = registry.publisher.ok(["diff", other, &format!("{address}@1.0.0")]);
    run.says("! capabilities now include");
    Project::with_main("").fails(["diff", ".", other]).says("the other a provider");
}

#[test]
fn a_private_key_stops_a_publish_unless_it_is_named() {
    let registry = Registry::start();
    let pem =
        |body: &str| format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n");
    let body = "MadeUp00".repeat(8);
    registry
        .publisher
        .write("main.tf", "")
        .write("README.md", pem("..."))
        .write("tests/id", pem(&body));
    let run = publish(&registry, &["--version=1.0.0"]).exits(1);
    run.says("would get: tests/id").never_says(body);
    assert!(registry.archives().is_empty());
    publish(&registry, &["--version=1.0.0", "--allow-private-key", "tests/id"]).exits(0);
}
