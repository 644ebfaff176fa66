//! The plugin protocol, against a provider that behaves as each object's `act` says.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};
use wardian_tests::{Paused, Project, Run, binary, platform};

const ADDRESS: &str = "registry.example.test/acme/scripted";
const APPLY: &[&str] = &["apply", "-auto-approve"];
const UNCHANGED: &[&str] = &["plan", "-detailed-exitcode"];
const STARTED: &str = "started a stock provider";

/// An initialised project whose provider comes from a mirror beside it.
struct Stock(Project);

impl Stock {
    fn new(main: &str) -> Self {
        let scripted = fs::read(binary("examples/terraform-provider-scripted")).unwrap();
        Self::running(&scripted, main)
    }

    fn acting(act: &str) -> Self {
        Self::new(&thing(act))
    }

    fn running(program: &[u8], main: &str) -> Self {
        let project = Project::with_main(main);
        let path = format!("../mirror/{ADDRESS}/1.0.0/{}/terraform-provider-scripted", platform());
        project.write(&path, program);
        fs::set_permissions(project.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        let mirror = format!("filesystem_mirror {{ path = {:?} }}", project.path("../mirror"));
        project.write("../cli.tfrc", format!("provider_installation {{\n{mirror}\n}}"));
        let required = format!("required_providers {{\n scripted = {{ source = {ADDRESS:?} }}\n}}");
        project.write("versions.tf", format!("terraform {{\n{required}\n}}"));
        let stock = Self(project);
        stock.run(&["init"]).exits(0);
        stock
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.0.command(args);
        command.env("TF_CLI_CONFIG_FILE", self.0.path("../cli.tfrc"));
        command
    }

    fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    fn logged(&self, args: &[&str]) -> Run {
        Run::of(self.command(args).env("TF_LOG", "trace")).exits(0)
    }

    fn be_impatient(&self) {
        self.0.write("wardian.toml", format!("[providers.{ADDRESS:?}]\nlimits.wait_seconds = 2"));
    }

    fn instance(&self) -> Value {
        self.0.state()["resources"][0]["instances"][0].take()
    }

    fn result(&self) -> Value {
        self.instance()["attributes"]["result"].take()
    }
}

fn thing(act: &str) -> String {
    format!("resource \"scripted_thing\" \"a\" {{\n act = {act:?}\n name = \"n\"\n}}\n")
}

#[test]
fn nested_and_write_only_attributes_reach_the_provider() {
    let stock = Stock::new(
        r#"resource "scripted_thing" "a" {
             act    = "measure"
             secret = "hunter2"
             parts  = { left = { size = 1 }, right = {} }
           }"#,
    );
    stock.run(APPLY).exits(0).never_says("hunter2");
    let parts = json!({ "left": { "size": "1" }, "right": { "size": null } });
    assert_eq!(
        (stock.result(), stock.instance()["attributes"]["parts"].take()),
        (json!("7"), parts)
    );
    assert!(!stock.0.read("terraform.tfstate").contains("hunter2"));
    stock.run(UNCHANGED).exits(0);
    stock.run(&["destroy", "-auto-approve"]).exits(0).says("1 destroyed");
}

#[test]
fn a_read_only_attribute_may_be_set_to_null_and_to_nothing_else() {
    let main = thing("").replace("\n}", "\n result = var.result\n}");
    let stock = Stock::new(&format!("{main}variable \"result\" {{ default = null }}"));
    stock.run(&["plan"]).exits(0);
    stock.run(&["plan", "-var=result=mine"]).exits(1).says("The provider decides \"result\"");
}

#[test]
fn private_state_returns_to_the_provider() {
    let stock = Stock::acting("show notes");
    stock.run(APPLY).exits(0);
    stock.run(APPLY).exits(0);
    assert_eq!(stock.result(), "notes");
}

