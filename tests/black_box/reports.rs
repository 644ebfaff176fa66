//! What plans, states and progress look like.

use wardian_tests::Project;

const BEFORE: &str = r#"
resource "terraform_data" "app" {
  input = {
    list   = ["a", "b", "c", "d", "e"]
    policy = jsonencode({ allow = ["read"], version = 1 })
    script = "one\ntwo\n"
    same   = true
  }
}
resource "null_resource" "host" {
  count    = 2
  triggers = { image = "v1", zone = "east" }
}
resource "terraform_data" "old" {}
output "size" { value = 2 }
"#;

/// Replaces the text of each `id`, which is random, with `ID`.
fn without_ids(project: &Project, text: &str) -> String {
    let state = project.state();
    let resources = state["resources"].as_array().unwrap();
    let instances = resources.iter().flat_map(|resource| resource["instances"].as_array().unwrap());
    instances.fold(text.to_owned(), |text, instance| {
        text.replace(instance["attributes"]["id"].as_str().unwrap(), "ID")
    })
}

fn applied(main: &str) -> Project {
    let project = Project::with_main(main);
    project.ok(["apply", "-auto-approve"]);
    project
}

#[test]
fn a_saved_plan_shows_updates_replacements_moves_and_reasons() {
    let project = applied(BEFORE);
    project
        .edit("main.tf", r#""c", "#, "")
        .edit("main.tf", r#"["read"]"#, r#"["read", "write"]"#)
        .edit("main.tf", "two", "2")
        .edit("main.tf", "= 2", "= 1")
        .edit("main.tf", "v1", "v2")
        .edit("main.tf", r#""old""#, r#""new""#)
        .write("moved.tf", "moved {\n from = terraform_data.old\n to = terraform_data.new\n}\n");
    let planned = project.ok(["plan", "-out=saved"]).stdout;
    let shown = project.ok(["show", "saved"]).stdout;
    assert!(planned.contains(&shown), "{planned}");
    assert_eq!(without_ids(&project, &shown), include_str!("../fixtures/plan.txt"));
}

#[test]
fn a_state_reads_like_configuration() {
    let project = applied(
        r#"resource "null_resource" "a" { triggers = { key = sensitive("k"), text = "x\ny" } }
           output "zones" { value = ["east"] }"#,
    );
    let expected = r#"# null_resource.a:
resource "null_resource" "a" {
    id       = "ID"
    triggers = {
        "key"  = (sensitive value)
        "text" = <<-EOT
            x
            y
        EOT
    }
}


Outputs:

zones = [
    "east",
]
"#;
    assert_eq!(without_ids(&project, &project.ok(["show"]).stdout), expected);
}

#[test]
fn an_apply_reports_each_step_and_the_totals() {
    let project = Project::with_main(
        r#"resource "terraform_data" "a" {
             provisioner "local-exec" { command = "printf 'a\\033[2Jb\\n'" }
           }"#,
    );
    let text = without_ids(&project, &project.ok(["apply", "-auto-approve"]).stdout);
    assert!(text.contains("terraform_data.a: Creating...\n"), "{text}");
    let end = "terraform_data.a (local-exec): a\\u001b[2Jb\n\
               terraform_data.a: Creation complete after 0s [id=ID]\n\n\
               Apply complete! Resources: 1 added, 0 changed, 0 destroyed.\n";
    assert!(text.ends_with(end), "{text}");
    project.ok(["plan"]).says("No changes. Your infrastructure matches the configuration.");
}

#[test]
fn the_event_stream_has_every_step_in_order() {
    let project = Project::with_main(
        "resource \"terraform_data\" \"a\" {}\noutput \"id\" { value = terraform_data.a.id }",
    );
    let stream = project.ok(["apply", "-auto-approve", "-json"]).stdout;
    let events =
        stream.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let kinds: Vec<_> = events.map(|event| event["type"].as_str().unwrap().to_owned()).collect();
    let expected = "version planned_change change_summary outputs \
                    apply_start apply_complete change_summary outputs";
    assert_eq!(kinds.join(" "), expected);
}

#[test]
fn a_secret_that_passed_through_terraform_data_is_in_no_text_or_stream() {
    let project = Project::with_main(
        r#"variable "token" { sensitive = true }
           resource "terraform_data" "a" { input = { token = var.token } }
           resource "null_resource" "b" { triggers = terraform_data.a.output }
           output "copy" { value = terraform_data.a.output }"#,
    );
    let commands: [&[&str]; 7] = [
        &["apply", "-auto-approve", "-var=token=hunter1"],
        &["show"],
        &["output"],
        &["plan", "-out=saved", "-var=token=hunter2"],
        &["show", "saved"],
        &["apply", "-json", "saved"],
        &["destroy", "-auto-approve", "-var=token=hunter2"],
    ];
    for command in commands {
        project.ok(command).never_says("hunter");
    }
}

#[test]
fn generated_configuration_plans_only_the_import() {
    let project = Project::with_main("import {\n to = random_integer.a\n id = \"3,1,5\"\n}\n");
    project.ok(["plan", "-generate-config-out=generated.tf"]).says("(config will be generated)");
    project.ok(["fmt", "-check", "generated.tf"]);
    project.ok(["plan"]).says("Plan: 1 to import, 0 to add, 0 to change, 0 to destroy.");
}

#[test]
fn a_damaged_or_foreign_plan_is_refused() {
    let project = Project::with_main("resource \"terraform_data\" \"a\" {}");
    project.ok(["plan", "-out=saved"]);
    let bytes = std::fs::read(project.path("saved")).unwrap();
    project.write("short", &bytes[..bytes.len() - 1]).write("zip", b"PK\x03\x04");
    project.refuses(["apply", "short"]).says("cut short or changed");
    project.refuses(["show", "zip"]).says("Terraform and OpenTofu");
}
