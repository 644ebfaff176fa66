//! Signing in with a token, the management pages, and the registry's half of `login.v1`.

use serde_json::{Value, json};
use wardian_tests::{Registry, Replica, Seen, Visitor, files_under};

use super::support::{as_admin, eventually, member, publish, token};

const TOKENS: &str = "/manage/tokens";
const ACME: &str = "/manage/namespaces/acme";
/// The example in RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
pub const LOGIN: &str = "/login?client_id=terraform-cli&response_type=code&state=a%26b\
    &code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM&code_challenge_method=S256";
pub const LISTENER: &str = "http://localhost:10000/login";

/// Two more replicas, which take themselves to be behind a load balancer.
pub fn balanced(registry: &Registry, flags: &[String]) -> [Replica; 2] {
    let flags = [flags, &[format!("--public-url={}", Visitor::SITE)]].concat();
    [(); 2].map(|()| Replica::start(&registry.backend, registry.dir(), "127.0.0.1:0", &flags))
}

fn site() -> (Registry, [Replica; 2]) {
    let registry = crate::deployment();
    publish(&registry, "acme/app/any", "1.0.0");
    let replicas = balanced(&registry, &[]);
    (registry, replicas)
}

pub fn sign_in(replicas: &[Replica], token: &str) -> (Visitor, Seen) {
    let mut visitor = Visitor::balanced(replicas);
    let page = visitor.open("/signin?next=/manage/tokens");
    let answer = visitor.post(&page, "password", &[("token", token)]);
    (visitor, answer)
}

#[test]
fn a_session_opens_pages_only_and_ends_with_its_token() {
    let (registry, replicas) = site();
    let ada = member(&registry, "ada", "acme", "owner");
    sign_in(&replicas, "wardian_wrong").1.shows(401, "unknown, revoked or expired");

    let (mut visitor, answer) = sign_in(&replicas, &ada);
    let (cookie, attributes) = answer.header("set-cookie").split_once("; ").unwrap();
    assert_eq!(attributes, "Path=/; Max-Age=43200; HttpOnly; SameSite=Lax; Secure");
    let cookie = cookie.strip_prefix("__Host-wardian_session=").unwrap().to_owned();
    let page = visitor.follow(answer).shows(200, "this session");
    for path in
        ["/api/v1/whoami", "/api/v1/modules/acme/app/any", "/v1/modules/acme/app/any/versions"]
    {
        visitor.open(path).shows(401, "bearer token");
    }
    assert_eq!(replicas[0].call(&cookie, "GET /api/v1/whoami", Value::Null).0, 401);
    let holds_cookie = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(&cookie);
    assert!(!files_under(registry.dir()).values().any(holds_cookie));

    let kept = visitor.cookies.clone();
    visitor.submit(&page, "Sign out", &[]);
    visitor.cookies = kept;
    visitor.open(TOKENS).shows(401, "Sign in");

    let narrow = token(&registry, json!({ "account": "ada", "name": "narrow", "role": "reader" }));
    let (mut reader, mut owner) = (sign_in(&replicas, &narrow).0, sign_in(&replicas, &ada).0);
    reader.open(&format!("{ACME}/members")).shows(403, "role owner");
    let page = reader.open(TOKENS);
    let wider = [("name", "wider"), ("role", "owner"), ("days", "1")];
    reader.submit(&page, "Create token", &wider).shows(403, "higher role");
    as_admin(&registry, "DELETE /api/v1/tokens/ada/narrow", Value::Null);
    reader.open(TOKENS).shows(401, "Sign in");
    owner.open(TOKENS).shows(200, "ada");
    as_admin(&registry, "PATCH /api/v1/accounts/ada", json!({ "disabled": true }));
    owner.open(TOKENS).shows(401, "Sign in");

    let brief = token(&registry, json!({ "name": "brief", "role": "reader", "lifetime": 3 }));
    let mut visitor = sign_in(&replicas, &brief).0;
    eventually(|| visitor.open(TOKENS).status == 401);
}

