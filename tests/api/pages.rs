//! The web pages, search, download counts, and who uses a package.

use rustix::process::Signal;
use serde_json::{Value, json};
use wardian_tests::{Project, Registry};

use super::support::{as_admin, member, publish};

fn get(registry: &Registry, token: &str, path: &str) -> (u16, String) {
    let (status, body) = registry.replica(0).call(token, &format!("GET {path}"), Value::Null);
    (status, body.as_str().map_or_else(|| body.to_string(), str::to_owned))
}

fn call(version: &str) -> String {
    format!("module \"vpc\" {{\n source = \"$HOST/acme/vpc/aws\"\n version = \"{version}\"\n}}")
}

#[test]
fn a_private_namespace_is_on_no_page_and_in_no_count() {
    let registry = crate::deployment();
    publish(&registry, "acme/vpc/aws", "1.0.0");
    as_admin(&registry, "PATCH /api/v1/namespaces/acme", json!({ "public": true }));
    as_admin(
        &registry,
        "PUT /api/v1/modules/acme/vpc/aws/1.0.0/deprecated",
        json!({"reason": "Old"}),
    );
    publish(&registry, "other/app/any", "1.0.0");
    let outsider = member(&registry, "eve", "other", "owner");
    let paths = [
        "/",
        "/?q=app",
        "/namespaces",
        "/namespaces/secret",
        "/modules/secret/app/aws",
        "/modules/secret/app/aws/1.0.0?tab=versions",
        "/modules/acme/vpc/aws",
        "/modules/acme/vpc/aws?tab=users",
        "/api/v1/modules/acme/vpc/aws/usage",
        "/api/v1/packages",
    ];
    let seen = || ["", &outsider].map(|token| paths.map(|path| get(&registry, token, path)));
    let before = seen();

    registry.publish_module("secret/app/aws", "1.0.0", &[("main.tf", &call("~> 1.0"))]);
    let releases = json!([{"package": "acme/vpc/aws", "version": "1.0.0"}]);
    as_admin(&registry, "PUT /api/v1/roots", json!({"root": "hidden/prod", "releases": releases}));
    assert_eq!(seen(), before);

    // Nor can an outsider erase a report.
    let erasure = json!({"root": "hidden/prod", "releases": []});
    assert_eq!(registry.replica(0).call(&outsider, "PUT /api/v1/roots", erasure).0, 204);
    for path in paths {
        let (status, page) = get(&registry, &registry.token, path);
        assert!(status == 200 && page.contains("secret"), "{path}: {page}");
    }
    assert!(get(&registry, &registry.token, paths[7]).1.contains("hidden/prod"));
}

#[test]
fn a_publishers_text_stays_text_under_a_strict_policy() {
    let registry = crate::deployment();
    let main = "variable \"a\" {\n description = \"<i>one</i>\"\n default = \"<i>two</i>\"\n}\n\
                variable \"b\" {\n sensitive = true\n default = \"hunter2\"\n}";
    let readme = "Uses `<i>` tags.\n\n<p style=\"color: red\" onclick=\"a()\">Plain</p>";
    registry.publish_module("acme/vpc/aws", "1.0.0", &[("main.tf", main), ("README.md", readme)]);
    for (path, shown) in [
        ("/?q=%3Ci%3E", "Uses &lt;i&gt; tags."),
        ("/modules/acme/vpc/aws", "<p>Plain</p>"),
        ("/modules/acme/vpc/aws?tab=inputs", "&lt;i&gt;one"),
    ] {
        let page = get(&registry, &registry.token, path).1;
        assert!(
            page.contains(shown) && !page.contains("<i>") && !page.contains("hunter2"),
            "{page}"
        );
    }
    for path in ["/", "/no/such/page"] {
        let policy = &registry.head(path, &[]).headers["content-security-policy"];
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
    }
    for (query, status) in
        [("tab=x", 400), ("dir=%00", 400), ("dir=x", 404), ("tab=compare&from=9.0.0", 404)]
    {
        let path = format!("/modules/acme/vpc/aws?{query}");
        assert_eq!(get(&registry, &registry.token, &path).0, status, "{query}");
    }
}

