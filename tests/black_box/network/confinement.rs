//! Where a request may go, when, and for how long.

use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use wardian_tests::Paused;

use super::*;

#[test]
fn an_ungranted_origin_is_refused_however_it_is_approached() {
    let (caller, other) = (Caller::new(), HttpServer::start(hello));
    let elsewhere = other.url();
    let granted = HttpServer::start(move |_| Reply::new(302).header("location", &elsewhere));
    caller.grant(&[&granted], "");
    let command = format!("wardian grant {} --host {}", caller.address, other.url());
    let disguised = format!("http://{}@{}", granted.address(), other.address());
    let claiming = |server: &HttpServer| format!("headers = {{ Host = \"{}\" }}", server.address());

    for (url, arguments) in [
        (other.url(), ""),
        (disguised, ""),
        (other.url(), &claiming(&granted)),
        (granted.url(), "redirects = 1"),
        (other.url(), "raw = \"plain\""),
    ] {
        let run = caller.create(&url, arguments).exits(1);
        run.says(format!("Provider {} may not", caller.address)).says(&command);
    }
    assert!(!caller.is_unresolved());
    caller.create(&granted.url(), &claiming(&other)).exits(1).says("names another host");
    caller.create(&granted.url(), "method = \"CONNECT\"").exits(1).says("tunnel");
    caller.create(&granted.url().replace("http", "https"), "").exits(1).says("may not");
    assert_eq!(granted.requests().len(), 1);

    caller.create(&granted.url(), "").exits(0).says("302");
    assert_eq!(other.connections(), 0);
    caller.project.ok(shlex::split(&command).unwrap().iter().skip(1));
    caller.create(&granted.url(), "redirects = 1").exits(0).says("hello");
}

