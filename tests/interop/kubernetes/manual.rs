//! The commands of `docs/kubernetes.md`.

use std::os::unix::fs::symlink;

use wardian_tests::manual::Reader;
use wardian_tests::{Registry, Run, repository};

use super::{kubectl, project};

#[test]
fn the_page_publishes_renders_and_imports() {
    let project = project(
        r#"resource "kubernetes_manifest" "web" {
             manifest = { apiVersion = "apps/v1", kind = "Deployment", metadata = { name = "web" } }
           }
           resource "kubernetes_manifests" "web" { yaml = file("web.yaml") }"#,
    );
    let registry = Registry::start();
    let mut reader = Reader::of("docs/kubernetes.md", &project).using(&registry);
    symlink(repository().join("plugins"), project.path("plugins")).unwrap();
    project.ok(["key", "generate"]);
    reader.run("wardian publish").says("Published");

    // Other tests share the cluster.
    reader.swap("shop", "manual-shop");
    Run::of(project.program("helm").args(["create", "chart"])).exits(0);
    reader.run("helm template");
    kubectl("create namespace manual-shop");
    kubectl("create deployment web --namespace manual-shop --image absent --replicas 0");
    kubectl("create service clusterip web --namespace manual-shop --clusterip None");
    reader.run("wardian import");
    project.ok(["state", "list"]).says("kubernetes_manifest.web kubernetes_manifests.web");
}
