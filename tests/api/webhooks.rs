//! Webhooks, on every replica at once.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;
use rustix::process::Signal;
use serde_json::{Value, json};
use wardian_tests::http_server::{HttpServer, Reply, Request};
use wardian_tests::{Registry, Replica};

use super::openapi::Document;
use super::support::{Upload, as_admin, eventually, publish};

const HOOKS: &str = "/api/v1/namespaces/acme/webhooks";
const APP: &str = "/api/v1/modules/acme/app/any";

fn start(flags: &[&str]) -> Registry {
    let registry = crate::deployment_with(flags);
    publish(&registry, "acme/app/any", "1.0.0");
    registry
}

fn allowing(receiver: &HttpServer) -> String {
    format!("--allow-outbound={}", receiver.address())
}

/// Returns its secret.
fn add(registry: &Registry, name: &str, url: &str, events: &[&str]) -> String {
    let new = json!({"name": name, "url": url, "events": events});
    as_admin(registry, &format!("POST {HOOKS}"), new)["secret"].as_str().unwrap().to_owned()
}

/// The newest first.
fn deliveries(registry: &Registry, name: &str) -> Vec<Value> {
    let list = as_admin(registry, &format!("GET {HOOKS}/{name}/deliveries"), Value::Null);
    list["deliveries"].as_array().unwrap().clone()
}

fn settled(registry: &Registry, name: &str) -> Vec<Value> {
    eventually(|| deliveries(registry, name).iter().all(|it| it["state"] != "pending"));
    deliveries(registry, name)
}

fn ping(registry: &Registry, name: &str) {
    as_admin(registry, &format!("POST {HOOKS}/{name}/ping"), Value::Null);
}

fn verified(request: &Request, secret: &str) -> Value {
    let key = STANDARD.decode(secret.strip_prefix("whsec_").unwrap()).unwrap();
    let [id, time, signature] = ["id", "timestamp", "signature"]
        .map(|it| request.header(&format!("webhook-{it}")).unwrap());
    let signature = STANDARD.decode(signature.strip_prefix("v1,").unwrap()).unwrap();
    let signed = format!("{id}.{time}.{}", request.text());
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, &key), signed.as_bytes(), &signature).unwrap();
    serde_json::from_slice(&request.body).unwrap()
}

#[test]
fn each_change_is_signed_and_delivered_once_and_no_secret_is_shown_again() {
    let receiver = HttpServer::start(|_| Reply::new(204));
    let registry = start(&[&allowing(&receiver), "--webhook-timeout=60"]);
    let secret = add(&registry, "all", &format!("{}/hidden-path", receiver.url()), &[]);
    add(&registry, "grave", &format!("{}/grave", receiver.url()), &["revoke"]);

    publish(&registry, "acme/app/any", "1.0.1");
    publish(&registry, "other/app/any", "1.0.0");
    let conflicting = Upload::module("acme/app/any", "1.0.1", "other", &registry.key());
    assert_eq!(conflicting.send(registry.replica(1), &registry.token).unwrap(), 409);
    for (index, mark) in ["deprecated", "yanked", "yanked", "revoked"].into_iter().enumerate() {
        let (line, notice) = (format!("PUT {APP}/1.0.1/{mark}"), json!({"reason": "Old"}));
        assert_eq!(registry.replica(index).call(&registry.token, &line, notice).0, 204);
    }
    as_admin(&registry, &format!("DELETE {APP}/1.0.1/yanked"), Value::Null);
    assert_eq!((settled(&registry, "all").len(), settled(&registry, "grave").len()), (5, 1));

    let requests = receiver.requests();
    let to_all = requests.iter().filter(|it| it.target == "/hidden-path");
    let bodies = Vec::from_iter(to_all.map(|request| verified(request, &secret)));
    let types = Vec::from_iter(bodies.iter().map(|it| it["type"].as_str().unwrap()));
    let expected = "version.publish version.deprecate version.yank version.revoke version.unyank";
    assert_eq!((types.join(" "), requests.len()), (expected.into(), 6));
    let [first, second] = [0, 1].map(|index| &bodies[index]["data"]);
    assert_eq!((&first["package"], &first["version"]), (&json!("acme/app/any"), &json!("1.0.1")));
    assert_eq!(first["signers"], json!([registry.key().public()]));
    assert_eq!(second["notice"]["reason"], "Old");
    assert!(first["sequence"].as_i64() < second["sequence"].as_i64());

    let (document, mut shown) = (Document::of(&registry), registry.log());
    for rest in ["audit", "webhooks", "webhooks/{webhook}/deliveries"] {
        let route = format!("GET /api/v1/namespaces/{{namespace}}/{rest}");
        let line = route.replace("{namespace}", "acme").replace("{webhook}", "all");
        let answer = as_admin(&registry, &line, Value::Null);
        document.check_answer(&route, 200, &answer);
        shown += &answer.to_string();
    }
    assert!(!shown.contains(&secret[6..]) && !shown.contains("hidden-path"), "{shown}");
}

