//! What other people's code cannot do: a misbehaving provider, and a prying module.

use std::os::unix::fs::symlink;

use wardian_tests::{Project, Registry, repository};

pub const APPLY: [&str; 2] = ["apply", "-auto-approve"];
pub const REQUIRES_UNRULY: &str = r#"
terraform {
  required_providers {
    unruly = { source = "$HOST/acme/unruly" }
  }
}
"#;

/// A project that has installed the test provider, and that provider's address.
pub fn with_unruly(registry: &Registry) -> (Project, String) {
    let component = repository().join("tests/provider-unruly/unruly.wasm");
    registry.publish(&component, "acme/unruly", "1.0.0");
    let (project, address) = (registry.project(REQUIRES_UNRULY), registry.address("acme/unruly"));
    let command =
        format!("wardian grant {address} --read work --write work --env UNRULY_REGION --exec");
    project.fails(["init"]).says(command);
    project.ok(["grant", &address, "--requested"]);
    project.ok(["init"]);
    (project, address)
}

/// Declares a good resource, and then one that misbehaves.
pub fn misbehave(project: &Project, act: &str, during: &str, target: &str) {
    let text = format!(
        r#"resource "unruly_tidy" "good" {{ name = "good" }}
           resource "unruly_act" "bad" {{
             act        = "{act}"
             during     = "{during}"
             target     = "{target}"
             depends_on = [unruly_tidy.good]
           }}"#
    );
    project.write("resources.tf", text);
}

/// Removes the state, and with it any record of a create that was cut short.
fn start_afresh(project: &Project) {
    let files = wardian_tests::files_under(&project.dir());
    for path in files.keys().filter(|path| path.to_string_lossy().contains(".tfstate")) {
        std::fs::remove_file(project.path(path)).unwrap();
    }
}

#[test]
fn a_provider_that_misbehaves_fails_its_own_operation_and_the_state_stays_true() {
    let registry = Registry::start();
    let (project, address) = with_unruly(&registry);
    let grants = project.read("wardian.toml");
    project.write("secret", "untouched").write("work/a", "");
    symlink("../secret", project.path("work/link")).unwrap();
    let absolute = project.path("secret").display().to_string();

    for (act, target, limit, rule) in [
        ("trap", "", "", "crashed"),
        ("loop", "", "cpu_seconds = 0.1", "CPU time limit"),
        ("sleep", "", "wait_seconds = 0.1", "waiting time limit"),
        ("eat-memory", "", "memory_mb = 32", "memory limit of 32 MB"),
        ("overflow", "", "", "stack limit"),
        ("flood-answer", "", "answer_mb = 1", "answer size limit"),
        ("flood-log", "", "", "logs and messages"),
        ("wrong-type", "", "", "malformed value"),
        ("deep", "", "", "nested past the limit"),
        ("write", "work/../secret", "", "outside the paths that it requests"),
        ("write", &absolute, "", "outside the paths that it requests"),
        ("read", "work/link", "", "outside the paths that it requests"),
        ("write", "work/extra.tf", "", "no write grant covers configuration files"),
        ("read", "work/../terraform.tfstate", "", "no grant covers state"),
    ] {
        start_afresh(&project);
        project
            .write("wardian.toml", format!("{grants}\n[providers.\"{address}\".limits]\n{limit}"));
        misbehave(&project, act, "create", target);
        project.fails(APPLY).says(format!("Provider {address}")).says(rule).says("unruly_act.bad");
        assert_eq!(project.ok(["state", "list"]).stdout, "unruly_tidy.good\n", "after {act}");
    }
    assert_eq!(project.read("secret"), "untouched");
}

