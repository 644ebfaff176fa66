//! Publishing from git repositories.

use std::os::unix::fs::symlink;

use serde_json::Value;
use wardian_tests::{Registry, Run};

use super::fixtures::{APP, calling_app, saying};

fn calling(source: &str) -> String {
    format!(
        "module \"m\" {{ source = \"{source}\" }}\noutput \"said\" {{ value = module.m.said }}\n"
    )
}

/// `app` calls `lib`, which calls a directory that is never released.
fn monorepo() -> Registry {
    let registry = Registry::start();
    (registry.publisher)
        .write(
            "modules/app/main.tf",
            format!("\u{feff}{}", calling("../lib").replace('\n', "\r\n")),
        )
        .write("modules/lib/main.tf", calling("../../shared/words"))
        .write("modules/lib/examples/basic/main.tf", calling("../.."))
        .write("modules/other/main.tf", "")
        .write("shared/words/main.tf", saying("${file(\"${path.module}/word.txt\")}"))
        .write("shared/words/word.txt", "first")
        .write("shared/words/secret.tfvars", "")
        .commit(&["app/v1.0.0", "lib/v1.0.0", "modules/other/v0.1.0"]);
    registry
}

fn publish_all(registry: &Registry, flags: &[&str]) -> Run {
    let address = registry.address("acme/{name}/any");
    registry.publisher.run([&["publish", "modules", &address], flags].concat())
}

fn publish_app(registry: &Registry, dir: &str, flags: &[&str]) -> Run {
    registry.publisher.run([&["publish", dir, &registry.address(APP)], flags].concat())
}

/// Each `NAME VERSION` that a run published, in order.
fn published(run: &Run) -> Vec<String> {
    let lines = run.stdout.lines().filter_map(|line| line.strip_prefix("Published "));
    let short = |line: &str| line.split_once("/acme/").unwrap().1.replace("/any", "");
    lines.map(|line| short(line.trim_end_matches('.'))).collect()
}

#[test]
fn changed_modules_are_released_in_order_with_their_siblings() {
    let registry = monorepo();
    publish_all(&registry, &["--changed", "--dry-run"]).exits(0).says("Would publish");
    assert!(registry.archives().is_empty());
    let run = publish_all(&registry, &["--changed"]).exits(0);
    assert_eq!(published(&run), ["lib 1.0.0", "app 1.0.0", "other 0.1.0"]);
    assert!(published(&publish_all(&registry, &["--changed"]).exits(0)).is_empty());

    let consumer = registry.project(&calling_app("~> 1.0"));
    consumer.ok(["init"]);
    consumer.ok(["plan"]).says("first");
    for absent in ["modules/lib/examples", "modules/other", "shared/words/secret.tfvars"] {
        assert!(!consumer.has(format!(".terraform/modules/app/_bundled/{absent}")), "{absent}");
    }

    registry.publisher.write("shared/words/word.txt", "second");
    publish_all(&registry, &["--changed", "--tag"]).exits(1).says("word.txt differs");
    registry.publisher.commit(&[]);
    let run = publish_all(&registry, &["--changed"]).exits(0).says("Tag them app/v1.0.1");
    assert!(published(&run).is_empty());
    let run = publish_all(&registry, &["--changed", "--tag"]).exits(0);
    assert_eq!(published(&run), ["lib 1.0.1", "app 1.0.1"]);
    assert_eq!(registry.publisher.git(["tag", "--points-at=HEAD"]), "app/v1.0.1\nlib/v1.0.1");
    consumer.ok(["init", "--upgrade"]);
    consumer.ok(["plan"]).says("second");

    // A job that died before it pushed its tags.
    registry.publisher.git(["tag", "--delete", "app/v1.0.1"]);
    let run = publish_all(&registry, &["--changed", "--tag"]).exits(0);
    assert!(published(&run.says("Made the tag app/v1.0.1")).is_empty());
}

#[test]
fn a_failure_holds_back_only_the_modules_that_use_it() {
    let registry = monorepo();
    publish_all(&registry, &["--changed"]).exits(0);
    let by_address = registry.fill("module \"lib\" { source = \"$HOST/acme/lib/any\" }\n");
    (registry.publisher)
        .write("modules/lib/more.tf", "variable \"zone\" {}\n")
        .write("modules/caller/main.tf", by_address)
        .write("modules/other/README.md", "Words")
        .commit(&["lib/v1.1.0", "caller/v1.0.0", "other/v0.1.1"]);
    let run = publish_all(&registry, &["--changed"]).exits(1).says("zone is new and required");
    assert_eq!(published(&run.says("Skipped")), ["other 0.1.1"]);
}

