//! The built-in `http` provider. The interop suite compares it with the stock one.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use wardian_tests::Project;
use wardian_tests::http_server::{Authority, ClientAuth, HttpServer, Reply};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

fn fetching(url: &str, arguments: &str) -> Project {
    Project::with_main(format!("data \"http\" \"a\" {{\nurl = \"{url}\"\n{arguments}\n}}"))
}

fn result(project: &Project) -> Value {
    project.state()["resources"][0]["instances"][0]["attributes"].take()
}

#[test]
fn it_sends_what_it_is_given_and_keeps_every_byte_of_the_answer() {
    let server = HttpServer::start(|_| {
        Reply::new(404).header("x-tag", "1").header("X-TAG", "2").body(b"a\xe2\x82z")
    });
    let project = fetching(
        &format!("http://me:p%40ss@{}/search?q=1", server.address()),
        r#"method          = "POST"
           request_body    = "query"
           request_headers = { Accept = "text/plain", Host = "site.test" }"#,
    );
    project.ok(APPLY).says("Response body is not recognized as UTF-8");

    let [sent] = &server.requests()[..] else { panic!("expected one request") };
    assert_eq!([&sent.method, &sent.target, &sent.text()], ["POST", "/search?q=1", "query"]);
    assert_eq!(sent.header("accept"), Some("text/plain"));
    assert_eq!(sent.header("host"), Some("site.test"));
    assert!(sent.header("user-agent").is_some());
    assert_eq!(sent.header("authorization"), Some("Basic bWU6cEBzcw=="));
    let result = result(&project);
    assert_eq!(result["status_code"], 404);
    assert_eq!(result["response_headers"], json!({ "Content-Length": "4", "X-Tag": "1, 2" }));
    assert_eq!(result["response_body"], "a\u{fffd}\u{fffd}z");
    assert_eq!(result["response_body_base64"], "YeKCeg==");
}

#[test]
fn it_retries_only_as_often_as_it_is_told_to() {
    let count = AtomicUsize::new(0);
    let server = HttpServer::start(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        0 | 1 => Reply::new(503),
        2 => Reply::new(429).header("retry-after", "0"),
        3 => Reply::hang_up(),
        4 => Reply::new(500),
        _ => Reply::new(200).body("at last"),
    });
    let retrying = |attempts| {
        fetching(&server.url(), &format!("retry {{\nattempts = {attempts}\nmin_delay_ms = 1\n}}"))
    };
    fetching(&server.url(), "").refuses(APPLY).says("after 1 attempt(s). The server answered 503");
    retrying(1).refuses(APPLY).says("after 2 attempt(s). The server answered 429");
    let project = retrying(2);
    project.ok(APPLY);
    assert_eq!(result(&project)["response_body"], "at last");
}

#[test]
fn it_follows_redirects_but_not_for_ever_and_keeps_to_its_timeout() {
    let server = HttpServer::start(|request| match request.target.as_str() {
        "/old" => Reply::new(302).header("location", "new"),
        "/loop" => Reply::new(307).header("location", "/loop"),
        "/silent" => Reply::never(),
        target => Reply::new(200).body(target),
    });
    let at = |path, arguments| fetching(&format!("{}/{path}", server.url()), arguments);
    let project = at("old", "");
    project.ok(APPLY);
    assert_eq!(result(&project)["response_body"], "/new");
    at("loop", "").refuses(APPLY).says("redirected more than 9 times");
    at("silent", "request_timeout_ms = 50").refuses(APPLY).says("Error making request");
}

#[test]
fn it_checks_and_shows_certificates() {
    let authority = Authority::new();
    let server = HttpServer::start_tls(&authority, ClientAuth::Required, |_| Reply::new(200));
    let (certificate, key) = authority.issue();
    let (trust, identity) = (
        "ca_cert_pem = file(\"ca\")",
        "client_cert_pem = file(\"certificate\")\nclient_key_pem = file(\"key\")",
    );
    for (arguments, code) in [
        ([trust, identity], 0),
        (["insecure = true", identity], 0),
        ([trust, ""], 1),
        (["", identity], 1),
    ] {
        let project = fetching(&server.url(), &arguments.join("\n"));
        project.write("ca", authority.pem()).write("certificate", &certificate).write("key", &key);
        project.run(["plan"]).exits(code);
    }
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn it_refuses_arguments_that_make_no_sense() {
    for (arguments, message) in [
        ("method = \"PUT\"", "must be one of"),
        ("request_timeout_ms = 0", "must be at least 1"),
        ("insecure = true\nca_cert_pem = \"x\"", "Set only one of"),
        ("client_key_pem = \"x\"", "or neither"),
        ("retry {\nmin_delay_ms = 2\nmax_delay_ms = 1\n}", "at least \"min_delay_ms\""),
    ] {
        fetching("unused", arguments).refuses(["validate"]).says(message);
    }
    fetching("nowhere", "").refuses(["plan"]).says("start with http://");
}