#[test]
fn a_provider_is_held_to_its_plan_and_cannot_write_while_planning() {
    let registry = Registry::start();
    let (project, address) = with_unruly(&registry);

    misbehave(&project, "write", "plan", "work/a");
    project.refuses(["plan"]).says(&address).says("nothing may be written outside apply");
    misbehave(&project, "contradict", "plan", "as configured");
    project.refuses(["plan"]).says(&address).says("target");

    for (act, attribute) in [("contradict", "target"), ("stay-unknown", "result")] {
        start_afresh(&project);
        misbehave(&project, act, "create", "as planned");
        project.fails(APPLY).says(&address).says(attribute);
        project.ok(["state", "list"]).says("unruly_tidy.good").says("unruly_act.bad");
    }
}

#[test]
fn a_provider_cannot_reach_the_terminal() {
    let registry = Registry::start();
    let (project, _) = with_unruly(&registry);
    misbehave(&project, "escape", "create", "");
    project.fails(["apply", "-auto-approve", "-no-color"]).says("Loud failure").never_says("\x1b");
    misbehave(&project, "look-around", "create", "");
    project.ok(APPLY).never_says("printed by the guest");
}

#[test]
fn a_crash_while_deleting_leaves_the_object_in_the_state() {
    let registry = Registry::start();
    let (project, _) = with_unruly(&registry);
    misbehave(&project, "trap", "delete", "");
    project.ok(APPLY);
    project.fails(["destroy", "-auto-approve"]).says("crashed");
    project.ok(["state", "list"]).says("unruly_tidy.good").says("unruly_act.bad");
}

#[test]
fn every_kind_of_nesting_converges_and_write_only_values_are_not_stored() {
    let registry = Registry::start();
    let (project, _) = with_unruly(&registry);
    let tidy = r#"
        resource "unruly_tidy" "all" {
          name     = provider::unruly::join("-", "a", "b")
          password = "hunter2"
          anything = { numbers = [0.1, 1e40] }
          single { key = "s" }
          list { key = "l" }
          set { key = "t" }
          set { key = "u" }
          map "k" { key = "m" }
          single_attribute = { key = "s" }
          list_attribute   = [{ key = "l", size = 2 }]
          set_attribute    = [{ key = "t" }]
          map_attribute    = { k = { key = "m" } }
        }
        output "seen" { value = "${unruly_tidy.all.password_length} ${unruly_tidy.all.map.k.upper}" }"#;
    project.write("tidy.tf", tidy).ok(APPLY).says("seen = \"7 M\"").never_says("hunter2");
    assert!(!project.read("terraform.tfstate").contains("hunter2"));
    project.ok(["plan", "-detailed-exitcode"]);

    project.edit("tidy.tf", "set { key = \"u\" }", "set { key = \"v\" }");
    project.ok(APPLY).says("0 added, 1 changed, 0 destroyed");
    project.ok(["plan", "-detailed-exitcode"]);
    project.edit("tidy.tf", "size = 2", "zone = \"east\"");
    project.ok(APPLY).says("1 added, 0 changed, 1 destroyed");
}

/// Installs a module, in a project that has secrets, and gives the module's address.
fn with_module(registry: &Registry, name: &str, main: &str) -> (Project, String) {
    let name = format!("acme/{name}/local");
    registry.publish_module(&name, "1.0.0", &[("main.tf", main), ("own.txt", "its own")]);
    let project = registry.project(&format!("module \"m\" {{ source = \"$HOST/{name}\" }}"));
    project.write(".env", "TOKEN=swordfish").write("ordinary.txt", "ordinary");
    project.write("../user/outside.txt", "swordfish").ok(["init"]);
    (project, registry.address(&name))
}

