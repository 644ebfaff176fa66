//! Policies: where they come from, what stops an apply, and what lets one through.

use std::fs;

use serde_json::json;
use wardian_tests::{Project, Registry, Run};

const MAIN: &str = r#"variable "password" {
  default   = "correct horse"
  sensitive = true
}

resource "terraform_data" "big" {
  input = { size = 9, password = var.password }
}
"#;
const SIZES: &str = r#"package company.sizes

deny contains sprintf("%s is too big: %v", [it.address, it.change.after.input]) if {
  some it in input.resource_changes
  it.change.after.input.size > 5
}
"#;
const APPLY: [&str; 2] = ["apply", "-auto-approve"];

fn project(settings: &str) -> Project {
    let project = Project::with_main(MAIN);
    project.write("policy/sizes.rego", SIZES).write("wardian.toml", settings);
    project
}

fn policies(level: &str) -> String {
    format!("[[policies]]\nsource = \"./policy\"\nlevel = \"{level}\"\n")
}

fn exception(expires: &str) -> String {
    format!(
        "[[exceptions]]\nrule = \"company.sizes\"\naddress = \"terraform_data.big\"\n\
         owner = \"storage\"\nticket = \"OPS-1\"\nexpires = {expires}\n"
    )
}

#[test]
fn each_level_has_its_own_way_past() {
    let overriding = [APPLY.as_slice(), &["--override-policy", "Outage"]].concat();
    let project = project(&policies("mandatory"));
    (project
        .refuses(["plan"])
        .says("Denied by company.sizes.deny (mandatory, policy/sizes.rego:3)"))
    .says("at main.tf:6")
    .never_says("correct horse");
    project.refuses(&overriding).says("cannot be overridden");
    project.write("wardian.toml", policies("overridable"));
    project.refuses(APPLY).says("--override-policy");
    project.ok(&overriding).says("Policies overridden").says("1 added");
    project.write("wardian.toml", policies("advisory")).ok(APPLY).says("0 denied, 1 warned");
}

#[test]
fn an_exception_works_until_it_expires() {
    let project = project(&(policies("mandatory") + &exception("2999-01-01")));
    project.ok(["plan", "-out=saved"]).says("OPS-1, by storage, until 2999-01-01");
    project.edit("wardian.toml", "2999", "2020");
    project.refuses(["apply", "saved"]).says("lasted until 2020-01-01");
    project.edit("wardian.toml", "ticket = \"OPS-1\"\n", "");
    project.refuses(["apply", "saved"]).says("wardian.toml:4").says("ticket");
    project.write("wardian.toml", exception("2999-01-01")).ok(["apply", "saved"]).says("1 excused");
}

#[test]
fn a_saved_plan_meets_the_policies_of_then_and_of_now() {
    let project = project("");
    project.ok(["plan", "-out=unchecked"]);
    project.fails(["plan", "--policy", "policy", "-out=denied"]);
    project.write("wardian.toml", policies("mandatory"));
    project.refuses(["apply", "unchecked"]).says("too big");
    fs::remove_dir_all(project.path("policy")).unwrap();
    project.write("wardian.toml", "").refuses(["apply", "denied"]).says("too big");
}

#[test]
fn a_gate_that_cannot_answer_stops_the_apply() {
    let project = project(&(policies("advisory") + "seconds = 1\n"));
    let endless = "n := numbers.range(1, 9999)\ndeny contains 1 if { some a in n; some b in n; some c in n; a + b + c < 0 }";
    for (rules, reason) in [
        ("deny contains", "policy/sizes.rego:2"),
        ("deny contains missing(1) if true", "could not be evaluated"),
        (endless, "limit of 1 seconds"),
        ("allow := true", "would pass every plan"),
    ] {
        project.write("policy/sizes.rego", format!("package main\n{rules}"));
        project.refuses(APPLY).says(reason);
    }
    fs::remove_file(project.path("policy/sizes.rego")).unwrap();
    project.refuses(APPLY).says("would pass every plan");
    fs::remove_dir(project.path("policy")).unwrap();
    project.refuses(APPLY).says("Cannot read");
}

#[test]
fn a_project_cannot_shed_the_operators_policies() {
    let (project, operator) = (project(&exception("2999-01-01")), project(&policies("mandatory")));
    project.write("policy/sizes.rego", "package company.sizes\ndeny := set()");
    let apply = || {
        Run::of(
            project
                .command(APPLY)
                .args(["--policy", "policy"])
                .env("WARDIAN_CEILING", operator.path("wardian.toml")),
        )
    };
    apply().exits(1).says("too big");
    operator.write("wardian.toml", policies("mandatory") + &exception("2999-01-01"));
    apply().exits(0);
}

