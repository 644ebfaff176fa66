use std::fs;

use wardian_tests::modules::{calling, saying};
use wardian_tests::{Project, Run};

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
