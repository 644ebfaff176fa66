//! Every route, with every kind of caller.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use wardian_tests::Registry;

use self::Level::{Admin, Anybody, Owner, Publisher, Reader, Token, Unchecked};
use super::openapi::Document;
use super::support::{as_admin, eventually, member, publish, token};

/// What a route takes, and what a caller has in the namespace `acme`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Level {
    /// The route ignores tokens. As a caller, one whose token is bad.
    Unchecked,
    Anybody,
    Token,
    Reader,
    Publisher,
    Owner,
    Admin,
}

/// Each route, what it takes, and how it answers a caller who has that. No request has a body,
/// so the routes that change something answer 400 from behind the check.
const ROUTES: &[(&str, Level, u16)] = &[
    ("GET /healthz", Unchecked, 200),
    ("GET /readyz", Unchecked, 200),
    ("GET /livez", Unchecked, 200),
    ("GET /metrics", Unchecked, 200),
    ("GET /.well-known/terraform.json", Unchecked, 200),
    ("GET /api/v1/openapi.json", Unchecked, 200),
    ("GET /api/v1/packages", Anybody, 200),
    ("GET /api/v1/whoami", Token, 200),
    ("GET /api/v1/tokens", Token, 200),
    ("POST /api/v1/tokens", Token, 400),
    ("DELETE /api/v1/tokens/{account}/{token}", Token, 400),
    ("POST /v1/login/token", Unchecked, 400),
    ("POST /api/v1/job-tokens", Unchecked, 400),
    ("GET /api/v1/namespaces/{namespace}/identities", Owner, 200),
    ("PUT /api/v1/namespaces/{namespace}/identities/{identity}", Owner, 400),
    ("DELETE /api/v1/namespaces/{namespace}/identities/{identity}", Owner, 400),
    ("GET /api/v1/accounts", Admin, 200),
    ("POST /api/v1/accounts", Admin, 400),
    ("PATCH /api/v1/accounts/{account}", Admin, 400),
    ("GET /api/v1/audit", Admin, 200),
    ("GET /api/v1/namespaces", Anybody, 200),
    ("POST /api/v1/namespaces", Admin, 400),
    ("PATCH /api/v1/namespaces/{namespace}", Owner, 400),
    ("GET /api/v1/namespaces/{namespace}/audit", Owner, 200),
    ("GET /api/v1/namespaces/{namespace}/members", Owner, 200),
    ("PUT /api/v1/namespaces/{namespace}/members/{account}", Owner, 400),
    ("DELETE /api/v1/namespaces/{namespace}/members/{account}", Owner, 400),
    ("GET /api/v1/MODULE", Reader, 200),
    ("GET /api/v1/MODULE/{version}", Reader, 200),
    ("GET /api/v1/MODULE/{version}/archive", Reader, 200),
    ("PUT /api/v1/MODULE/{version}", Publisher, 400),
    ("GET /api/v1/PROVIDER", Reader, 200),
    ("GET /api/v1/PROVIDER/{version}", Reader, 200),
    ("GET /api/v1/PROVIDER/{version}/archive", Reader, 200),
    ("PUT /api/v1/PROVIDER/{version}", Publisher, 400),
    ("GET /api/v1/MODULE/{version}/details", Reader, 200),
    ("GET /api/v1/MODULE/usage", Reader, 200),
    ("GET /api/v1/PROVIDER/usage", Reader, 200),
    ("PUT /api/v1/roots", Token, 400),
    ("GET /api/v1/MODULE/overrides", Reader, 200),
    ("GET /api/v1/PROVIDER/{version}/details", Reader, 200),
    ("GET /api/v1/PROVIDER/overrides", Reader, 200),
    ("PUT /api/v1/PROVIDER/zips/{file}", Publisher, 400),
    ("GET /api/v1/PROVIDER/{version}/zips/{file}", Reader, 400),
    ("GET /api/v1/namespaces/{namespace}/keys", Reader, 200),
    ("GET /api/v1/namespaces/{namespace}/versions", Reader, 200),
    ("GET /api/v1/namespaces/{namespace}/unvouched", Reader, 200),
    ("POST /api/v1/namespaces/{namespace}/endorsements", Owner, 400),
    ("PUT /api/v1/namespaces/{namespace}/keys/{key}", Owner, 400),
    ("PUT /api/v1/namespaces/{namespace}/keys/{key}/retired", Owner, 400),
    ("PUT /api/v1/namespaces/{namespace}/keys/{key}/compromised", Owner, 400),
    ("POST /api/v1/MODULE/{version}/signatures", Publisher, 400),
    ("PUT /api/v1/MODULE/{version}/deprecated", Publisher, 400),
    ("DELETE /api/v1/MODULE/{version}/deprecated", Publisher, 204),
    ("PUT /api/v1/MODULE/{version}/yanked", Publisher, 400),
    ("DELETE /api/v1/MODULE/{version}/yanked", Publisher, 204),
    ("PUT /api/v1/MODULE/{version}/revoked", Owner, 400),
    ("DELETE /api/v1/MODULE/{version}/revoked", Owner, 204),
    ("POST /api/v1/PROVIDER/{version}/signatures", Publisher, 400),
    ("PUT /api/v1/PROVIDER/{version}/deprecated", Publisher, 400),
    ("DELETE /api/v1/PROVIDER/{version}/deprecated", Publisher, 204),
    ("PUT /api/v1/PROVIDER/{version}/yanked", Publisher, 400),
    ("DELETE /api/v1/PROVIDER/{version}/yanked", Publisher, 204),
    ("PUT /api/v1/PROVIDER/{version}/revoked", Owner, 400),
    ("DELETE /api/v1/PROVIDER/{version}/revoked", Owner, 204),
    ("GET /api/v1/namespaces/{namespace}/webhooks", Owner, 200),
    ("POST /api/v1/namespaces/{namespace}/webhooks", Owner, 400),
    ("DELETE /api/v1/namespaces/{namespace}/webhooks/{webhook}", Owner, 400),
    ("POST /api/v1/namespaces/{namespace}/webhooks/{webhook}/ping", Owner, 400),
    ("GET /api/v1/namespaces/{namespace}/webhooks/{webhook}/deliveries", Owner, 400),
    (
        "POST /api/v1/namespaces/{namespace}/webhooks/{webhook}/deliveries/{delivery}/retry",
        Owner,
        400,
    ),
    // Who may use the mirror depends on the host, so its own tests cover that.
    ("GET /v1/mirror/modules/{host}/{namespace}/{name}/{system}/versions", Anybody, 400),
    ("GET /v1/mirror/modules/{host}/{namespace}/{name}/{system}/{version}/download", Anybody, 400),
    ("GET /v1/mirror/providers/{host}/{namespace}/{name}/{file}", Anybody, 400),
    (
        "GET /v1/files/mirror/modules/{host}/{namespace}/{name}/{system}/{version}/{file}",
        Unchecked,
        400,
    ),
    ("GET /v1/files/mirror/providers/{host}/{namespace}/{name}/{version}/{file}", Unchecked, 400),
    ("GET /v1/MODULE/versions", Reader, 200),
    ("GET /v1/MODULE/{version}/download", Reader, 204),
    ("GET /v1/PROVIDER/versions", Reader, 200),
    ("GET /v1/PROVIDER/{version}", Reader, 200),
    ("GET /v1/PROVIDER/{version}/download/{os}/{arch}", Reader, 200),
    ("GET /v1/files/MODULE/{version}/{file}", Unchecked, 403),
    ("GET /v1/files/PROVIDER/{version}/{file}", Unchecked, 403),
];

