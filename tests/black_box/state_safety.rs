//! Nothing is lost to a second run, a crash, an interrupt or a damaged file.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::Signal;
use wardian_tests::{Paused, Project, Run, files_under};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

const ONE_BOX: &str = r#"
variable "size" { default = 1 }
resource "terraform_data" "box" { input = var.size }
"#;

/// `second` waits in its provisioner for as long as the file `hold` exists.
const HELD_MIDWAY: &str = r#"
resource "terraform_data" "first" {}
resource "terraform_data" "second" {
  input = terraform_data.first.id
  provisioner "local-exec" {
    command = "trap '' INT TERM; echo HOLD''ING; while [ -e hold ]; do sleep 0.02; done"
  }
}
resource "terraform_data" "third" { input = terraform_data.second.id }
"#;

/// Format 1, as a first apply leaves it when killed during a create that is not safe to repeat.
const UNRESOLVED_CREATE: &str = concat!(
    r#"1d95e2f0 {"version":1,"lineage":"7d1f","serial":null}"#,
    "\n",
    r#"f60089b6 [{"intent":{"addr":{"instance":"terraform_data.box"},"operation":"create","repeatable":false}}]"#,
    "\n",
);

fn held_apply() -> (Project, Paused) {
    let project = Project::with_main(HELD_MIDWAY);
    project.write("hold", "");
    let apply = Paused::at(&mut project.command(APPLY), "HOLDING");
    (project, apply)
}

fn release(project: &Project) {
    std::fs::remove_file(project.path("hold")).unwrap();
}

#[test]
fn a_plan_leaves_no_file_and_an_apply_only_a_private_state() {
    let project = Project::with_main(ONE_BOX);
    let names = || files_under(&project.dir()).into_keys().collect::<Vec<_>>();
    project.ok(["plan"]);
    assert_eq!(names(), ["main.tf"].map(std::path::PathBuf::from));
    project.ok(APPLY);
    let first = project.read("terraform.tfstate");
    project.ok(APPLY).says("No changes");
    assert_eq!(project.read("terraform.tfstate"), first);
    let (records, others): (Vec<_>, Vec<_>) =
        names().into_iter().partition(|name| name.starts_with("terraform.tfstate.records"));
    assert_eq!((records.len(), others.len()), (2, 2));
    let mode = project.path("terraform.tfstate").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    project.ok(["apply", "-auto-approve", "-var=size=2"]);
    assert_eq!(project.read("terraform.tfstate.backup"), first);
}