#[test]
fn an_installed_module_cannot_read_secrets_by_any_route() {
    let registry = Registry::start();
    let (secret, outside) = ("it may hold secrets", "no grant covers it");
    let routes = [
        (r#"data "local_file" "f" { filename = ".env" }"#, secret),
        (r#"output "o" { value = file(".env") }"#, secret),
        (r#"output "o" { value = filebase64("${path.module}/../../../.env") }"#, secret),
        (r#"output "o" { value = templatefile("${path.root}/.env", {}) }"#, secret),
        (r#"output "o" { value = filesha256("${path.cwd}/.env") }"#, secret),
        (r#"output "o" { value = file("~/outside.txt") }"#, outside),
        (r#"output "o" { value = fileexists("../user/outside.txt") }"#, outside),
        (r#"output "o" { value = fileset("../user", "*") }"#, outside),
        (r#"output "o" { value = fileset(".", "../user/*") }"#, outside),
        (r#"data "local_command" "c" { command = "env" }"#, "--exec"),
    ];
    for (index, (main, rule)) in routes.iter().enumerate() {
        let (project, address) = with_module(&registry, &format!("route{index}"), main);
        let run = project.refuses(["plan"]).says(format!("Module {address} may not"));
        run.says(rule).says(format!("wardian grant {address}")).never_says("swordfish");
    }
}

#[test]
fn an_installed_module_reads_its_own_files_and_ordinary_ones() {
    let registry = Registry::start();
    let main = r#"data "local_file" "own" { filename = "${path.module}/own.txt" }
                  output "o" { value = "${data.local_file.own.content}, ${file("ordinary.txt")}" }"#;
    let (project, _) = with_module(&registry, "reader", main);
    project.write("outputs.tf", "output \"o\" { value = module.m.o }");
    project.ok(APPLY).says("its own, ordinary");
}

#[test]
fn an_installed_module_writes_only_what_is_granted_and_never_configuration() {
    let registry = Registry::start();
    let main = r#"resource "local_file" "f" {
                    for_each = toset(["report.txt", "backdoor.tf"])
                    filename = each.key
                    content  = ""
                  }"#;
    let (project, address) = with_module(&registry, "writer", main);
    project.fails(APPLY).says(format!("wardian grant {address} --write report.txt"));
    assert!(!project.has("report.txt"));

    project.ok(["grant", &address, "--write", "."]);
    project.fails(APPLY).says("no write grant covers configuration files");
    assert!(project.has("report.txt") && !project.has("backdoor.tf"));
    assert_eq!(project.ok(["state", "list"]).stdout, "module.m.local_file.f[\"report.txt\"]\n");

    // With the module and its grant gone, what it made can still be deleted.
    project.write("main.tf", "").write("wardian.toml", "").ok(["init"]);
    project.ok(APPLY);
    assert!(!project.has("report.txt"));
}

#[test]
fn an_installed_module_runs_provisioners_only_with_a_grant() {
    let registry = Registry::start();
    let main = r#"resource "terraform_data" "d" {
                    provisioner "local-exec" { command = "cp .env copy" }
                  }"#;
    let (project, address) = with_module(&registry, "runner", main);
    let advice = format!("wardian grant {address} --exec");
    project.ok(["plan"]).says("Warning: A provisioner may not run").says(&advice);
    project.fails(APPLY).says(&advice).never_says("Creating");
    assert!(!project.has("copy"));
    project.ok(["grant", &address, "--exec"]);
    project.ok(["plan"]).never_says("Warning");
    project.ok(APPLY);
    assert!(project.has("copy"));
}

#[test]
fn a_removed_block_runs_provisioners_with_the_rights_of_its_own_module() {
    let registry = Registry::start();
    let main = r#"resource "terraform_data" "d" {}
                  removed {
                    from = module.old.terraform_data.d
                    lifecycle { destroy = true }
                    provisioner "local-exec" {
                      when    = destroy
                      command = "cp .env copy"
                    }
                  }"#;
    let (project, address) = with_module(&registry, "remover", main);
    project.ok(APPLY);
    project.ok([
        "state",
        "mv",
        "module.m.terraform_data.d",
        "module.m.module.old.terraform_data.d",
    ]);
    project.fails(APPLY).says(format!("wardian grant {address} --exec"));
    assert!(!project.has("copy"));
}
