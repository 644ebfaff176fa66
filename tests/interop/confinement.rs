//! Real stock providers, confined, with no more set-up than `grant --requested`.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Cluster, Moto, Project, Registry, Run};

const APPLY: &[&str] = &["apply", "-auto-approve"];

const WHO_AM_I: &str = r#"
provider "aws" {
  profile                    = "team"
  skip_requesting_account_id = true
}
data "aws_caller_identity" "me" {}
output "account" { value = data.aws_caller_identity.me.account_id }
"#;

/// A project with one stock provider. Names are never looked up, since all but loopback goes to a
/// proxy that refuses.
struct Stock {
    project: Project,
    proxy: HttpServer,
    variables: Vec<(&'static str, String)>,
}

impl Stock {
    /// conda-forge's packages put a mirror beside their directory on the `PATH`.
    fn new(name: &str, project: Project) -> Self {
        let path = env::var_os("PATH").unwrap();
        let mut mirrors = env::split_paths(&path).map(|dir| dir.with_file_name("plugins"));
        let mirror =
            mirrors.find(|it| it.join("registry.terraform.io/hashicorp").join(name).is_dir());
        let mirror = format!("filesystem_mirror {{ path = {:?} }}", mirror.expect("see .ci/run"));
        project.write("../user/.terraformrc", format!("provider_installation {{\n{mirror}\n}}\n"));
        Self { project, proxy: HttpServer::start(|_| Reply::new(403)), variables: Vec::new() }
    }

    fn granted(name: &str, main: &str) -> Self {
        let stock = Self::new(name, Project::with_main(main));
        stock.run(&["grant", &format!("hashicorp/{name}"), "--requested"]).exits(0);
        stock.run(&["init"]).exits(0);
        stock
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.project.command(args);
        let path =
            format!("{}:{}", self.project.path("../user/bin").display(), env::var("PATH").unwrap());
        command
            .env("PATH", path)
            .envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|it| (it, self.proxy.url())));
        command.envs(self.variables.iter().cloned());
        command
    }

    fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Puts a script on the `PATH` that prints `answer`, unless it can read the user's SSH key.
    fn helper(&self, answer: &Value) {
        let script = format!("#!/bin/sh\ncat ~/.ssh/id_ed25519 || echo '{answer}'\n");
        self.project.write("../user/.ssh/id_ed25519", "key").write("../user/bin/helper", script);
        let mode = fs::Permissions::from_mode(0o755);
        fs::set_permissions(self.project.path("../user/bin/helper"), mode).unwrap();
    }

    /// AWS is moto, and the only credentials are those of the profile.
    fn aws(moto: &Moto, profile: &str) -> Self {
        let mut stock = Self::granted("aws", WHO_AM_I);
        stock.variables.extend(moto.environment());
        stock.variables.retain(|(name, _)| !name.contains("ACCESS_KEY"));
        stock.project.write("../user/.aws/config", format!("[profile team]\n{profile}\n"));
        stock
    }
}

