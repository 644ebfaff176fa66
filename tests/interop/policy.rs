//! Our plan JSON and our verdicts, beside `tofu`'s, `opa`'s and `checkov`'s.

use std::collections::BTreeSet;
use std::fs;

use wardian_tests::{AwsProject, Project, Run, repository};

#[test]
fn opa_and_checkov_make_the_same_of_our_plan_as_of_tofus() {
    let aws = AwsProject::breaking_policies();
    let ours = aws.write_plan_json("wardian", 3);
    aws.ok("tofu", &["init"]);
    let theirs = aws.write_plan_json("tofu", 3);

    let expected = aws.denials_of_opa(&theirs);
    let packages: BTreeSet<_> = expected.iter().map(|(package, _)| &**package).collect();
    assert_eq!(
        Vec::from_iter(packages),
        ["encryption", "open_ingress", "public_buckets", "required_tags", "wildcard_iam"]
    );
    assert_eq!(aws.denials_of_opa(&ours), expected);
    assert_eq!(aws.denials_of_wardian(&ours), expected);
    assert_eq!(aws.denials_of_wardian(&theirs), expected);

    let [ours, theirs] = [ours, theirs].map(|plan| {
        let mut checkov = aws.project.program("checkov");
        checkov.args([
            "--skip-download",
            "--framework=terraform_plan",
            "--output=json",
            "--file",
            &plan,
        ]);
        let report = Run::of(checkov.env("CKV_SKIP_PACKAGE_UPDATE_CHECK", "true")).exits(1).json();
        let failed = report["results"]["failed_checks"].as_array().unwrap().iter();
        BTreeSet::from_iter(
            failed.map(|check| format!("{} {}", check["check_id"], check["resource"])),
        )
    });
    assert!(ours.contains(r#""CKV_AWS_3" "aws_ebs_volume.data[2]""#), "{ours:?}");
    assert_eq!(ours, theirs);
}

/// Regorus alone leaves each of these undefined, which in a gate lets a plan through.
const DIFFERENCES: &str = r#"package differences
is_small(1)
test_fact if is_small(1)
test_walk if { [path, value] := walk({"a": [{"b": 1}]}); is_small(value); path == ["a", 0, "b"] }
test_widths if sprintf("%-4s|%03d|%5.2f|%[1]q", ["a", 7, 1.5]) == `a   |007| 1.50|"a"`
test_values if sprintf("%v %s %s %d %s", [{"k": [{1}]}, 2, null, "x"]) == `{"k": [{1}]} %!s(int=2) null %!d(string=x) %!s(MISSING)`
test_patterns if regex.match(`^\${\w{1,63}}\Q+\E$`, "${name}+")
test_split if regex.split(`,\s*`, "a, b") == ["a", "b"]
test_groups if regex.find_all_string_submatch_n(`(a)(b)?`, "a ab", -1) == [["a", "a", ""], ["ab", "a", "b"]]
test_networks if net.cidr_intersects("10.0.0.0/8", "10.1.0.0/16")
test_hashes if crypto.md5("") == "d41d8cd98f00b204e9800998ecf8427e"
test_flatten if array.flatten([[1], 2]) == [1, 2]
"#;

#[test]
fn opa_passes_the_tests_that_we_pass() {
    let project = Project::new();
    project.write("policy/differences_test.rego", DIFFERENCES);
    for dir in [project.path("policy"), repository().join("policies/starter")] {
        Run::of(project.program("opa").arg("test").arg(&dir)).exits(0).says("PASS");
        Run::of(project.command(["policy", "test"]).arg(&dir)).exits(0).says(" 0 failed");
    }
}

/// Each case is a package. `rules.txt` has one in each paragraph, and `expressions.txt` on each line.
#[test]
fn small_policies_deny_what_they_deny_in_opa() {
    let (project, dir) = (Project::new(), repository().join("tests/interop/policy"));
    let read = |name| fs::read_to_string(dir.join(name)).unwrap();
    let (rules, expressions) = (read("rules.txt"), read("expressions.txt"));
    let shown = expressions.lines().map(|it| format!("deny contains sprintf(`%v`, [[{it}]])"));
    let cases = Vec::from_iter(rules.split("\n\n").map(String::from).chain(shown));
    for (number, case) in cases.iter().enumerate() {
        // OPA reads the old syntax and its retired functions only in a file that does not opt out.
        let import = match case {
            _ if case.contains("deny[") => "",
            _ if case.contains("set_diff") || case.contains("[all(") => "import future.keywords",
            _ => "import rego.v1",
        };
        let changes = "changes := input.resource_changes";
        let text = format!("package case{number}\n{import}\n{case}\n{changes}\n");
        project.write(format!("policy/{number}.rego"), text);
    }
    project.write("plan.json", read("plan.json"));
    let mut opa = project.program("opa");
    opa.args(["eval", "--v0-compatible", "--format=raw", "--data=policy", "--input=plan.json"]);
    let theirs = Run::of(opa.arg("{name: deny | deny := data[name].deny}")).exits(0).json();
    let ours = project.fails(["policy", "check", "--json", "--policy=policy", "plan.json"]).json();
    for (number, case) in cases.iter().enumerate() {
        let findings = ours["findings"].as_array().unwrap().iter();
        let own = findings.filter(|it| it["rule"] == format!("case{number}.deny"));
        let expected = theirs[format!("case{number}")].as_array().unwrap().iter();
        assert_eq!(
            BTreeSet::from_iter(own.map(|it| it["message"].as_str())),
            BTreeSet::from_iter(expected.map(|it| it.get("msg").unwrap_or(it).as_str())),
            "{case}"
        );
    }
}
