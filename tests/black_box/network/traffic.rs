//! Ordinary requests work.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use super::*;

#[test]
fn bodies_of_every_size_and_encoding_cross() {
    let caller = Caller::new();
    let server = HttpServer::start(|request| match &*request.method {
        "DELETE" => Reply::new(204),
        "GET" => gzip(b"unpacked"),
        _ => Reply::new(201).body(request.body.clone()),
    });
    caller.grant(&[&server], "");
    let large = "method = \"PUT\", body = \"0123456789\", repeat = 2000000";
    caller.create(&server.url(), large).exits(0).says("20000000 bytes: 0123456789");
    caller.create(&server.url(), "method = \"DELETE\"").exits(0).says("204 [] 0 bytes");
    caller.create(&server.url(), "method = \"POST\"").exits(0).says("201");
    caller.create(&format!("{}/a b/é?c=d", server.url()), "").exits(0).says("8 bytes: unpacked");

    let [put, delete, post, get] = &server.requests()[..] else { panic!("expected four requests") };
    assert!(put.body == "0123456789".repeat(2_000_000).as_bytes());
    assert_eq!((delete.header("content-length"), delete.header("transfer-encoding")), (None, None));
    assert_eq!(post.header("content-length"), Some("0"));
    assert_eq!(get.target, "/a%20b/%C3%A9?c=d");
}

#[test]
fn what_is_safe_to_repeat_is_retried_no_sooner_than_the_server_asks() {
    let caller = Caller::new();
    for (first, arguments, least_seconds, said, attempts) in [
        (
            Reply::new(429).header("retry-after", "1"),
            "method = \"POST\", body = \"b\"",
            1,
            "hello",
            2,
        ),
        (Reply::new(503), "", 0, "hello", 2),
        (Reply::hang_up(), "", 0, "hello", 2),
        (Reply::new(429), "retries = 0", 0, "429 [", 1),
        (Reply::new(429).header("retry-after", "86400"), "", 0, "429 [", 1),
    ] {
        let seen = AtomicUsize::new(0);
        let server = HttpServer::start(move |request| match seen.fetch_add(1, Ordering::SeqCst) {
            0 => first.clone(),
            _ => hello(request),
        });
        let start = Instant::now();
        caller.grant(&[&server], "").create(&server.url(), arguments).exits(0).says(said);
        assert!(start.elapsed() >= Duration::from_secs(least_seconds));
        let requests = server.requests();
        assert_eq!((requests.len(), &requests[0].body), (attempts, &requests[attempts - 1].body));
    }
}

#[test]
fn a_rate_limit_spans_all_calls() {
    let (caller, server) = (Caller::new(), HttpServer::start(hello));
    caller.grant(&[&server], r#"rates."$URL" = { per_second = 5, burst = 2 }"#);
    let start = Instant::now();
    caller.create(&server.url(), "count = 10").exits(0).says("10 added");
    assert!(start.elapsed() >= Duration::from_millis(1600));
}

#[test]
fn a_hundred_calls_are_under_way_together_and_keep_their_connections() {
    let (caller, all) = (Caller::new(), Arc::new(Barrier::new(100)));
    let server = HttpServer::start(move |request| {
        all.wait();
        hello(request)
    });
    caller.grant(&[&server], "limits.request_seconds = 60");
    caller.declare("resource", &server.url(), "count = 500, method = \"POST\"");
    caller.project.ok(["apply", "-auto-approve", "-parallelism=100"]).says("500 added");
    assert!(server.connections() < 200, "{} connections", server.connections());
}
