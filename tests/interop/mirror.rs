//! The mirror with stock clients, with several replicas, and with a real forge.

use std::time::Duration;
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};
use wardian_tests::http_server::Reply;
use wardian_tests::modules::{Site, calling, saying, tarball};
use wardian_tests::{Backend, Gitea, Project, Registry, Replica, Run};

use crate::api::support::{as_admin, eventually, member};
use crate::stock_clients::stock_provider;

/// Stock clients cannot put a host with a port in a mirror's path, so both registries have names.
const MAIN: &str = r#"
terraform {
  required_providers {
    null = { source = "upstream.test/acme/null" }
    own  = { source = "mirror.test/team/own" }
  }
}
module "app" { source = "upstream.test/acme/app/any" }
resource "null_resource" "a" { triggers = { said = module.app.said } }
output "said" { value = null_resource.a.triggers.said }
"#;

const SETTINGS: &str = r#"
provider_installation {
  network_mirror { url = "https://$HOST/v1/mirror/providers/" }
}
host "upstream.test" {
  services = { "modules.v1" = "https://$HOST/v1/mirror/modules/upstream.test/" }
}
credentials "$HOST" { token = "$TOKEN" }
credentials "upstream.test" { token = "$TOKEN" }
"#;

#[test]
fn clients_install_through_the_mirror_with_the_upstream_stopped() {
    let (mut upstream, (platform, program)) = (Registry::start(), stock_provider());
    upstream.publish_module("acme/app/any", "1.0.0", &[("main.tf", &saying("mirrored"))]);
    upstream.publish_native("null", "3.3.0", &[(&platform, &program), ("plan9_arm", b"other")]);
    let token = member(&upstream, "mirror", "acme", "reader");

    let files = Project::new();
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    files.write("cert.pem", issued.cert.pem()).write("key.pem", issued.signing_key.serialize_pem());
    files.write("tokens", json!({"credentials": {"upstream.test": {"token": token}}}).to_string());
    let mirror = Registry::on(Backend::shared(), &[]);
    let dist = mirror.publisher.write_native("own", "3.3.0", &[(&platform, &program)]);
    mirror.publish(&dist, "team/own", "3.3.0");
    let flags = [
        "--mirror=upstream.test/acme".to_owned(),
        "--mirror-refresh=0".into(),
        "--public-url=https://mirror.test".into(),
        format!("--mirror-upstream=upstream.test=http://{}", upstream.host),
        format!("--allow-outbound={}", upstream.host),
        format!("--mirror-credentials={}", files.path("tokens").display()),
        format!("--tls-cert={}", files.path("cert.pem").display()),
        format!("--tls-key={}", files.path("key.pem").display()),
    ];
    let replicas =
        [(); 2].map(|()| Replica::start(&mirror.backend, mirror.dir(), "127.0.0.1:0", &flags));
    let reader = member(&mirror, "ci", "team", "reader");

    let install = |client: &str, replica: &Replica| {
        let project = Project::with_main(MAIN);
        project
            .write("cli.tfrc", SETTINGS.replace("$HOST", &replica.host).replace("$TOKEN", &reader));
        let run = |args: &[&str]| {
            let mut command = match client {
                "wardian" => project.command(args),
                stock => {
                    let mut command = project.program(stock);
                    command.args(args);
                    command
                }
            };
            command
                .env("TF_CLI_CONFIG_FILE", project.path("cli.tfrc"))
                .env("CHECKPOINT_DISABLE", "1");
            Run::of(command.arg("-no-color").env("SSL_CERT_FILE", files.path("cert.pem"))).exits(0)
        };
        run(&["init"]);
        run(&["apply", "-auto-approve"]).says("said = \"mirrored\"");
    };
    install("tofu", &replicas[0]);
    upstream.stop(Signal::KILL);
    fs::remove_dir_all(upstream.data()).unwrap();
    for client in ["tofu", "terraform", "wardian"] {
        install(client, &replicas[1]);
    }
}

#[test]
fn replicas_that_are_asked_together_fetch_once() {
    let upstream = Site::start();
    let url = upstream.page("/m.tgz", || {
        thread::sleep(Duration::from_secs(1));
        Reply::new(200).body(tarball("main.tf", ""))
    });
    let (host, module) = (upstream.host(), upstream.list("acme/app/any", &[("1.0.0", &url)]));
    let mirror =
        crate::deployment_with(&[&format!("--mirror={host}"), &format!("--allow-outbound={host}")]);
    let line = format!("GET /v1/mirror/modules/{module}/1.0.0/download");
    thread::scope(|scope| {
        for index in 0..6 {
            let (replica, token, line) = (mirror.replica(index), &mirror.token, &line);
            scope.spawn(move || assert_eq!(replica.call(token, line, Value::Null).0, 204));
        }
    });
    assert_eq!(upstream.logins_at("/m.tgz").len(), 1);
}

#[test]
fn a_forges_archive_has_the_digest_that_git_gives() {
    let (gitea, repository) = (Gitea::start(), Project::tagged(&["v1.0.0"]));
    assert_eq!(gitea.ask("POST /user/repos", r#"{"name": "app"}"#).0, 201);
    let url = format!("{}/admin/app.git", gitea.url());
    let with_token = url.replace("://", &format!("://admin:{}@", gitea.token()));
    repository.git(["push", "--tags", &with_token, "main"]);
    let (upstream, source) = (Site::start(), format!("git::{url}?ref=v1.0.0"));
    let (host, module) = (upstream.host(), upstream.list("acme/app/any", &[("1.0.0", &source)]));
    let allow = format!("--allow-outbound={host},{}", gitea.url());
    let mirror = Registry::start_with(&[&format!("--mirror={module}"), &allow]);
    // The forge takes a moment to notice a push.
    let line = format!("GET /v1/mirror/modules/{module}/1.0.0/download");
    eventually(|| mirror.replica(0).call(&mirror.token, &line, Value::Null).0 == 204);

    let audit = as_admin(&mirror, "GET /api/v1/audit", Value::Null).to_string();
    let pinned = &audit[audit.find("sha256:").unwrap()..][..71];
    let project = Project::with_main(calling("a", &source, ""));
    project.ok(["init"]);
    assert!(project.read("wardian.lock").contains(pinned));
}
