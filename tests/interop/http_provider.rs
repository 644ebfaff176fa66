//! The built-in `http` provider and the stock one, on the same servers.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::Value;
use wardian_tests::http_server::{Authority, ClientAuth, HttpServer, Reply, Request};
use wardian_tests::{Project, Run};

use crate::state::peer;

const SUCCEEDING: &str = r#"
data "http" "get" {
  for_each = toset(["200", "204", "302", "404", "501", "binary", "gzip", "moved"])
  url      = "$PLAIN/${each.key}"
}
data "http" "method" {
  for_each        = { head = "HEAD", moved = "POST", kept = "POST" }
  url             = "$PLAIN/${each.key}"
  method          = each.value
  request_body    = each.value == "POST" ? "é" : null
  request_headers = { x-note = "a, b" }
}
data "http" "login" { url = replace("$PLAIN/login", "http://", "http://me:p%40ss@") }
data "http" "tls" {
  count           = 2
  url             = "$TLS"
  ca_cert_pem     = count.index == 0 ? file("ca") : null
  insecure        = count.index == 0 ? null : true
  client_cert_pem = file("certificate")
  client_key_pem  = file("key")
}
"#;

const FAILING: &str = r#"
data "http" "once" {
  for_each = toset(["500", "503", "loop"])
  url      = "$PLAIN/${each.key}"
}
data "http" "again" {
  for_each = toset(["429", "502"])
  url      = "$PLAIN/${each.key}"
  method   = "POST"
  retry {
    attempts     = 2
    min_delay_ms = 1
  }
}
data "http" "untrusted" { url = "$TLS" }
"#;

fn answer(request: &Request) -> Reply {
    let moved = |status, to| Reply::new(status).header("location", to);
    match &request.target[1..] {
        "binary" => Reply::new(200).body(b"a\xff\xe2\x82z"),
        "gzip" => {
            let mut packed = GzEncoder::new(Vec::new(), Default::default());
            packed.write_all(b"unpacked").unwrap();
            Reply::new(200).header("content-encoding", "gzip").body(packed.finish().unwrap())
        }
        "204" => Reply::new(204),
        "moved" => moved(301, "200"),
        "kept" => moved(307, "/200"),
        "loop" => moved(302, "/loop"),
        other => Reply::new(other.parse().unwrap_or(200))
            .header("x-A", "1")
            .header("X-a", "2")
            .body("hi"),
    }
}

/// What a run sent and what it reported, by us and then by tofu.
fn observe(
    main: &str,
    code: i32,
    report: impl Fn(&Project, &Run) -> Value,
) -> [(Vec<String>, Value); 2] {
    let authority = Authority::new();
    let plain = HttpServer::start(answer);
    let tls = HttpServer::start_tls(&authority, ClientAuth::Required, answer);
    let (certificate, key) = authority.issue();
    [false, true].map(|is_tofu| {
        let project =
            Project::with_main(main.replace("$PLAIN", &plain.url()).replace("$TLS", &tls.url()));
        project.write("ca", authority.pem()).write("certificate", &certificate).write("key", &key);
        let earlier = plain.requests().len();
        let run = run(&project, is_tofu, &["apply", "-auto-approve", "-no-color"]).exits(code);
        let mut sent: Vec<_> = (plain.requests()[earlier..].iter())
            .map(|it| {
                let headers = ["x-note", "authorization"].map(|name| it.header(name));
                format!("{} {} {headers:?} {}", it.method, it.target, it.text())
            })
            .collect();
        sent.sort();
        (sent, report(&project, &run))
    })
}

fn run(project: &Project, is_tofu: bool, args: &[&str]) -> Run {
    if !is_tofu {
        return project.run(args);
    }
    Run::of(&mut peer(project, "tofu", &["init"])).exits(0);
    Run::of(&mut peer(project, "tofu", args))
}

#[test]
fn both_send_the_same_requests_and_store_the_same_answers() {
    let [ours, theirs] = observe(SUCCEEDING, 0, |project, run| {
        assert!(run.to_string().contains("Response body is not recognized as UTF-8"), "{run}");
        let state = project.state();
        let resources = state["resources"].as_array().unwrap().iter();
        let instances = resources.flat_map(|resource| resource["instances"].as_array().unwrap());
        instances.map(|instance| instance["attributes"].clone()).collect()
    });
    assert_eq!(ours, theirs);
}

#[test]
fn both_give_up_after_the_same_requests() {
    let errors = |_: &Project, run: &Run| run.stderr.matches("Error: Error making").count().into();
    let [ours, theirs] = observe(FAILING, 1, errors);
    assert_eq!(ours, theirs);
}

#[test]
fn the_schemas_differ_only_in_their_words() {
    fn strip(value: &mut Value) {
        if let Value::Object(fields) = value {
            fields.retain(|name, _| !name.starts_with("description"));
            fields.values_mut().for_each(strip);
        }
    }
    let [ours, theirs] = [false, true].map(|is_tofu| {
        let project = Project::with_main(r#"data "http" "a" { url = "unused" }"#);
        let mut all = run(&project, is_tofu, &["providers", "schema", "-json"]).exits(0).json();
        strip(&mut all);
        let mut schemas = all["provider_schemas"].as_object().unwrap().iter();
        schemas.find(|(name, _)| name.ends_with("/http")).unwrap().1["data_source_schemas"].clone()
    });
    assert_eq!(ours, theirs);
}
