//! Secrets reach their origin, and nothing else.

use std::sync::atomic::{AtomicUsize, Ordering};

use wardian_tests::files_under;

use super::*;

const SECRET: &str = "correct-horse/battery+staple";
const BEARER: &str = r#"secrets."$URL".bearer.env = "SECRET""#;

fn with_secret() -> Caller {
    Caller {
        variables: vec![("SECRET", SECRET.into()), ("TF_LOG", "trace".into())],
        ..Caller::new()
    }
}

fn echo(request: &Request) -> Reply {
    let seen = format!("{:?}", request.headers);
    gzip(seen.as_bytes()).header("x-seen", seen)
}

fn last_header(server: &HttpServer, name: &str) -> Option<String> {
    server.requests().last()?.header(name).map(String::from)
}

#[test]
fn each_kind_is_added_for_its_origin_only_and_never_comes_back() {
    let (caller, server, other) = (with_secret(), HttpServer::start(echo), HttpServer::start(echo));
    caller.project.write("key", format!("{SECRET}\r\n"));
    let sigv4 = r#"sigv4 = { region = "r", service = "s3", access_key_id = "ID", secret_access_key.file = "key", session_token.env = "SECRET" }"#;
    for (binding, name, expected) in [
        (r#"bearer.env = "SECRET""#, "authorization", &*format!("Bearer {SECRET}")),
        (
            r#"basic = { user = "me", password.file = "key" }"#,
            "authorization",
            "Basic bWU6Y29ycmVjdC1ob3JzZS9iYXR0ZXJ5K3N0YXBsZQ==",
        ),
        (
            r#"header = { name = "X-Key", prefix = "Key ", value.file = "key" }"#,
            "x-key",
            &format!("Key {SECRET}"),
        ),
        (sigv4, "authorization", "AWS4-HMAC-SHA256 Credential=ID/"),
    ] {
        caller.grant(&[&server, &other], &format!("secrets.\"$URL\".{binding}"));
        let own = format!("headers = {{ {name} = \"mine\" }}");
        let run = caller.create(&server.url(), &own).exits(0).says("[redacted]");
        let sent = last_header(&server, name).unwrap();
        assert!(sent.starts_with(expected), "{sent}");
        let end = &sent[sent.len() - 16..];
        run.never_says(end).never_says("horse");
        let state = caller.project.read("terraform.tfstate");
        assert!(!state.contains(end) && !state.contains("horse"), "{state}");

        caller.create(&other.url(), "").exits(0);
        assert_eq!(last_header(&other, name), None);
    }
}

#[test]
fn a_guest_cannot_draw_a_secret_out() {
    let (caller, other) = (with_secret(), HttpServer::start(hello));
    let elsewhere = other.url();
    let server = HttpServer::start(move |request| match &*request.target {
        "/away" => Reply::new(307).header("location", &elsewhere),
        "/packed" => Reply::new(200).header("content-encoding", "br").body("opaque"),
        _ => echo(request),
    });
    caller.grant(&[&server, &other], BEARER);
    let send = |target, arguments| caller.create(&format!("{}{target}", server.url()), arguments);

    send("/", "method = \"TRACE\"").exits(1).says("would echo the secret");
    send("/", "insecure = true").exits(1).says("only `tls` in wardian.toml");
    assert_eq!(server.connections(), 0);
    send("/packed", "headers = { accept-encoding = \"br\" }").exits(1).says("cannot be checked");
    assert_eq!(last_header(&server, "accept-encoding").unwrap(), "gzip");
    send("/away", "redirects = 1").exits(0).says("hello");
    assert_eq!(last_header(&other, "authorization"), None);

    caller.declare("resource", &format!("{}/a?key=private", server.url()), "");
    Run::of(&mut caller.command(&["apply", "-auto-approve", "--audit", "audit.log"])).exits(0);
    let audit = caller.project.read("audit.log");
    assert!(
        audit.contains(&format!("{}/a", server.url())) && !audit.contains("private"),
        "{audit}"
    );
    for (path, bytes) in files_under(&caller.project.dir()) {
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{path:?}");
    }
}

#[test]
fn a_secret_that_cannot_be_used_stops_the_request() {
    let (mut caller, server) = (Caller::new(), HttpServer::start(hello));
    caller.grant(&[&server], BEARER);
    caller
        .create(&server.url(), "")
        .exits(1)
        .says("NotSent")
        .says("the variable SECRET is not set");
    caller.variables.push(("SECRET", "two\nlines".into()));
    caller.create(&server.url(), "").exits(1).says("control character").never_says("lines");
    assert_eq!(server.connections(), 0);
}

#[test]
fn an_oauth_token_is_shared_and_is_renewed_when_it_is_rejected() {
    let (caller, issued) = (with_secret(), AtomicUsize::new(0));
    let tokens = HttpServer::start(move |request| match &*request.target {
        "/token" => {
            let number = issued.fetch_add(1, Ordering::SeqCst);
            Reply::new(200)
                .body(format!(r#"{{"access_token":"token-no-{number}","expires_in":3600}}"#))
        }
        _ => Reply::new(401).body(format!(r#"{{"error":"invalid_client","hint":"{SECRET}"}}"#)),
    });
    let api = HttpServer::start(|request| match request.header("authorization") {
        Some("Bearer token-no-1") => echo(request),
        _ => Reply::new(401),
    });
    let bind = |path| {
        let client = r#"client_id = "me", client_secret.env = "SECRET", scopes = ["a", "b"]"#;
        format!("secrets.\"$URL\".oauth = {{ token_url = \"{}{path}\", {client} }}", tokens.url())
    };
    let run = caller.grant(&[&api], &bind("/token")).plan(&api.url(), "count = 20").exits(0);
    run.says("[redacted]").never_says("token-no").never_says("\"401");
    let requests = tokens.requests();
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[0].text(), "grant_type=client_credentials&scope=a+b");
    let encoded = "Basic bWU6Y29ycmVjdC1ob3JzZSUyRmJhdHRlcnklMkJzdGFwbGU=";
    assert_eq!(requests[0].header("authorization"), Some(encoded));

    caller.plan(&tokens.url(), "").exits(1).says("may not");
    let run = caller.grant(&[&api], &bind("/other")).plan(&api.url(), "").exits(1);
    run.says("401 Unauthorized (invalid_client)").never_says("horse");
}
