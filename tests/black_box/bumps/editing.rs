use std::os::unix::fs::symlink;

use wardian_tests::{Registry, files_under};

use super::{APP, NET, call, locked, publish, repository, tagged_module};

#[test]
fn only_the_constraint_changes_and_every_root_that_uses_it_is_locked_again() {
    let registry = Registry::start();
    publish(&registry, APP, &["1.0.0"]);
    publish(&registry, NET, &["1.0.0"]);
    let shared = |app| {
        let calls = call("net", NET, "~> 1.0.0, != 1.2.0") + &call("app", APP, app);
        format!("\u{feff}# \"~> 1.0.0, != 1.2.0\"\n{calls}").replace('\n', "\r\n")
    };
    let project = repository(
        &registry,
        &[
            ("modules/shared/main.tf", &shared("~> 1.0.0, != 1.2.0")),
            ("envs/dev/main.tf", "module \"shared\" { source = \"../../modules/shared\" }"),
            ("envs/prod/main.tf.json", r#"{"module":{"s":{"source":"../../modules/shared"}}}"#),
            ("envs/capped/main.tf", &call("app", APP, ">= 1.0, <= 1.1.0")),
        ],
    );
    publish(&registry, APP, &["1.1.0", "1.1.5", "1.2.0"]);
    let before = files_under(&project.dir());
    project.ok(["bump", "--dry-run"]).says("# Bump acme/app/any to 1.1.5");
    assert!(files_under(&project.dir()) == before);

    project.ok(["-chdir=envs/dev", "bump"]).says("1.2.0 is ruled out by \"!= 1.2.0\"");
    assert_eq!(
        project.read("modules/shared/main.tf"),
        registry.fill(&shared("~> 1.1.5, != 1.2.0"))
    );
    for root in ["dev", "prod"] {
        assert_eq!(locked(&project, root), "1.1.5 1.0.0");
        project.ok([&format!("-chdir=envs/{root}"), "plan"]);
        project.ok([&format!("-chdir=envs/{root}"), "init", "--locked"]);
    }
    assert_eq!(locked(&project, "capped"), "1.0.0");
    project.ok(["bump"]).says("ruled out by \"<= 1.1.0\"").never_says("capped/main.tf");
    assert_eq!(locked(&project, "capped"), "1.1.0");
    project.ok(["bump"]).says("Nothing to bump");
}

#[test]
fn providers_move_in_every_module_that_constrains_them_and_links_stay_links() {
    let registry = Registry::start();
    registry.publish_notes("1.0.0");
    let hcl = "terraform {\n  required_providers {\n    \
               notes = { version = \"~>1.0\", source = \"$HOST/acme/notes\" }\n  }\n}\n";
    let json = r#"{"terraform": {"required_providers":
        {"n": {"source": "$HOST/acme/notes", "version": "\u003e= 1, \u003c 2"}}}}"#;
    let project = repository(&registry, &[("versions", hcl), ("lib/main.tf.json", json)]);
    for root in ["envs/a", "envs/b"] {
        project.write(format!("{root}/main.tf"), "module \"lib\" { source = \"../../lib\" }");
        symlink("../../versions", project.path(root).join("versions.tf")).unwrap();
        let chdir = format!("-chdir={root}");
        project.ok([&chdir, "grant", &registry.address("acme/notes"), "--requested"]);
        project.ok([&chdir, "init"]);
    }
    registry.publish_notes("2.1.0");
    project.ok(["bump"]).says("pass --major").says("Nothing to bump");
    project.ok(["-chdir=envs/a", "bump", "--major"]).says("1.0.0 -> 2.1.0");
    assert_eq!(project.read("versions"), registry.fill(&hcl.replace("1.0", "2.1")));
    assert_eq!(project.read("lib/main.tf.json"), registry.fill(&json.replace("c 2", "c 3")));
    assert!(project.path("envs/a/versions.tf").is_symlink());
    assert_eq!([locked(&project, "a"), locked(&project, "b")], ["2.1.0"; 2]);
    project.ok(["-chdir=envs/b", "init", "--locked"]);
}

