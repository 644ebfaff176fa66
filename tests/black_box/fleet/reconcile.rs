use std::process::Command;

use rustix::process::Signal;
use wardian_tests::http_client::ask;
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Paused, Project, Run};

use super::{reader_of, root};
use crate::approvals::Approver;

const HELD: &str = "../run/plans/app/held.plan";

/// A repository whose branch is followed. The reconciler's files and the states are beside it.
pub struct Followed(pub Project);

impl Followed {
    pub fn new(project: Project) -> Self {
        project.git(["init", "--initial-branch=main"]);
        project.write(".gitignore", ".terraform\n");
        Self(project)
    }

    /// Gives a root a state that outlasts the checkout.
    pub fn write(&self, dir: &str, text: &str) -> &Project {
        let state = self.0.home().with_file_name(format!("{dir}.tfstate"));
        let backend = format!("terraform {{\n  backend \"local\" {{ path = {state:?} }}\n}}\n");
        self.0.write(format!("{dir}/main.tf"), text).write(format!("{dir}/backend.tf"), backend)
    }

    fn push(&self, dir: &str, text: &str) {
        self.write(dir, text).commit(&[]);
    }

    fn command(&self, more: &[&str]) -> Command {
        self.0.command([&["reconcile", ".", "--dir", "../run"], more].concat())
    }

    pub fn once(&self, more: &[&str]) -> Run {
        Run::of(self.command(more).arg("--once"))
    }

    /// Signs the plan that is held for `app`.
    pub fn approve(&self, approver: &Approver, ceiling: Option<&str>) {
        let mut command =
            self.0.command(["-chdir=../run/work/tree/app", "approve", "-auto-approve"]);
        command.arg(self.0.path(HELD)).env("WARDIAN_HOME", approver.user.home());
        Run::of(command.envs(ceiling.map(|path| ("WARDIAN_CEILING", path)))).exits(0);
    }
}

#[test]
fn commits_are_applied_in_order_and_local_state_is_refused() {
    let followed = Followed::new(Project::new());
    let state = followed.0.home().with_file_name("net.tfstate");
    followed.write(
        "app",
        &reader_of("net").replace("../net/terraform.tfstate", state.to_str().unwrap()),
    );
    followed.push("net", &root("\"lan\""));
    followed.once(&[]).exits(0).says("[app] name = \"lan\"").says("There is no ceiling");
    followed.once(&[]).exits(0).says("in sync.");
    followed.0.write("stray/main.tf", root("1"));
    followed.push("net", &root("\"wan\""));
    followed
        .once(&[])
        .exits(1)
        .says("lost with it")
        .says("app: applied net: applied stray: failed");
    assert!(!followed.0.has("../run/work/tree/stray/terraform.tfstate"));
    followed.once(&["--path", "net"]).exits(0);
    followed.once(&["--path", ".."]).exits(1).says("out of the repository");
    followed.once(&["--branch", "missing"]).exits(1).says("Cannot fetch missing");
}

#[test]
fn a_deletion_is_held_unchanged_until_the_ceilings_approver_signs() {
    let (followed, operator, author) =
        (Followed::new(Project::new()), Approver::new(), Approver::new());
    let replaced = |n| format!("resource \"terraform_data\" \"db\" {{ triggers_replace = {n} }}\n");
    let (project, ceiling) = (&followed.0, "../ceiling.toml");
    let once = || followed.once(&["--ceiling", ceiling]);
    let held = || std::fs::read(project.path(HELD)).unwrap();
    project.write(ceiling, operator.entry("operator", "ops"));
    project.write("wardian.toml", author.entry("author", "dev"));
    followed.push("app", &replaced(1));
    once().exits(0);

    followed.push("app", &replaced(2));
    once().exits(2).says("must be replaced").says("app: held for approval");
    let first = held();
    followed.approve(&author, Some(ceiling));
    project.write("README.md", "Unrelated").commit(&[]);
    once().exits(2).says("[approvers] in the ceiling");
    assert!(held() == first);

    followed.approve(&operator, Some(ceiling));
    followed.push("app", &replaced(3));
    once().exits(2);
    followed.approve(&operator, Some(ceiling));
    once().exits(0).says("1 added, 0 changed, 1 destroyed");
    assert!(!project.has(HELD));

    followed.push("app", "");
    once().exits(2);
    followed.once(&["--allow-deletions"]).exits(0).says("1 destroyed");
}

#[test]
fn a_commit_cannot_remove_the_ceilings_policy() {
    let followed = Followed::new(Project::new());
    followed.0.write("../ceiling.toml", "[[policies]]\nsource = \"./rules\"\n");
    followed.0.write("../rules/no.rego", "package p\n\ndeny contains \"Frozen.\" if true\n");
    followed.write("app", &root("1")).write("wardian.toml", "").commit(&[]);
    followed.once(&["--ceiling", "../ceiling.toml"]).exits(1).says("Frozen.");
    followed.once(&["--ceiling", "../run/work/tree/wardian.toml"]).exits(1).says("A commit could");
    assert!(!followed.0.has("../app.tfstate"));
}

#[test]
fn it_serves_its_health_backs_off_and_stops_cleanly() {
    let followed = Followed::new(Project::new());
    followed.push("app", "resource {");
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let get = |path: &str| ask(&address.to_string(), &format!("GET {path}"), &[], b"").unwrap();
    let mut command = followed.command(&["--interval=100ms", &format!("--listen={address}")]);
    let mut running = Paused::at(&mut command, "The next is in 400ms");
    assert_eq!((get("/healthz").status, get("/livez").status), (503, 200));
    followed.once(&[]).exits(1).says("Another `wardian reconcile`");
    followed.push("app", &root("1"));
    running.wait_for("in sync.");
    let metrics = get("/metrics").text();
    for line in ["applies_total 1\n", "roots{state=\"synced\"} 1\n", "consecutive_failures 0\n"] {
        assert!(metrics.contains(&format!("wardian_reconcile_{line}")), "{metrics}");
    }
    assert_eq!(get("/healthz").status, 200);
    running.signal(Signal::TERM);
    running.finish().exits(0).says("Stopped.");
}

#[test]
fn credentials_in_the_url_are_sent_but_never_shown_or_stored() {
    let project = Project::new();
    let server =
        HttpServer::start(|_| Reply::new(401).header("WWW-Authenticate", "Basic realm=\"git\""));
    let mut command = project.command(["reconcile", "--once", "--dir", "run"]);
    command
        .env("WARDIAN_REPOSITORY", format!("http://t0ken:hunter2@{}/infra.git", server.address()));
    Run::of(&mut command).exits(1).says("Cannot fetch").never_says("t0ken").never_says("hunter2");
    Run::of(command.arg("--help")).exits(0).never_says("hunter2");
    assert!(server.requests().iter().any(|request| request.header("authorization").is_some()));
    let files = wardian_tests::files_under(&project.dir());
    assert!(files.values().all(|bytes| !String::from_utf8_lossy(bytes).contains("hunter2")));
}
