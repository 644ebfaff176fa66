//! The mirror, against upstreams that misbehave. `interop` has stock clients using it.

use std::sync::{Arc, Mutex};
use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};
use wardian_package::{Digest, NativeRelease, Packer, PlatformZip, SigningKey, Version};
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::modules::{Site, calling, saying, tarball};
use wardian_tests::stored::mirror_flags;
use wardian_tests::{Project, Registry, zip_of};

use crate::api::support::{as_admin, eventually, member};

const MODULE: &str = "/v1/mirror/modules/up.test/acme/app/any";
const PROVIDER: &str = "/v1/mirror/providers/up.test/acme/dns";

/// Mirrors `up.test/acme`, which is at `upstream`.
fn mirror_of(upstream: &Site, more: &[&str]) -> Registry {
    let flags = mirror_flags(&upstream.host());
    Registry::start_with(&[&flags.each_ref().map(String::as_str), more].concat())
}

fn get(mirror: &Registry, path: &str) -> (u16, Value) {
    mirror.replica(0).call(&mirror.token, &format!("GET {path}"), Value::Null)
}

/// Links need no token.
fn follow(mirror: &Registry, link: &str) -> (u16, Vec<u8>) {
    mirror.request(&format!("GET {link}"), &[], b"")
}

fn module_link(mirror: &Registry, version: &str) -> String {
    mirror.head(&format!("{MODULE}/{version}/download"), &[]).headers["x-terraform-get"].clone()
}

fn zip_link(mirror: &Registry, platform: &str) -> String {
    let document = get(mirror, &format!("{PROVIDER}/1.0.0.json")).1;
    document["archives"][platform]["url"].as_str().unwrap_or_else(|| panic!("{document}")).into()
}

fn refusals(mirror: &Registry) -> usize {
    as_admin(mirror, "GET /api/v1/audit", Value::Null).to_string().matches("mirror.refuse").count()
}

#[track_caller]
fn assert_refused((status, answer): (u16, Value), reason: &str) {
    assert!(status == 502 && answer.to_string().contains(reason), "{status} {answer}");
}

/// Makes the site a registry of `acme/dns` 1.0.0, and returns its zip for Linux.
pub fn offer_provider(site: &Site, key: &SigningKey, program: &str) -> Vec<u8> {
    site.file("/.well-known/terraform.json", r#"{"providers.v1": "/p/", "modules.v1": "/v1/"}"#);
    let systems = ["linux", "darwin"];
    let platforms = systems.map(|os| json!({"os": os, "arch": "amd64"}));
    let versions = [json!({"version": "1.0.0", "protocols": ["5"], "platforms": platforms})];
    site.file("/p/acme/dns/versions", json!({ "versions": versions }).to_string());
    let zip = |os| zip_of("terraform-provider-dns", format!("{program} {os}").as_bytes());
    let name = |os| format!("terraform-provider-dns_1.0.0_{os}_amd64.zip");
    let listed = |os: &'static str| PlatformZip {
        os: os.into(),
        arch: "amd64".into(),
        digest: Digest::of(zip(os)),
        size: 0,
    };
    let (package, version) = ("acme/dns".parse().unwrap(), Version::new(1, 0, 0));
    let zips = systems.map(listed).into();
    let release = NativeRelease::sign(&package, &version, vec!["5.0".into()], zips, key).unwrap();
    let (sums, signature) = (release.checksums(&package, &version), release.openpgp);
    for os in systems {
        let download = json!({
            "os": os, "arch": "amd64", "filename": name(os), "shasum": Digest::of(zip(os)).hex(),
            "download_url": site.file(&format!("/{os}.zip"), zip(os)),
            "shasums_url": site.file("/sums", sums.clone()),
            "shasums_signature_url": site.file("/sig", signature.detached(sums.as_bytes())),
            "signing_keys": {"gpg_public_keys": [{"ascii_armor": signature.armored_key()}]},
        });
        site.file(&format!("/p/acme/dns/1.0.0/download/{os}/amd64"), download.to_string());
    }
    zip("linux")
}