#[test]
fn git_tags_move_by_ref_and_by_constraint() {
    let (module, source) = tagged_module(&["v1.0.0"]);
    let main = |tag| {
        format!(
            "module \"a\" {{ source = \"{source}?ref={tag}&depth=1\" }} # ref=v1.0.0\n\
             module \"b\" {{\n  source = \"{source}\"\n  version = \"~> 1.0\"\n}}\n\
             output \"said\" {{ value = \"${{module.a.said}} ${{module.b.said}}\" }}\n"
        )
    };
    let project = repository(&Registry::start(), &[("envs/dev/main.tf", &main("v1.0.0"))]);
    module.edit("main.tf", "v1.0.0", "newer").write("CHANGELOG.md", "## v1.1.0\nFaster");
    module.commit(&["v1.1.0", "other/v1.9.0", "nightly"]);
    project.ok(["outdated"]).says(format!("module.a {source} 1.0.0 1.0.0 1.1.0"));
    project.ok(["bump", "--dry-run"]).says("Faster").says("It has not changed");

    project.write("wardian.toml", "[bump]\nminimum_age = \"1s\"");
    project.ok(["bump"]).says("has no date").says("Nothing to bump");
    project
        .write("wardian.toml", "[bump]\nminimum_age = \"1s\"\nallow_undated = true")
        .ok(["bump"]);
    assert_eq!(project.read("envs/dev/main.tf"), main("v1.1.0"));
    project.ok(["-chdir=envs/dev", "init", "--locked"]);
    project.ok(["-chdir=envs/dev", "plan"]).says("newer newer");
    project.ok(["bump", &source, "--to=v1.0.0"]);
    assert_eq!(locked(&project, "dev"), "1.0.0 1.0.0");
}

#[test]
fn a_failing_root_keeps_its_files_and_stops_no_other() {
    let registry = Registry::start();
    publish(&registry, APP, &["1.0.0"]);
    let main = call("app", APP, "1.0.0");
    let roots = ["envs/a/main.tf", "envs/b/main.tf", "envs/c/main.tf", "unlocked/main.tf"];
    let project = repository(&registry, &roots.map(|path| (path, &*main)));
    project.write("envs/a/wardian.lock", "<<<<<<< ours").write("envs/b/more.tf", "output {");
    publish(&registry, APP, &["1.1.0"]);
    project.fails(["bump"]).says("merge conflict markers").says("In the root module envs/b");
    let changed = project.git([
        "diff",
        "--name-only",
        "--",
        "envs/a/main.tf",
        "envs/b",
        "envs/c",
        "unlocked",
    ]);
    assert_eq!(changed, "envs/c/main.tf\nenvs/c/wardian.lock\nunlocked/main.tf");
    assert!(!project.has("unlocked/wardian.lock"));
}

#[test]
fn lock_only_follows_an_edit_that_someone_else_made() {
    let registry = Registry::start();
    publish(&registry, APP, &["1.0.0"]);
    publish(&registry, NET, &["1.0.0"]);
    let main = call("app", APP, "1.0.0") + &call("net", NET, "~> 1");
    let project = repository(&registry, &[("envs/dev/main.tf", &main)]);
    publish(&registry, APP, &["1.1.0"]);
    publish(&registry, NET, &["1.1.0"]);
    project.edit("envs/dev/main.tf", "\"1.0.0", "\"1.1.0").ok(["bump", "--lock-only"]);
    assert_eq!(locked(&project, "dev"), "1.1.0 1.0.0");
}

#[test]
fn a_lock_that_is_a_link_stays_one() {
    let registry = Registry::start();
    publish(&registry, APP, &["1.0.0"]);
    let project = repository(&registry, &[("envs/dev/main.tf", &call("app", APP, "~> 1.0"))]);
    let lock = project.path("envs/dev/wardian.lock");
    std::fs::rename(&lock, project.path("shared.lock")).unwrap();
    symlink("../../shared.lock", &lock).unwrap();
    publish(&registry, APP, &["1.1.0"]);
    project.ok(["bump"]).says("Wrote shared.lock");
    assert!(lock.is_symlink());
    assert_eq!(locked(&project, "dev"), "1.1.0");
}
