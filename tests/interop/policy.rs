//! Our plan JSON and our verdicts, beside `tofu`'s, `opa`'s and `checkov`'s.

use std::collections::BTreeSet;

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
