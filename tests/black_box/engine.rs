//! What the engine does that no built-in provider can show, and its limits.

use wardian_tests::{Project, Registry};

use crate::sandbox::with_unruly;

const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const SETTLED: [&str; 2] = ["plan", "-detailed-exitcode"];

fn instance(project: &Project, name: &str) -> serde_json::Value {
    let state = project.state();
    let resource = state["resources"].as_array().unwrap().iter().find(|it| it["name"] == name);
    resource.unwrap()["instances"][0].clone()
}

#[test]
fn an_older_object_is_upgraded_and_a_newer_one_is_refused() {
    let registry = Registry::start();
    let (project, _) = with_unruly(&registry);
    project.write("a.tf", r#"resource "unruly_tidy" "a" { name = "first" }"#).ok(APPLY);

    project.edit("terraform.tfstate", r#""schema_version": 1"#, r#""schema_version": 2"#);
    project.refuses(APPLY).says("Object from a newer provider");

    project.edit("terraform.tfstate", r#""schema_version": 2"#, r#""schema_version": 0"#);
    project.edit("terraform.tfstate", r#""name": "first""#, r#""title": "first""#);
    project.ok(APPLY).says("0 added, 0 changed, 0 destroyed");
    let upgraded = instance(&project, "a");
    assert_eq!(
        (&upgraded["schema_version"], &upgraded["attributes"]["name"]),
        (&1.into(), &"first".into())
    );
}

#[test]
fn a_create_that_fails_midway_is_kept_as_tainted() {
    let registry = Registry::start();
    let (project, _) = with_unruly(&registry);
    project.write("a.tf", "resource \"unruly_tidy\" \"a\" {\nname = \"a\"\nfail_midway = true\n}");
    project.fails(APPLY).says("Failed midway");
    assert_eq!(instance(&project, "a")["status"], "tainted");
    project.edit("a.tf", "true", "false").ok(APPLY).says("1 added, 0 changed, 1 destroyed");
}

#[test]
fn an_ephemeral_value_is_renewed_while_in_use_and_is_stored_nowhere() {
    let registry = Registry::start();
    let (project, _) = with_unruly(&registry);
    let text = r#"ephemeral "unruly_lease" "l" {
                    name          = "swordfish"
                    renew_seconds = 1
                  }
                  resource "unruly_tidy" "a" {
                    name                = "a"
                    password            = ephemeral.unruly_lease.l.token
                    create_milliseconds = 2500
                  }"#;
    project
        .write("a.tf", text)
        .ok(["plan", "-out=saved"])
        .says("Lease closed")
        .never_says("token-");
    project.ok(["show", "-json", "saved"]).never_says("token-");
    project.ok(["apply", "saved"]).says("Lease renewed").says("Lease closed").never_says("token-");
    assert_eq!(instance(&project, "a")["attributes"]["password_length"], "token-swordfish".len());
    assert!(!project.read("terraform.tfstate").contains("swordfish"));
}

#[test]
fn a_provider_can_be_configured_from_a_resource_that_is_replaced_and_destroyed() {
    let registry = Registry::start();
    let (project, _) = with_unruly(&registry);
    let text = r#"resource "terraform_data" "cluster" {
                    input            = "east-"
                    triggers_replace = 1
                  }
                  provider "unruly" { label = terraform_data.cluster.output }
                  resource "unruly_tidy" "a" { name = "a" }"#;
    project.write("a.tf", text).ok(APPLY);
    assert_eq!(instance(&project, "a")["attributes"]["id"], "east-a");
    assert_eq!(instance(&project, "a")["dependencies"][0], "terraform_data.cluster");

    // The deletion needs the provider, which needs the new cluster, which the deletion should precede.
    project.edit("a.tf", "= 1", "= 2").edit("a.tf", r#"name = "a""#, r#"name = "b""#);
    project.ok(APPLY).says("2 added, 0 changed, 2 destroyed");
    project.ok(SETTLED);
    project.ok(["destroy", "-auto-approve"]).says("2 destroyed");
}

#[test]
fn a_destroy_without_a_refresh_still_reads_what_a_provider_lacks() {
    let registry = Registry::start();
    let (project, _) = with_unruly(&registry);
    project.write("a.tf", r#"resource "unruly_tidy" "a" { name = "a" }"#).ok(APPLY);
    let provider = r#"data "local_file" "label" { filename = "label.txt" }
                      provider "unruly" { label = data.local_file.label.content }"#;
    project.write("b.tf", provider).ok(["init"]);
    let destroy = ["destroy", "-auto-approve", "-refresh=false"];
    project.fails(destroy).says("label.txt");
    project.write("label.txt", "east-").ok(destroy).says("1 destroyed");
}

#[test]
fn a_file_that_changed_since_the_plan_stops_what_reads_it() {
    let project = Project::with_main(r#"resource "terraform_data" "a" { input = file("in.txt") }"#);
    project.write("in.txt", "reviewed").ok(["plan", "-out=saved"]);
    project.write("in.txt", "swapped").fails(["apply", "saved"]).says("The final plan differs");
    project.ok(["plan"]).says("1 to add");
}

#[test]
fn instances_that_changed_since_the_plan_are_not_created() {
    let project = Project::with_main(r#"resource "terraform_data" "a" { count = file("n.txt") }"#);
    project.write("n.txt", "1").ok(["plan", "-out=saved"]);
    project.write("n.txt", "2").fails(["apply", "saved"]).says("is not in the plan");
    assert_eq!(project.ok(["state", "list"]).stdout, "terraform_data.a[0]\n");
}

#[test]
fn a_provisioner_does_not_wait_for_what_its_command_leaves_running() {
    let project = Project::with_main(
        r#"resource "terraform_data" "a" {
             provisioner "local-exec" {
               command = "(while test -f main.tf && ! test -f go; do sleep 0.05; done) & echo started"
             }
           }"#,
    );
    project.ok(APPLY).says("(local-exec): started").says("1 added");
    project.write("go", "");
}

#[test]
fn the_deepest_value_is_read_back_and_a_deeper_one_is_refused() {
    let chain = |length: usize| {
        let link = |i: usize| format!("l{} = [local.l{i}]\n", i + 1);
        let locals: String = (0..length).map(link).collect();
        format!(
            "locals {{\nl0 = 0\n{locals}}}\nresource \"terraform_data\" \"a\" {{ input = local.l{length} }}\n"
        )
    };
    let project = Project::with_main(chain(256));
    project.ok(APPLY);
    project.ok(SETTLED);
    project.write("b.tf", r#"resource "terraform_data" "b" { input = terraform_data.a }"#);
    project.refuses(APPLY).says("256 levels deep");
}

/// The stock clients refuse this plan.
#[test]
fn a_trigger_without_instances_does_not_fire() {
    let project = Project::with_main(
        r#"resource "terraform_data" "none" { count = 0 }
           resource "terraform_data" "a" {
             lifecycle { replace_triggered_by = [terraform_data.none] }
           }"#,
    );
    project.ok(APPLY).says("1 added");
    project.ok(SETTLED);
}

/// The stock clients store this output although an update behind it never ran.
#[test]
fn a_replacement_that_names_no_instance_is_pointed_out() {
    let project = Project::with_main(r#"resource "terraform_data" "a" { count = 1 }"#);
    project.ok(APPLY);
    let whole = project.ok(["plan", "-replace=terraform_data.a"]);
    whole.says("No changes").says("Nothing to replace").says("-replace='terraform_data.a[0]'");
    project.ok(["plan", "-replace=terraform_data.b"]).says("has no instance terraform_data.b");
    project.ok(["plan", "-replace=terraform_data.a[0]"]).never_says("Nothing to replace");
}

#[test]
fn an_output_behind_a_failure_keeps_its_value() {
    let project = Project::with_main(
        r#"variable "status" {}
           resource "terraform_data" "first" {
             triggers_replace = var.status
             provisioner "local-exec" { command = "exit ${var.status}" }
           }
           resource "terraform_data" "second" { input = terraform_data.first.id }
           output "status" { value = [var.status, terraform_data.second.id][0] }"#,
    );
    project.ok(["apply", "-auto-approve", "-var=status=0"]);
    project.fails(["apply", "-auto-approve", "-var=status=1"]);
    assert_eq!(project.ok(["output", "-raw", "status"]).stdout, "0");
}

#[test]
fn a_plan_gives_each_of_a_providers_warnings_once() {
    let project = Project::with_main(
        r#"variable "digits" { default = true }
           resource "random_string" "from_a_variable" {
             length = 4
             number = var.digits
           }
           resource "random_string" "constant" {
             count  = 2
             length = 4
             number = true
           }"#,
    );
    project.ok(["validate"]).never_says("from_a_variable");
    for command in [&["plan"][..], &APPLY] {
        let run = project.ok(command);
        assert_eq!(run.stderr.matches("Warning: Deprecated argument").count(), 2, "{run}");
    }
}
