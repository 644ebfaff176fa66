use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use wardian_tests::{Project, Run};

use super::{DENIED, Probe, advice};

#[test]
fn only_granted_variables_are_passed_on() {
    let mut probe = Probe::new();
    for name in ["PROBE_TOKEN", "CLOUD_KEY", "CLOUDY", "WARDIAN_SIGNING_KEY"] {
        probe.set(name, "value");
    }
    (probe.finds(&[("variable PROBE_TOKEN", "no"), ("variable CLOUD_KEY", "no")]))
        .says(advice("--env PROBE_TOKEN"));
    probe.grant("--env CLOUD_*").finds(&[
        ("variable CLOUD_KEY", "yes value"),
        ("variable CLOUDY", "no"),
        ("variable WARDIAN_SIGNING_KEY", "no"),
    ]);
    probe.project.refuses(["grant", "acme/probe", "--env", "W*"]).says("Wardian's own variables");
}

#[test]
fn it_cannot_touch_other_processes_or_the_kernels_side_doors() {
    let (forbidden, absent) = ("no Operation not permitted", "no Function not implemented");
    Probe::new().finds(&[
        ("kernel signal-self", "yes"),
        ("kernel signal", forbidden),
        ("kernel signal-thread", forbidden),
        ("kernel signal-group", forbidden),
        ("kernel signal-keeper", forbidden),
        ("kernel signal-by-file", forbidden),
        ("kernel limits", forbidden),
        ("kernel trace", absent),
        ("kernel memory", absent),
        ("kernel pidfd", absent),
        ("kernel io_uring", absent),
        ("kernel keyring", absent),
        ("kernel namespace", absent),
    ]);
}

#[test]
fn a_helper_needs_a_grant_and_is_confined_like_the_provider() {
    let probe = Probe::new();
    probe.project.write("private", "secret").write("out/shared", "plain");
    probe.project.write("../tools/helper", "#!/bin/sh\numask 077\n: > out/token\ncat \"$1\"\n");
    let helper = probe.outside("tools").join("helper");
    fs::set_permissions(&helper, fs::Permissions::from_mode(0o755)).unwrap();
    probe.finds(&[("run cat out/shared", DENIED)]).says(advice("--exec"));

    let grant = format!("--read {}", helper.display());
    let [shared, private] = ["out/shared", "private"].map(|it| format!("run ../tools/helper {it}"));
    let steps = [("run cat out/shared", "yes plain"), ("run cat private", "no"), (&shared, DENIED)];
    probe.grant("--exec").finds(&steps).says(advice(&grant));
    probe.grant(&grant).finds(&[(&shared, "yes plain"), (&private, "no")]);
    let token = fs::metadata(probe.project.path("out/token")).unwrap();
    assert_eq!(token.permissions().mode() & 0o777, 0o600);
    (probe.project.ok(["providers", "--capabilities"]))
        .says("is a stock provider, and runs confined")
        .says("may run programs, such as credential helpers, with no more rights than its own");
}

#[test]
fn nothing_outlives_a_wardian_that_is_killed() {
    let probe = Probe::new();
    // After SIGKILL nobody removes the provider's directory.
    let mut plan = probe.grant("--exec").command(["id", "daemon", "hang"]);
    let mut plan = plan.env("TMPDIR", probe.outside("user")).stdout(Stdio::null()).spawn().unwrap();
    let ids = || {
        let report = fs::read_to_string(probe.project.path("out/report")).unwrap_or_default();
        Vec::from_iter(report.lines().map(|line| line.replace("yes ", "")))
    };
    let is_running = |id: &String| {
        fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    };
    let is_asleep =
        |id| fs::read_to_string(format!("/proc/{id}/comm")).is_ok_and(|it| it == "sleep\n");
    wait_until(|| ids().get(1).cloned().is_some_and(is_asleep));
    assert!(ids().iter().all(is_running));
    plan.kill().and_then(|()| plan.wait()).unwrap();
    wait_until(|| !ids().iter().any(is_running));
}

/// The probe stands in for a kernel without Landlock, by starting Wardian with that call failing.
#[test]
fn where_it_cannot_be_confined_it_runs_only_if_the_user_and_the_ceiling_agree() {
    let probe = Probe::new();
    let project = &probe.project;
    let plan = |ceiling: Option<&str>| {
        let mut plan = project.program(env!("CARGO_BIN_EXE_provider-probe"));
        plan.arg(wardian_tests::binary("wardian")).arg("plan").env("PROBE_STEPS", "read main.tf");
        if let Some(top) = ceiling {
            let grants = project.read("wardian.toml");
            project.write("../ceiling.toml", format!("{top}\n{grants}"));
            plan.env("WARDIAN_CEILING", "../ceiling.toml");
        }
        Run::of(&mut plan).exits(1)
    };
    plan(None).says("with Landlock enabled").says("wardian grant --unconfined");
    plan(Some("allow_unconfined = true")).says("you have not opted in");
    project.ok(["grant", "--unconfined"]);
    plan(Some("")).says("the ceiling does not allow it");
    assert!(!project.has("out/report"));

    for ceiling in [None, Some("allow_unconfined = true")] {
        plan(ceiling).says("the probe has finished");
        assert!(project.read("out/report").starts_with("yes"));
    }
    // Opting in changes nothing where it can be confined.
    probe.finds(&[("read main.tf", DENIED)]);
}

#[test]
fn a_project_cannot_opt_in_for_its_users() {
    let project = Project::with_main("");
    project.write("wardian.toml", "allow_unconfined = true\n");
    project.refuses(["plan"]).says("wardian.toml:1: only a ceiling has `allow_unconfined`");
}

#[track_caller]
fn wait_until(is_done: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "it did not happen");
        thread::sleep(Duration::from_millis(20));
    }
}
