//! Earlier versions of a local state.

use std::fs;

use wardian_tests::{Paused, Project, Run};

const CONFIGURATION: &str = r#"
variable "round" { type = number }
resource "terraform_data" "box" {
  count = min(var.round, 2)
  input = { round = var.round, token = sensitive("swordfish-${var.round}") }
}
output "round" { value = var.round }
output "token" {
  value     = "swordfish-${var.round}"
  sensitive = true
}
"#;

fn applied(rounds: u32) -> Project {
    let project = Project::with_main(CONFIGURATION);
    for round in 1..=rounds {
        project.ok(["apply", "-auto-approve", &format!("-var=round={round}")]);
    }
    project
}

fn serials(project: &Project) -> Vec<u64> {
    let history = project.ok(["state", "history", "-json"]).json();
    let versions = history["versions"].as_array().unwrap().iter();
    versions.map(|version| version["serial"].as_u64().unwrap()).collect()
}

#[test]
fn a_bounded_number_of_versions_is_kept_newest_first() {
    applied(0).ok(["state", "history"]).says("No state.");
    let project = applied(25);
    assert_eq!(serials(&project), (4..=25).rev().collect::<Vec<_>>());
    project.ok(["state", "history", "-limit=2"]).says("terraform.tfstate.backup").says("20 older");
    project.refuses(["state", "diff", "3"]).says("no version \"3\"");
    project.refuses(["state", "diff", "main.tf"]).says("no version");
}

#[test]
fn a_diff_shows_objects_and_outputs_without_secrets() {
    let project = applied(3);
    let run = project.ok(["state", "diff", "1", "3"]).never_says("swordfish");
    let run = run.says("terraform_data.box[1] is added").says("round = 1 -> 3");
    run.says("1 added, 1 changed, 0 removed");
    project.ok(["state", "diff"]).says("From serial 2 to serial 3");
    project.ok(["state", "diff", "3"]).says("No object or output differs");
}

#[test]
fn attributes_without_a_schema_are_not_shown() {
    let project = applied(2);
    project.edit("terraform.tfstate", r#""type": "terraform_data""#, r#""type": "terraform_gone""#);
    project.ok(["state", "diff"]).says("attributes are not shown").never_says("swordfish");
}

#[test]
fn a_rollback_holds_the_lock_asks_and_writes_a_new_serial() {
    let project = applied(3);
    let rollback = ["state", "rollback", "1"];
    project.refuses(rollback).says("-auto-approve");
    let declined = Run::with_input(&mut project.command(rollback), "no\n").exits(1);
    declined.says("terraform_data.box[1] is removed").says("cancelled").never_says("swordfish");
    assert_eq!(project.state()["serial"], 3);

    let asking = Paused::at_prompt(&mut project.command(rollback));
    project.refuses(["plan", "-var=round=3"]).says("state-rollback");
    asking.answer("yes").exits(0).says("The state will forget objects");
    assert_eq!(serials(&project), [4, 3, 2, 1]);
    project.ok(["plan", "-detailed-exitcode", "-var=round=1"]);

    project.ok(["state", "rollback", "-auto-approve"]).says("contents of serial 3");
    project.ok(["plan", "-detailed-exitcode", "-var=round=3"]);
}

#[test]
fn a_rollback_refuses_another_lineage_and_a_damaged_version() {
    let project = applied(2);
    fs::remove_file(project.path("terraform.tfstate")).unwrap();
    project.ok(["apply", "-auto-approve", "-var=round=9"]);
    project.ok(["state", "history"]).says("(another lineage)");
    let rollback = ["state", "rollback", "-auto-approve", "terraform.tfstate.backup"];
    project.refuses(rollback).says("describes other infrastructure");
    project.write("terraform.tfstate.backup", "{\"version\": 4,");
    project.ok(["state", "history"]).says("(unreadable)");
    project.refuses(rollback).says("truncated");
}