#[test]
fn a_verdict_comes_as_json_and_as_sarif_with_source_lines() {
    let project = project(&policies("mandatory"));
    let stream = project.fails(["plan", "-json", "-out=saved"]);
    assert!(stream.stdout.lines().any(|line| line.contains(r#""type":"policy""#)), "{stream}");
    project.write("plan.json", project.ok(["show", "-json", "saved"]).stdout);
    for plan in ["saved", "plan.json"] {
        let verdict = project.fails(["policy", "check", "--json", plan]).never_says("horse").json();
        assert_eq!(verdict["findings"][0]["addresses"], json!(["terraform_data.big"]));
        let sarif = project.fails(["policy", "check", "--sarif", plan]).json();
        assert_eq!(
            sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
            json!({ "artifactLocation": { "uri": "main.tf" }, "region": { "startLine": 6 } })
        );
    }
    project.write("state.json", project.ok(["show", "-json"]).stdout);
    project.fails(["policy", "check", "state.json"]).says("not a plan");
}

#[test]
fn policies_see_the_cost_report_and_the_grants() {
    let project = project("[modules.\"example.com/acme/boot/aws\"]\nexec = true\n");
    project.write(
        "policy/sizes.rego",
        r#"package main
deny contains "costly" if to_number(data.wardian.cost.diffTotalMonthlyCost) > 100
warn contains sprintf("%s runs commands", [name]) if data.wardian.grants.modules[name].exec"#,
    );
    let plan = |report: serde_json::Value| {
        project.write("cost.json", report.to_string()).run([
            "plan",
            "--policy=policy",
            "--cost=cost.json",
            "-out=saved",
        ])
    };
    plan(json!({ "projects": [], "diffTotalMonthlyCost": "99.5" }))
        .exits(0)
        .says("boot/aws runs commands");
    plan(json!({ "total": 1 })).exits(1).says("infracost");
    plan(json!({ "projects": [], "diffTotalMonthlyCost": "100.5" })).exits(1);
    project.refuses(["apply", "saved"]).says("costly");
}

#[test]
fn a_set_is_published_locked_and_verified_like_a_module_and_sees_the_lock() {
    let (registry, author) = (Registry::start(), Project::new());
    author.write("module/main.tf", "").write(
        "set/supply.rego",
        r#"package supply
deny contains sprintf("%s is unsigned", [call]) if { some call, it in data.wardian.lock.modules; not it.signed }
deny contains sprintf("%s is deprecated", [call]) if data.wardian.lock.modules[call].deprecated"#,
    );
    registry.publish(&author.path("set"), "acme/supply/policy", "1.0.0");
    registry.publish(&author.path("module"), "acme/empty/null", "1.0.0");
    let (set, module) =
        (registry.address("acme/supply/policy"), registry.address("acme/empty/null"));
    let project = registry.project(&format!("module \"signed\" {{ source = \"{module}\" }}\n"));
    project
        .write("wardian.toml", format!("[[policies]]\nsource = \"{set}\"\nversion = \"~> 1.0\"\n"));
    project.ok(["init"]).says(&set);
    project.ok(["init", "--locked"]);
    project.ok(["plan"]).says("1 rule checked, 0 denied");

    let installed = fs::read_dir(project.path(".terraform/modules")).unwrap();
    let installed =
        installed.map(|entry| entry.unwrap().path().join("supply.rego")).find(|path| path.exists());
    project.write(installed.unwrap(), "package supply\ndeny := set()");
    project.refuses(APPLY).says("failed verification");

    let loose = author.path("module");
    project.write("loose.tf", format!("module \"loose\" {{ source = {loose:?} }}\n")).ok(["init"]);
    registry.publisher.ok(["deprecate", &module, "--version", "1.0.0", "--reason", "Old"]);
    project.refuses(APPLY).says("loose is unsigned").says("signed is deprecated");
}

#[test]
fn a_sets_own_tests_are_run() {
    let project = project("");
    project.fails(["policy", "test"]).says("no rule whose name begins");
    let tests = r#"package company.sizes
plan(size) := {"resource_changes": [{"address": "a.b", "change": {"after": {"input": {"size": size}}}}]}
test_big if count(deny) == 1 with input as plan(6)
test_small if count(deny) == 0 with input as plan(5)"#;
    project.write("policy/sizes_test.rego", tests).ok(["policy", "test"]).says("2 passed");
    project.edit("policy/sizes.rego", "> 5", ">= 5");
    project.fails(["policy", "test"]).says("company.sizes.test_small (policy/sizes_test.rego:4)");
}
