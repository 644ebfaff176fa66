//! Variables, the operator's ceiling, the audit file, and the report of who may do what.

use std::process::Command;

use serde_json::{Value, json};
use wardian_tests::{Project, Registry, Run, repository};

use crate::sandbox::{APPLY, REQUIRES_UNRULY, misbehave, with_unruly};

const CEILING: &str = "../ceiling.toml";

fn capped<const N: usize>(project: &Project, args: [&str; N]) -> Run {
    Run::of(project.command(args).env("WARDIAN_CEILING", CEILING))
}

fn with_variables(mut command: Command) -> Run {
    Run::of(command.env("UNRULY_REGION", "north").env("OTHER", "hunter2"))
}

#[test]
fn a_provider_sees_only_the_variables_that_it_requests_and_is_granted() {
    let registry = Registry::start();
    let (project, address) = with_unruly(&registry);
    project.write("outputs.tf", r#"output "seen" { value = "<${unruly_act.bad.result}>" }"#);
    project.ok(["grant", &address, "--env", "OTHER"]);

    misbehave(&project, "environment", "create", "");
    with_variables(project.command(APPLY)).exits(0).says("<UNRULY_REGION=north;>");
    misbehave(&project, "variable", "update", "UNRULY_REGION");
    with_variables(project.command(APPLY)).exits(0).says("<north>");
    misbehave(&project, "variable", "update", "OTHER");
    let refusal =
        format!(r#"Provider {address} may not read the variable "OTHER": it does not request"#);
    with_variables(project.command(APPLY)).exits(1).says(refusal).never_says("hunter2");
    project.ok(["output", "seen"]).says("<north>");
    project.refuses(["grant", &address, "--env", "WARDIAN_TOKEN"]).says("Wardian's own variables");
}

#[test]
fn an_upgrade_that_asks_for_more_waits_for_its_grant_and_exec_can_be_declined() {
    let registry = Registry::start();
    let address = registry.address("acme/unruly");
    registry.publish(
        &repository().join("examples/provider-notes/notes.wasm"),
        "acme/unruly",
        "1.0.0",
    );
    let project = registry.project(REQUIRES_UNRULY);
    project.ok(["grant", &address, "--requested"]);
    project.ok(["init"]);

    registry.publish(
        &repository().join("tests/provider-unruly/unruly.wasm"),
        "acme/unruly",
        "2.0.0",
    );
    project
        .refuses(["init", "--upgrade"])
        .says("2.0.0 requests")
        .says("--env UNRULY_REGION --exec");
    project.ok(["grant", &address, "--read", "work", "--write", "work", "--env", "UNRULY_REGION"]);
    project.refuses(["init", "--upgrade"]).says("set `exec = false`");
    project.write("wardian.toml", project.read("wardian.toml") + "exec = false\n");
    project.ok(["init", "--upgrade"]);
    misbehave(&project, "run", "create", "touch ran");
    project.fails(APPLY).says("may not run commands");
    assert!(!project.has("ran"));
}

#[test]
fn settings_above_the_ceiling_are_refused_and_so_is_a_plan_made_without_it() {
    let registry = Registry::start();
    let (project, address) = with_unruly(&registry);
    let grants = project.read("wardian.toml");
    misbehave(&project, "run", "create", "touch ran");
    project.ok(["plan", "-out=tfplan"]);

    project.write(CEILING, grants.replace("exec = true", ""));
    let refusal = |run: Run| {
        let entry = format!("[providers.\"{address}\"]");
        run.exits(1).says(entry).says("may not have exec").says("ceiling.toml does not allow it");
    };
    refusal(capped(&project, ["init"]));
    refusal(capped(&project, ["plan"]));
    refusal(capped(&project, ["apply", "tfplan"]));
    assert!(!project.has("ran") && !project.has("terraform.tfstate"));

    project.write("wardian.toml", grants.replace("exec = true", ""));
    refusal(capped(&project, ["grant", &address, "--exec"]));
    capped(&project, ["init"])
        .exits(1)
        .says("requests exec, which the ceiling")
        .never_says("--exec");

    project.write("wardian.toml", &grants).write(CEILING, format!("{grants}\n[signers]"));
    capped(&project, ["apply", "tfplan"]).exits(1).says("Untrusted signer").says("ceiling.toml");
    capped(project.write(CEILING, &grants), ["apply", "tfplan"]).exits(0);
    assert!(project.has("ran"));
}

#[test]
fn a_ceiling_that_cannot_be_used_stops_the_run() {
    let project = Project::with_main("resource \"terraform_data\" \"a\" {}");
    project.write("../broken.toml", "\n[projcet]").write("inside.toml", "");
    for (path, reason) in [
        ("", "It is empty"),
        ("../absent.toml", "cannot read"),
        ("../broken.toml", "broken.toml:2: unknown field `projcet`"),
        ("inside.toml", "inside the project"),
    ] {
        let run = Run::of(project.command(APPLY).env("WARDIAN_CEILING", path));
        run.exits(1).says("Cannot use WARDIAN_CEILING").says(reason);
    }
    assert!(!project.has("terraform.tfstate"));
}

#[test]
fn only_a_ceiling_restricts_the_projects_own_code() {
    let provisioner = r#"resource "terraform_data" "a" {
                           provisioner "local-exec" { command = "touch ran" }
                         }"#;
    let file = "resource \"local_file\" \"a\" {\nfilename = \"out/a\"\ncontent = \"\"\n}";
    for (main, act, allowance) in [
        (r#"output "a" { value = file(".env") }"#, r#"read ".env""#, "read = ['.env']"),
        (r#"output "a" { value = file("../beside") }"#, r#"read "../beside""#, "read = ['..']"),
        (file, r#"write "out/a""#, "write = ['out']"),
        (provisioner, "run commands", "exec = true"),
    ] {
        let project = Project::with_main(main);
        project.write(".env", "").write("../beside", "").write(CEILING, "");
        let refusal = format!("The project may not {act}: the ceiling does not allow it");
        capped(&project, APPLY).exits(1).says(refusal).says("under [project]");
        assert!(!project.has("ran") && !project.has("out"));
        capped(project.write(CEILING, format!("[project]\n{allowance}")), APPLY).exits(0);
    }

    let project = Project::with_main(file);
    project.ok(["plan", "-out=tfplan"]);
    capped(project.write(CEILING, ""), ["apply", "tfplan"]).exits(1).says("the ceiling does not");
    assert!(!project.has("out"));
}

#[test]
fn a_bound_kubeconfig_cannot_be_read_when_a_variable_names_it() {
    let project = Project::with_main(r#"output "a" { value = file("cluster.yaml") }"#);
    let binding = "[providers.'acme/k8s']\nsecrets.cluster = { kubeconfig = {} }";
    project.write("cluster.yaml", "token: hunter2").write(CEILING, binding);
    let mut plan = project.command(["plan"]);
    plan.env("WARDIAN_CEILING", CEILING).env("KUBECONFIG", "cluster.yaml");
    Run::of(&mut plan).exits(1).says("bound secrets").never_says("hunter2");
}

#[test]
fn the_audit_file_has_each_decision_and_no_secret() {
    let registry = Registry::start();
    let (project, address) = with_unruly(&registry);
    project
        .write("work/a", "hunter2")
        .write("own.tf", r#"output "a" { value = md5(file("work/a")) }"#);
    for (act, during, target, code) in [
        ("run", "create", "echo hunter2", 0),
        ("variable", "update", "UNRULY_REGION", 0),
        ("write", "update", "work/audit.jsonl", 1),
        ("write", "plan", "work/b", 1),
    ] {
        misbehave(&project, act, during, target);
        let mut apply = project.command(["apply", "-auto-approve", "--audit", "work/audit.jsonl"]);
        Run::of(apply.env("UNRULY_REGION", "hunter2")).exits(code);
    }
    let text = project.read("work/audit.jsonl");
    assert!(!text.contains("hunter2"), "{text}");
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["version"] == 1 && line["time"].is_string()));
    for expected in [
        json!({"actor": "project", "action": "file", "access": "read", "path": "work/a", "allowed": true}),
        json!({"actor": "provider", "address": address, "action": "command", "program": "sh", "allowed": true}),
        json!({"action": "variable", "name": "UNRULY_REGION", "allowed": true}),
        json!({"access": "write", "path": "work/audit.jsonl", "allowed": false}),
        json!({"path": "work/b", "allowed": false, "rule": "nothing may be written outside apply"}),
    ] {
        let fields = expected.as_object().unwrap();
        let matches = |line: &Value| fields.iter().all(|(key, value)| line[key] == *value);
        assert!(lines.iter().any(matches), "expected {expected} in:\n{text}");
    }
    project.refuses(["plan", "--audit", "absent/a"]).says("Cannot open the audit file");
}

#[test]
fn the_report_shows_what_is_both_requested_and_granted() {
    let registry = Registry::start();
    let (project, address) = with_unruly(&registry);
    let secret = "secrets.'https://a.example' = { bearer = { env = 'OTHER' } }\n";
    project.write("wardian.toml", project.read("wardian.toml") + secret);
    project.ok(["grant", &address, "--host", "https://a.example"]);
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", "")]);
    let module = registry.address("acme/app/any");
    project.write("app.tf", format!("module \"app\" {{ source = \"{module}\" }}"));
    project.ok(["grant", &module, "--write", "out"]);
    project.ok(["init"]);

    with_variables(project.command(["providers", "--capabilities"]))
        .exits(0)
        .says(format!(r#"Provider {address} may read "work" may write "work""#))
        .says("has a secret added for https://a.example")
        .says(r#"granted only: hosts "https://a.example""#)
        .says(r#"below the root module may write "out""#)
        .never_says("hunter2");
    let report = project.ok(["providers", "--capabilities", "-json"]).json();
    let allowed =
        json!({"read": ["work"], "write": ["work"], "env": ["UNRULY_REGION"], "exec": true});
    assert_eq!(report["providers"][0]["allowed"], allowed);
    assert_eq!(report["modules"][0]["allowed"], json!({"write": ["out"]}));
}

#[test]
fn a_new_provider_needs_a_plain_name_and_a_free_directory() {
    let project = Project::new();
    project.refuses(["provider", "new", "../dns"]).says("cannot name a provider");
    project.refuses(["provider", "build"]).says("not in a Rust package");
    project.ok(["provider", "new", "dns"]);
    assert!(project.read("provider-dns/src/lib.rs").contains("\"dns_note\""));
    project.refuses(["provider", "new", "dns"]).says("already exists");
}