#[test]
fn a_damaged_state_is_refused_and_left_alone() {
    let project = Project::with_main(ONE_BOX);
    project.ok(APPLY);
    let good = project.read("terraform.tfstate");
    let cases = [
        (good[..good.len() / 2].to_owned(), "is truncated"),
        (good.replacen("\"serial\":", "\"serial\";", 1), "line 4"),
        (good.replacen("\"version\": 4", "\"version\": 5", 1), "newer"),
        (r#"{"encrypted_data":"AAAA","encryption_version":"v0"}"#.to_owned(), "is encrypted"),
    ];
    for (text, cause) in cases {
        project.write("terraform.tfstate", text);
        project.refuses(APPLY).says("terraform.tfstate").says(cause);
        project.refuses(["state", "list"]).says(cause);
    }
}

#[test]
fn a_second_apply_is_refused_or_waits_its_turn() {
    let project = Project::with_main(ONE_BOX);
    let first = Paused::at_prompt(&mut project.command(["apply"]));
    project.refuses(APPLY).says("Error acquiring the state lock").says("OperationTypeApply");
    project.ok(["plan", "-lock=false"]);
    let mut second = project.command(["apply", "-auto-approve", "-lock-timeout=1m"]);
    let second = second.stdout(Stdio::piped()).spawn().unwrap();
    first.answer("yes").exits(0).says("1 added");
    Run::from(second.wait_with_output().unwrap()).exits(0).says("0 added");
}

#[test]
fn a_killed_apply_is_recovered_without_creating_anything_twice() {
    let (project, apply) = held_apply();
    project.refuses(["plan"]).says("Error acquiring the state lock");
    let first = project.ok(["state", "show", "terraform_data.first"]).stdout;
    apply.signal(Signal::KILL);
    release(&project);
    assert_eq!(apply.finish().code, None);

    project.ok(["plan"]).says("Recovered an apply").never_says("terraform_data.first will");
    assert_eq!(project.state()["resources"][0]["name"], "first");
    project.ok(APPLY);
    assert_eq!(project.ok(["state", "show", "terraform_data.first"]).stdout, first);
    project.ok(["plan", "-detailed-exitcode"]).never_says("Warning");
    assert!(!project.has("terraform.tfstate.journal"));
}

#[test]
fn an_unresolved_create_stops_applies_until_it_is_dismissed() {
    let project = Project::with_main(ONE_BOX);
    project.write("terraform.tfstate.journal", UNRESOLVED_CREATE);
    project.ok(["plan", "-out=p"]).says("cannot be applied yet");
    project.fails(APPLY).says("wardian state dismiss 'terraform_data.box'");
    project.fails(["apply", "p"]).says("wardian import 'terraform_data.box' ID");
    assert!(!project.has("terraform.tfstate"));
    project.fails(["state", "dismiss", "terraform_data.other"]).says("Nothing to dismiss");
    project.ok(["state", "dismiss", "terraform_data.box"]);
    project.ok(APPLY).says("1 added");
}

#[test]
fn an_import_resolves_an_unresolved_create() {
    for by_block in [false, true] {
        let project = Project::with_main(ONE_BOX);
        project.write("terraform.tfstate.journal", UNRESOLVED_CREATE);
        if by_block {
            project.write("import.tf", "import {\n to = terraform_data.box\n id = \"found\"\n}");
        } else {
            project.ok(["import", "terraform_data.box", "found"]);
        }
        project.ok(APPLY).says("0 added");
        assert!(!project.has("terraform.tfstate.journal"));
    }
}

#[test]
fn an_interrupt_starts_nothing_more_and_saves_the_state() {
    for signal in [Signal::INT, Signal::TERM] {
        let (project, mut apply) = held_apply();
        apply.signal(signal);
        apply.wait_for("Interrupt received");
        release(&project);
        apply.finish().exits(1).never_says("Apply complete");
        project.ok(["state", "list"]).says("terraform_data.second").never_says("third");
        assert!(!project.has("terraform.tfstate.journal"));
    }
}

#[test]
fn a_second_interrupt_exits_at_once_and_loses_nothing() {
    let (project, mut apply) = held_apply();
    apply.signal(Signal::INT);
    apply.wait_for("Interrupt received");
    apply.signal(Signal::INT);
    apply.finish().exits(1);
    release(&project);
    project.ok(["state", "list"]).says("terraform_data.first");
}

#[test]
fn an_interrupt_at_the_prompt_leaves_nothing_behind() {
    let project = Project::with_main(ONE_BOX);
    let apply = Paused::at_prompt(&mut project.command(["apply"]));
    apply.signal(Signal::INT);
    apply.finish().exits(1).says("Interrupted");
    assert_eq!(files_under(&project.dir()).len(), 1);
}

#[test]
fn a_closed_pipe_does_not_stop_an_apply() {
    let project = Project::with_main(r#"resource "terraform_data" "many" { count = 300 }"#);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Run::of(project.command(APPLY).stdout(writer)).exits(0);
    assert_eq!(project.ok(["state", "list"]).stdout.lines().count(), 300);
}

#[test]
fn a_state_that_cannot_be_saved_is_kept_in_the_journal() {
    let project = Project::with_main(ONE_BOX);
    project.ok(APPLY);
    let run = project.fails(["apply", "-auto-approve", "-var=size=2", "-backup=missing/backup"]);
    run.says("Failed to save the state").says("errored.tfstate");
    project.ok(["plan", "-detailed-exitcode", "-var=size=2"]).says("Recovered an apply");
}

#[test]
fn a_saved_plan_is_refused_once_what_it_was_made_from_has_changed() {
    type Change = (fn(&Project), &'static str);
    let changes: [Change; 4] = [
        (|project| drop(project.ok(["taint", "terraform_data.box"])), "from serial 1 to 2"),
        (
            |project| drop(project.ok(["workspace", "new", "other"])),
            "for the workspace \"default\"",
        ),
        (
            |project| _ = project.edit("terraform.tfstate", "\"lineage\": \"", "\"lineage\": \"x"),
            "lineage",
        ),
        (
            |project| {
                _ = project.write("wardian.toml", "[modules.\"example.com/a/b/c\"]\nexec = true")
            },
            "grants",
        ),
    ];
    for (change, cause) in changes {
        let project = Project::with_main(ONE_BOX);
        project.ok(APPLY);
        project.ok(["plan", "-out=p", "-var=size=2"]);
        change(&project);
        project.refuses(["apply", "p"]).says("Saved plan is stale").says(cause);
    }
}

#[test]
fn a_saved_plan_is_applied_only_as_it_was_made() {
    let project = Project::with_main(ONE_BOX);
    project.write("token.tf", "variable \"token\" {\n ephemeral = true\n}");
    project.ok(["plan", "-out=p", "-var=size=2", "-var=token=hunter2"]);
    assert!(
        !String::from_utf8_lossy(&std::fs::read(project.path("p")).unwrap()).contains("hunter2")
    );
    project.refuses(["apply", "p"]).says("var.token");
    project
        .refuses(["apply", "-var=token=t", "-var=size=3", "p"])
        .says("another value of var.size");
    project.refuses(["apply", "-var=token=t", "-destroy", "p"]).says("applied whole");
    project.ok(["apply", "-var=token=t", "-var=size=2", "p"]).says("1 added");
}

#[test]
fn a_plan_with_errors_can_be_shown_but_not_applied() {
    let project = Project::with_main(
        r#"resource "terraform_data" "a" {}
           resource "terraform_data" "b" { count = length(terraform_data.a.id) }"#,
    );
    project.fails(["plan", "-out=p"]);
    assert_eq!(project.ok(["show", "-json", "p"]).json()["errored"], true);
    project.refuses(["apply", "p"]).says("incomplete plan");
}

#[test]
fn mistakes_in_the_configuration_are_quoted_and_change_nothing() {
    let project = Project::with_main(ONE_BOX);
    project.ok(APPLY);
    let cases = [
        ("\nlocals { a = = 1 }", ["bad.tf", "locals { a = = 1 }"]),
        ("output \"o\" { value = var.sise }", ["value = var.sise", "Did you mean \"size\"?"]),
        ("locals {\n a = local.b\n b = local.a\n}", ["Cycle", "local.b"]),
    ];
    for (text, [first, second]) in cases {
        project.write("bad.tf", text);
        project.refuses(APPLY).says(first).says(second);
    }
}