fn template(route: &str) -> String {
    let route = route.replace("MODULE", "modules/{namespace}/{name}/{system}");
    route.replace("PROVIDER", "providers/{namespace}/{name}")
}

fn request_line(route: &str, namespace: &str) -> String {
    let values = [
        ("{namespace}", namespace),
        ("{name}", "notes"),
        ("{system}", "any"),
        ("{version}", "1.0.0"),
        ("{os}/{arch}", "linux/amd64"),
    ];
    let line = values.iter().fold(template(route), |line, (name, value)| line.replace(name, value));
    // Any other parameter gets a value that names nothing.
    let segments = line.split('/').map(|part| if part.starts_with('{') { "-" } else { part });
    let line = Vec::from_iter(segments).join("/");
    if route.contains("/files/") { line + "?expires=9999999999&signature=00" } else { line }
}

fn callers(registry: &Registry) -> Vec<(&'static str, String, Level)> {
    publish(registry, "other/app/any", "1.0.0");
    let member = |account, namespace, role| member(registry, account, namespace, role);
    let narrowed = |account: &str, name: &str, role: &str, namespaces: &[&str]| {
        let request =
            json!({ "account": account, "name": name, "role": role, "namespaces": namespaces });
        token(registry, request)
    };
    let callers = vec![
        ("nobody", String::new(), Anybody),
        ("an unknown token", "wardian_unknown".into(), Unchecked),
        ("a revoked token", narrowed("admin", "revoked", "admin", &[]), Unchecked),
        ("a disabled owner", member("gone", "acme", "owner"), Unchecked),
        ("another namespace's owner", member("outsider", "other", "owner"), Token),
        ("a reader", member("reader", "acme", "reader"), Reader),
        ("a publisher", member("publisher", "acme", "publisher"), Publisher),
        ("an owner", member("owner", "acme", "owner"), Owner),
        ("an owner's reading token", narrowed("owner", "a", "reader", &[]), Reader),
        ("an owner's publishing token", narrowed("owner", "b", "publisher", &["acme"]), Publisher),
        ("an owner's token for elsewhere", narrowed("owner", "c", "owner", &["other"]), Token),
        ("an admin's owning token", narrowed("admin", "d", "owner", &[]), Owner),
        ("an admin's token for elsewhere", narrowed("admin", "e", "owner", &["other"]), Token),
        ("an admin", registry.token.clone(), Admin),
    ];
    as_admin(registry, "DELETE /api/v1/tokens/admin/revoked", Value::Null);
    as_admin(registry, "PATCH /api/v1/accounts/gone", json!({ "disabled": true }));
    callers
}

