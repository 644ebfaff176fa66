//! Secrets that only Wardian hides stay hidden after a stock client has written the state.

use wardian_tests::{Project, Run};

use crate::state::peer;

const THROUGH_A_COPY: &str = r#"
resource "terraform_data" "holder" { input = { open = "a", token = sensitive("swordfish") } }
resource "terraform_data" "user" { input = "Bearer ${upper(terraform_data.holder.output.token)}" }
resource "terraform_data" "further" { triggers_replace = terraform_data.user.output }
resource "terraform_data" "apart" { input = "in plain sight" }
output "copied" { value = "token ${terraform_data.holder.output.token}" }
"#;

const THROUGH_ANOTHER_STATE: &str = r#"
data "terraform_remote_state" "other" {
  backend = "local"
  config  = { path = "other.tfstate" }
}
resource "terraform_data" "user" { input = upper(data.terraform_remote_state.other.outputs.token) }
output "derived" { value = upper(data.terraform_remote_state.other.outputs.token) }
"#;

const OTHER_STATE: &str = r#"{"version":4,"terraform_version":"1.5.7","serial":1,"lineage":"a",
"outputs":{"token":{"value":"swordfish","type":"string","sensitive":true}},"resources":[]}"#;

#[track_caller]
fn hides(project: &Project, command: &[&str]) -> Run {
    project.ok(command).never_says("swordfish").never_says("SWORDFISH")
}

#[test]
fn a_secret_that_passed_through_terraform_data() {
    let project = Project::with_main(THROUGH_A_COPY);
    Run::of(&mut peer(&project, "tofu", &["apply", "-auto-approve"])).exits(0);
    hides(&project, &["plan", "-destroy"]).says("in plain sight");
    for command in [&["show"][..], &["output"], &["state", "show", "terraform_data.further"]] {
        hides(&project, command);
    }
    hides(&project, &["plan", "-detailed-exitcode"]);
    project.write("main.tf", "resource \"terraform_data\" \"user\" { input = \"b\" }");
    hides(&project, &["apply", "-auto-approve"]).says("3 destroyed");
    hides(&project, &["state", "diff"]).says("3 removed");
}

#[test]
fn a_secret_from_another_state() {
    let project = Project::with_main(THROUGH_ANOTHER_STATE);
    project.write("other.tfstate", OTHER_STATE);
    Run::of(&mut peer(&project, "tofu", &["apply", "-auto-approve"])).exits(0);
    hides(&project, &["destroy", "-auto-approve"]).says("1 destroyed");
}

#[test]
fn a_secret_that_became_part_of_an_id() {
    let pet =
        "resource \"random_pet\" \"a\" { prefix = upper(terraform_data.holder.output.token) }";
    let project = Project::with_main([THROUGH_A_COPY, pet].concat());
    for command in [&["init"][..], &["apply", "-auto-approve"]] {
        Run::of(&mut peer(&project, "tofu", command)).exits(0);
    }
    hides(&project, &["plan"]);
    hides(&project, &["destroy", "-auto-approve"]).says("5 destroyed");
}
