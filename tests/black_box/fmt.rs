//! `wardian fmt`, where the recorded scenarios do not reach.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use wardian_tests::Project;

const MESSY: &str = "a=1\n";
const CLEAN: &str = "a = 1\n";

#[test]
fn a_broken_file_is_reported_and_the_others_are_formatted() {
    let project = Project::new();
    project.write("a.tf", "a = = 1\n").write("b.tftest.hcl", MESSY).write(".terraform/c.tf", MESSY);
    project.run(["fmt", "-recursive"]).exits(2).says("a.tf:1:5");
    assert_eq!(project.read("a.tf"), "a = = 1\n");
    assert_eq!(project.read("b.tftest.hcl"), CLEAN);
    assert_eq!(project.read(".terraform/c.tf"), MESSY);
}

#[test]
fn a_check_shows_the_diff_and_writes_nothing() {
    let project = Project::with_main(MESSY);
    let run = project.run(["fmt", "-check", "-diff"]).exits(3);
    assert_eq!(
        run.stdout,
        "main.tf\n--- old/main.tf\n+++ new/main.tf\n@@ -1 +1 @@\n-a=1\n+a = 1\n"
    );
    assert_eq!(project.read("main.tf"), MESSY);
}

#[test]
fn rewriting_keeps_links_and_permissions() {
    let project = Project::new();
    project.write("shared/a.tfvars", MESSY);
    let target = project.path("shared/a.tfvars");
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    symlink(&target, project.path("a.tfvars")).unwrap();
    project.ok(["fmt"]);
    assert_eq!(project.read("shared/a.tfvars"), CLEAN);
    assert!(project.path("a.tfvars").is_symlink());
    assert_eq!(fs::metadata(target).unwrap().permissions().mode() & 0o777, 0o640);
}
