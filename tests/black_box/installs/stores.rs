use std::fs::{self, File, FileTimes};
use std::process::Stdio;
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::time::{Duration, SystemTime};

use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::modules::{Site, calling, saying, tarball};
use wardian_tests::{Project, Registry, Run, files_under};

const PATIENCE: Duration = Duration::from_secs(25);

#[test]
fn sixteen_inits_share_one_store() {
    let (site, registry, repository) =
        (Site::start(), Registry::start(), Project::tagged(&["v1.0.0"]));
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", &saying("signed"))]);
    let main = calling("a", &registry.address("acme/app/any"), "")
        + &calling("b", &repository.git_source("?ref=v1.0.0"), "")
        + &calling("c", &site.file("/c.tgz", tarball("main.tf", &saying("web"))), "");
    let project = registry.project("");
    let roots: Vec<String> = (0..16).map(|index| format!("root{}", index / 2)).collect();
    roots.iter().for_each(|root| _ = project.write(format!("{root}/main.tf"), &main));
    let start = |root: &String| {
        let mut init = project.command([&format!("-chdir={root}"), "init"]);
        init.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in roots.iter().map(start).collect::<Vec<_>>() {
        Run::from(child.wait_with_output().unwrap()).exits(0).never_says("Warning");
    }
    for root in roots.iter().step_by(2) {
        assert_eq!(
            project.read(format!("{root}/wardian.lock")),
            project.read("root0/wardian.lock")
        );
        project.ok([&format!("-chdir={root}"), "verify"]).says("Verified 3");
    }
}

#[test]
fn a_registry_that_fails_for_a_moment_is_asked_again() {
    let (site, registry) = (Site::start(), Registry::start());
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", &saying("signed"))]);
    site.file("/.well-known/terraform.json", r#"{"wardian.v1": "/api/v1/"}"#);
    let bearer = format!("Bearer {}", registry.token);
    let module = ["", "/1.0.0", "/1.0.0/archive"].map(|rest| format!("modules/acme/app/any{rest}"));
    for path in module.iter().map(String::as_str).chain(["namespaces/acme/keys"]) {
        let (path, mut failures) = (format!("/api/v1/{path}"), 0..1);
        let (_, body) =
            registry.request(&format!("GET {path}"), &[("Authorization", &bearer)], b"");
        let answer = move || Reply::new(failures.next().map_or(200, |_| 503)).body(body.clone());
        site.page(&path, answer);
    }
    let project = Project::with_main(calling("app", &format!("{}/acme/app/any", site.host()), ""));
    project.ok(["init"]).says("First use of").never_says("Warning");
}

#[test]
fn downloads_run_side_by_side() {
    let arrived = Arc::new((Mutex::new(0), Condvar::new()));
    let server = HttpServer::start(move |_| {
        let (count, changed) = &*arrived;
        *count.lock().unwrap() += 1;
        changed.notify_all();
        let waited = changed.wait_timeout_while(count.lock().unwrap(), PATIENCE, |it| *it < 4);
        let status = if waited.unwrap().1.timed_out() { 404 } else { 200 };
        Reply::new(status).body(tarball("main.tf", &saying("hello")))
    });
    let call = |name| calling(name, &format!("http://{}/{name}.tgz", server.address()), "");
    Project::with_main(["a", "b", "c", "d"].map(call).concat()).ok(["init"]);
}

#[test]
fn an_init_that_is_killed_leaves_nothing_half_installed() {
    let (site, (asked, is_asked)) = (Site::start(), mpsc::channel());
    let fast = site.file("/a.tgz", tarball("main.tf", &saying("hello")));
    let slow =
        site.page("/b.tgz", move || asked.send(()).map_or(Reply::new(500), |()| Reply::never()));
    let project = Project::with_main(calling("a", &fast, "") + &calling("b", &slow, ""));
    let mut init = project.command(["init"]).spawn().unwrap();
    is_asked.recv_timeout(PATIENCE).unwrap();
    init.kill().and_then(|()| init.wait()).unwrap();
    assert!(!project.has("wardian.lock") && !project.has(".terraform/modules"));

    // What a kill while unpacking would leave.
    project.write(".terraform/staging/0/main.tf", "outp");
    site.file("/b.tgz", tarball("main.tf", &saying("hello")));
    project.ok(["init"]);
    project.ok(["verify"]);
    assert!(!project.has(".terraform/staging"));
}

#[test]
fn a_damaged_entry_is_fetched_again_and_an_unused_one_is_pruned() {
    let repository = Project::tagged(&["v1.0.0", "v2.0.0"]);
    let call = |name, rest| calling(name, &repository.git_source(rest), "");
    let project = Project::with_main(call("a", "?ref=v1.0.0") + &call("b", "?ref=v2.0.0"));
    project.ok(["init"]);
    let dir = project.home().join("store-v1/trees");
    let entries = || files_under(&dir).into_keys().map(|name| dir.join(name)).collect::<Vec<_>>();
    fs::write(&entries()[0], tarball("main.tf", &saying("forged"))).unwrap();
    project.refuses(["init", "--offline"]).says("Stored package failed verification");
    project.ok(["init"]).says("It is fetched again");

    let long_ago = SystemTime::now() - Duration::from_secs(40 * 24 * 3600);
    let times = FileTimes::new().set_accessed(long_ago).set_modified(long_ago);
    entries().iter().for_each(|path| File::open(path).unwrap().set_times(times).unwrap());
    project.write("main.tf", call("a", "?ref=v1.0.0")).ok(["init"]);
    project.ok(["cache", "prune", "--dry-run"]).says("Would remove 1 entries");
    project.ok(["cache", "prune"]).says("Removed 1 entries");
    project.ok(["init", "--offline"]);
    project.ok(["cache", "prune", "--all"]);
    assert!(entries().is_empty());
    project.ok(["init", "--locked"]);
}
