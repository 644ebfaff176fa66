//! Real Ansible reads the inventory.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use wardian_tests::{Run, binary, project_with_hosts};

#[test]
fn ansible_reads_the_inventory_and_runs_no_template_in_it() {
    let project = project_with_hosts();
    project.write("hosts", format!("#!/bin/sh\nexec {:?} inventory \"$@\"\n", binary("wardian")));
    fs::set_permissions(project.path("hosts"), Permissions::from_mode(0o755)).unwrap();
    let ansible = |program: &str, args: &[&str]| {
        let mut command = project.program(program);
        command.env("LC_ALL", "C.UTF-8").env("ANSIBLE_INVENTORY_UNPARSED_FAILED", "1");
        Run::of(command.args(["-i", "hosts"]).args(args)).exits(0).never_says("WARNING")
    };
    let list = ansible("ansible-inventory", &["--list"]).never_says("hunter2").json();
    assert_eq!(list["_meta"]["hostvars"].as_object().unwrap().len(), 6);
    assert_eq!(
        (&list["web"]["hosts"], &list["site"]["children"]),
        (&json!(["bastion"]), &json!(["web"]))
    );
    ansible("ansible-inventory", &["--host", "g1"]).says("10.1.0.1");
    // `debug` runs on the controller, and connects to nothing.
    let debug = ["router", "--connection=local", "-m", "debug", "-a", "msg={{motd}}"];
    ansible("ansible", &debug).says("{{ 6 * 7 }}");
}
