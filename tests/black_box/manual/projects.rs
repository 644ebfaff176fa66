//! The pages about planning and applying.

use wardian_tests::Project;
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::manual::Reader;

const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const MAIN: &str = r#"resource "terraform_data" "a" { input = 1 }"#;

/// Rules under which the project's user alone approves, also in an emergency.
fn approval_rules(project: &Project) -> String {
    let key = project.ok(["key", "generate"]).stdout;
    format!(
        "[approvers]\nlead = {{ keys = [{:?}], groups = ['on-call'] }}\n\
         [approvals]\nrequired = [{{ count = 1 }}]\nemergency = 'on-call'\nself_approval = true\n",
        key.trim()
    )
}

#[test]
fn migration() {
    let project = Project::with_main(MAIN);
    project.ok(APPLY);
    Reader::of("docs/migration.md", &project).run("wardian init").says("No changes");
    project.ok(["show", "before-wardian.tfstate"]).says("terraform_data.a");
}

#[test]
fn approvals() {
    let project = Project::with_main(MAIN);
    project.write("wardian.toml", approval_rules(&project));
    let mut reader = Reader::of("docs/approvals.md", &project);
    reader.run("approve --check").says("Apply complete");
    project.edit("main.tf", "1", "2").ok(["plan", "-out=changes.plan"]);
    reader.run("--emergency");
    project.ok(["apply", "changes.plan"]);
    reader.run("wardian history").says("INC-7");
}

#[test]
fn review() {
    let project = Project::with_main(MAIN);
    Reader::of("docs/review.md", &project).run("--markdown");
    assert!(project.read("comment.md").contains("terraform_data.a"));
}

#[test]
fn policy() {
    let project = Project::with_main(MAIN);
    let mut reader = Reader::of("docs/policy.md", &project);
    let test = r#"package company.sizes
        large := {"resource_changes": [{"address": "a.b", "change": {"after": {"size": 501}}}]}
        test_large if deny["a.b is too large."] with input as large"#;
    project.write("policy/sizes.rego", reader.file("rego", "too large"));
    project.write("policy/sizes_test.rego", test);
    reader.run("policy check").says("sarif").says("1 passed");
}

#[test]
fn testing() {
    let main = r#"variable "prefix" {
          validation {
            condition     = var.prefix != ""
            error_message = "It is empty."
          }
        }
        output "name" { value = "${var.prefix}-1" }"#;
    let project = Project::with_main(main);
    let reader = Reader::of("docs/testing.md", &project);
    project.write("tests/name.tftest.hcl", reader.file("hcl", "expect_failures"));
    project.ok(["test"]).says("2 passed");
}

#[test]
fn backends() {
    let server = HttpServer::start(|_| Reply::new(404));
    let project = Project::with_main("terraform {\n  backend \"http\" {}\n}");
    project.write("prod.tfbackend", format!("address = {:?}\nusername = \"ci\"", server.url()));
    Reader::of("docs/backends.md", &project).set("TOKEN", "secret").run("-backend-config");
    project.ok(["plan"]);
    let last = server.requests().pop().unwrap();
    assert_eq!(last.header("authorization"), Some("Basic Y2k6c2VjcmV0"));
}

#[test]
fn state() {
    let (elsewhere, project) = (Project::with_main(MAIN), Project::with_main(MAIN));
    elsewhere.ok(APPLY);
    project.write("errored.tfstate", elsewhere.read("terraform.tfstate"));
    Reader::of("docs/state.md", &project).run("state push");
    project.ok(["plan", "-detailed-exitcode"]);
}

#[test]
fn history() {
    let project = Project::new();
    while !project.has("terraform.tfstate") || project.state()["serial"].as_u64() < Some(14) {
        let input = project.has("terraform.tfstate").then(|| project.state()["serial"].clone());
        project.write("main.tf", MAIN.replace('1', &input.unwrap_or_default().to_string()));
        project.ok(APPLY);
    }
    Reader::of("docs/history.md", &project).run("state rollback").says("terraform_data.a");
    assert_eq!(project.state()["serial"], 15);
}

#[test]
fn confinement() {
    let project = Project::new();
    Reader::of("docs/confinement.md", &project).run("--unconfined").says("all your rights");
}

#[test]
fn gitops() {
    let (operator, remote) = (Project::new(), Project::new());
    let state = operator.path("prod.tfstate");
    let backend = format!("terraform {{\n  backend \"local\" {{ path = {state:?} }}\n}}\n");
    remote.write("envs/prod/main.tf", backend + MAIN).commit(&[]).git(["branch", "-M", "main"]);
    let mut reader = Reader::of("docs/gitops.md", &operator);
    operator.write(reader.system_path("/etc/wardian/ceiling.toml"), approval_rules(&operator));
    let one_round = format!("file://{} --once --listen 127.0.0.1:0", remote.dir().display());
    reader.swap("https://git.example.com/acme/infra.git", one_round);
    reader.attempt("wardian reconcile").exits(2);
    reader.run("held.plan");
    reader.run("wardian reconcile");
    assert!(operator.read(state).contains("terraform_data"));
}
