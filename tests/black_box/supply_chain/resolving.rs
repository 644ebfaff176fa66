use std::process::Stdio;

use rustix::process::Signal;
use wardian_tests::{Project, Registry, Run};

use super::fixtures::{APP, Impostor, calling_app, publish_app, saying};

fn call(name: &str, source: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n}}\n")
}

#[test]
fn the_highest_match_is_locked_until_an_upgrade() {
    let registry = Registry::start();
    publish_app(&registry, &["1.2.0", "1.10.0", "1.11.0-rc.1", "2.0.0"]);
    let project = registry.project(&calling_app("~> 1.2"));
    project.refuses(["plan"]).says("module.app").says("wardian init");
    project.ok(["init"]).says("1.10.0 (installed)");
    let lock = project.read("wardian.lock");

    publish_app(&registry, &["1.12.0"]);
    project.forget_packages();
    project.ok(["init"]).never_says("Wrote").never_says("First use");
    assert_eq!(project.read("wardian.lock"), lock);
    project.ok(["plan"]).says("said = \"1.10.0\"");
    project.ok(["init", "-upgrade"]).says("1.10.0 -> 1.12.0");
    project.ok(["plan"]).says("said = \"1.12.0\"");

    project.edit("main.tf", "~> 1.2", "1.11.0-rc.1");
    project.refuses(["plan"]).says("locked at 1.12.0").says("wardian init");
    project.ok(["init"]).says("1.12.0 -> 1.11.0-rc.1");
}

#[test]
fn no_matching_version_names_the_constraint_and_what_exists() {
    let registry = Registry::start();
    publish_app(&registry, &["1.0.0", "1.1.0"]);
    let project = registry.project(&calling_app(">= 2.0"));
    let run = project.refuses(["init"]).says("No matching version").says("main.tf");
    run.says("\">= 2.0\" from module.app").says("1.1.0, 1.0.0");
    project.edit("main.tf", ">= 2.0", "^1.0").refuses(["init"]).says("^1.0");
    project.write("main.tf", registry.fill(&call("app", "$HOST/acme/typo/any")));
    project.refuses(["init"]).says("there is no module acme/typo/any").says("main.tf");
}

#[test]
fn calls_are_followed_through_packages_and_subdirectories() {
    let registry = Registry::start();
    let leaf = "output \"said\" { value = \"${file(\"${path.module}/word\")} ${path.module}\" }";
    let files = [("modules/leaf/main.tf", leaf), ("modules/leaf/word", "deep")];
    registry.publish_module("acme/base/any", "1.0.0", &files);
    let relay = |source| call("next", source) + "output \"said\" { value = module.next.said }";
    let (top, inner) = (relay("./a/inner"), relay("../../b"));
    let last = relay("$HOST/acme/base/any//modules/leaf");
    let files = [("main.tf", &*top), ("a/inner/main.tf", &inner), ("b/main.tf", &last)];
    registry.publish_module(APP, "1.0.0", &files);

    let project = registry.project(&calling_app("1.0.0"));
    project.ok(["init"]);
    let lock = project.read("wardian.lock");
    let entries: Vec<_> = lock.lines().filter(|line| line.starts_with('[')).collect();
    assert_eq!(entries, ["[modules.app]", "[modules.\"app.next.next.next\"]"]);
    project.ok(["plan"]).says("deep .terraform/modules/app.next.next.next/modules/leaf");

    project.write("main.tf", registry.fill(&call("app", "$HOST/acme/base/any//modules/none")));
    project.refuses(["init"]).says("no configuration files in \"modules/none\"");
    project.write("main.tf", "").ok(["init"]);
    assert_eq!(std::fs::read_dir(project.path(".terraform/modules")).unwrap().count(), 0);
}

#[test]
fn a_package_that_calls_itself_is_a_cycle() {
    let registry = Registry::start();
    let main = call("left", "$HOST/acme/app/any") + &call("right", "$HOST/acme/app/any");
    registry.publish_module(APP, "1.0.0", &[("main.tf", &main)]);
    let project = registry.project(&call("app", "$HOST/acme/app/any"));
    project.refuses(["init"]).says("module.app.module.left leads back to");
}

