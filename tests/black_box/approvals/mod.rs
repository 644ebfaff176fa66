//! Approvals, the record of each apply, and a plan as a comment.

mod gates;
mod records;
mod review;

use std::path::PathBuf;

use wardian_tests::{Project, Run};

const MAIN: &str = r#"variable "round" { default = 0 }
variable "password" {
  default   = "correct horse"
  sensitive = true
}

resource "terraform_data" "db" {
  input            = var.password
  triggers_replace = var.round
}
"#;
const SECRET: &str = "correct horse";
const DENYING: &str = r#"package main
deny contains sprintf("%s has %v", [it.address, it.change.after.input]) if some it in input.resource_changes"#;
const POLICIES: &str = "[[policies]]\nsource = \"./policy\"\n";
const PLAN: [&str; 2] = ["plan", "-out=saved"];
const APPLY: [&str; 2] = ["apply", "saved"];
const APPLY_NOW: [&str; 2] = ["apply", "-auto-approve"];

/// Someone with a key, in a home of their own.
pub struct Approver {
    pub user: Project,
    key: String,
}

impl Approver {
    pub fn new() -> Self {
        let user = Project::new();
        user.ok(["key", "generate"]);
        let shown = user.ok(["key", "show"]).stdout;
        let key = shown.split_whitespace().find(|word| word.starts_with("ed25519:"));
        Self { key: key.unwrap().into(), user }
    }

    pub fn entry(&self, name: &str, group: &str) -> String {
        format!("approvers.{name} = {{ keys = [{:?}], groups = [{group:?}] }}\n", self.key)
    }

    fn answers(&self, project: &Project, options: &[&str], answer: &str) -> Run {
        let mut command = project.command(["approve", "saved"]);
        Run::with_input(command.args(options).env("WARDIAN_HOME", self.user.home()), answer)
    }

    #[track_caller]
    fn approves(&self, project: &Project, options: &[&str]) -> Run {
        self.answers(project, options, "yes\n").exits(0)
    }

    fn file(&self) -> PathBuf {
        format!("saved.approvals/{}.json", self.key.replace(':', "-")).into()
    }
}

fn required(rules: &str) -> String {
    format!("approvals.required = [{rules}]\n")
}

fn project(settings: &str) -> Project {
    let project = Project::with_main(MAIN);
    project.write("wardian.toml", settings).write("policy/main.rego", DENYING);
    project
}