#[test]
fn a_module_in_a_repository_is_pinned_by_its_files() {
    let upstream = Site::start();
    let source = format!("git::http://{}/acme/app.git//inner?ref=v1.0.0", upstream.host());
    upstream.list("acme/app/any", &[("v1.0.0", &source), ("1.0.0", &source)]);
    let serve = |top: &str, said| {
        let archive = tarball(&format!("{top}/inner/main.tf"), &saying(said));
        upstream.file("/acme/app/archive/v1.0.0.tar.gz", archive);
    };
    serve("app-1.0.0", "first");
    let mirror = mirror_of(&upstream, &["--mirror-recheck=0"]);
    let install = || {
        let project = Project::with_main(calling("a", "up.test/acme/app/any", ""));
        let (host, token) = (&mirror.host, &mirror.token);
        let services = format!("\"modules.v1\" = \"http://{host}/v1/mirror/modules/up.test/\"");
        project.write(
            "../user/.terraformrc",
            format!(
                "host \"up.test\" {{ services = {{ {services} }} }}\n\
                 credentials \"up.test\" {{ token = \"{token}\" }}\n"
            ),
        );
        project.ok(["init"]);
        project.ok(["apply", "-auto-approve"]).says("a = \"first\"");
    };
    install();

    // Another archive of the same files is no change.
    serve("app-renamed", "first");
    let fetches = || upstream.logins_at("/acme/app/archive").len();
    let before = fetches();
    eventually(|| !module_link(&mirror, "1.0.0").is_empty() && fetches() > before + 2);
    assert_eq!(refusals(&mirror), 0);

    serve("app-1.0.0", "changed");
    let before = fetches();
    eventually(|| !module_link(&mirror, "1.0.0").is_empty() && fetches() > before + 3);
    assert_eq!(refusals(&mirror), 1);
    install();
}

#[test]
fn a_provider_is_pinned_for_every_platform_at_first_sight() {
    let (upstream, key) = (Site::start(), SigningKey::generate().unwrap());
    let zip = offer_provider(&upstream, &key, "first");
    let mirror = mirror_of(&upstream, &[]);
    assert_eq!(
        get(&mirror, &format!("{PROVIDER}/index.json")).1,
        json!({"versions": {"1.0.0": {}}})
    );
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(follow(&mirror, &zip_link(&mirror, "linux_amd64")).1, zip));
        }
    });
    let fetches = ["/sums", "/linux.zip", "/darwin.zip"].map(|it| upstream.logins_at(it).len());
    assert_eq!(fetches, [1, 1, 0]);

    // Well signed, and yet not what was pinned.
    offer_provider(&upstream, &key, "changed");
    for _ in 0..2 {
        assert_refused(get(&mirror, &zip_link(&mirror, "darwin_amd64")), "has changed upstream");
    }
    assert_eq!(refusals(&mirror), 1);
    assert_eq!(follow(&mirror, &zip_link(&mirror, "linux_amd64")).1, zip);

    offer_provider(&upstream, &key, "first");
    assert_eq!(follow(&mirror, &zip_link(&mirror, "darwin_amd64")).0, 200);
}

#[test]
fn what_fails_verification_or_cannot_be_fetched_is_refused_with_the_reason() {
    let (upstream, other) = (Site::start(), HttpServer::start(|_| Reply::new(200)));
    let elsewhere = format!("{}/m.tar.gz", other.url());
    let redirect = Reply::new(302).header("Location", &elsewhere);
    let summed = upstream.file("/m.tgz", tarball("main.tf", ""));
    let cases = [
        ("1.0.0", elsewhere, "--allow-outbound"),
        ("1.0.1", upstream.page("/moved.zip", move || redirect.clone()), "--allow-outbound"),
        ("1.0.2", format!("{summed}?checksum={}", Digest::of("other")), "checksum"),
        ("1.0.3", upstream.file("/junk.zip", "junk"), "damaged"),
        ("1.0.4", upstream.page("/endless.zip", Reply::endless), "limit"),
        ("1.0.5", "git::ssh://up.test/app?ref=v1".into(), "neither an archive"),
    ];
    upstream.list("acme/app/any", &cases.each_ref().map(|(version, url, _)| (*version, &**url)));
    offer_provider(&upstream, &SigningKey::generate().unwrap(), "program");
    upstream.file("/sums", "other");
    let mirror = mirror_of(&upstream, &[]);
    for (version, _, reason) in cases {
        assert_refused(get(&mirror, &format!("{MODULE}/{version}/download")), reason);
    }
    assert_refused(get(&mirror, &format!("{PROVIDER}/1.0.0.json")), "cannot be trusted");
    assert_eq!((other.connections(), mirror.archives().len()), (0, 0));
}