#[test]
fn objects_are_upgraded_from_earlier_versions_and_from_the_current_one() {
    let stock = Stock::acting("show upgrades");
    stock.run(APPLY).exits(0);
    stock.0.edit("terraform.tfstate", r#""schema_version": 1"#, r#""schema_version": 0"#);
    for expected in ["from 0", "from 1"] {
        stock.run(APPLY).exits(0);
        assert_eq!(stock.result(), expected);
    }
}

#[test]
fn an_object_moves_to_another_type() {
    let stock = Stock::acting("");
    stock.run(APPLY).exits(0);
    stock.0.edit("main.tf", "scripted_thing", "scripted_other");
    stock.0.write("moved.tf", "moved {\n from = scripted_thing.a\n to = scripted_other.a\n}");
    stock.run(APPLY).exits(0).says("0 added");
    assert_eq!(stock.result(), format!("{ADDRESS} scripted_thing"));
}

#[test]
fn an_import_takes_the_one_object_of_its_type_and_names_the_others() {
    let stock = Stock::acting("");
    let import = |id| stock.run(&["import", "scripted_thing.a", id]);
    import("scripted_thing,scripted_thing").exits(1).says("found 2 objects");
    import("scripted_other,scripted_thing")
        .exits(0)
        .says(r#"imports of their own: "scripted_other""#);
    assert_eq!(stock.instance()["attributes"]["name"], "found");
}

#[test]
fn a_module_speaks_to_its_provider_through_provider_meta() {
    let stock = Stock::acting("name the module");
    stock.0.write("meta.tf", "terraform {\n provider_meta \"scripted\" { module = \"ours\" }\n}");
    stock.run(APPLY).exits(0);
    assert_eq!(stock.result(), "ours");
    stock.0.edit("meta.tf", "module =", "other =");
    stock.run(&["plan"]).exits(1).says("Unsupported argument").says("meta.tf");
}

#[test]
fn only_an_old_sdk_may_depart_from_the_configuration_and_the_plan() {
    let stock = Stock::acting("shout");
    stock.run(APPLY).exits(1).says("name is planned with another value");
    stock.0.write("main.tf", thing("legacy shout"));
    stock.run(APPLY).exits(0);
    assert_eq!(stock.instance()["attributes"]["name"], "N!");
    // The provider would turn even the ignored value into something else.
    stock.0.edit("terraform.tfstate", "N!", "quiet");
    stock.0.edit("main.tf", "\n}", "\n lifecycle { ignore_changes = [name] }\n}");
    stock.run(UNCHANGED).exits(0);
}

#[test]
fn messages_may_be_larger_than_grpc_usually_allows() {
    let stock = Stock::acting("be large");
    stock.run(APPLY).exits(0);
    stock.run(UNCHANGED).exits(0);
    assert_eq!(stock.result().as_str().unwrap().len(), 5 << 20);
}

#[test]
fn each_configuration_has_one_process_and_a_known_schema_needs_none() {
    let stock = Stock::acting("");
    let starts = |args| stock.logged(args).stderr.matches(STARTED).count();
    assert_eq!(starts(APPLY), 1);
    assert_eq!(starts(&["show"]), 0);
    stock.0.write(
        "more.tf",
        r#"provider "scripted" {
             alias  = "far"
             region = "far"
           }
           resource "scripted_thing" "b" { provider = scripted.far }"#,
    );
    stock.0.edit("main.tf", "\"n\"", "\"m\"");
    assert_eq!(starts(APPLY), 2);
}

#[test]
fn the_providers_log_is_shown_only_when_asked_for() {
    let stock = Stock::acting("");
    stock.run(&["plan"]).exits(0).never_says("is listening");
    stock.logged(&["plan"]).says("scripted is listening");
}

#[test]
fn an_interrupt_stops_the_provider_and_keeps_what_it_had_made() {
    let stock = Stock::acting("wait");
    let apply = Paused::at(&mut stock.command(APPLY), "Still creating");
    apply.signal(Signal::INT);
    apply.finish().exits(1).says("Stopped halfway");
    assert_eq!(stock.instance()["status"], "tainted");
}

#[test]
fn a_create_that_ends_in_a_crash_or_in_nonsense_stays_in_flight() {
    for (act, said) in [
        ("crash", "Its last output: panic: the disk is on fire"),
        ("garble", "is not MessagePack"),
        ("say nothing", "is missing"),
    ] {
        let first = "resource \"scripted_other\" \"first\" {}";
        let after = thing(act).replace("\n}", "\n depends_on = [scripted_other.first]\n}");
        let stock = Stock::new(&format!("{first}\n{after}"));
        stock.run(APPLY).exits(1).says(said).says(ADDRESS);
        stock.run(&["state", "list"]).exits(0).says("scripted_other.first");
        stock.run(APPLY).exits(1).says("wardian state dismiss 'scripted_thing.a'");
    }
}

#[test]
fn a_read_that_gives_nothing_or_never_ends_loses_no_object() {
    for (act, said) in [("forget", "invalid answer"), ("hang", "ReadResource had no answer")] {
        let stock = Stock::acting(act);
        stock.run(APPLY).exits(0);
        stock.be_impatient();
        stock.run(APPLY).exits(1).says(said);
        assert_eq!(stock.instance()["attributes"]["name"], "n");
    }
}

#[test]
fn a_failed_handshake_shows_the_providers_last_output() {
    for (script, said) in [
        ("exit 3", "It ended (exit status: 3) before its handshake"),
        ("while :; do :; done", "It gave no handshake within 2s"),
        ("echo hello", "not a plugin handshake"),
        ("echo '1|4|unix|socket|netrpc'", "protocol \"4\""),
        ("echo \"1|5|unix|$PWD/main.tf|grpc\"", "no socket in its own directory"),
        (": >\"$TMPDIR/s\"; echo \"1|5|unix|$TMPDIR/s|grpc\"", "takes no connection"),
    ] {
        let program = format!("#!/bin/sh\necho 'no licence found' >&2\n{script}\n");
        let stock = Stock::running(program.as_bytes(), &thing(""));
        if script.starts_with("while") {
            stock.be_impatient();
        }
        stock.run(APPLY).exits(1).says("did not start").says(said).says("no licence found");
        assert!(!stock.0.has("terraform.tfstate"));
    }
}
