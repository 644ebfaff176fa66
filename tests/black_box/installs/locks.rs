use std::fs;

use wardian_tests::modules::{calling, saying};
use wardian_tests::{Project, Registry, Run};

use super::applied;

#[test]
fn locked_says_what_differs_and_is_the_default_in_ci() {
    let repository = Project::tagged(&["v1.0.0", "v1.1.0"]);
    let main = calling("app", &repository.git_source("?ref=v1.0.0"), "");
    let project = Project::with_main(&main);
    let in_ci = |value, args: &[&str]| Run::of(project.command(args).env("CI", value));
    in_ci("true", &["init"]).exits(0).says("Wrote wardian.lock");
    for (changed, reason) in [
        (
            main.replace("v1.0.0", "v1.1.0"),
            "module.app is locked at 1.0.0, but now asks for v1.1.0",
        ),
        (main.replace("/project", "/other"), "but now calls"),
        (main.replace("app", "new"), "is not locked"),
        (String::new(), "module app is locked, but no longer used"),
    ] {
        project.write("main.tf", changed).refuses(["init", "--locked"]).says(reason);
        in_ci("1", &["get"]).exits(1).says(reason);
    }
    in_ci("true", &["init", "--locked=false"]).exits(0);
    project.write("main.tf", &main);
    in_ci("false", &["init"]).exits(0);
    project.refuses(["init", "--upgrade", "module.typo"]).says("No such dependency");
}

#[test]
fn branches_that_change_neighbouring_entries_merge() {
    let repository = Project::tagged(&["v1.0.0", "v1.1.0"]);
    let call = |name, tag| calling(name, &repository.git_source(&format!("?ref={tag}")), "");
    let project = Project::new();
    project.write(".gitignore", ".terraform\n");
    let commit = |calls: &[(&'static str, &'static str)]| {
        for (name, tag) in calls {
            project.write(format!("{name}.tf"), call(*name, *tag));
        }
        project.ok(["init"]);
        project.commit(&[]);
    };
    commit(&[("b", "v1.0.0"), ("c", "v1.0.0")]);
    project.git(["branch", "other"]);
    commit(&[("b", "v1.1.0"), ("d", "v1.0.0")]);
    project.git(["checkout", "other"]);
    commit(&[("a", "v1.0.0"), ("c", "v1.1.0")]);
    project.git(["merge", "--no-edit", "-"]);
    project.ok(["init", "--locked"]);
    applied(&project).says("b = \"v1.1.0\" c = \"v1.1.0\"");
}

#[test]
fn an_override_uses_a_checkout_and_leaves_the_lock_alone() {
    let (repository, helper) = (Project::tagged(&["v1.0.0"]), Project::tagged(&["v7.0.0"]));
    let project = Project::with_main(calling("app", &repository.git_source("?ref=v1.0.0"), ""));
    project.ok(["init"]);
    let lock = project.read("wardian.lock");
    project.write("../checkout/main.tf", calling("said", &helper.git_source(""), ""));
    let overrides = format!("[modules]\n\"{}\" = \"../checkout\"\n", repository.git_source(""));
    project.write("wardian.override.toml", overrides);

    project.refuses(["init", "--locked"]).says("Local overrides are not allowed");
    project.refuses(["plan"]).says("wardian init");
    applied(&project).says("app = \"v7.0.0\"").says("Local overrides are in use");
    project.write("../checkout/main.tf", saying("edited")).ok(["plan"]).says("edited");
    project.refuses(["verify"]).says("Local overrides are not allowed");
    assert_eq!(project.read("wardian.lock"), lock);

    fs::remove_file(project.path("wardian.override.toml")).unwrap();
    project.ok(["init", "--locked"]);
    applied(&project).says("app = \"v1.0.0\"");
}

/// Commits `base`, then `ours` and `theirs` on a branch each, and merges those. The lock conflicts.
fn conflict(project: &Project, style: &str, [base, ours, theirs]: [&dyn Fn(); 3]) {
    let commit = |change: &dyn Fn()| {
        change();
        project.ok(["init"]);
        project.commit(&[]);
    };
    project.write(".gitignore", ".terraform\n");
    commit(base);
    project.git(["branch", "other"]);
    commit(theirs);
    project.git(["checkout", "other"]);
    commit(ours);
    let mut git = project.program("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c"]);
    git.arg(format!("merge.conflictStyle={style}")).args(["merge", "-"]);
    Run::of(&mut git).exits(1).says("conflict in wardian.lock");
}

