use std::fs;

use wardian_tests::{Project, Registry, Run, binary, files_under, repository};

fn example(name: &str) -> String {
    let text = fs::read_to_string(repository().join("examples").join(name).join("main.tf"));
    text.unwrap().replace("registry.example.com", "$HOST")
}

#[test]
fn publish_lock_apply_change_and_destroy() {
    let mut registry = Registry::start();
    registry.publish_notes("1.0.0");
    let module = example("module-notebook");
    registry.publish_module("acme/notebook/notes", "1.0.0", &[("main.tf", &module)]);

    let project = registry.project(&example("project"));
    project.ok(["grant", &registry.address("acme/notes"), "--requested"]);
    project.ok(["init"]).says(registry.key().public().to_string());
    assert!(project.read("wardian.lock").contains("hashicorp/random\"]\nbuiltin = true"));
    // From here on, nothing needs the registry.
    registry.stop(rustix::process::Signal::TERM);

    project.ok(["plan", "-out=first"]).says("3 to add, 0 to change, 0 to destroy");
    assert!(!project.has("notes/ferns.txt"));
    project.ok(["apply", "first"]);
    assert_eq!(project.read("notes/ferns.txt"), "Water weekly.\n");
    let title = project.ok(["output", "-raw", "title"]).stdout;
    assert_eq!(project.read("notes/cover.txt"), format!("{title}: ferns\n"));
    project.ok(["plan", "-detailed-exitcode"]);

    project.edit("main.tf", "weekly", "daily");
    project.ok(["apply", "-auto-approve"]).says("0 added, 1 changed, 0 destroyed");
    assert_eq!(project.read("notes/ferns.txt"), "Water daily.\n");

    project.ok(["destroy", "-auto-approve"]).says("3 destroyed");
    assert!(files_under(&project.path("notes")).is_empty());
    assert_eq!(project.state()["resources"], serde_json::json!([]));
}

#[test]
fn the_quickstart_runs_and_cleans_up() {
    let scratch = Project::new();
    let mut script = scratch.program(repository().join("examples/quickstart.sh"));
    script.env("WARDIAN_BIN", binary("")).env("TMPDIR", scratch.dir());
    Run::of(&mut script).exits(0).says("failed verification").says("Destroy complete");
    assert_eq!(fs::read_dir(scratch.dir()).unwrap().count(), 0);
}
