//! People sign in through `oidc-provider`, and three clients log in through the browser.

use std::fs;
use std::net::TcpListener;

use serde_json::{Value, json};
use wardian_tests::{Browser, Login, Oidc, Project, Registry, Replica, Run, Visitor, binary};

use crate::api::sessions::balanced;
use crate::api::support::{as_admin, eventually, member, publish};

#[test]
fn people_get_their_own_accounts_and_the_roles_of_their_groups() {
    let (registry, oidc) = (Registry::cluster(), Oidc::start(Visitor::SITE));
    publish(&registry, "acme/app/any", "1.0.0");
    publish(&registry, "other/app/any", "1.0.0");
    let roles = ["ops=admin", "cn=dev,ou=x=acme:publisher", "all=acme:reader", "all=other:reader"];
    let flags = [oidc.flags(), roles.map(|role| format!("--oidc-role={role}")).into()].concat();
    let replicas = balanced(&registry, &flags);
    let begin = |subject: &str, name: &str, groups: &[&str]| {
        oidc.set_people(json!({ subject: { "preferred_username": name, "groups": groups } }));
        let mut visitor = Visitor::balanced(&replicas);
        let page = visitor.open("/signin?next=/manage/tokens");
        let back = oidc.authenticate(&mut visitor, &page, subject);
        (visitor, back.location().unwrap().to_string())
    };
    let sign_in = |subject, name, groups| {
        let (mut visitor, callback) = begin(subject, name, groups);
        let page = visitor.open(&callback);
        (visitor, page)
    };
    let role = |namespace: &str| {
        let line = format!("GET /api/v1/namespaces/{namespace}/members");
        as_admin(&registry, &line, Value::Null)["members"]["ada"].clone()
    };

    let (mut ada, page) = sign_in("1", "Ada", &["all", "cn=dev,ou=x"]);
    assert_eq!((role("acme"), role("other")), (json!("publisher"), json!("reader")));
    let fields = [("name", "laptop"), ("role", "publisher"), ("days", "90")];
    let laptop = ada.submit(&page, "Create token", &fields).find("(wardian_[0-9a-f]{64})");
    let reads = || replicas[0].call(&laptop, "GET /api/v1/modules/acme/app/any", Value::Null).0;
    assert_eq!(reads(), 200);
    ada.open("/manage/audit").shows(403, "admin");

    // A new name is the same person. A role that was given by hand outlasts the groups.
    as_admin(&registry, "PUT /api/v1/namespaces/other/members/ada", json!({ "role": "owner" }));
    sign_in("1", "lovelace", &["ops", "all"]).0.open("/manage/audit").shows(200, ">ada<");
    assert_eq!((role("acme"), role("other")), (json!("reader"), json!("owner")));
    sign_in("1", "ada", &[]);
    assert_eq!((role("acme"), role("other")), (Value::Null, json!("owner")));
    ada.open("/manage/audit").shows(403, "admin");
    eventually(|| reads() == 404);

    // The same name is another person.
    member(&registry, "bob", "acme", "owner");
    sign_in("2", "admin", &[]).0.open("/manage/audit").shows(403, ">admin-2<");
    sign_in("3", "bob", &[]).1.shows(200, ">bob-2<").shows(200, "no tokens");
    sign_in("4", "ada", &[]).1.shows(200, ">ada-2<").shows(200, "no tokens");

    // A callback counts only in the browser that began it, and its code only with that attempt.
    let ((mut first, callback), (mut second, own)) = (begin("2", "a", &[]), begin("2", "a", &[]));
    Visitor::balanced(&replicas).open(&callback).shows(400, "another browser");
    second.open(&callback).shows(400, "another browser");
    let code = |url: &str| url.split(['=', '&']).nth(1).unwrap().to_owned();
    first.open(&callback.replace(&code(&callback), &code(&own))).shows(502, "cannot use");
    let kept = first.cookies.clone();
    first.open(&callback).shows(200, ">admin-2<");
    first.cookies = kept;
    first.open(&callback).shows(502, "cannot use");

    let mut third = Visitor::balanced(&replicas);
    let asked =
        third.send("/signin/start", &[], None).header("location").replace("nonce=", "nonce=0");
    let back = oidc.authenticate_at(&mut third, &asked, "2");
    third.follow(back).shows(401, "another sign-in");

    as_admin(&registry, "PATCH /api/v1/accounts/ada", json!({ "disabled": true }));
    ada.open("/manage/tokens").shows(401, "Sign in");
    sign_in("1", "ada", &["ops"]).1.shows(403, "disabled");
    ada.send("/signin", &[], Some(&[("token", &registry.token)])).shows(403, "identity provider");
    assert!(!registry.log().contains("client-secret"));
}

#[test]
fn tofu_terraform_and_wardian_log_in_through_the_browser() {
    let registry = Registry::start();
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", "")]);
    let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let oidc = Oidc::start(&format!("https://{host}"));
    oidc.set_people(json!({ "1": { "email": "ada@example.com", "groups": ["all"] } }));
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let certificate = registry.dir().join("cert.pem");
    fs::write(&certificate, issued.cert.pem()).unwrap();
    fs::write(registry.dir().join("key.pem"), issued.signing_key.serialize_pem()).unwrap();
    let more = ["--tls-cert=cert.pem", "--tls-key=key.pem", "--oidc-role=all=acme:reader"];
    let flags = [oidc.flags(), more.map(String::from).into()].concat();
    let _secure = Replica::start(&registry.backend, registry.dir(), &host, &flags);

    for program in ["tofu".into(), "terraform".into(), binary("wardian")] {
        let project =
            Project::with_main(format!(r#"module "a" {{ source = "{host}/acme/app/any" }}"#));
        project.write("../user/.terraform.d/.keep", "");
        let client = |args: &[&str]| {
            let mut command = project.program(&program);
            command.args(args).env("SSL_CERT_FILE", &certificate).env("CHECKPOINT_DISABLE", "1");
            command
        };
        Run::of(&mut client(&["init"])).exits(1);

        let login = Login::start(client(&["login", &host]));
        let mut browser = Visitor::trusting(&issued.cert.pem());
        let page = browser.open(login.page.as_str());
        let back = oidc.authenticate(&mut browser, &page, "1");
        let page = browser.follow(back).shows(200, "ada@example.com");
        let done = browser.submit(&page, "Allow", &[("decision", "allow"), ("role", "reader")]);
        assert_eq!(done.status, 200);
        login.finish().exits(0);
        Run::of(&mut client(&["init"])).exits(0);
    }
}

/// Only a real browser holds the way back to the terminal to the page's security policy.
#[test]
fn chromium_carries_a_consent_back_to_the_terminal() {
    let (registry, project, mut browser) = (Registry::start(), Project::new(), Browser::start());
    let login = Login::start(project.command(["login", &registry.host]));
    browser.open(login.page.as_str()).focus("[name=token]").keys(&registry.token).enter();
    browser.shows("Log in from a terminal").focus("[name=role]").keys("pub");
    browser.focus("[value=allow]").enter().shows("Close this tab");
    login.finish().exits(0).says("as admin (role: publisher)");
}