#[test]
fn a_failure_is_retried_under_one_id_until_the_attempts_run_out() {
    let (count, is_mended) = (AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let mended = is_mended.clone();
    let receiver = HttpServer::start(move |request| match &*request.target {
        "/flaky" => match count.fetch_add(1, Ordering::SeqCst) {
            0 => Reply::new(500),
            1 => Reply::hang_up(),
            _ => Reply::new(200),
        },
        "/moved" if mended.load(Ordering::SeqCst) => Reply::new(200),
        "/moved" => Reply::new(307).header("Location", "/elsewhere"),
        "/busy" => Reply::new(429).header("Retry-After", "3600"),
        _ => Reply::new(410),
    });
    let registry = start(&[&allowing(&receiver), "--webhook-backoff=0", "--webhook-timeout=60"]);
    for name in ["flaky", "moved", "gone", "busy"] {
        add(&registry, name, &format!("{}/{name}", receiver.url()), &[]);
        ping(&registry, name);
    }
    for (name, state, attempts) in
        [("flaky", "delivered", 3), ("moved", "failed", 12), ("gone", "failed", 1)]
    {
        let delivery = &settled(&registry, name)[0];
        assert_eq!((&delivery["state"], &delivery["attempts"]), (&json!(state), &json!(attempts)));
    }
    let requests = receiver.requests();
    let ids = BTreeSet::from_iter(requests.iter().map(|it| it.header("webhook-id")));
    assert!(ids.len() <= 4 && requests.iter().all(|it| it.target != "/elsewhere"));
    eventually(|| deliveries(&registry, "busy")[0]["outcome"] == "429 Too Many Requests");
    let busy = &deliveries(&registry, "busy")[0];
    assert!(busy["next_attempt_at"].as_i64() >= busy["created_at"].as_i64().map(|at| at + 3600));

    is_mended.store(true, Ordering::SeqCst);
    let id = deliveries(&registry, "moved")[0]["id"].as_str().unwrap().to_owned();
    as_admin(&registry, &format!("POST {HOOKS}/moved/deliveries/{id}/retry"), Value::Null);
    assert_eq!(settled(&registry, "moved")[0]["state"], "delivered");
}

#[test]
fn a_silent_receiver_holds_up_no_other() {
    let receiver = HttpServer::start(|request| match &*request.target {
        "/silent" => Reply::never(),
        _ => Reply::new(200),
    });
    let registry = start(&[&allowing(&receiver), "--webhook-timeout=60"]);
    for name in ["silent", "prompt"] {
        add(&registry, name, &format!("{}/{name}", receiver.url()), &[]);
    }
    for patch in 1..=3 {
        publish(&registry, "acme/app/any", &format!("1.0.{patch}"));
    }
    assert_eq!(settled(&registry, "prompt").len(), 3);
    assert!(deliveries(&registry, "silent").iter().all(|it| it["outcome"].is_null()));
    assert!(receiver.requests().iter().filter(|it| it.target == "/silent").count() <= 1);
}

#[test]
fn what_a_killed_replica_was_sending_is_sent_by_another() {
    let is_first = AtomicBool::new(true);
    let receiver = HttpServer::start(move |_| match is_first.swap(false, Ordering::SeqCst) {
        true => Reply::never(),
        false => Reply::new(200),
    });
    // With this backoff, only a lapsed lease can bring about the second attempt.
    let flags = [&*allowing(&receiver), "--webhook-timeout=4", "--webhook-backoff=3600"];
    let mut registry = start(&flags);
    add(&registry, "hook", &receiver.url(), &[]);
    publish(&registry, "acme/app/any", "1.0.1");
    eventually(|| receiver.requests().len() == 1);
    for replica in registry.replicas_mut() {
        replica.stop(Signal::KILL);
    }

    let flags = flags.map(str::to_owned);
    let _other = Replica::start(&registry.backend, registry.dir(), "127.0.0.1:0", &flags);
    registry.restart();
    assert_eq!(settled(&registry, "hook")[0]["state"], "delivered");
    let requests = receiver.requests();
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[0].header("webhook-id"), requests[1].header("webhook-id"));
}

#[test]
fn only_allowed_addresses_are_reached() {
    let receiver = HttpServer::start(|_| Reply::new(200));
    let by_name = format!("localhost:{}", receiver.address().port());
    let registry = start(&[&format!("--allow-outbound={by_name}")]);
    for (url, status) in [(&*receiver.url(), 422), ("file:///hook", 422), ("hook", 400)] {
        let new = json!({"name": "hook", "url": url});
        let answer = registry.replica(0).call(&registry.token, &format!("POST {HOOKS}"), new);
        assert_eq!(answer.0, status, "{}", answer.1);
    }
    // The name is allowed, but the address that it leads to is not.
    add(&registry, "hook", &format!("http://{by_name}"), &[]);
    ping(&registry, "hook");
    eventually(|| deliveries(&registry, "hook")[0]["outcome"].to_string().contains("not public"));
    assert_eq!(receiver.connections(), 0);
}