#[test]
fn search_follows_the_current_version_and_downloads_outlast_a_restart() {
    let mut registry = crate::deployment();
    for (version, about) in [("1.0.0", "Plain réseau"), ("1.1.0", "Fancy"), ("2.0.0-rc.1", "Next")]
    {
        registry.publish_module("acme/vpc/aws", version, &[("main.tf", ""), ("README.md", about)]);
    }
    let (host, address) = (registry.host.clone(), registry.address("acme/vpc/aws"));
    let search = |words| registry.publisher.ok(["search", &host, words, "--json"]);
    assert_eq!(search("FANCY vpc").json()["version"], "1.1.0");
    assert_eq!(search("réseau").stdout, "");
    registry.publisher.ok(["yank", &address, "--version=1.1.0", "--reason=Broken"]);
    assert_eq!(search("RÉSEAU").json()["address"], address);

    for _ in 0..2 {
        for path in ["1.0.0/archive", "1.0.0/archive", "1.0.0"] {
            get(&registry, &registry.token, &format!("/api/v1/modules/acme/vpc/aws/{path}"));
        }
        let before = as_admin(&registry, "GET /api/v1/modules/acme/vpc/aws/usage", Value::Null);
        registry.stop(Signal::TERM);
        registry.restart();
        assert_eq!(
            as_admin(&registry, "GET /api/v1/modules/acme/vpc/aws/usage", Value::Null),
            before
        );
    }
    let info = registry.publisher.ok(["info", &address, "--json"]).json();
    assert_eq!(info["version"], "1.0.0");
    assert!(info["versions"][0]["usage"]["downloads"].as_i64() >= Some(4), "{info}");
}

#[test]
fn a_deprecation_shows_the_packages_and_the_roots_that_are_left() {
    let mut registry = crate::deployment();
    for version in ["1.0.0", "2.0.0"] {
        registry.publish_module("acme/vpc/aws", version, &[("main.tf", "")]);
    }
    registry.publish_module("acme/app/aws", "1.0.0", &[("main.tf", &call("~> 1.0"))]);
    registry.project(&call("1.0.0")).ok(["init"]).never_says("Reported");
    let root = Project::new();
    registry.login(&root);
    root.write("wardian.toml", "[usage]\nreport_as = \"shop\"\n");
    root.write("prod/main.tf", registry.fill(&call("1.0.0")));
    root.ok(["-chdir=prod", "init", "--no-report"]).never_says("Reported");
    root.ok(["-chdir=prod", "init"]).says("as shop/prod");

    let address = registry.address("acme/vpc/aws");
    let deprecation =
        registry.publisher.ok(["deprecate", &address, "--version=1.0.0", "--reason=Old"]);
    deprecation.says("package acme/app/aws 1.0.0 asks for ~> 1.0").says("root shop/prod");
    registry.publisher.ok(["info", &address]).says("Still using 1.0.0 (deprecated)");
    let page = || get(&registry, &registry.token, "/modules/acme/vpc/aws/1.0.0").1;
    assert!(page().contains("acme/app/aws, shop/prod"), "{}", page());

    registry.publish_module("acme/app/aws", "2.0.0", &[("main.tf", &call("~> 2.0"))]);
    root.write("prod/main.tf", "").ok(["-chdir=prod", "init"]);
    assert!(page().contains("Nobody that you can see still uses it"), "{}", page());

    root.write("prod/main.tf", registry.fill(&call("2.0.0"))).ok(["-chdir=prod", "init"]);
    registry.stop(Signal::TERM);
    root.ok(["-chdir=prod", "init"]).says("The lock was not reported");
}
