//! A team moves to Wardian and back, with one `.terraform.lock.hcl` and one state.

use std::path::Path;
use std::{env, fs};

use wardian_tests::{Project, Run};

const LOCK: &str = ".terraform.lock.hcl";
const MAIN: &str = r#"
terraform {
  required_providers {
    null = { source = "hashicorp/null", version = "<4, >= 3, ~> 3, !=3.1, ~> 3.3.0, > 3, <= 4" }
    # More
  }
}
resource "null_resource" "a" {}
"#;

/// A project whose only source of providers is a mirror of one public registry.
fn project(host: &str) -> Project {
    let peers = env::var_os("TF_CLI_CONFIG_FILE").expect("source .ci/peers.sh first");
    let project = Project::with_main(MAIN);
    let mirror = Path::new(&peers).with_file_name("plugins");
    let method = format!("filesystem_mirror {{\npath = {mirror:?}\ninclude = [\"{host}/*/*\"]\n}}");
    let settings = format!("disable_checkpoint = true\nprovider_installation {{\n{method}\n}}\n");
    project.write("../user/.terraformrc", settings);
    project
}

fn stock(project: &Project, client: &str, args: &[&str]) -> Run {
    Run::of(project.program(client).args(args).arg("-no-color")).exits(0)
}

#[test]
fn the_stock_lock_is_kept_as_its_own_client_would_write_it() {
    for (client, host) in
        [("tofu", "registry.opentofu.org"), ("terraform", "registry.terraform.io")]
    {
        let project = project(host);
        let stock_build = |name| format!("[providers.\"hashicorp/{name}\"]\nbuiltin = false\n");
        project.write("wardian.toml", stock_build("null") + &stock_build("time"));
        stock(&project, client, &["init"]);
        let theirs = project.read(LOCK);
        project.ok(["init"]).says("3.3.0 (installed");
        assert_eq!(project.read(LOCK), theirs);

        project.edit("main.tf", "# More", "time = { source = \"hashicorp/time\" }").ok(["init"]);
        let ours = project.read(LOCK);
        stock(&project, client, &["init", "-lockfile=readonly"]).never_says("Warning");
        fs::remove_file(project.path(LOCK)).unwrap();
        stock(&project, client, &["init"]);
        assert_eq!(ours, project.read(LOCK));
    }
}

#[test]
fn terraform_with_only_its_own_registry_carries_on_from_wardian() {
    let project = project("registry.terraform.io");
    project.ok(["apply", "-auto-approve"]);
    stock(&project, "terraform", &["init"]);
    stock(&project, "terraform", &["plan", "-detailed-exitcode"]).says("No changes");
}
