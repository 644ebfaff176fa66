//! The pages of the manual whose commands need other programs.

use std::os::unix::fs::symlink;
use std::{env, fs};

use wardian_tests::http_server::Authority;
use wardian_tests::manual::Reader;
use wardian_tests::{AwsProject, Bucket, Postgres, Project, Registry, Replica, Run, platform};

use crate::stock_clients::stock_provider;

fn use_shared_backend(reader: &mut Reader, bucket_in_page: &str) {
    let (database, bucket) = (Postgres::create(), Bucket::create());
    reader.swap("postgres://wardian@db/wardian", database.url()).swap(bucket_in_page, bucket.url());
    for (name, value) in bucket.environment() {
        reader.set(name, value);
    }
}

/// Writes `chain.pem` and `key.pem`, and has the reader's programs trust them.
fn issue_certificate(reader: &mut Reader, project: &Project) {
    let authority = Authority::new();
    let (chain, key) = authority.issue();
    project.write("chain.pem", chain).write("key.pem", key).write("ca.pem", authority.pem());
    reader.set("SSL_CERT_FILE", project.path("ca.pem"));
}

fn is_ready(replica: &Replica) -> bool {
    replica.request("GET /readyz", &[], b"").0 == 200
}

#[test]
fn registry() {
    let project = Project::new();
    let mut reader = Reader::of("docs/registry.md", &project);
    issue_certificate(&mut reader, &project);
    reader.swap("0.0.0.0:443", "127.0.0.1:0").swap("0.0.0.0:8420", "127.0.0.1:0");
    let secure = reader.serve("--tls-cert");
    reader.registry_at(&secure.host).run("wardian login").says("Logged in");
    assert!(is_ready(&reader.serve("--client-header")));
    use_shared_backend(&mut reader, "s3://archives");
    assert!(is_ready(&reader.serve("--database")));
}

#[test]
fn backup() {
    let (registry, project) = (Registry::start(), Project::new());
    registry.publish_module("acme/vpc/aws", "1.0.0", &[("main.tf", "")]);
    let mut reader = Reader::of("docs/backup.md", &project).using(&registry);
    reader.run("/backups/monday");
    assert!(reader.system_path("/backups/monday/backup.json").exists());
    reader.run("wardian-registry gc");
    use_shared_backend(&mut reader, "s3://wardian");
    reader.run("wardian-registry import");
}

#[test]
fn installs() {
    let registry = Registry::start();
    registry.publish_module("acme/subnets/aws", "2.0.1", &[("main.tf", "")]);
    let call = r#"module "subnets" { source = "$HOST/acme/subnets/aws" }"#;
    registry.publish_module("acme/vpc/aws", "1.2.0", &[("main.tf", call)]);
    let main = r#"module "network" { source = "$HOST/acme/vpc/aws" }
                  resource "null_resource" "a" {}"#;
    let project = registry.project(main);
    let mut reader = Reader::of("docs/installs.md", &project).using(&registry);
    let mirror = env::var_os("TF_CLI_CONFIG_FILE").unwrap();
    for command in ["init", "vendor"] {
        let mut command = project.use_stock_builds().command([command]);
        Run::of(command.env("TF_CLI_CONFIG_FILE", &mirror)).exits(0);
    }
    reader.set("TF_CLI_CONFIG_FILE", mirror).run("wardian get --locked").says("1 to add");
    reader.run("wardian tree").says("module.subnets");

    for words in ["--offline", "-plugin-dir"] {
        fs::remove_dir_all(project.path(".terraform")).unwrap();
        project.ok(["cache", "prune", "--all"]);
        reader.run(words).says("initialized");
    }
}

#[test]
fn stock_clients() {
    let registry = Registry::start();
    let project = &registry.publisher;
    let mut reader = Reader::of("docs/stock-clients.md", project).using(&registry);
    let (_, program) = stock_provider();
    let release = project.write_native("dns", "1.4.0", &[(&platform(), &program)]);
    symlink(release, project.path("dist")).unwrap();
    reader.run("wardian publish").says("acme/dns 1.4.0");

    registry.publish_notes("1.0.0");
    project.ok(["namespace", "make-public", &registry.address("acme")]);
    issue_certificate(&mut reader, project);
    let flags = ["--tls-cert=chain.pem".to_owned(), "--tls-key=key.pem".to_owned()];
    symlink(registry.data(), project.path("data")).unwrap();
    let secure = Replica::start(&registry.backend, &project.dir(), "127.0.0.1:0", &flags);
    let main = format!(
        "terraform {{\nrequired_providers {{ notes = {{ source = \"{}/acme/notes\" }} }}\n}}\n\
         resource \"notes_note\" \"a\" {{\nname = \"a\"\ncontent = \"one\"\n}}\n",
        secure.host
    );
    project.write("main.tf", main);
    reader.registry_at(&secure.host).run("tofu apply");
    assert_eq!(project.read("notes/a"), "one");
}

#[test]
fn stock_providers() {
    let aws = AwsProject::of(Project::with_main(r#"data "aws_caller_identity" "me" {}"#));
    let project = &aws.project;
    for file in ["wardian.toml", "wardian.lock"] {
        fs::remove_file(project.path(file)).unwrap();
    }
    project.ok(["grant", "hashicorp/aws", "--host", &aws.moto.endpoint()]);
    let mut reader = Reader::of("docs/stock-providers.md", project);
    reader.set_like(&aws.command("wardian", &[])).run("--requested").says("Read complete");
}

#[test]
fn operations() {
    let project = Project::new();
    let host = r#"resource "terraform_data" "a" {}
                  output "ansible_inventory" { value = { hosts = { router = {} } } }"#;
    project.write("envs/prod/main.tf", host).write(".gitignore", ".terraform").commit(&[]);
    project.git(["update-ref", "refs/remotes/origin/main", "HEAD"]);
    let mut reader = Reader::of("docs/operations.md", &project);
    reader.run("run --all").says("1 destroyed");
    reader.attempt("wardian drift").exits(2).says("Not yet applied");

    project.ok(["-chdir=envs/prod", "apply", "-auto-approve"]);
    let play = "- { hosts: all, connection: local, gather_facts: false, tasks: [debug: {}] }";
    project.write("site.yml", play);
    reader.set("LC_ALL", "C.UTF-8").run("ansible-playbook").says("ok: [router]");
}
