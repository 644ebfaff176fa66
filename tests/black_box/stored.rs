//! What each release stored still opens whole, and what a later one stores is refused untouched.

use std::fs;
use std::path::PathBuf;

use wardian_tests::stored::{Stored, copy};
use wardian_tests::{Backend, Project, Run, files_under};

#[test]
fn every_sqlite_database_opens() {
    for stored in Stored::all() {
        let operator = Project::new();
        copy(&stored.dir.join("registry"), &operator.path("data"), &[]);
        stored.check_registry(&operator.dir(), &[]);
    }
}

#[test]
fn every_backup_is_restored() {
    for stored in Stored::all() {
        let (dir, backup) = (Project::new(), stored.dir.join("backup"));
        Run::of(Backend::Local.command(&dir.dir()).arg("import").arg(backup)).exits(0);
        stored.check_registry(&dir.dir(), &[]);
    }
}

#[test]
fn every_state_opens_with_its_history_and_records() {
    for stored in Stored::all() {
        let project = stored.check_project("state");
        project.ok(["state", "rollback", "-auto-approve", "1"]);
        assert_eq!(project.ok(["output", "-raw", "round"]).stdout, "1");
    }
}

#[test]
fn every_journal_is_replayed() {
    for stored in Stored::all() {
        for name in ["crashed", "crashed-encrypted"] {
            let project = stored.check_project(name);
            project.ok(["apply", "-auto-approve"]).never_says("terraform_data.first will");
            assert!(!project.has("terraform.tfstate.journal"));
        }
    }
}

#[test]
fn every_lock_installs_unchanged_from_its_vendored_packages() {
    for stored in Stored::all() {
        for name in ["lock-signed", "lock-unsigned", "lock-native"] {
            let project = stored.check_project(name);
            let before = project.read("wardian.lock");
            project.write("more.tf", "resource \"time_static\" \"a\" {}").ok(["init", "--offline"]);
            let rewritten = project.read("wardian.lock");
            assert!(rewritten.contains("hashicorp/time"));
            for quoted in before.split('"').skip(1).step_by(2) {
                assert!(rewritten.contains(quoted), "{name} has lost {quoted}");
            }
        }
    }
}

/// A plan holds a state's lineage and serial, so it is not kept for long. A release may give up
/// its format, as long as it says so.
#[test]
fn every_saved_plan_is_applied_or_names_its_format() {
    for stored in Stored::all() {
        let shown = stored.project("planned").run(["show", "changes.plan"]);
        if shown.code == Some(0) || stored.dir == Stored::of_this_version() {
            stored.check_project("planned");
        } else {
            shown.says("has plan format");
        }
    }
}

/// A later format, in which an earlier key means something else.
const NEW_SHAPE: &str = "\"format\": 2, \"kind\": []";

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let stored = Stored::at(Stored::of_this_version());
    let (state, plan) = ("terraform.tfstate", &["plan"][..]);
    for (name, file, from, to, args, message) in [
        ("state", state, "\"version\": 4", "\"version\": 5", plan, "newer"),
        (
            "state",
            ".terraform/wardian-backend.json",
            "\"format\": 1",
            NEW_SHAPE,
            &["init"],
            "A newer",
        ),
        ("crashed-encrypted", state, "\"v0\"", "\"v1\"", plan, "Upgrade Wardian"),
        ("crashed", "terraform.tfstate.journal", ":1,", ":2,", plan, "newer"),
        ("planned", "changes.plan", "PLAN", "PLAN\x7f", &["apply", "changes.plan"], "plan format"),
        ("planned", "changes.plan.approvals", ".v1+", ".v2+", &["apply", "changes.plan"], ".v2+"),
        ("lock-signed", "wardian.lock", "version = 1", "version = 9", &["init"], "newer Wardian"),
        ("lock-signed", "../home/credentials", ":1", ":2", &["init", "--upgrade"], "newer Wardian"),
        ("state", "../home/signing.key", "key-1:", "key-2:", &["key", "show"], "newer Wardian"),
    ] {
        let project = stored.project(name);
        let (path, newer) = make_newer(&project, file, from, to);
        project.refuses(args).says(message);
        assert_eq!(fs::read(path).unwrap(), newer, "{file}");
    }

    let project = stored.project("state");
    make_newer(&project, "terraform.tfstate.records", "\"version\":1", "\"version\":2");
    project.run(["history"]).says("Use a newer Wardian");
}

/// Replaces the first `from` in a file, or in the first file of a directory.
fn make_newer(project: &Project, file: &str, from: &str, to: &str) -> (PathBuf, Vec<u8>) {
    let top = project.home().with_file_name("");
    let start = file.strip_prefix("../").map_or(format!("project/{file}"), str::to_owned);
    let mut files = files_under(&top).into_iter().filter(|it| it.0.starts_with(&start));
    let (path, mut bytes) = files.next().unwrap();
    let at = bytes.windows(from.len()).position(|it| it == from.as_bytes()).expect(file);
    bytes.splice(at..at + from.len(), to.bytes());
    if file.ends_with(".journal") {
        let mut sum = flate2::Crc::new();
        sum.update(&bytes.split(|byte| *byte == b'\n').next().unwrap()[9..]);
        bytes.splice(..8, format!("{:08x}", sum.sum()).bytes());
    }
    fs::write(top.join(&path), &bytes).unwrap();
    (top.join(path), bytes)
}
