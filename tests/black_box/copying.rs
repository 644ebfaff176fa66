//! `wardian copy`

use serde_json::{Value, json};
use wardian_package::SigningKey;
use wardian_tests::modules::{Site, calling, saying, tarball};
use wardian_tests::{Project, Registry, zip_of};

use crate::api::support::{as_admin, member};
use crate::mirror::offer_provider;

fn read(registry: &Registry, path: &str) -> Value {
    as_admin(registry, &format!("GET /api/v1/{path}"), Value::Null)
}

#[test]
fn a_namespace_is_copied_with_its_marks_and_under_a_new_signature() {
    let (old, new) = (Registry::start(), Registry::start());
    for version in ["1.0.0", "1.1.0", "1.2.0"] {
        old.publish_module("acme/app/any", version, &[("main.tf", &saying(version))]);
    }
    old.publish_module("acme-two/app/any", "1.0.0", &[("main.tf", &saying("other"))]);
    old.publish_notes("1.0.0");
    old.publish_native("dns", "1.0.0", &[("linux_amd64", b"one"), ("plan9_arm", b"two")]);
    let mark = |path: &str| {
        as_admin(&old, &format!("PUT /api/v1/modules/acme/app/any/{path}"), json!({"reason": path}))
    };
    mark("1.2.0/revoked");

    // A publisher could not revoke the copy, and so must not make it.
    as_admin(&new, "POST /api/v1/namespaces", json!({"name": "moved"}));
    let (user, copy) = (&new.publisher, ["copy", &old.address("acme"), &new.address("moved")]);
    old.login(user);
    new.login_with(user, &member(&new, "ci", "moved", "publisher")).exits(0);
    user.fails(copy).says("only an owner").says("Copied: 4. Already there: 0. Failed: 1.");
    new.login(user);
    mark("1.1.0/deprecated");
    user.ok(copy).says("Copied: 1. Already there: 4.").says("1.1.0 as deprecated");
    let events = read(&new, "audit");
    user.ok(copy).says("Copied: 0. Already there: 5.");
    assert_eq!(read(&new, "audit"), events);

    let marks = |registry, namespace| {
        let list = read(registry, &format!("modules/{namespace}/app/any"));
        [0, 1, 2].map(|index| list["versions"][index]["lifecycle"].clone())
    };
    assert_eq!(marks(&new, "moved"), marks(&old, "acme"));
    for (name, platforms) in [("dns", 2), ("notes", 4)] {
        let list = as_admin(&new, &format!("GET /v1/providers/moved/{name}/versions"), Value::Null);
        assert_eq!(list["versions"][0]["platforms"].as_array().unwrap().len(), platforms);
    }
    let project = new.project(&calling("a", "$HOST/moved/app/any", ""));
    project.ok(["init"]);
    project.ok(["apply", "-auto-approve"]).says("a = \"1.1.0\"");
    assert!(project.read("wardian.lock").contains(&new.key().public().to_string()));
}

#[test]
fn a_stock_registrys_history_is_copied_in_order_past_the_guard_and_past_failures() {
    let (site, registry) = (Site::start(), Registry::start());
    let repository = Project::tagged(&["v1.0.0"]);
    let file =
        |name: &str, path, text: &str| site.file(&format!("/{name}.tgz"), tarball(path, text));
    let releases = [
        ("1.10.0", file("breaking", "main.tf", "output \"other\" { value = 1 }")),
        ("1.9.0", file("wrapped", "top/main.tf", &saying("nine")) + "//*"),
        ("1.2.0", format!("http://{}/late.tgz", site.host())),
        ("1.0.0", repository.git_source("?ref=v1.0.0")),
    ];
    site.list("acme/app/any", &releases.each_ref().map(|(version, url)| (*version, &**url)));
    let module = json!({"namespace": "acme", "name": "app", "provider": "any"});
    site.file("/v1/acme", json!({ "modules": [module] }).to_string());

    let (from, to) = (format!("{}/acme", site.host()), registry.address("acme"));
    let (user, copy) = (&registry.publisher, ["copy", &from, &to]);
    let run = user.fails(copy).says("1.2.0 was not copied").says("1.10.0, overriding the semver");
    assert!(run.stdout.find("1.9.0") < run.stdout.find("1.10.0"));
    file("late", "main.tf", &saying("two"));
    user.ok(copy).says("Copied: 1. Already there: 3.");
    let overrides = read(&registry, "modules/acme/app/any/overrides");
    assert_eq!((&overrides[0]["version"], &overrides[1]), (&json!("1.10.0"), &Value::Null));

    file("late", "main.tf", &saying("changed"));
    user.fails(copy).says("1.2.0 exists with other contents");
    user.fails(["copy", &format!("{}/nobody", site.host()), &to]).says("by its address");
}

#[test]
fn a_stock_provider_is_verified_before_it_is_signed() {
    let (site, registry) = (Site::start(), Registry::start());
    let key = SigningKey::generate().unwrap();
    let (from, to) = (format!("{}/acme/dns", site.host()), registry.address("acme"));
    let (user, copy) = (&registry.publisher, ["copy", &from, &to]);
    offer_provider(&site, &key, "program");
    site.file("/linux.zip", zip_of("terraform-provider-dns", b"swapped"));
    user.fails(copy).says("does not match its signed checksums");
    offer_provider(&site, &key, "program");
    user.ok(copy).says("Copied: 1.");
    user.ok(copy).says("Already there: 1.");
    assert_eq!(site.logins_at("/linux.zip").len(), 2);
    offer_provider(&site, &key, "changed");
    user.fails(copy).says("exists with other contents");
}
