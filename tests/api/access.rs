//! Accounts, tokens, members, search and the audit trail.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use wardian_tests::{Project, Registry};

use super::support::{Upload, as_admin, eventually, member, publish, token};

/// How soon the manual says that every replica obeys a change.
const STATED_DELAY: Duration = Duration::from_secs(2);
const APP: &str = "GET /api/v1/modules/acme/app/any";

fn statuses(registry: &Registry, token: &str, line: &str) -> Vec<u16> {
    let replicas = registry.replicas().iter();
    let mut all = Vec::from_iter(replicas.map(|replica| replica.call(token, line, Value::Null).0));
    all.dedup();
    all
}

fn column(rows: &Value, name: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_str().unwrap().to_owned()).collect()
}

#[test]
fn access_that_is_taken_away_ends_on_every_replica_in_the_stated_time() {
    let registry = crate::deployment();
    publish(&registry, "acme/app/any", "1.0.0");
    as_admin(&registry, "PATCH /api/v1/namespaces/acme", json!({ "public": true }));
    let [revoked, removed, disabled] =
        ["revoked", "removed", "disabled"].map(|name| member(&registry, name, "acme", "reader"));
    let cases = [(&*revoked, 401), (&removed, 404), (&disabled, 401), ("", 401)];
    for (token, _) in cases {
        eventually(|| statuses(&registry, token, APP) == [200]);
    }
    let expiring = token(&registry, json!({ "name": "brief", "role": "reader", "lifetime": 2 }));
    statuses(&registry, &expiring, APP);

    as_admin(&registry, "DELETE /api/v1/tokens/revoked/main", Value::Null);
    as_admin(&registry, "DELETE /api/v1/namespaces/acme/members/removed", Value::Null);
    as_admin(&registry, "PATCH /api/v1/accounts/disabled", json!({ "disabled": true }));
    as_admin(&registry, "PATCH /api/v1/namespaces/acme", json!({ "public": false }));
    thread::sleep(STATED_DELAY);
    for (token, status) in cases.into_iter().chain([(&*expiring, 401)]) {
        assert_eq!(statuses(&registry, token, APP), [status]);
    }

    as_admin(&registry, "PATCH /api/v1/accounts/disabled", json!({ "disabled": false }));
    assert_eq!(statuses(&registry, &disabled, APP), [401]);
    let fresh = token(&registry, json!({ "account": "disabled", "name": "main", "role": "owner" }));
    assert_eq!(statuses(&registry, &fresh, APP), [404]);
}

#[test]
fn an_upload_does_not_outlive_its_right_to_publish() {
    let registry = crate::deployment();
    publish(&registry, "acme/app/any", "1.0.0");
    let upload = Upload::module("acme/app/any", "1.0.1", "late", &registry.key());
    for (account, withdrawal) in [
        ("ada", "DELETE /api/v1/tokens/ada/main"),
        ("bo", "DELETE /api/v1/namespaces/acme/members/bo"),
    ] {
        let token = member(&registry, account, "acme", "publisher");
        let mut stream = TcpStream::connect(&registry.replica(1).host).unwrap();
        let Upload { path, envelope, archive } = &upload;
        let head = format!(
            "PUT {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\
             Wardian-Envelope: {envelope}\r\nContent-Length: {}\r\n\
             Expect: 100-continue\r\nConnection: close\r\n\r\n",
            archive.len()
        );
        stream.write_all(head.as_bytes()).unwrap();
        let mut invitation = [0; 25];
        stream.read_exact(&mut invitation).unwrap();
        assert_eq!(&invitation, b"HTTP/1.1 100 Continue\r\n\r\n");

        as_admin(&registry, withdrawal, Value::Null);
        stream.write_all(archive).unwrap();
        let answer = std::io::read_to_string(stream).unwrap();
        assert!(
            answer.starts_with("HTTP/1.1 403") && answer.contains("lost its right"),
            "{answer}"
        );
        assert!(!upload.is_on(registry.replica(0), &registry.token));
    }
}

