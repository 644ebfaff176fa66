//! Packages that come the stock way, unsigned.

use std::env::consts::{ARCH, OS};

use serde_json::json;
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Project, Run, zip_of};

use super::{APP, call, versions_in};

#[test]
fn a_module_in_a_stock_registry_moves() {
    let server = HttpServer::start(|request| {
        let json = |body: serde_json::Value| {
            Reply::new(200).header("content-type", "application/json").body(body.to_string())
        };
        let versions = json!([{ "version": "1.0.0" }, { "version": "1.3.0" }]);
        match request.target.rsplit('/').next().unwrap() {
            "terraform.json" => json(json!({ "modules.v1": "/modules/" })),
            "versions" => json(json!({ "modules": [{ "versions": versions }] })),
            "download" => Reply::new(204).header("x-terraform-get", "./module.zip"),
            "module.zip" => {
                let variable = if request.target.contains("1.0.0") { "old" } else { "new" };
                let main = format!("variable \"{variable}\" {{}}");
                Reply::new(200).body(zip_of("main.tf", main.as_bytes()))
            }
            _ => Reply::new(404),
        }
    });
    let main = call("app", APP, "~> 1.0.0").replace("$HOST", &server.address().to_string());
    let project = Project::with_main(main.replace('}', "old = 1\n}"));
    project.ok(["init"]);
    project.ok(["outdated"]).says("1.0.0 1.0.0 1.3.0");
    project.ok(["bump", "--dry-run"]).says("`variable old was removed` (set by");
    project.ok(["bump"]).says("Warning: Unsupported argument");
    assert!(project.read("main.tf").contains("\"~> 1.3.0\""));
    assert_eq!(versions_in(&project.read("wardian.lock")), "1.3.0");
}

#[test]
fn a_stock_provider_moves_in_both_locks_and_no_further_than_the_rules_allow() {
    let project = Project::with_main(
        "terraform {\n  required_providers {\n    \
         dns = { source = \"providers.test/acme/dns\", version = \"~> 1.0\" }\n  }\n}\n",
    );
    let platform = format!("{OS}_{}", if ARCH == "x86_64" { "amd64" } else { "arm64" });
    let offer = |version: &str| {
        let path = format!(
            "mirror/providers.test/acme/dns/terraform-provider-dns_{version}_{platform}.zip"
        );
        project.write(path, zip_of("terraform-provider-dns", version.as_bytes()));
    };
    let mirror = format!("filesystem_mirror {{\n path = {:?}\n}}", project.path("mirror"));
    project.write("cli.tfrc", format!("provider_installation {{\n{mirror}\n}}\n"));
    project.write(".terraform.lock.hcl", "# This file is maintained by \"tofu init\".\n");
    project.write("wardian.toml", "[[bump.ignore]]\npackages = ['acme/dns']\nversions = '1.2'");
    let ok = |args: &[&str]| {
        Run::of(project.command(args).env("TF_CLI_CONFIG_FILE", "cli.tfrc")).exits(0)
    };
    offer("1.0.0");
    ok(&["init"]);
    ["1.1.0", "1.2.0", "2.0.0"].into_iter().for_each(offer);
    ok(&["outdated"]).says("provider providers.test/acme/dns 1.0.0 1.2.0 2.0.0");
    ok(&["bump"]).says("Wrote .terraform.lock.hcl");
    assert_eq!(versions_in(&project.read("wardian.lock")), "1.1.0");
    assert!(project.read(".terraform.lock.hcl").contains("\"1.1.0\""));
    ok(&["init", "--locked"]);
}
