//! The `kubernetes` provider, installed from a registry, against a real API server.

mod login;
mod manual;
mod sets;
mod single;
mod waits;

use wardian_tests::{Cluster, Project, Registry, Run, repository};

const APPLY: [&str; 3] = ["apply", "-auto-approve", "-no-color"];
const PLAN: [&str; 2] = ["plan", "-no-color"];
const UNCHANGED: [&str; 2] = ["plan", "-detailed-exitcode"];
const DESTROY: [&str; 2] = ["destroy", "-auto-approve"];

const REQUIRES: &str = r#"
terraform {
  required_providers {
    kubernetes = { source = "$HOST/acme/kubernetes" }
  }
}"#;

const GRANTS: &str = r#"
[providers."$HOST/acme/kubernetes"]
hosts = ["$SERVER"]
secrets.cluster = { kubeconfig = { path = "../kubeconfig" } }
plan_requests = [{ method = "PATCH", path = "/**", query = { dryRun = "All" } }]
"#;

/// A project with the provider installed, and these resources in `app.tf`.
fn project(resources: &str) -> Project {
    let (cluster, registry) = (Cluster::shared(), Registry::start());
    let component = repository().join("plugins/kubernetes/kubernetes.wasm");
    registry.publish(&component, "acme/kubernetes", "0.1.0");
    let project = registry.project(REQUIRES);
    project.write("../kubeconfig", cluster.kubeconfig(&format!("token: {}", Cluster::TOKEN)));
    project.write("wardian.toml", registry.fill(GRANTS).replace("$SERVER", &cluster.url));
    project.write("app.tf", resources).ok(["init"]);
    project
}

/// A project that applies `app.yaml` as a set, with these further arguments.
fn set_project(arguments: &str, yaml: &str) -> Project {
    let project = project(&format!(
        r#"resource "kubernetes_manifests" "app" {{
             yaml = file("app.yaml")
             {arguments}
           }}"#
    ));
    project.write("app.yaml", yaml);
    project
}

fn config_map(name: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{a: one}}}}\n"
    )
}

#[track_caller]
fn kubectl(line: &str) -> Run {
    Cluster::shared().kubectl(line).exits(0)
}

#[track_caller]
fn field(object: &str, path: &str) -> String {
    kubectl(&format!("get {object} -o jsonpath={{{path}}}")).stdout
}

fn exists(object: &str) -> bool {
    !kubectl(&format!("get {object} --ignore-not-found -o name")).stdout.is_empty()
}

/// The keys of the objects in the state of a project with one set.
fn recorded(project: &Project) -> Vec<String> {
    let objects = &project.state()["resources"][0]["instances"][0]["attributes"]["objects"];
    objects.as_object().unwrap().keys().cloned().collect()
}