#[test]
fn a_plan_only_reads_unless_an_exception_fits_exactly() {
    let (caller, server) = (Caller::new(), HttpServer::start(hello));
    let exception = r#"plan_requests = [{ method = "POST", path = "/v1/*/try", query.dry = "1" }]"#;
    caller.grant(&[&server], exception);
    let plan = |target, arguments| caller.plan(&format!("{}{target}", server.url()), arguments);
    let (post, only_reads) = ("method = \"POST\"", "only GET and HEAD");

    for (target, arguments, rule) in [
        ("/v1/a", post, r#"plan_requests = [{ method = "POST", path = "/v1/a" }]"#),
        ("/v1/a/try?dry=1", "method = \"DELETE\"", only_reads),
        ("/v1/a/try?dry=1&dry=0", post, only_reads),
        ("/v1/a/try/../do?dry=1", post, only_reads),
        ("/v1/a%2Fdo%3F/try?dry=1", post, only_reads),
        ("/v1/a?_method=DELETE", "", "override"),
        ("/v1/a", "headers = { X-HTTP-Method-Override = \"DELETE\" }", "override"),
        ("/v1/a/try?dry=1", "method = \"POST\", body = \"_method=DELETE\"", "override"),
    ] {
        plan(target, arguments).exits(1).says(&caller.address).says(rule);
    }
    assert_eq!(server.connections(), 0);
    plan("/v1/a/try?dry=1&other=2", post).exits(0).says("hello");
    plan("/v1/a", "method = \"HEAD\"").exits(0).says("0 bytes");
}

#[test]
fn floods_and_silence_meet_a_limit() {
    let caller = Caller::new();
    let server = HttpServer::start(|request| match &*request.target {
        "/endless" => Reply::endless(),
        "/bomb" => gzip(&vec![0; 2 << 20]),
        "/never" => Reply::never(),
        _ => Reply::new(200).body(vec![0; 1 << 20]),
    });
    for (target, arguments, limit, rule) in [
        ("/endless", "", "answer_mb = 1", "size limit of 1 MB"),
        ("/bomb", "", "answer_mb = 1", "raise `answer_mb`"),
        ("", "body = \"x\", repeat = 2000000", "answer_mb = 1", "A request went past"),
        ("/never", "", "request_seconds = 0.2", "raise `request_seconds`"),
        ("/never", "", "wait_seconds = 0.2", "waiting time limit"),
        ("", "raw = \"stall\"", "wait_seconds = 0.2", "waiting time limit"),
        ("", "raw = \"hoard\"", "memory_mb = 8", "unread responses"),
        ("", "raw = \"open\"", "cpu_seconds = 60", "handles"),
    ] {
        caller.grant(&[&server], &format!("limits.{limit}"));
        let run = caller.create(&format!("{}{target}", server.url()), arguments);
        run.exits(1).says(&caller.address).says(rule);
    }
}

#[test]
fn a_create_that_is_never_answered_is_sent_once_and_left_unresolved() {
    let caller = Caller::new();
    let server = HttpServer::start(|request| match &*request.target {
        "/hang-up" => Reply::hang_up(),
        "/never" => Reply::never(),
        status => Reply::new(status[1..].parse().unwrap()).header("retry-after", "0"),
    });
    caller.grant(&[&server], "");
    for (target, timeout, said, is_unresolved) in [
        ("/hang-up", "null", "MaybeReceived", true),
        ("/never", "2000", "MaybeReceived", true),
        ("/504", "null", "Server error", true),
        ("/503", "null", "Server error", false),
    ] {
        let arguments = format!("method = \"POST\", timeout_ms = {timeout}");
        caller.create(&format!("{}{target}", server.url()), &arguments).exits(1).says(said);
        assert_eq!(
            (count(&server, target), caller.is_unresolved()),
            (1, is_unresolved),
            "{target}"
        );
    }
    // A guest that has only an error code to go by is explained for.
    let silent = HttpServer::start(|_| Reply::hang_up());
    let run = caller.grant(&[&silent], "").create(&silent.url(), "raw = \"plain\"");
    run.exits(1).says("may have been received");
    assert!(caller.is_unresolved());
}

#[test]
fn an_interrupt_ends_every_wait() {
    let caller = Caller::new();
    for (reply, method, is_unresolved) in [
        (Reply::never(), "GET", false),
        (Reply::never(), "POST", true),
        (Reply::new(429).header("retry-after", "500"), "POST", false),
    ] {
        let server = HttpServer::start(move |_| reply.clone());
        caller.grant(&[&server], "").declare(
            "resource",
            &server.url(),
            &format!("method = {method:?}"),
        );
        let apply = Paused::at(&mut caller.command(&APPLY), "Creating...");
        while server.requests().is_empty() {
            thread::sleep(Duration::from_millis(5));
        }
        apply.signal(Signal::INT);
        apply.finish().exits(1).says("was interrupted");
        assert_eq!((server.requests().len(), caller.is_unresolved()), (1, is_unresolved));
    }
}

#[test]
fn the_built_in_provider_has_the_rights_of_the_module_that_uses_it() {
    let (registry, server) = (Registry::start(), HttpServer::start(hello));
    let url = server.url();
    let fetch = |method| format!("data \"http\" \"it\" {{\nurl = {url:?}\nmethod = {method:?}\n}}");
    registry.publish_module("acme/fetch/any", "1.0.0", &[("main.tf", &fetch("GET"))]);
    let project = registry.project(r#"module "fetch" { source = "$HOST/acme/fetch/any" }"#);
    let module = registry.address("acme/fetch/any");
    project.write("own.tf", fetch("POST")).write("token", "the-projects-own").ok(["init"]);
    project.fails(["plan"]).says(format!("wardian grant {module} --host {url}"));

    project.ok(["grant", &module, "--host", &url]);
    let binding =
        format!("[providers.\"hashicorp/http\"]\nsecrets.{url:?}.bearer.file = \"token\"");
    let granted = project.read("wardian.toml");
    let earlier = server.requests().len();
    project.write("wardian.toml", format!("{granted}\n{binding}")).ok(["plan"]);
    let requests = server.requests().split_off(earlier);
    assert_eq!(requests.len(), 2);
    for request in requests {
        assert_eq!(request.header("authorization").is_some(), request.method == "POST");
    }

    // Under a ceiling, the project's own code is held to reading too.
    let ceiling = format!("[project]\nhosts = [{url:?}]\n[modules.{module:?}]\nhosts = [{url:?}]");
    project.write("wardian.toml", granted).write("../ceiling.toml", ceiling);
    let mut plan = project.command(["plan"]);
    let run = Run::of(plan.env("WARDIAN_CEILING", project.path("../ceiling.toml")));
    run.exits(1).says("The project may not send POST").says("only GET and HEAD");
}
