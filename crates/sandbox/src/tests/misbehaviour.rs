use std::os::unix::fs::symlink;
use std::time::Duration;
use std::{fs, thread};

use wardian_provider::{Applied, Severity};

use super::{ADDRESS, Fixture, assert_error, made, managed, shown};

const ACT: &str = "unruly_act";
const GRANTS: &str = "read = ['work']\nwrite = ['work']\nexec = true";

fn config(act: &str, during: &str, target: &str) -> String {
    format!(r#"{{"act": {act:?}, "during": {during:?}, "target": {target:?}}}"#)
}

fn perform(fixture: &Fixture, act: &str, target: &str) -> Applied {
    fixture.create(ACT, &config(act, "create", target))
}

#[test]
fn a_guest_that_goes_wrong_fails_its_own_call_only() {
    let limits = "limits = { cpu_seconds = 0.1, wait_seconds = 0.1 }";
    let roomy = "limits = { memory_mb = 32, answer_mb = 1 }";
    for (settings, act, rule) in [
        ("", "trap", "the unruly provider gives up"),
        (limits, "loop", "CPU time limit of 100ms"),
        (limits, "sleep", "waiting time limit of 100ms"),
        (limits, "sleep-wasi", "waiting time limit of 100ms"),
        (roomy, "eat-memory", "memory limit of 32 MB"),
        (roomy, "flood-answer", "answer size limit of 1 MB"),
        ("", "overflow", "stack limit"),
        ("", "flood-log", "of logs and messages"),
        ("", "flood-problems", "of logs and messages"),
        ("", "wrong-type", "\"result\": it does not fit the type string"),
        ("", "deep", "nested past the limit"),
    ] {
        let fixture = Fixture::unruly(settings);
        let applied = perform(&fixture, act, "");
        assert_error(&applied.problems, &format!("Provider {ADDRESS}"));
        assert_error(&applied.problems, rule);
        assert!(applied.unresolved && applied.object.is_none(), "{act}");
        assert!(applied.problems.len() <= 101, "{act}");
        made(perform(&fixture, "nothing", ""));
    }
}

#[test]
fn waiting_is_not_cpu_time() {
    let fixture = Fixture::unruly("limits.cpu_seconds = 0.1");
    made(fixture.create("unruly_tidy", r#"{"name": "slow", "create_milliseconds": 300}"#));
}

#[test]
fn stopping_ends_waits_and_commands() {
    for (act, target) in [("sleep", ""), ("run", "touch started; exec sleep 600")] {
        let fixture = Fixture::unruly(GRANTS);
        let applied = thread::scope(|scope| {
            let running = scope.spawn(|| perform(&fixture, act, target));
            while act == "run" && !fixture.path("started").exists() {
                thread::sleep(Duration::from_millis(5));
            }
            fixture.provider.stop();
            running.join().unwrap()
        });
        assert_error(&applied.problems, "run was");
        assert!(!applied.unresolved);
    }
}

#[test]
fn the_rest_of_wasi_holds_nothing() {
    let seen = shown(&made(perform(&Fixture::unruly(GRANTS), "look-around", "")), "result");
    assert_eq!(seen, r#""0 variables, 0 arguments, 0 directories, socket false, input false""#);
}

#[test]
fn terminal_escapes_are_stripped() {
    let problem = &perform(&Fixture::unruly(""), "escape", "").problems[0];
    assert_eq!((&*problem.summary, &*problem.detail), ("Loud failure", "in red."));
}

#[test]
fn granted_files_work_and_others_are_refused() {
    let fixture = Fixture::unruly(GRANTS);
    made(perform(&fixture, "write", "work/sub/a"));
    assert_eq!(shown(&made(perform(&fixture, "read", "work/sub/a")), "result"), r#""written""#);
    assert_eq!(shown(&made(perform(&fixture, "list", "work")), "result"), r#""sub""#);
    made(perform(&fixture, "remove", "work/sub/a"));
    assert!(!fixture.path("work/sub/a").exists());

    fixture.write("secret", "untouched");
    symlink("../secret", fixture.path("work/link")).unwrap();
    let absolute = fixture.path("secret").display().to_string();
    for target in ["secret", "work/../secret", &absolute, "work/link"] {
        for act in ["read", "write"] {
            let applied = perform(&fixture, act, target);
            assert_error(&applied.problems, &format!("Provider {ADDRESS} may not {act}"));
            assert_eq!(applied.problems.len(), 1);
            assert!(!applied.unresolved);
        }
    }
    assert_eq!(fs::read_to_string(fixture.path("secret")).unwrap(), "untouched");
}

#[test]
fn a_refusal_that_the_guest_ignores_is_still_shown() {
    let applied = perform(&Fixture::unruly(""), "read-regardless", "work/a");
    assert!(applied.object.is_some());
    assert_eq!(applied.problems[0].severity, Severity::Warning);
    assert!(
        applied.problems[0].detail.ends_with(&format!("wardian grant {ADDRESS} --read work/a"))
    );
}

#[test]
fn nothing_is_written_outside_apply() {
    let fixture = Fixture::unruly(GRANTS);
    let value = |during| fixture.value(managed(ACT), &config("write", during, "work/a"));
    for problems in [
        fixture.plugin.validate(managed(ACT), &value("validate")),
        fixture.plan(ACT, &fixture.nothing(ACT), &config("write", "plan", "work/a")).problems,
        fixture.provider.read(managed(ACT), &value("read").into()).problems,
    ] {
        assert_error(&problems, "nothing may be written outside apply");
    }
    assert!(!fixture.path("work").exists());
}

#[test]
fn commands_need_a_grant_and_keep_to_the_limits() {
    let refused = perform(&Fixture::unruly(""), "run", "true");
    assert_error(&refused.problems, &format!("wardian grant {ADDRESS} --exec"));

    let fixture = Fixture::unruly("exec = true\nlimits.answer_mb = 1");
    assert_eq!(shown(&made(perform(&fixture, "run", "printf hi")), "result"), r#""hi""#);
    assert_error(&perform(&fixture, "run", "exec yes").problems, "wrote more than 1 MB");
    let early = fixture.value(managed(ACT), &config("run", "validate", "true"));
    assert_error(&fixture.plugin.validate(managed(ACT), &early), "may only read");

    let impatient = Fixture::unruly("exec = true\nlimits.wait_seconds = 0.1");
    assert_error(&perform(&impatient, "run", "exec sleep 600").problems, "waiting time limit");
}