#[test]
fn init_merges_entries_that_two_branches_added_at_one_place() {
    let repository = Project::tagged(&["v1.0.0", "v1.1.0"]);
    for style in ["merge", "diff3"] {
        let project = Project::new();
        let call = |name, reference| {
            let source = repository.git_source(&format!("?ref={reference}"));
            project.write(format!("{name}.tf"), calling(name, &source, ""));
        };
        repository.write("main.tf", saying("locked")).commit(&[]);
        let sides: [&dyn Fn(); 3] =
            [&|| call("a", "v1.0.0"), &|| call("b", "v1.1.0"), &|| call("c", "main")];
        conflict(&project, style, sides);
        repository.write("main.tf", saying("later")).commit(&[]);
        project.write("wardian.lock", project.read("wardian.lock").replace('\n', "\r\n"));

        project.refuses(["init", "--locked"]).says("merge conflict markers");
        Run::of(project.command(["init"]).env("CI", "1")).exits(1).says("merge conflict markers");
        project.refuses(["plan"]).says("merge conflict markers");
        project.ok(["init"]).says("Merged both sides").says("Wrote wardian.lock");
        project.ok(["init", "--locked"]);
        applied(&project).says("b = \"v1.1.0\" c = \"locked\"");
    }
}

#[test]
fn the_configuration_decides_between_two_versions_and_both_stay_pinned() {
    let registry = Registry::start();
    for version in ["1.0.0", "1.1.0", "1.1.5", "1.2.0"] {
        registry.publish_module("acme/app/any", version, &[("main.tf", &saying(version))]);
    }
    let (project, source) = (registry.project(""), registry.address("acme/app/any"));
    let ask = |constraint: &str| {
        project.write("main.tf", calling("app", &source, &format!("version = {constraint:?}")));
    };
    conflict(&project, "merge", [&|| ask("1.0.0"), &|| ask("1.1.0"), &|| ask("1.2.0")]);
    let lock = project.read("wardian.lock");
    for (constraint, kept) in [("~> 1.0", "1.2.0"), ("~> 1.1.0", "1.1.0")] {
        ask(constraint);
        project.write("wardian.lock", &lock).ok(["init"]).says(format!("app; {kept} is kept"));
    }

    let digest = &lock[lock.find("sha256:").unwrap()..][..71];
    project.write("wardian.lock", lock.replace(digest, &format!("sha256:{}", "0".repeat(64))));
    project.refuses(["init"]).says("Package does not match the lock");
    project.write("wardian.lock", lock.replace("1.2.0", "1.1.0"));
    project.refuses(["init"]).says("disagree about module app");
    let signer = lock.lines().find(|line| line.starts_with("signer")).unwrap();
    let other = format!("signer = \"ed25519:{}\"", "ab".repeat(32));
    let keys = lock.replace(signer, "").replace("=======", &format!("{signer}\n=======\n"));
    project.write("wardian.lock", keys.replace(">>>>>>>", &format!("{other}\n>>>>>>>")));
    project.refuses(["init"]).says("disagree about the key of");
}

#[test]
fn a_link_to_a_lock_is_kept_and_no_other_is_written_through() {
    let repository = Project::tagged(&["v1.0.0", "v1.1.0"]);
    let project = Project::with_main(calling("app", &repository.git_source("?ref=v1.0.0"), ""));
    let lock = project.path("wardian.lock");
    let link_to = |target| std::os::unix::fs::symlink(target, &lock).unwrap();
    link_to("../absent");
    project.ok(["init"]);
    assert!(!project.has("../absent"));

    fs::rename(&lock, project.path("../shared.lock")).unwrap();
    link_to("../shared.lock");
    project.edit("main.tf", "v1.0.0", "v1.1.0").ok(["init"]);
    assert!(lock.is_symlink() && project.read("../shared.lock").contains("v1.1.0"));

    project.write("../shared.lock", "").fails(["init"]).says("wardian.lock");
    assert_eq!(project.read("../shared.lock"), "");
}