#[test]
fn locked_fails_on_any_difference_and_says_which() {
    let registry = Registry::start();
    publish_app(&registry, &["1.0.0", "2.0.0"]);
    let main = registry.fill(&calling_app("~> 1.0"));
    let project = registry.project(&main);
    project.refuses(["init", "--locked"]).says("is not locked");
    project.ok(["init"]);
    project.forget_packages();
    project.ok(["init", "--locked"]);

    for (changed, reason) in [
        (main.replace("~> 1.0", "~> 2.0"), "locked at 1.0.0, which does not meet \"~> 2.0\""),
        (main.replace(APP, "acme/other/any"), "but now calls"),
        (main.clone() + "resource \"null_resource\" \"a\" {}", "hashicorp/null is not locked"),
        (String::new(), "module app is locked, but no longer used"),
    ] {
        project.write("main.tf", changed).refuses(["init", "--locked"]).says(reason);
    }
}

#[test]
fn a_warm_store_needs_no_registry() {
    let mut registry = Registry::start();
    publish_app(&registry, &["1.0.0"]);
    let project = registry.project(&calling_app("~> 1.0"));
    project.refuses(["init", "--offline"]).says("is not in the store");
    project.ok(["init"]);
    registry.stop(Signal::TERM);

    std::fs::remove_dir_all(project.path(".terraform")).unwrap();
    project.refuses(["plan"]).says("locked, but not installed");
    project.ok(["init", "--locked"]);
    std::fs::remove_file(project.path("wardian.lock")).unwrap();
    project.refuses(["init"]).says("Cannot reach the registry").says(&registry.host);
    project.ok(["init", "--offline"]);
    project.ok(["plan"]).says("1.0.0");
}

#[test]
fn many_inits_can_share_a_store_and_a_project() {
    let registry = Registry::start();
    publish_app(&registry, &["1.0.0"]);
    let project = registry.project(&calling_app("1.0.0"));
    let roots = ["a", "b", "c", "d"];
    let start = |root: &&str| {
        let mut init = project.command([&format!("-chdir={root}"), "init"]);
        init.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for root in roots {
        project.write(format!("{root}/main.tf"), project.read("main.tf"));
    }
    for init in roots.iter().cycle().take(16).map(start).collect::<Vec<_>>() {
        Run::from(init.wait_with_output().unwrap()).exits(0);
    }
    for root in roots {
        project.ok([&format!("-chdir={root}"), "plan"]).says("1.0.0");
    }
}

#[test]
fn the_data_directory_can_be_moved() {
    let registry = Registry::start();
    publish_app(&registry, &["1.0.0"]);
    let project = registry.project(&calling_app("1.0.0"));
    for command in ["init", "plan"] {
        Run::of(project.command([command]).env("TF_DATA_DIR", "../data dir")).exits(0);
    }
    assert!(project.has("../data dir/modules/app/main.tf") && !project.has(".terraform"));
}

#[test]
fn other_sources_are_refused_with_no_request() {
    let server = Impostor::start();
    let project = server.project("");
    let requests = server.requests();
    for source in ["hg::http://$HOST/a", "modules/app"] {
        project.write("main.tf", call("app", &source.replace("$HOST", &server.host)));
        project.refuses(["init"]).says("Unsupported module source").says("main.tf");
    }
    assert_eq!(server.requests(), requests);
}

#[test]
fn with_nothing_to_fetch_init_is_optional_and_takes_the_usual_flags() {
    let project = Project::with_main(call("local", "./local"));
    project.write("local/main.tf", saying("hello"));
    project.ok(["plan"]);
    let flags = "init -input=false -no-color -backend=false -get=true -upgrade=false -reconfigure \
                 -lock=false -lock-timeout=5s -lockfile=readonly";
    project.ok(flags.split(' '));
    assert!(!project.has("wardian.lock") && !project.has(".terraform"));
    project.refuses(["init", "-backend-config=path=x"]).says("-backend-config");
}

#[test]
fn a_flawed_lock_stops_every_command() {
    let project = Project::with_main("");
    for (lock, reason) in [
        ("version = 1\n<<<<<<< HEAD\n", "wardian.lock:2: there are merge conflict markers"),
        ("version = 99\n", "needs a newer Wardian"),
        ("version = 1\n[modules.app\n", "wardian.lock:2"),
    ] {
        project.write("wardian.lock", lock);
        project.refuses(["init"]).says(reason);
        project.refuses(["plan"]).says(reason);
    }
}