/// The status that refuses the caller, if any should.
fn refusal(has: Level, takes: Level, is_public: bool) -> Option<u16> {
    match (has, takes) {
        _ if has >= takes => None,
        (Unchecked, _) => Some(401),
        (_, Reader) if is_public => None,
        (Anybody, _) => Some(401),
        (Token, Reader | Publisher | Owner) if !is_public => Some(404),
        _ => Some(403),
    }
}

#[test]
fn every_route_has_a_row() {
    let registry = crate::deployment();
    let document = Document::of(&registry);
    let served = BTreeSet::from_iter(document.operations().map(|(route, _)| route));
    let tested = ROUTES.iter().map(|(route, ..)| template(route)).collect();
    let unmatched = Vec::from_iter(served.symmetric_difference(&tested));
    assert!(unmatched.is_empty(), "the routes and their table differ in {unmatched:#?}");
}

#[test]
fn every_route_admits_exactly_the_roles_that_it_should() {
    let registry = crate::deployment();
    publish(&registry, "acme/notes/any", "1.0.0");
    registry.publish_native("notes", "1.0.0", &[("linux_amd64", b"program")]);
    let (callers, document) = (callers(&registry), Document::of(&registry));
    let call = |token: &str, line: &str| registry.replica(1).call(token, line, Value::Null);

    for is_public in [false, true] {
        as_admin(&registry, "PATCH /api/v1/namespaces/acme", json!({ "public": is_public }));
        eventually(|| (call("", "GET /api/v1/modules/acme/notes/any").0 == 200) == is_public);
        for &(route, takes, admitted) in ROUTES {
            for (who, token, has) in &callers {
                let (status, body) = call(token, &request_line(route, "acme"));
                let case = format!("{route} by {who}, public: {is_public}: {body}");
                let refusal = refusal(*has, takes, is_public);
                assert_eq!(status, refusal.unwrap_or(admitted), "{case}");
                document.check_answer(&template(route), status, &body);
                let is_hidden = body.to_string().contains("there is no namespace");
                assert_eq!(is_hidden, refusal == Some(404), "{case}");

                if !is_public && *has < Reader && template(route).contains("{namespace}") {
                    let (absent_status, absent) = call(token, &request_line(route, "absent"));
                    let absent = absent.to_string().replace("absent", "acme");
                    assert_eq!((status, body.to_string()), (absent_status, absent), "{case}");
                }
            }
        }
    }
}
