//! One mishap at a time, and what Wardian says about it.

use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;
use std::sync::mpsc;

use rustix::process::Signal;
use serde_json::{Value, json};
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Paused, Project};

use super::operator::suspects;
use super::servers::{Fault, LOCK, STATE};
use super::site::{APPLY, Backend, Site};

/// Each of two steps waits for as long as a file of its name exists.
const HELD: &str = r#"
variable "items" {}
resource "terraform_data" "first" {
  provisioner "local-exec" { command = "echo FIR''ST; while [ -e first ]; do sleep 0.02; done" }
}
resource "terraform_data" "second" {
  input = terraform_data.first.id
  provisioner "local-exec" { command = "echo SEC''OND; while [ -e second ]; do sleep 0.02; done" }
}
resource "terraform_data" "third" { input = terraform_data.second.id }
"#;

fn held_apply(backend: Backend) -> (Site, Paused) {
    let site = Site::new(backend);
    site.project.write("main.tf", HELD).write("first", "");
    let apply = Paused::at(&mut site.command(APPLY), "FIRST");
    (site, apply)
}

fn release(site: &Site, step: &str) {
    std::fs::remove_file(site.project.path(step)).unwrap();
}

fn lock(site: &Site) -> Value {
    serde_json::from_slice(&site.servers.world().files[LOCK].0).unwrap()
}

fn wait_until(condition: impl Fn() -> bool) {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    assert!(std::iter::repeat_with(pause).take(6000).any(|()| condition()), "waited in vain");
}

#[test]
fn remote_a_live_lock_beats_and_a_silent_one_is_never_taken_over() {
    let site = Site::new(Backend::S3);
    let holder = Paused::at_prompt(&mut site.command(["apply"]));
    let first = lock(&site);
    wait_until(|| lock(&site)["Heartbeat"] != first["Heartbeat"]);
    site.run(["plan"]).exits(1).says("last heartbeat was").says("OperationTypeApply");
    drop(holder);
    site.servers.store.settle();

    let mut stale = lock(&site);
    stale["Heartbeat"] = "2020-01-01T00:00:00Z".into();
    site.servers.world().put(LOCK, stale.to_string().into());
    let id = first["ID"].as_str().unwrap();
    let refusal =
        site.run(["plan", "-lock-timeout=300ms"]).exits(1).says("Waiting for the state lock");
    refusal.says("has been silent for").says(format!("wardian force-unlock {id}"));
    site.run(["force-unlock", "-force", "another"]).exits(1);
    assert_eq!(lock(&site), stale);
    site.run(["force-unlock", "-force", id]).exits(0);
    site.converge(&["a"]);
}

#[test]
fn remote_a_run_whose_lock_was_forced_stops_and_its_results_can_be_pushed() {
    let (site, mut apply) = held_apply(Backend::S3);
    site.run(["force-unlock", "-force", lock(&site)["ID"].as_str().unwrap()]).exits(0);
    apply.wait_for("starting no more");
    let stored = site.stored();
    release(&site, "first");
    apply.finish().exits(1).says("no longer holds the lock").says("state push errored.tfstate");
    assert_eq!(site.stored(), stored);
    site.run(["state", "push", "errored.tfstate"]).exits(0);
    site.run(["state", "list"]).says("terraform_data.first").never_says("second");
}

#[test]
fn remote_a_failing_backend_leaves_a_private_copy_that_another_machine_can_push() {
    for backend in [Backend::Http, Backend::S3] {
        let (site, apply) = held_apply(backend);
        site.servers.world().struck = Some(Fault::Outage);
        release(&site, "first");
        let run = apply.finish().exits(1).says("wardian state push errored.tfstate");
        let run = run.says("wardian force-unlock");
        let mode = site.project.path("errored.tfstate").metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
        site.servers.world().struck = None;
        site.lose_directory(true);
        site.repair(&run);
        site.run(["plan"]).exits(0).never_says("first will be").never_says("Warning");
    }
}

#[test]
fn remote_nothing_is_applied_unless_the_intended_operations_are_stored() {
    let site = Site::new(Backend::S3);
    site.servers.world().struck = Some(Fault::RefuseWrites);
    site.run(APPLY).exits(1).says("Nothing was applied");
    assert!(site.things().is_empty() && site.files_but_records().is_empty());
}

#[test]
fn remote_a_checkpoint_outlives_the_machine() {
    let (site, mut apply) = held_apply(Backend::Http);
    site.project.write("second", "");
    release(&site, "first");
    apply.wait_for("SECOND");
    wait_until(|| site.ids_in_state().len() == 2);
    drop(apply);
    release(&site, "second");
    site.lose_directory(false);
    let plan = site.run_past_lock(&["plan".into()]).exits(0).never_says("first will be");
    plan.says("Operations were left in flight").says("creating terraform_data.third");
}