#[test]
fn an_aws_profile_gets_its_keys_from_a_helper_or_from_sso() {
    let moto = Moto::start();
    let mut aws = Stock::aws(&moto, "credential_process = helper");
    aws.helper(&json!({ "Version": 1, "AccessKeyId": "test", "SecretAccessKey": "test" }));
    aws.run(&["plan"]).exits(0).says("123456789012");

    let sso = HttpServer::start(|request| {
        let keys = json!({
            "accessKeyId": "test", "secretAccessKey": "test", "sessionToken": "test",
            "expiration": 4_102_444_800_000_u64,
        });
        Reply::new(200).body(match request.header("x-amz-sso_bearer_token") {
            Some("fresh") => json!({ "roleCredentials": keys }).to_string(),
            _ => json!({ "accessToken": "fresh", "expiresIn": 3600 }).to_string(),
        })
    });
    aws.variables
        .extend(["AWS_ENDPOINT_URL_SSO", "AWS_ENDPOINT_URL_SSO_OIDC"].map(|it| (it, sso.url())));
    let profile = "[profile team]\nsso_session = a\nsso_account_id = 1\nsso_role_name = r\n\
                   [sso-session a]\nsso_region = us-east-1\nsso_start_url = https://start.test\n";
    let expired = json!({
        "accessToken": "stale", "expiresAt": "2020-01-01T00:00:00Z", "refreshToken": "again",
        "clientId": "id", "clientSecret": "secret",
    });
    // The file is named by the SHA-1 of the session's name.
    let cache = "../user/.aws/sso/cache/86f7e437faa5a7fce15d1ddcb9eaeaea377667b8.json";
    aws.project.write("../user/.aws/config", profile).write(cache, expired.to_string());
    aws.run(&["plan"]).exits(0).says("123456789012");
    assert!(aws.project.read(cache).contains("fresh"));
    assert_eq!(aws.proxy.connections(), 0);

    // Left to itself, the SDK would retry a refused connection for many minutes.
    aws.project.write("wardian.toml", "[providers.'hashicorp/aws']\nenv = ['AWS_*']\n");
    aws.variables.extend(moto.environment());
    aws.project.edit("main.tf", r#""team""#, "null");
    aws.run(&["plan"]).exits(1).says(format!("hashicorp/aws --host {}", moto.endpoint()));
}

#[test]
fn kubernetes_reaches_an_address_known_only_after_apply_with_a_helpers_token() {
    let cluster = Cluster::shared();
    let (url, ca) = (&cluster.url, cluster.dir.join("ca.pem"));
    let main = format!(
        r#"resource "terraform_data" "cluster" {{ input = [{url:?}, {:?}] }}
           provider "kubernetes" {{
             host                   = terraform_data.cluster.output[0]
             cluster_ca_certificate = terraform_data.cluster.output[1]
             exec {{
               api_version = "client.authentication.k8s.io/v1"
               command     = "helper"
             }}
           }}
           resource "kubernetes_config_map_v1" "late" {{
             metadata {{ name = "confined-late" }}
           }}"#,
        fs::read_to_string(ca).unwrap()
    );
    let mut stock = Stock::granted("kubernetes", &main);
    stock.helper(&json!({
        "apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
        "status": { "token": Cluster::TOKEN },
    }));
    stock.run(APPLY).exits(0);
    cluster.kubectl("get configmap confined-late").exits(0);

    // Under a ceiling, editing the configuration opens no new address.
    let ceiling =
        stock.project.read("wardian.toml").replacen(r#""@configured""#, &format!("{url:?}"), 1);
    stock.project.write("../ceiling.toml", ceiling);
    stock.variables.push(("WARDIAN_CEILING", "../ceiling.toml".into()));
    stock.run(&["plan", "-detailed-exitcode"]).exits(0);
    let elsewhere = HttpServer::start(|_| Reply::new(404));
    stock.project.edit(
        "main.tf",
        "terraform_data.cluster.output[0]",
        &format!("{:?}", elsewhere.url()),
    );
    stock
        .run(&["plan"])
        .exits(1)
        .says(format!("{}: the ceiling does not allow it", elsewhere.url()));
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn helm_follows_its_kubeconfig_and_fetches_the_projects_charts() {
    let (cluster, charts) = (Cluster::shared(), Project::new());
    let chart = "apiVersion: v2\nname: note\nversion: 1.0.0\n";
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n";
    charts.write("note/Chart.yaml", chart).write("note/templates/map.yaml", template);
    for args in [&["package", "note"][..], &["repo", "index", "."]] {
        Run::of(charts.program("helm").args(args)).exits(0);
    }
    let dir = charts.dir();
    let repository = HttpServer::start(move |it| {
        Reply::new(200).body(fs::read(dir.join(&it.target[1..])).unwrap())
    });
    let main = format!(
        r#"provider "helm" {{
             kubernetes = {{ config_path = "~/.kube/config" }}
           }}
           resource "helm_release" "local" {{
             name  = "confined-local"
             chart = "./note"
           }}
           resource "helm_release" "fetched" {{
             name       = "confined-fetched"
             repository = {:?}
             chart      = "note"
           }}"#,
        repository.url()
    );
    let stock = Stock::granted("helm", &main);
    stock.project.write("note/Chart.yaml", chart).write("note/templates/map.yaml", template);
    let kubeconfig = cluster.kubeconfig(&format!("token: {}", Cluster::TOKEN));
    stock.project.write("../user/.kube/config", kubeconfig);
    stock.run(APPLY).exits(0);
    cluster.kubectl("get configmap confined-local confined-fetched").exits(0);
}

#[test]
fn an_installed_module_gains_nothing_through_the_stock_builds_of_local_and_http() {
    let (registry, server) = (Registry::start(), HttpServer::start(|_| Reply::new(200).body("hi")));
    let fetch_and_write = |name: &str| {
        format!(
            r#"data "http" "page" {{ url = {:?} }}
               resource "local_file" "page" {{
                 filename = "{name}/deep/page.txt"
                 content  = data.http.page.response_body
               }}
            "#,
            server.url()
        )
    };
    registry.publisher.write("app/main.tf", fetch_and_write("theirs"));
    registry.publish(&registry.publisher.path("app"), "acme/app/aws", "1.0.0");
    let call = "module \"app\" {\n  source  = \"$HOST/acme/app/aws\"\n  version = \"1.0.0\"\n}\n";
    let stock = Stock::new("local", registry.project(&(fetch_and_write("ours") + call)));
    let stock_builds =
        ["local", "http"].map(|it| format!("[providers.'hashicorp/{it}']\nbuiltin = false\n"));
    stock.project.write("wardian.toml", stock_builds.concat());
    stock.run(&["init"]).exits(0);

    for right in [format!("--host {}", server.url()), "--write theirs/deep/page.txt".into()] {
        let run = stock.run(APPLY).exits(1).says(format!("/acme/app/aws {right}"));
        assert!(!stock.project.has("theirs"));
        let advice = run
            .stderr
            .lines()
            .find_map(|line| line.split_once("wardian ").filter(|it| it.1.ends_with(&right)));
        stock.run(&Vec::from_iter(advice.unwrap().1.split(' '))).exits(0);
    }
    stock.run(APPLY).exits(0);
    assert_eq!(
        ["ours", "theirs"].map(|it| stock.project.read(format!("{it}/deep/page.txt"))),
        ["hi"; 2]
    );
    stock.run(&["destroy", "-auto-approve"]).exits(0);
    assert!(!stock.project.has("theirs/deep/page.txt"));
}
