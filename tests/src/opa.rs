//! The starter set's verdict on `bench/policy`, from Wardian and from `opa`.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::{AwsProject, Project, Run, files_under, repository};

/// A rule's package, and its message.
pub type Denials = BTreeSet<(String, String)>;

impl AwsProject {
    pub fn breaking_policies() -> Self {
        let project = Project::new();
        for (path, text) in files_under(&repository().join("bench/policy")) {
            project.write(path, text);
        }
        project.write("../data.json", r#"{"required_tags": ["owner"]}"#);
        Self::of(project)
    }

    /// Plans, whatever the policies say, and writes the plan's JSON to `CLIENT.json`.
    pub fn write_plan_json(&self, client: &str, teams: usize) -> String {
        Run::of(&mut self.command(client, &["plan", "-out=saved", &format!("-var=teams={teams}")]));
        let file = format!("{client}.json");
        self.project.write(&file, self.ok(client, &["show", "-json", "saved"]).stdout);
        file
    }

    pub fn opa_eval(&self, plan: &str) -> Command {
        let mut opa = self.project.program("opa");
        opa.args([
            "eval",
            "--format=raw",
            "--ignore=*_test.rego",
            "--data=../data.json",
            "--input",
            plan,
        ]);
        opa.arg("--data").arg(repository().join("policies/starter"));
        opa.arg("[[name, it.msg] | it := data.starter[name].deny[_]]");
        opa
    }

    pub fn denials_of_opa(&self, plan: &str) -> Denials {
        serde_json::from_value(Run::of(&mut self.opa_eval(plan)).exits(0).json()).unwrap()
    }

    pub fn denials_of_wardian(&self, plan: &str) -> Denials {
        let verdict = self.project.fails(["policy", "check", "--json", plan]).json();
        let denial = |finding: &Value| {
            let package = finding["rule"].as_str().unwrap().split('.').nth(1).unwrap();
            (package.to_owned(), finding["message"].as_str().unwrap().to_owned())
        };
        verdict["findings"].as_array().unwrap().iter().map(denial).collect()
    }
}