#[test]
fn the_last_list_is_served_while_the_upstream_fails_and_backups_keep_it() {
    let upstream = Site::start();
    let url = upstream.file("/m.tar.gz", tarball("main.tf", &saying("kept")));
    upstream.list("acme/app/any", &[("1.0.0", &url), ("1.1.0", &url)]);
    let mut mirror = mirror_of(&upstream, &["--mirror-refresh=0"]);
    let archive = follow(&mirror, &module_link(&mirror, "1.0.0")).1;
    let withdrawn = module_link(&mirror, "1.1.0");
    upstream.list("acme/app/any", &[("1.0.0", &url)]);
    eventually(|| follow(&mirror, &withdrawn).0 == 404);

    let reply = Arc::new(Mutex::new(Reply::new(500)));
    let current = reply.clone();
    upstream.page("/v1/acme/app/any/versions", move || current.lock().unwrap().clone());
    for failure in
        [Reply::new(404), Reply::new(200).body("<html>"), Reply::hang_up(), Reply::never()]
    {
        *reply.lock().unwrap() = failure;
        let list = get(&mirror, &format!("{MODULE}/versions")).1;
        assert_eq!(list, json!({"modules": [{"versions": [{"version": "1.0.0"}]}]}));
    }

    drop(upstream);
    mirror.admin(["gc", "--grace=0s"]).exits(0).says("Deleted 0");
    mirror.admin(["export", "backup"]).exits(0).says("1 archives");
    mirror.stop(Signal::KILL);
    std::fs::remove_dir_all(mirror.data()).unwrap();
    mirror.admin(["import", "backup"]).exits(0);
    mirror.admin(["verify"]).exits(0).says("1 archives");
    mirror.restart();
    assert_eq!(follow(&mirror, &module_link(&mirror, "1.0.0")), (200, archive));
}

#[test]
fn it_takes_a_token_and_the_allow_list_and_the_upstreams_token_goes_only_to_its_api() {
    let (upstream, files) = (Site::start(), Project::new());
    let archive = Packer::pack_files(&[("main.tf", b"")]).unwrap().archive;
    upstream.list("acme/app/any", &[("1.0.0", &upstream.file("/m.tar.gz", archive))]);
    files.write("tokens", r#"{"credentials": {"up.test": {"token": "upstream-secret"}}}"#);
    let credentials = format!("--mirror-credentials={}", files.path("tokens").display());
    let mirror = mirror_of(&upstream, &[&credentials]);
    let anonymous = |mirror: &Registry, path: &str| follow(mirror, path).0;
    let versions = format!("{MODULE}/versions");
    for path in [&versions, &format!("{MODULE}/1.0.0/download"), &format!("{PROVIDER}/index.json")]
    {
        assert_eq!(anonymous(&mirror, path), 401);
        assert_eq!(get(&mirror, &path.replace("acme", "acme-two")).0, 404);
    }
    assert_eq!(upstream.server.connections(), 0);

    let link = module_link(&mirror, "1.0.0");
    assert_eq!(anonymous(&mirror, &link), 200);
    assert_eq!(anonymous(&mirror, &link.replace("/app/", "/other/")), 403);
    assert_eq!(
        upstream.logins_at("/v1/acme/app/any/1.0.0"),
        [Some("Bearer upstream-secret".into())]
    );
    assert_eq!(upstream.logins_at("/m.tar.gz"), [None]);
    assert!(!mirror.log().contains("upstream-secret"));

    assert_eq!(anonymous(&mirror_of(&upstream, &["--mirror-public"]), &versions), 200);
    mirror
        .admin(["serve", "--listen=127.0.0.1:0", "--mirror=up.test"])
        .exits(1)
        .says("--allow-outbound");
}

#[test]
fn the_registrys_own_providers_keep_their_roles_and_marks() {
    let registry = Registry::start_with(&["--mirror-public"]);
    for version in ["1.0.0", "1.1.0"] {
        registry.publish_native("dns", version, &[("linux_amd64", b"program")]);
    }
    as_admin(&registry, "PUT /api/v1/providers/acme/dns/1.1.0/yanked", json!({"reason": "Bad"}));
    as_admin(&registry, "POST /api/v1/namespaces", json!({"name": "other"}));
    let outsider = member(&registry, "outsider", "other", "owner");
    let ask = |token: &str, file: &str| {
        let line = format!("GET /v1/mirror/providers/{}/acme/dns/{file}", registry.host);
        registry.replica(0).call(token, &line, Value::Null)
    };
    assert_eq!((ask("", "index.json").0, ask(&outsider, "1.0.0.json").0), (401, 404));
    assert_eq!(ask(&registry.token, "index.json").1, json!({"versions": {"1.0.0": {}}}));
    assert_eq!(ask(&registry.token, "1.1.0.json").0, 404);
    let zip = &ask(&registry.token, "1.0.0.json").1["archives"]["linux_amd64"];
    let bytes = follow(&registry, zip["url"].as_str().unwrap()).1;
    assert_eq!(zip["hashes"], json!([format!("zh:{}", Digest::of(bytes).hex())]));
}