#[test]
fn an_owner_manages_a_namespace_from_its_pages() {
    let (registry, replicas) = site();
    let mut ada = sign_in(&replicas, &member(&registry, "ada", "acme", "owner")).0;
    as_admin(&registry, "POST /api/v1/accounts", json!({ "name": "bob" }));

    let page = ada.open(TOKENS);
    let fields = [("name", "laptop"), ("role", "reader"), ("namespaces", "acme"), ("days", "90")];
    let page = ada.submit(&page, "Create token", &fields).shows(200, "cannot be shown again");
    let secret = page.find("(wardian_[0-9a-f]{64})");
    let works = || replicas[0].call(&secret, "GET /api/v1/whoami", Value::Null).0 == 200;
    assert!(works() && !ada.open(TOKENS).text.contains(&secret));
    ada.submit(&page, "Revoke laptop", &[]).shows(200, "New token");
    eventually(|| !works());

    let page = ada.open(&format!("{ACME}/members"));
    ada.submit(&page, "Add member", &[("account", "bob"), ("role", "admin")]).shows(400, "owner");
    let page = ada.submit(&page, "Add member", &[("account", "bob"), ("role", "publisher")]);
    let members = || as_admin(&registry, "GET /api/v1/namespaces/acme/members", Value::Null);
    assert_eq!(members()["members"]["bob"], "publisher");
    ada.submit(&page, "Remove bob", &[]);
    assert_eq!(members()["members"]["bob"], Value::Null);
    ada.submit(&page, "Make public", &[("public", "true")]).shows(200, "Make private");

    let page = ada.open(&format!("{ACME}/keys"));
    let page = ada.submit(&page, "Retire", &[("reason", "<b>Lost</b>")]).shows(200, "retired");
    let key = wardian_package::SigningKey::generate().unwrap().public().to_string();
    ada.submit(&page, "Register key", &[("key", &key)]).shows(200, &key);

    let page = ada.open(&format!("{ACME}/identities"));
    let fields = [
        ("name", "plans"),
        ("issuer", "https://gitlab.com"),
        ("repository", "acme/infra"),
        ("repository_id", ""),
        ("git_ref", ""),
        ("environment", ""),
        ("role", "reader"),
    ];
    let page = ada.submit(&page, "Trust", &fields).shows(200, "any ref");
    ada.submit(&page, "Remove plans", &[]).shows(200, "no stored token");

    ada.open(&format!("{ACME}/audit")).shows(200, "&lt;b&gt;Lost").shows(200, "identity.remove");
    ada.open("/manage/namespaces").shows(200, &format!("{ACME}/keys"));
    ada.open("/manage/audit").shows(403, "admin");
    sign_in(&replicas, &registry.token).0.open("/manage/audit").shows(200, "session.start");
}

#[test]
fn every_form_refuses_other_sites_other_sessions_and_lesser_roles() {
    let (registry, replicas) = site();
    let form_token = |visitor: &mut Visitor| visitor.open(TOKENS).form("Sign out").1.remove(0).1;
    let mut admin = sign_in(&replicas, &registry.token).0;
    let mut publisher = sign_in(&replicas, &member(&registry, "bob", "acme", "publisher")).0;
    let (own, other) = (form_token(&mut admin), form_token(&mut publisher));
    let within = ["members", "visibility", "keys", "keys/end", "identities", "identities/remove"];
    let within = within.map(|rest| format!("{ACME}/{rest}"));
    let login = format!("{LOGIN}&redirect_uri={LISTENER}");
    let anywhere = [TOKENS, "/manage/tokens/revoke", "/signout", &login];
    let foreign =
        [("origin", "https://other.test"), ("origin", "null"), ("sec-fetch-site", "same-site")];

    for action in within.iter().map(String::as_str).chain(anywhere) {
        admin.send(action, &[], Some(&[])).shows(403, "another session");
        admin.send(action, &[], Some(&[("form_token", &other)])).shows(403, "another session");
        for header in foreign {
            admin.send(action, &[header], Some(&[("form_token", &own)])).shows(403, "another site");
        }
    }
    for header in foreign {
        let form = [("token", registry.token.as_str())];
        Visitor::balanced(&replicas)
            .send("/signin", &[header], Some(&form))
            .shows(403, "another site");
    }
    for action in &within {
        publisher.send(action, &[], Some(&[("form_token", &other)])).shows(403, "role owner");
    }
    for page in ["members", "keys", "identities", "audit"].map(|rest| format!("{ACME}/{rest}")) {
        publisher.open(&page).shows(403, "role owner");
        Visitor::balanced(&replicas).open(&page).shows(401, "Sign in");
    }
}

