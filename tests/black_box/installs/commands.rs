//! `get`, `verify`, `tree`, `sbom` and `vendor`.

use rustix::process::Signal;
use serde_json::json;
use wardian_tests::modules::{calling, saying};
use wardian_tests::{Project, Registry};

use super::applied;

/// A root that reaches a git module through a local module and a signed one.
fn nested(registry: &Registry, repository: &Project) -> Project {
    let inner = calling("said", &repository.git_source("?ref=v1.0.0"), "");
    registry.publish_module("acme/app/any", "1.2.0", &[("main.tf", &inner)]);
    registry.publish_module("acme/other/any", "1.0.0", &[("main.tf", &saying("other"))]);
    let calls = calling("near", "./near", "") + &calling("other", "$HOST/acme/other/any", "");
    let project = registry.project(&calls);
    let app = calling("said", &registry.address("acme/app/any"), "version = \"~> 1.0\"");
    project.write("near/main.tf", app + "resource \"random_pet\" \"a\" {}\n");
    project
}

#[test]
fn get_needs_no_provider_or_backend_and_verify_sees_each_change() {
    let (registry, repository) = (Registry::start(), Project::tagged(&["v1.0.0"]));
    let project = nested(&registry, &repository);
    let providers = "required_providers {\n x = { source = \"127.0.0.1:1/acme/x\" }\n}";
    project.write("stock.tf", format!("terraform {{\nbackend \"oss\" {{}}\n{providers}\n}}\n"));
    project.fails(["verify"]).says("is not locked");
    project.ok(["get"]);
    project.ok(["verify"]).says("Verified 3");

    project.write(".terraform/modules/other/extra.tf", "");
    project.fails(["verify"]).says("extra.tf was added");
    project.ok(["get", "--locked"]).says("installed again");
    project.edit(".terraform/modules/modules.json", ".terraform/modules/other", "elsewhere");
    project.fails(["verify"]).says("A stock client would use other modules").says("other");
}

#[test]
fn tree_and_sbom_show_why_each_package_is_there() {
    let (registry, repository) = (Registry::start(), Project::tagged(&["v1.0.0"]));
    let project = nested(&registry, &repository);
    project.ok(["init"]);
    let (git, app) = (repository.git_source(""), registry.address("acme/app/any"));
    let tree = project.ok(["tree"]).says(format!("{app} 1.2.0 (signed, for \"~> 1.0\")"));
    tree.says(format!("{git} 1.0.0 (unsigned")).says("random (built in)").says("acme/other");
    let why = project.ok(["tree", "--why", &git]).says("module.near").says("near/main.tf:1");
    why.never_says("acme/other").never_says("random");
    project.fails(["tree", "--why", "acme/absent/any"]).says("No such dependency");

    let bom = project.ok(["sbom"]).json();
    assert_eq!((&bom["bomFormat"], &bom["specVersion"]), (&json!("CycloneDX"), &json!("1.6")));
    let (components, edges) = (bom["components"].as_array().unwrap(), &bom["dependencies"]);
    let named = |name: &str| components.iter().find(|it| it["name"] == name).unwrap();
    let edge = json!({ "ref": named(&app)["bom-ref"], "dependsOn": [named(&git)["bom-ref"]] });
    assert!(components.len() == 4 && edges.as_array().unwrap().contains(&edge), "{bom:#}");
    let hash = named(&git)["hashes"][0]["content"].as_str().unwrap();
    assert!(project.read("wardian.lock").contains(&format!("sha256:{hash}\"")));
}

#[test]
fn providers_of_both_kinds_are_vendored() {
    let mut registry = Registry::start();
    let platform =
        format!("linux_{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" });
    registry.publish_native("plain", "1.0.0", &[(&platform, b"program")]);
    registry.publish_notes("1.0.0");
    let needs = ["plain", "notes"].map(|it| format!("{it} = {{ source = \"$HOST/acme/{it}\" }}\n"));
    let project = registry
        .project(&format!("terraform {{\nrequired_providers {{\n{}}}\n}}\n", needs.concat()));
    project.ok(["grant", &registry.address("acme/notes"), "--requested"]);
    project.ok(["vendor"]);
    registry.stop(Signal::TERM);
    let run = project.forget_packages().ok(["init", "--offline", "--locked"]);
    run.says("acme/notes 1.0.0 (installed").says("acme/plain 1.0.0 (installed");
}

#[test]
fn a_vendored_project_needs_no_registry_and_no_store() {
    let (mut registry, repository) = (Registry::start(), Project::tagged(&["v1.0.0"]));
    let project = nested(&registry, &repository);
    project.ok(["vendor"]);
    project.ok(["vendor", "--locked"]);
    registry.stop(Signal::TERM);
    drop(repository);
    project.forget_packages().ok(["init", "--offline", "--locked"]);
    applied(&project).says("near = \"v1.0.0\"");
    project.ok(["verify"]);
    project.write("wardian-vendor/modules/other/main.tf", "");
    project.fails(["verify"]).says("wardian-vendor/modules/other/main.tf was changed");
}