#[test]
fn a_token_makes_only_narrower_ones_and_takes_them_with_it() {
    let registry = crate::deployment();
    publish(&registry, "acme/app/any", "1.0.0");
    let main = member(&registry, "ada", "acme", "owner");
    let call = |token: &str, line, body| registry.replica(1).call(token, line, body);
    let make = |maker: &str, body| call(maker, "POST /api/v1/tokens", body);
    let secret = |(_, made): (u16, Value)| made["secret"].as_str().unwrap().to_owned();
    let wanted =
        json!({ "name": "ci", "role": "publisher", "namespaces": ["Acme"], "lifetime": 600 });
    let ci = secret(make(&main, wanted.clone()));

    for (field, value, status) in [
        ("role", json!("owner"), 403),
        ("namespaces", json!([]), 403),
        ("namespaces", json!(["acme", "other"]), 403),
        ("lifetime", json!(6000), 403),
        ("account", json!("admin"), 403),
        ("account", json!("unknown"), 403),
        ("name", json!("ci"), 409),
        ("name", json!("two words"), 400),
        ("name", json!("nul\0"), 400),
        ("lifetime", json!(0), 400),
        ("namespace", json!("acme"), 400),
    ] {
        let mut request = json!({ "name": "child", "role": "reader", "namespaces": ["acme"] });
        request[field] = value;
        assert_eq!(make(&ci, request.clone()).0, status, "{request}");
    }
    let child =
        secret(make(&ci, json!({ "name": "child", "role": "reader", "namespaces": ["acme"] })));
    let listed = |token| call(token, "GET /api/v1/tokens", Value::Null).1["tokens"].take();
    assert_eq!(column(&listed(&main), "name"), ["child", "ci", "main"]);
    assert_eq!(column(&listed(&ci), "name"), ["child", "ci"]);
    assert_eq!(listed(&ci)[0]["expires_at"], listed(&ci)[1]["expires_at"]);

    assert_eq!(call(&ci, "DELETE /api/v1/tokens/ada/main", Value::Null).0, 403);
    assert_eq!(call(&main, "DELETE /api/v1/tokens/admin/first", Value::Null).0, 403);
    assert_eq!(call(&main, "DELETE /api/v1/tokens/ada/ci", Value::Null).0, 204);
    assert_eq!([&main, &ci, &child].map(|token| call(token, APP, Value::Null).0), [200, 401, 401]);
    assert_eq!(make(&main, wanted).0, 201);
    let promoted = json!({ "account": "ada", "name": "root", "role": "admin" });
    assert_eq!(make(&registry.token, promoted).0, 400);
}

#[test]
fn nobody_is_locked_out_and_the_operator_can_always_get_in() {
    let registry = crate::deployment();
    as_admin(&registry, "POST /api/v1/accounts", json!({ "name": "Ada", "admin": true }));
    as_admin(&registry, "POST /api/v1/namespaces", json!({ "name": "acme", "owner": "ada" }));
    let ada = token(&registry, json!({ "account": "ada", "name": "main", "role": "admin" }));
    for (line, body, status) in [
        ("DELETE /api/v1/namespaces/acme/members/ada", Value::Null, 409),
        ("PUT /api/v1/namespaces/acme/members/ada", json!({ "role": "reader" }), 409),
        ("PUT /api/v1/namespaces/acme/members/ada", json!({ "role": "admin" }), 400),
        ("PUT /api/v1/namespaces/acme/members/unknown", json!({ "role": "owner" }), 404),
        ("PUT /api/v1/namespaces/absent/members/ada", json!({ "role": "owner" }), 404),
        ("POST /api/v1/namespaces", json!({ "name": "ACME" }), 409),
        ("POST /api/v1/accounts", json!({ "name": "ada" }), 409),
        ("PATCH /api/v1/accounts/ada", json!({ "admin": false }), 409),
        ("PATCH /api/v1/accounts/ada", json!({ "disabled": true }), 409),
        ("PATCH /api/v1/accounts/admin", json!({ "admin": false, "disabled": true }), 200),
    ] {
        let (found, answer) = registry.replica(0).call(&ada, line, body);
        assert_eq!(found, status, "{line}: {answer}");
    }
    let members = "GET /api/v1/namespaces/acme/members";
    assert_eq!(registry.replica(0).call(&registry.token, members, Value::Null).0, 401);
    let rescue = registry.admin(["admin-token", "rescue"]).exits(0).stdout;
    let (_, answer) = registry.replica(1).call(rescue.trim(), members, Value::Null);
    assert_eq!(answer, json!({ "members": { "ada": "owner" } }));
    assert!(!registry.log().contains("wardian_"));
}

#[test]
fn lists_show_only_what_the_caller_may_read() {
    let registry = crate::deployment();
    let all = ["a-b/vpc/aws", "a/vpc/aws", "a_b/dns/aws", "ab/vpc/aws", "open/vpc/aws"];
    all.iter().for_each(|name| drop(publish(&registry, name, "1.0.0")));
    as_admin(&registry, "PATCH /api/v1/namespaces/open", json!({ "public": true }));
    let reader = member(&registry, "ada", "a_b", "reader");
    let confined = token(&registry, json!({ "name": "c", "role": "reader", "namespaces": ["ab"] }));
    let wishful = json!({ "account": "ada", "name": "w", "role": "reader", "namespaces": ["a"] });
    let wishful = token(&registry, wishful);
    let get = |token: &str, path: &str| {
        registry.replica(1).call(token, &format!("GET /api/v1/{path}"), Value::Null)
    };
    let found =
        |token, query| column(&get(token, &format!("packages?{query}")).1["packages"], "name");

    for (token, visible) in [
        (&*registry.token, &all[..]),
        ("", &all[4..]),
        (&wishful, &all[4..]),
        (&confined, &all[3..]),
        (&reader, &[all[2], all[4]]),
    ] {
        assert_eq!(found(token, ""), visible);
        let mut expected = Vec::from_iter(visible.iter().filter_map(|name| name.split('/').next()));
        expected.sort_unstable();
        assert_eq!(column(&get(token, "namespaces").1["namespaces"], "name"), expected);
    }
    assert_eq!(found(&reader, "q=VPC&limit=1"), [all[4]]);
    assert_eq!(found(&registry.token, "q=a_"), [all[2]]);
    assert!(found(&registry.token, "q=%25").is_empty());
    assert_eq!(get(&registry.token, "packages?limit=2").1["next"], all[1]);
    assert_eq!(found(&registry.token, "limit=2&after=a/vpc/aws"), all[2..4]);
    for query in ["q=%00", "limit=0", "limit=1001", "limit=many"] {
        assert_eq!(get("", &format!("packages?{query}")).0, 400, "{query}");
    }
}

