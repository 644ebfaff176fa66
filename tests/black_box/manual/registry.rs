//! The pages about who may use a registry, and what it tells others.

use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::manual::Reader;
use wardian_tests::{Platform, Project, Registry};

fn with_namespace(flags: &[&str]) -> Registry {
    let registry = Registry::start_with(flags);
    registry.publisher.ok(["namespace", "create", &registry.address("acme")]);
    registry
}

#[test]
fn access() {
    let (registry, project) = (Registry::start(), Project::new());
    project.write("admin.token", &registry.token);
    let mut reader = Reader::of("docs/access.md", &project).using(&registry);
    reader.run("account create");
    let recovered = reader.run("admin-token").stdout;
    registry.login_with(&project, &recovered).exits(0);
    reader.run("wardian audit").says("member.set acme acme-ci publisher");
}

#[test]
fn sign_in() {
    let (registry, project, issuer) = (with_namespace(&[]), Project::new(), Platform::start());
    let mut reader = Reader::of("docs/sign-in.md", &project).using(&registry);
    reader.run("identity list").says("release").says("plans");
    project.write(reader.system_path("/run/secrets/oidc"), "secret");
    let replica = reader.swap("https://id.example.com", issuer.url()).serve("--oidc-issuer");
    assert_eq!(replica.request("GET /readyz", &[], b"").0, 200);
}

#[test]
fn ci() {
    let (registry, project) = (with_namespace(&[]), Project::new());
    Reader::of("docs/ci.md", &project).using(&registry).run("identity add");
    project.ok(["identity", "list", &registry.address("acme")]).says("reads").says("release");
}

#[test]
fn webhooks() {
    let (receiver, project) = (HttpServer::start(|_| Reply::new(204)), Project::new());
    let registry = with_namespace(&["--allow-outbound", &receiver.address().to_string()]);
    let mut reader = Reader::of("docs/webhooks.md", &project).using(&registry);
    reader.swap("https://ci.example.com", receiver.url());
    reader.run("webhook create").says("whsec_").says("webhook.ping");
}