#[test]
fn signing_in_leads_only_to_this_site() {
    let (registry, replicas) = site();
    let lands = |next: &str| {
        let form = [("token", registry.token.as_str()), ("next", next)];
        Visitor::balanced(&replicas).send("/signin", &[], Some(&form)).header("location").to_owned()
    };
    assert_eq!(lands("/a/b?c=http%3A%2F%2Fd"), "/a/b?c=http%3A%2F%2Fd");
    let elsewhere = [
        "https://other.test",
        "//other.test",
        "/\\other.test",
        "\\/other.test",
        "/\t/other.test",
        "/%2Fother.test",
        "/%5cother.test",
        "/%252Fother.test",
        "/%09/other.test",
        "/.//other.test",
        " //other.test",
        "/\r\nset-cookie: a=b",
        "javascript:1",
        "",
    ];
    for next in elsewhere {
        assert_eq!(lands(next), "/", "{next}");
    }
}

#[test]
fn a_login_code_works_once_for_the_program_that_asked() {
    let (registry, replicas) = site();
    let mut ada = sign_in(&replicas, &member(&registry, "ada", "acme", "publisher")).0;
    let page = ada.open(&format!("{LOGIN}&redirect_uri={LISTENER}")).shows(200, "tofu login");
    assert!(page.header("content-security-policy").contains("form-action http://localhost:10000 "));
    let mut decide = |decision| {
        let answer = ada.post(&page, "Allow", &[("decision", decision), ("role", "admin")]);
        answer.location().unwrap().to_string()
    };
    assert_eq!(decide("deny"), format!("{LISTENER}?error=access_denied&state=a%26b"));
    let mut code = || decide("allow").split(['=', '&']).nth(1).unwrap().to_owned();
    let mut program = Visitor::balanced(&replicas);
    let mut redeem = |code: &str, verifier: &str, listener: &str| {
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", listener),
        ];
        program.send("/v1/login/token", &[], Some(&grant))
    };

    let guessed = code();
    redeem(&guessed, "wrong", LISTENER).shows(400, "invalid_grant");
    redeem(&guessed, VERIFIER, LISTENER).shows(400, "invalid_grant");
    redeem(&code(), VERIFIER, "http://localhost:10001/login").shows(400, "invalid_grant");
    let (good, late) = (code(), code());
    let secret = redeem(&good, VERIFIER, LISTENER).find("(wardian_[0-9a-f]+)");
    redeem(&good, VERIFIER, LISTENER).shows(400, "invalid_grant");
    let listed = replicas[0].call(&secret, "GET /api/v1/tokens", Value::Null).1;
    assert_eq!(listed["tokens"][0]["role"], "publisher", "{listed}");

    let elsewhere = [
        "https://other.test/login",
        "http://localhost.other.test:10000/login",
        "http://localhost:10000@other.test/login",
        "http://other.test%23@localhost:10000/login",
        "http://localhost:80/login",
        "http://localhost:10000/other",
    ];
    for listener in elsewhere {
        ada.send(&format!("{LOGIN}&redirect_uri={listener}"), &[], None).shows(400, "only to");
    }
    let plain = format!("{LOGIN}&redirect_uri={LISTENER}").replace("S256", "plain");
    ada.send(&plain, &[], None).shows(400, "PKCE");

    as_admin(&registry, "DELETE /api/v1/tokens/ada/main", Value::Null);
    redeem(&late, VERIFIER, LISTENER).shows(400, "invalid_grant");
    eventually(|| replicas[0].call(&secret, "GET /api/v1/whoami", Value::Null).0 == 401);
}
