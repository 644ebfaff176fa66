//! The JSON documents are the same as OpenTofu's, given the same configuration and state.

use std::collections::BTreeSet;

use serde_json::Value;
use wardian_tests::{Project, Run, files_under, repository};

use crate::state::peer;

/// Members that name the writer or the moment, and those that only Terraform writes.
const UNSHARED: [&str; 4] = ["terraform_version", "timestamp", "applyable", "complete"];

fn tofu(project: &Project, args: &[&str]) -> Run {
    let (command, rest) = args.split_at(1);
    Run::of(peer(project, "tofu", command).args(rest)).exits(0)
}

fn use_stage(project: &Project, stage: &str) {
    let files = files_under(&repository().join("tests/fixtures/varied"));
    for (path, contents) in &files {
        if path.starts_with("modules") {
            project.write(path, contents);
        } else if let Ok(path) = path.strip_prefix(stage) {
            project.write(path, contents);
        }
    }
}

/// Lists of objects with addresses are in no promised order.
fn in_order(items: &[Value]) -> Vec<&Value> {
    let mut items: Vec<_> = items.iter().collect();
    items.sort_by_key(|item| ["address", "resource", "attribute"].map(|key| item[key].to_string()));
    items
}

pub fn differences(ours: &Value, theirs: &Value, path: &str, found: &mut Vec<String>) {
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) => {
            let keys: BTreeSet<_> = a.keys().chain(b.keys()).collect();
            for key in keys.into_iter().filter(|key| !UNSHARED.contains(&key.as_str())) {
                match (a.get(key), b.get(key)) {
                    (Some(a), Some(b)) => differences(a, b, &format!("{path}.{key}"), found),
                    (a, b) => found.push(format!("{path}.{key}: {a:?} is not {b:?}")),
                }
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (index, (a, b)) in in_order(a).into_iter().zip(in_order(b)).enumerate() {
                let name = a["address"].as_str().map_or(index.to_string(), str::to_owned);
                differences(a, b, &format!("{path}[{name}]"), found);
            }
        }
        _ if ours != theirs => found.push(format!("{path}: {ours} is not {theirs}")),
        _ => {}
    }
}

#[track_caller]
fn assert_same(ours: &Project, theirs: &Project, args: &[&str]) {
    let expected =
        tofu(theirs, args).stdout.replace("registry.opentofu.org", "registry.terraform.io");
    let mut found = Vec::new();
    differences(&ours.ok(args).json(), &serde_json::from_str(&expected).unwrap(), "", &mut found);
    assert!(found.is_empty(), "{args:?} differs:\n{}", found.join("\n"));
}

#[track_caller]
fn assert_same_plan(ours: &Project, theirs: &Project) {
    ours.ok(["plan", "-out=saved"]);
    tofu(theirs, &["plan", "-out=saved"]);
    assert_same(ours, theirs, &["show", "-json", "saved"]);
}

#[test]
fn plans_states_and_outputs_match() {
    let (ours, theirs) = (Project::new(), Project::new());
    use_stage(&ours, "before");
    use_stage(&theirs, "before");
    tofu(&theirs, &["init"]);
    assert_same_plan(&ours, &theirs);

    tofu(&theirs, &["apply", "saved"]);
    ours.write("terraform.tfstate", theirs.read("terraform.tfstate"));
    assert_same(&ours, &theirs, &["show", "-json"]);
    assert_same(&ours, &theirs, &["output", "-json"]);

    std::fs::remove_file(theirs.path("f.txt")).unwrap();
    use_stage(&ours, "after");
    use_stage(&theirs, "after");
    assert_same_plan(&ours, &theirs);
}