#[test]
fn remote_state_that_is_refused_or_damaged_is_never_taken_for_none() {
    for backend in [Backend::Http, Backend::S3] {
        let site = Site::new(backend);
        site.converge(&["a"]);
        let (good, things) = (String::from_utf8(site.stored().unwrap()).unwrap(), site.things());
        site.servers.world().struck = Some(Fault::Outage);
        site.run(["apply", "-auto-approve", "-lock=false"]).exits(1).never_says("to add");
        let newer = good.replacen("\"version\": 4", "\"version\": 5", 1);
        for (text, cause) in [(&good[..good.len() / 2], "is truncated"), (&newer, "newer")] {
            site.store(text.into());
            site.run(APPLY).exits(1).says(cause);
            assert_eq!(site.stored().unwrap(), text.as_bytes());
        }
        site.store(good.clone().into());
        for (key, value, cause) in
            [("lineage", json!("x"), "lineage"), ("serial", json!(0), "older")]
        {
            let mut pushed: Value = serde_json::from_str(&good).unwrap();
            pushed[key] = value;
            site.project.write("pushed.json", pushed.to_string());
            site.run(["state", "push", "pushed.json"]).exits(1).says(cause);
        }
        assert_eq!((site.stored().unwrap(), site.things()), (good.into(), things));
        assert_eq!(site.files_but_records(), [STATE]);
    }
}

fn refuses_to_overwrite_what_was_written_meanwhile(backend: Backend) {
    let site = Site::new(backend);
    site.converge(&["a"]);
    site.want(&json!({ "a": { "generation": 0, "size": 1 } }));
    let apply = Paused::at_prompt(&mut site.command(["apply"]));
    site.rewrite_as_stock_client();
    let theirs = site.stored();
    apply.answer("yes").exits(1).says("Something else has written");
    assert_eq!(site.stored(), theirs);
}

#[test]
fn a_write_from_elsewhere_is_not_overwritten() {
    refuses_to_overwrite_what_was_written_meanwhile(Backend::Local);
}

#[test]
fn remote_a_write_from_elsewhere_is_not_overwritten() {
    refuses_to_overwrite_what_was_written_meanwhile(Backend::S3);
}

#[test]
fn a_full_disk_loses_nothing_that_was_recorded() {
    let site = Site::new(Backend::Local);
    site.converge(&["a"]);
    let before = site.stored();
    let item = json!({ "generation": 0, "size": 0 });
    site.want(&json!({ "a": item, "b": item, "c": item }));
    let apply = site.command(["apply", "-auto-approve", "-parallelism=1"]);
    let run = site.supervise(&mut site.with_file_limit(&apply, 5), None).exits(1);
    let run = run.says("No more operations were started").says("run `wardian plan`");
    assert_eq!(site.stored(), before);
    assert!((4..9).contains(&site.things().len()), "{run}");
    assert!(suspects(&site.run(["plan"]).says("Recovered an apply")).len() <= 1);
    site.repair(&run);
    site.converge(&["a", "b", "c"]);
}

#[test]
fn an_interrupt_lets_a_running_create_finish() {
    let (answer, told) = mpsc::channel::<()>();
    let told = Mutex::new(told);
    let api = HttpServer::start(move |_| {
        _ = told.lock().unwrap().recv();
        Reply::new(200).body(r#"{"id":"t1","name":"slow"}"#)
    });
    let project = Project::with_rest(&api.url(), "");
    let slow =
        "resource \"rest_object\" \"slow\" {\n path = \"/things\"\n body = { name = \"slow\" }\n}";
    project.write("main.tf", slow);
    let mut apply = Paused::at(&mut project.command(APPLY), "Creating...");
    wait_until(|| !api.requests().is_empty());
    apply.signal(Signal::TERM);
    apply.wait_for("Interrupt received");
    drop(answer);
    apply.finish().exits(1);
    project.ok(["plan", "-detailed-exitcode"]).never_says("Warning");
}

#[test]
fn remote_an_interrupt_saves_the_state_and_releases_the_lock() {
    let (site, mut apply) = held_apply(Backend::S3);
    apply.signal(Signal::TERM);
    apply.wait_for("Interrupt received");
    release(&site, "first");
    apply.finish().exits(1);
    site.lose_directory(false);
    site.run(["plan"]).exits(0).says("terraform_data.second will be created").never_says("Warning");
}