#[test]
fn a_team_is_run_with_commands_and_leaves_a_trail() {
    let registry = crate::deployment();
    let (admin, owner, stranger) = (&registry.publisher, Project::new(), Project::new());
    let words = |line: &str| Vec::from_iter(registry.fill(line).split(' ').map(str::to_owned));
    admin.ok(words("account create $HOST ada"));
    admin.ok(words("account create $HOST deploy"));
    admin.ok(words("namespace create $HOST/acme --owner ada")).says("private");
    let made =
        admin.ok(words("token create $HOST laptop --account ada --role owner --expires 30d"));
    let secret = made.says("cannot be shown again").stdout;
    registry.login_with(&owner, &secret).exits(0).says("as ada (role: owner)");

    owner.ok(words("namespace add $HOST/acme deploy --role reader"));
    owner.fails(words("account list $HOST")).says("admin token");
    owner.fails(words("audit $HOST")).says("admin token");
    let members = owner.ok(words("namespace members $HOST/acme")).stdout;
    assert_eq!(members, "ada\towner\ndeploy\treader\n");
    owner.write("main.tf", "").ok(["key", "generate"]);
    owner.ok(words("publish . $HOST/acme/app/any --version 1.0.0"));
    owner.fails(words("publish . $HOST/new/app/any --version 1.0.0")).says("no namespace new");

    stranger.write("main.tf", registry.fill(r#"module "app" { source = "$HOST/acme/app/any" }"#));
    stranger.refuses(["init"]).says("Not logged in");
    assert_eq!(stranger.ok(words("search $HOST app")).stdout, "");
    owner.ok(words("namespace make-public $HOST/acme"));
    stranger.ok(["init"]).says("1.0.0");
    stranger.ok(words("search $HOST app")).says(registry.address("acme/app/any"));
    assert_eq!(stranger.ok(words("namespace list $HOST")).stdout, "acme\tpublic\t-\n");

    admin.ok(words("account disable $HOST deploy"));
    admin.ok(words("account list $HOST")).says("deploy disabled");
    owner.ok(words("token list $HOST")).says("ada laptop owner any namespace expires");
    let trail = owner.ok(words("audit $HOST/acme")).never_says("token.create");
    (trail.says("admin/first namespace.create acme acme private"))
        .says("ada/laptop member.set acme deploy reader")
        .says("ada/laptop version.publish acme acme/app/any 1.0.0")
        .says("ada/laptop namespace.change acme acme public")
        .says("admin/first member.remove acme deploy");

    let secret = secret.trim();
    owner.fails(words(&format!("token revoke $HOST {secret}"))).never_says(secret);
    owner.ok(words("token revoke $HOST laptop")).says("Revoked ada/laptop");
    owner.fails(words("token list $HOST")).says("unknown or revoked");
    let trail = admin.ok(words("audit $HOST --json")).never_says(secret).stdout;
    let events = Value::from_iter(trail.lines().map(|line| line.parse::<Value>().unwrap()));
    let actions = column(&events, "action");
    assert_eq!(actions[..3], ["token.create", "account.create", "account.create"]);
    assert_eq!(actions.last().unwrap(), "token.revoke");
    let page = as_admin(&registry, "GET /api/v1/audit?after=1&limit=2", Value::Null);
    assert_eq!(page, json!({ "events": [events[1], events[2]], "next": events[2]["id"] }));
}

#[test]
fn many_version_lists_come_from_the_named_namespace_alone() {
    let registry = crate::deployment();
    for name in ["acme/a/any", "acme/b/any", "other/a/any"] {
        publish(&registry, name, "1.0.0");
    }
    let ask = |names: &str| {
        let line = format!("GET /api/v1/namespaces/acme/versions?packages={names}");
        registry.replica(0).call(&registry.token, &line, Value::Null)
    };
    let list = |name| as_admin(&registry, &format!("GET /api/v1/modules/{name}"), Value::Null);
    let lists = json!({ "acme/a/any": list("acme/a/any"), "acme/b/any": list("acme/b/any") });
    assert_eq!(ask("acme/a/any,acme/absent/any,acme/b/any"), (200, lists));
    for names in ["acme/a/any,other/a/any", "acme", &"acme/a/any,".repeat(201)] {
        assert_eq!(ask(names).0, 400, "{names}");
    }
}
