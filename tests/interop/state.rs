//! Wardian and the stock clients take turns on one state.

use std::process::Command;

use wardian_tests::{Paused, Project, Run};

const PEERS: [&str; 2] = ["tofu", "terraform"];
const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const EXPECT_NO_CHANGES: [&str; 2] = ["plan", "-detailed-exitcode"];

const ONE_BOX: &str = r#"resource "terraform_data" "box" {}"#;

const VARIED: &str = r#"
variable "name" {
  default = "é <\"x\">"
  validation {
    condition     = var.name != ""
    error_message = "Empty."
  }
}
resource "random_password" "secret" { length = 8 }
resource "terraform_data" "holder" {
  input = { secret = random_password.secret.result, big = 12345678901234567890.5, set = toset([2, 1]) }
}
module "unit" {
  source   = "./unit"
  for_each = toset([var.name, "b"])
  seed     = terraform_data.holder.id
}
resource "local_file" "note" {
  filename = "note.txt"
  content  = var.name
}
data "local_file" "note" { filename = local_file.note.filename }
output "through" { value = terraform_data.holder.id }
output "secret" {
  value     = { text = random_password.secret.result }
  sensitive = true
}
"#;

const UNIT: &str = r#"
variable "seed" {}
resource "null_resource" "part" {
  count    = 2
  triggers = { seed = var.seed }
  lifecycle { create_before_destroy = true }
}
"#;

/// `TF_CLI_CONFIG_FILE` says where the peer finds the stock providers.
pub fn peer(project: &Project, name: &str, args: &[&str]) -> Command {
    let mut command = project.program(name);
    command.args(args).arg("-no-color").env("CHECKPOINT_DISABLE", "1");
    command.envs(std::env::var_os("TF_CLI_CONFIG_FILE").map(|path| ("TF_CLI_CONFIG_FILE", path)));
    command
}

fn varied(name: &str) -> Project {
    assert!(
        std::env::var_os("TF_CLI_CONFIG_FILE").is_some(),
        "set TF_CLI_CONFIG_FILE to a provider mirror's settings"
    );
    let project = Project::with_main(VARIED);
    project.write("unit/main.tf", UNIT);
    Run::of(&mut peer(&project, name, &["init"])).exits(0);
    project
}

#[test]
fn peers_find_no_changes_in_our_state() {
    for name in PEERS {
        let project = varied(name);
        project.ok(APPLY);
        Run::of(&mut peer(&project, name, &EXPECT_NO_CHANGES)).exits(0);
        let outputs = Run::of(&mut peer(&project, name, &["output", "-json"])).json();
        assert_eq!(outputs, project.ok(["output", "-json"]).json());
    }
}

#[test]
fn we_find_no_changes_in_their_states() {
    for name in PEERS {
        let project = varied(name);
        Run::of(&mut peer(&project, name, &APPLY)).exits(0);
        project.ok(EXPECT_NO_CHANGES);
        project.ok(["destroy", "-auto-approve"]).says("7 destroyed");
    }
}

#[test]
fn our_lock_excludes_peers() {
    let project = Project::with_main(ONE_BOX);
    let _holder = Paused::at_prompt(&mut project.command(["apply"]));
    for name in PEERS {
        let run = Run::of(&mut peer(&project, name, &APPLY)).exits(1);
        run.says("Error acquiring the state lock").says("Wardian");
    }
}

#[test]
fn their_locks_exclude_us() {
    for name in PEERS {
        let project = Project::with_main(ONE_BOX);
        let holder = Paused::at_prompt(&mut peer(&project, name, &["apply"]));
        project.refuses(APPLY).says("Error acquiring the state lock").says("OperationTypeApply");
        holder.answer("yes").exits(0);
        project.ok(EXPECT_NO_CHANGES);
    }
}

#[test]
fn a_peer_that_waited_for_the_lock_never_acts_on_the_replaced_state() {
    for name in PEERS {
        let project = Project::with_main(ONE_BOX);
        let holder = Paused::at_prompt(&mut project.command(["apply"]));
        let mut waiting = peer(&project, name, &["apply", "-auto-approve", "-lock-timeout=1m"]);
        let waiting = Paused::at(&mut waiting, "Acquiring state lock");
        holder.answer("yes").exits(0);
        let ours = project.read("terraform.tfstate");
        waiting.finish().exits(1).says("run the command again");
        assert_eq!(project.read("terraform.tfstate"), ours);
    }
}
