//! What is kept and announced of each apply.

use rustix::process::Signal;
use serde_json::{Value, json};
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Paused, files_under};

use super::*;

const WEBHOOK: &str = "history.webhook_env = \"HOOK\"\n";

fn outcomes(project: &Project) -> Value {
    let records = project.ok(["history", "--json"]).json();
    records.as_array().unwrap().iter().map(|record| record["outcome"].clone()).collect()
}

#[test]
fn an_apply_is_recorded_and_announced_without_its_secrets() {
    let (lead, hook) = (Approver::new(), HttpServer::start(|_| Reply::new(200)));
    let settings = lead.entry("lead", "a") + &required("{ count = 1 }") + WEBHOOK + POLICIES;
    let project = project(&(settings + "level = \"overridable\""));
    let commit = project.commit(&[]).git(["rev-parse", "HEAD"]);
    project.ok(["history"]).says("No apply is recorded");
    project.fails(PLAN);
    let approval = lead.approves(&project, &[]);
    let mut apply = project.commit(&[]).command(APPLY);
    apply.args(["--override-policy", "<!channel> @here"]).env("GITHUB_ACTOR", "releaser");
    Run::of(apply.env("USER", "ci").env("HOOK", hook.url() + "/token")).exits(0);

    let history = project.ok(["history", "--json"]).never_says(SECRET).json();
    let [record] = &history.as_array().unwrap()[..] else { panic!("{history}") };
    let digest = record["plan"].as_str().unwrap();
    approval.says(digest);
    assert!(record["who"].as_str().unwrap().starts_with("ci@"));
    for (pointer, expected) in [
        ("/commit", json!(commit)),
        ("/actor", json!("releaser")),
        ("/planned/add", json!(1)),
        ("/approvals/0/key", json!(lead.key)),
        ("/findings/0/standing", json!("denied")),
        ("/findings/0/addresses", json!(["terraform_data.db"])),
        ("/overrides/0/reason", json!("<!channel> @here")),
    ] {
        assert_eq!(record.pointer(pointer), Some(&expected), "{record}");
    }
    let [post] = &hook.requests()[..] else { panic!("one post") };
    let text = serde_json::from_slice::<Value>(&post.body).unwrap()["text"].to_string();
    assert!(
        post.target == "/token" && text.contains("succeeded: 1 to add") && text.contains(digest)
    );
    assert!([SECRET, "<!", "@here"].iter().all(|absent| !text.contains(absent)), "{text}");
}

#[test]
fn a_webhook_that_fails_is_a_warning_that_keeps_its_url() {
    let (project, hook) = (project(WEBHOOK), HttpServer::start(|_| Reply::new(404)));
    project.ok(APPLY_NOW).says("HOOK is not set");
    for (url, reason) in
        [(hook.url() + "/t0ken", "answered 404"), ("t0ken".into(), "not hold a URL")]
    {
        Run::of(project.command(APPLY_NOW).env("HOOK", url))
            .exits(0)
            .says(reason)
            .never_says("t0ken");
    }
    assert_eq!(outcomes(&project).as_array().unwrap().len(), 3);
}

#[test]
fn failed_interrupted_and_killed_applies_are_recorded() {
    let project = Project::with_main(
        r#"variable "command" {}
        resource "terraform_data" "slow" {
          provisioner "local-exec" { command = var.command }
        }"#,
    );
    project.fails(["apply", "-auto-approve", "-var=command=echo leaked; false"]);
    let waiting = "-var=command=echo reached-$((1 + 1)); while kill -0 $PPID && ! test -e go; do sleep 0.1; done";
    let mut interrupted = Paused::at(project.command(APPLY_NOW).arg(waiting), "reached-2");
    assert_eq!(outcomes(&project), json!(["unfinished", "failed"]));
    interrupted.signal(Signal::TERM);
    interrupted.wait_for("Interrupt received");
    project.write("go", "");
    interrupted.finish().exits(1);
    std::fs::remove_file(project.path("go")).unwrap();
    let replacing = [waiting, "-replace=terraform_data.slow"];
    drop(Paused::at(project.command(APPLY_NOW).args(replacing), "reached-2"));
    assert_eq!(outcomes(&project), json!(["unfinished", "interrupted", "failed"]));
    project.ok(["history", "--json"]).never_says("leaked");
    assert_eq!(project.ok(["history", "--json", "--limit=1"]).json().as_array().unwrap().len(), 1);
}

#[test]
fn records_are_beyond_grants_and_packages_whatever_the_state_is_called() {
    let registry = wardian_tests::Registry::start();
    let project = Project::with_main(MAIN);
    project.ok(["apply", "-auto-approve", "-state=kept"]);
    let record = files_under(&project.path("kept.records")).into_keys().next().unwrap();
    registry.publish(&project.dir(), "acme/db/null", "1.0.0");
    let user = registry
        .project(&format!("module \"db\" {{ source = {:?} }}", registry.address("acme/db/null")));
    user.ok(["init"]);
    let installed = files_under(&user.path(".terraform"));
    assert!(installed.keys().any(|path| path.ends_with("main.tf")));
    assert!(!installed.keys().any(|path| path.ends_with(&record)));

    let operator = super::project("[project]\nread = [\".\"]\nwrite = [\".\"]");
    let forging =
        "resource \"local_file\" \"f\" {\nfilename = \"kept.records/x\"\ncontent = \"\"\n}";
    let mut apply = project.write("forge.tf", forging).command(APPLY_NOW);
    apply.arg("-state=kept").env("WARDIAN_CEILING", operator.path("wardian.toml"));
    Run::of(&mut apply).exits(1).says("no grant covers state");
}
