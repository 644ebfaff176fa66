//! Clients install through a mirror whose upstream, another registry, has stopped.

use std::fs;

use rustix::process::Signal;
use serde_json::json;
use wardian_tests::modules::saying;
use wardian_tests::{Backend, Project, Registry, Replica, Run};

use crate::api::support::member;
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