#[test]
fn history_comes_over_from_tags_and_leaves_the_checkout_alone() {
    let registry = Registry::start();
    let author = &registry.publisher;
    author
        .write("main.tf", saying("one"))
        .write("old.tf", "output \"old\" { value = 1 }")
        .commit(&["v1.2.0"]);
    author.write("main.tf", "locals {").commit(&["v1.3.0", "nightly"]);
    author.write("main.tf", saying("two")).git(["rm", "old.tf"]);
    author.commit(&["1.10.0"]).write("main.tf", saying("three")).commit(&[]);
    author.git(["tag", "--annotate", "--message=Two", "v2.0.0"]);
    author.write("main.tf", saying("uncommitted"));

    publish_app(&registry, ".", &["--from-tags", "--dry-run"]).exits(1).says("old was removed");
    let run = publish_app(&registry, ".", &["--from-tags"]).exits(1).says("v1.3.0/main.tf");
    assert_eq!(published(&run.says("v1.3.0, 1.10.0")), ["app 1.2.0", "app 2.0.0"]);
    author.git(["tag", "--delete", "v1.3.0"]);
    let run = publish_app(&registry, ".", &["--from-tags", "--allow-breaking=History"]).exits(0);
    assert_eq!(published(&run), ["app 1.10.0"]);
    assert_eq!(author.git(["status", "--porcelain"]), "M main.tf");

    let consumer = registry.project(&calling_app("2.0.0"));
    consumer.ok(["init"]).never_says("History");
    consumer.ok(["plan"]).says("three");
}

#[test]
fn the_tag_gives_the_version_and_the_source_is_recorded_without_credentials() {
    let registry = monorepo();
    let author = &registry.publisher;
    author.git(["remote", "add", "origin", "https://ci:hunter2@example.com/acme/infra.git"]);
    author.write("modules/app/extra.tf", "");
    publish_app(&registry, "modules/app", &[]).exits(1).says("modules/app/extra.tf differs");
    author.git(["clean", "--force"]);
    author.write("modules/app/terraform.tfstate", "").write("modules/other/main.tf", "# edited");
    publish_app(&registry, "modules/app", &[]).exits(0).says("1.0.0").never_says("hunter2");
    publish_app(&registry, "modules/app", &["--from-tags"]).exits(0).says("already published");

    let line = format!("GET /api/v1/modules/{APP}/1.0.0/details");
    let (_, details) = registry.replica(0).call(&registry.token, &line, Value::Null);
    assert_eq!(details["source"], "https://example.com/acme/infra.git");
    assert_eq!(details["commit"], author.git(["rev-parse", "HEAD"]));

    author.write("modules/app/more.tf", "output \"more\" { value = 1 }").commit(&[]);
    publish_app(&registry, "modules/app", &[]).exits(1).says("or tag the commit app/v1.1.0");
}

#[test]
fn nothing_outside_the_repository_is_bundled() {
    let registry = monorepo();
    let author = &registry.publisher;
    author.write("../outside/main.tf", saying("outside"));
    author.write(".gitignore", "scratch/").write("scratch/m/main.tf", saying("scratch"));
    symlink(author.path("../outside"), author.path("modules/link")).unwrap();
    for (source, reason) in [
        ("../../../outside", "leaves the repository"),
        ("../link", "leaves the repository through a link"),
        ("../../scratch/m", "is ignored by git"),
        ("../absent", "cannot be read"),
        ("../../shared", "no configuration files"),
    ] {
        author.write("modules/app/main.tf", calling(source));
        publish_app(&registry, "modules/app", &["--version=1.0.0"]).exits(1).says(reason);
    }
    assert!(registry.archives().is_empty());
    author.write("modules/app/main.tf", saying("${path.module}/../lib/main.tf"));
    let run = publish_app(&registry, "modules/app", &["--dry-run"]).exits(0);
    run.says("File outside the package");
}

#[test]
fn a_tag_or_a_directory_that_looks_like_an_option_is_only_a_name() {
    let registry = Registry::start();
    let author = &registry.publisher;
    author.write("--version/main.tf", saying("odd")).commit(&[]);
    author.git(["update-ref", "refs/tags/--version/v1.0.0", "HEAD"]);
    publish_app(&registry, "./--version", &[]).exits(0).says("Published");
    publish_app(&registry, "./--version", &["--from-tags"]).exits(0).says("already published");
}
