//! `wardian webhook`, and the bounds of the queue. The deliveries themselves are in `api`.

use serde_json::{Value, json};
use wardian_tests::Registry;
use wardian_tests::http_server::{HttpServer, Reply};

use crate::api::support::{as_admin, eventually, publish};

#[test]
fn an_owner_manages_webhooks_from_the_terminal() {
    let receiver = HttpServer::start(|_| Reply::new(200));
    let (closed, url) = (Registry::start(), receiver.url());
    publish(&closed, "acme/app/any", "1.0.0");
    let create = ["webhook", "create", &closed.address("acme"), "ci", &url];
    closed.publisher.fails(create).says("--allow-outbound");

    let registry = Registry::start_with(&[&format!("--allow-outbound={}", receiver.address())]);
    publish(&registry, "acme/app/any", "1.0.0");
    let (owner, acme) = (&registry.publisher, &*registry.address("acme"));
    owner.ok(["webhook", "create", acme, "ci", &url, "--event=yank,publish"]).says("whsec_");
    owner.fails(["webhook", "create", acme, "ci", &url]).says("already");
    owner
        .ok(["webhook", "list", acme])
        .says(format!("ci\t{url}\tpublish,yank"))
        .never_says("whsec");
    owner.ok(["webhook", "ping", acme, "ci"]);
    let deliveries = || owner.ok(["webhook", "deliveries", acme, "ci"]).stdout;
    eventually(|| deliveries().contains("webhook.ping\tci\tdelivered\tattempts: 1\t200 OK"));
    owner.ok(["webhook", "retry", acme, "ci", deliveries().split('\t').next().unwrap()]);
    eventually(|| receiver.requests().len() == 2);
    owner.ok(["webhook", "delete", acme, "ci"]);
    owner.fails(["webhook", "deliveries", acme, "ci"]).says("there is no webhook ci");
}

#[test]
fn the_queue_and_the_history_are_bounded() {
    let receiver = HttpServer::start(|_| Reply::never());
    let allow = format!("--allow-outbound={}", receiver.address());
    let registry = Registry::start_with(&[&allow, "--webhook-timeout=60", "--no-request-log"]);
    publish(&registry, "acme/app/any", "1.0.0");
    let hooks = "/api/v1/namespaces/acme/webhooks";
    as_admin(&registry, &format!("POST {hooks}"), json!({"name": "ci", "url": receiver.url()}));
    for _ in 0..1110 {
        as_admin(&registry, &format!("POST {hooks}/ci/ping"), Value::Null);
    }
    let list = as_admin(&registry, &format!("GET {hooks}/ci/deliveries"), Value::Null);
    let (pending, failed) = list["deliveries"].as_array().unwrap().split_at(1000);
    assert!(pending.iter().all(|it| it["state"] == "pending"));
    assert_eq!(failed[0]["outcome"], "the queue was full");
    // The one that is being sent stays beyond the hundred, unless its minute has run out.
    assert!(failed.len() == 101 || registry.log().contains("not delivered"), "{}", failed.len());
}
