//! Stock clients can use a state that carries the note of an unfinished apply.

use wardian_tests::{Project, Run};

use crate::state::peer;

/// The provisioner kills Wardian as soon as a checkpoint holds this resource.
const KILLED_MIDWAY: &str = r#"
resource "terraform_data" "first" {}
resource "terraform_data" "second" {
  input = terraform_data.first.id
  provisioner "local-exec" {
    command = "until grep -q second terraform.tfstate; do sleep 0.02; done; kill -9 $PPID"
  }
}
"#;

#[test]
fn stock_clients_read_a_checkpoint() {
    let project = Project::with_main(KILLED_MIDWAY);
    let mut apply = project.command(["apply", "-auto-approve"]);
    assert_eq!(Run::of(apply.env("TF_STATE_PERSIST_INTERVAL", "0")).code, None);
    assert!(project.state()["wardian_unfinished"].is_object());
    for client in ["tofu", "terraform"] {
        Run::of(&mut peer(&project, client, &["state", "list"]))
            .exits(0)
            .says("terraform_data.first");
    }
}
