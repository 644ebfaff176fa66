//! The built-in `time` provider, where the recorded scenarios do not reach. The expected values
//! are the stock provider's.

use serde_json::{Value, json};
use wardian_tests::Project;

const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const NO_CHANGES: [&str; 2] = ["plan", "-detailed-exitcode"];

/// A project with one resource, whose whole value is the output `it`.
fn with_resource(kind: &str, arguments: &str) -> Project {
    Project::with_main(format!(
        "resource \"{kind}\" \"it\" {{\n{}\n}}\noutput \"it\" {{ value = {kind}.it }}",
        arguments.replace("; ", "\n")
    ))
}

fn applied(project: &Project) -> Value {
    project.ok(APPLY);
    project.ok(NO_CHANGES);
    project.ok(["output", "-json", "it"]).json()
}

#[test]
fn an_offset_spills_over_the_end_of_a_month_and_keeps_its_zone() {
    let arguments = r#"base_rfc3339 = "2021-01-31T05:06:07.5+02:00"; offset_months = 1"#;
    let project = with_resource("time_offset", arguments);
    assert_eq!(applied(&project)["rfc3339"], "2021-03-03T05:06:07+02:00");

    project.edit(
        "main.tf",
        "offset_months = 1",
        "offset_months = 1\noffset_days = 1\noffset_hours = -1",
    );
    project.ok(["plan"]).says("2021-03-01T04:06:07+02:00").says("0 to add, 1 to change");
    assert_eq!(applied(&project)["unix"], 1_614_564_367);
}

#[test]
fn a_new_period_moves_the_deadline_and_keeps_the_base() {
    let project = with_resource("time_rotating", "rotation_days = 1");
    let before = applied(&project);
    project.edit("main.tf", "rotation_days = 1", "rotation_hours = terraform_data.late.output");
    project.write("late.tf", r#"resource "terraform_data" "late" { input = 25 }"#);
    project.ok(["plan"]).says("1 to add, 1 to change, 0 to destroy");
    let after = applied(&project);
    assert_eq!(after["rfc3339"], before["rfc3339"]);
    assert_eq!(after["unix"], before["unix"].as_i64().unwrap() + 3600);
}

#[test]
fn a_rotation_is_imported_by_deadline_or_by_period() {
    for (arguments, id) in [
        (
            r#"rotation_rfc3339 = "2121-03-07T05:06:07Z""#,
            "2121-03-04T05:06:07Z,2121-03-07T05:06:07Z",
        ),
        ("rotation_days = 3", "2121-03-04T05:06:07Z,,,3,,"),
    ] {
        let project = with_resource("time_rotating", &format!("{arguments}; triggers = {{}}"));
        project
            .refuses(["import", "time_rotating.it", "2121-03-04T05:06:07Z,,,,,"])
            .says("BASE,DEADLINE");
        project.ok(["import", "time_rotating.it", id]);
        let rotation = applied(&project);
        assert_eq!(rotation["rfc3339"], "2121-03-04T05:06:07Z");
        assert_eq!(rotation["rotation_rfc3339"], "2121-03-07T05:06:07Z");
    }
}

#[test]
fn bad_arguments_are_refused() {
    for (kind, arguments, message) in [
        ("time_offset", "", "offset_days"),
        ("time_offset", "offset_days = 1.5", "whole number"),
        ("time_rotating", "", "rotation_rfc3339"),
        ("time_sleep", r#"create_duration = "1h30m""#, "one number"),
        ("time_static", r#"rfc3339 = "2021-03-04t05:06:07z""#, "RFC 3339"),
        ("time_static", r#"rfc3339 = "2021-02-30T05:06:07Z""#, "RFC 3339"),
        ("time_static", r#"rfc3339 = "2021-03-04T05:06:07é""#, "RFC 3339"),
    ] {
        with_resource(kind, arguments).refuses(["plan"]).says(message).says("main.tf");
    }
    with_resource("time_offset", "offset_years = 9223372036854775807")
        .fails(APPLY)
        .says("0 to 9999");
}

#[test]
fn functions_handle_the_edges() {
    let project = Project::with_main(
        r#"
terraform {
  required_providers { time = { source = "hashicorp/time" } }
}
locals {
  new_year = provider::time::rfc3339_parse("2021-01-01T00:00:00.9-08:00")
}
output "it" {
  value = [
    [local.new_year.iso_year, local.new_year.iso_week, local.new_year.unix],
    provider::time::unix_timestamp_parse(-1).rfc3339,
    [for text in ["0", "-1.5h1ns", "1µs", ".5m"] : provider::time::duration_parse(text).nanoseconds],
    [for text in ["", "1", "1d", ".s", "1.2.3s", "3000000h"] : text if can(provider::time::duration_parse(text))],
  ]
}"#,
    );
    let durations = [0, -5_400_000_000_001_i64, 1000, 30_000_000_000];
    let expected = json!([[2020, 53, 1_609_488_000], "1969-12-31T23:59:59Z", durations, []]);
    assert_eq!(applied(&project), expected);
}
