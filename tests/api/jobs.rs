//! Which identity tokens the registry trades, and what a job may then do.

use std::thread;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use wardian_tests::{Platform, Registry, Replica, Visitor};

use super::sessions::balanced;
use super::support::{Upload, eventually, publish};

struct Site {
    replicas: [Replica; 2],
    registry: Registry,
    github: Platform,
    gitlab: Platform,
}

impl Site {
    fn new() -> Self {
        let (registry, github, gitlab) =
            (crate::deployment(), Platform::start(), Platform::start());
        for namespace in ["acme", "shared", "other"] {
            publish(&registry, &format!("{namespace}/app/any"), "1.0.0");
        }
        let flag = format!("--ci-issuer=github={},gitlab={}", github.url(), gitlab.url());
        Self { replicas: balanced(&registry, &[flag]), registry, github, gitlab }
    }

    /// `changes` alters an identity that lets the tags of `acme/modules` on GitHub publish.
    fn trust(&self, namespace: &str, name: &str, changes: Value) -> (u16, Value) {
        let mut identity = json!({
            "issuer": "github", "repository": "acme/Modules", "ref": "refs/tags/v*",
            "environment": "publish", "role": "publisher",
        });
        identity.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let line = format!("PUT /api/v1/namespaces/{namespace}/identities/{name}");
        self.replicas[0].call(&self.registry.token, &line, identity)
    }

    fn trade(&self, replica: usize, token: &str) -> (u16, Value) {
        self.replicas[replica].call("", "POST /api/v1/job-tokens", json!({"identity_token": token}))
    }

    #[track_caller]
    fn admits(&self, platform: &Platform, changes: Value) -> String {
        let (status, answer) = self.trade(1, &platform.token(Visitor::SITE, changes));
        assert_eq!(status, 201, "{answer}");
        answer["secret"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn refuses(&self, token: &str, status: u16, reason: &str) {
        let answer = self.trade(1, token);
        assert!(
            answer.0 == status && answer.1.to_string().contains(reason),
            "{reason}: {answer:?}"
        );
    }

    fn may_publish(&self, token: &str, namespace: &str) -> bool {
        let name = format!("{namespace}/app/any");
        let upload = Upload::module(&name, "1.0.1", "new", &self.registry.key());
        upload.send(&self.replicas[0], token).unwrap() < 300
    }
}

#[test]
fn a_job_has_the_roles_of_the_identities_that_it_matches_while_they_last() {
    let site = Site::new();
    site.trust("acme", "release", json!({}));
    site.trust("acme", "zreads", json!({ "role": "reader" }));
    site.trust("shared", "reads", json!({ "role": "reader", "ref": null, "environment": null }));
    let token = site.admits(&site.github, json!({}));
    let call = |line: &str, body| site.replicas[1].call(&token, line, body).0;
    let reads = |name| call(&format!("GET /api/v1/modules/{name}/app/any"), Value::Null) == 200;

    assert_eq!(["acme", "shared", "other"].map(reads), [true, true, false]);
    assert!(site.may_publish(&token, "acme"));
    assert!(!site.may_publish(&token, "shared") && !site.may_publish(&token, "unused"));
    assert_eq!(call("GET /api/v1/namespaces/acme/identities", Value::Null), 403);
    assert_eq!(call("POST /api/v1/tokens", json!({ "name": "kept", "role": "reader" })), 403);

    let admin = |line| site.replicas[0].call(&site.registry.token, line, Value::Null).1.to_string();
    assert!(admin("GET /api/v1/namespaces/acme/audit").contains("ci:acme/modules/7"));
    assert!(!(admin("GET /api/v1/tokens") + &admin("GET /api/v1/accounts")).contains("ci:"));

    // The next identity may get the number of the removed one, but not its jobs.
    admin("DELETE /api/v1/namespaces/shared/identities/reads");
    site.trust("other", "next", json!({ "repository": "acme/else" }));
    eventually(|| !reads("shared"));
    assert!(reads("acme") && !reads("other"));
}

#[test]
fn forged_stale_and_misdirected_identity_tokens_are_refused() {
    let site = Site::new();
    site.trust("acme", "release", json!({}));
    let token = |changes| site.github.token(Visitor::SITE, changes);

    site.refuses("nonsense", 401, "not a JSON Web Token");
    site.refuses(&token(json!({ "exp": 1_000_000_000 })), 401, "has expired");
    site.refuses(&token(json!({ "nbf": 9_000_000_000_u64 })), 401, "not valid yet");
    site.refuses(&token(json!({ "jti": null })), 401, "lacks the claim jti");
    for audience in [json!("https://other.test"), json!([Visitor::SITE, "https://other.test"])] {
        site.refuses(&token(json!({ "aud": audience })), 401, "not for the audience");
    }
    // The request's own Host header names this replica, and must not count.
    let direct = format!("https://{}", site.replicas[1].host);
    site.refuses(&token(json!({ "aud": direct })), 401, "not for the audience");

    let (good, other) = (token(json!({})), token(json!({})));
    let [header, claims, signature] = Vec::from_iter(good.split('.'))[..] else { panic!() };
    let naming = |algorithm| BASE64_URL_SAFE_NO_PAD.encode(json!({ "alg": algorithm }).to_string());
    for forged in [
        format!("{}.{claims}.", naming("none")),
        format!("{}.{claims}.{signature}", naming("HS256")),
        format!("{header}.{}.{signature}", other.split('.').nth(1).unwrap()),
        site.gitlab.token(Visitor::SITE, json!({ "iss": site.github.url() })),
    ] {
        site.refuses(&forged, 401, "is not signed by");
    }

    let stranger = Platform::start();
    site.refuses(&stranger.token(Visitor::SITE, json!({})), 401, "does not allow");
    assert_eq!(site.trust("acme", "strange", json!({ "issuer": stranger.url() })).0, 400);
    assert_eq!(stranger.server.connections(), 0);

    let mut statuses = thread::scope(|scope| {
        let (site, good) = (&site, &good);
        let racing = [0, 1, 0, 1].map(|replica| scope.spawn(move || site.trade(replica, good).0));
        racing.map(|trade| trade.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [201, 401, 401, 401]);
    site.refuses(&good, 401, "used already");

    // Each is how some issuer writes its tokens.
    let audiences = json!({ "aud": [Visitor::SITE, "project"], "azp": Visitor::SITE });
    site.admits(&site.github, audiences);
    site.admits(&site.github, json!({ "updated_at": "2027-01-04T09:30:12Z" }));
    site.admits(&site.github, json!({ "email_verified": "true" }));

    let by_old_key = token(json!({}));
    site.github.replace_key();
    site.admits(&site.github, json!({}));
    site.refuses(&by_old_key, 401, "is not signed by");
}

#[test]
fn other_repositories_refs_environments_and_pull_requests_are_refused() {
    let site = Site::new();
    let (github, gitlab) = (&site.github, &site.gitlab);
    let untrusted = |platform: &Platform, changes| {
        site.refuses(&platform.token(Visitor::SITE, changes), 403, "no namespace trusts");
    };
    site.trust("acme", "release", json!({ "ref": "refs/*" }));
    untrusted(gitlab, json!({}));
    site.trust("acme", "gitlab", json!({ "issuer": "gitlab", "repository_id": "42" }));
    untrusted(gitlab, json!({ "project_id": "43" }));
    site.admits(gitlab, json!({}));
    site.admits(github, json!({}));

    // The first job has supplied the id.
    untrusted(github, json!({ "repository_id": "43" }));
    untrusted(github, json!({ "repository": "acme/modules-2" }));
    untrusted(github, json!({ "environment": "test" }));
    untrusted(github, json!({ "environment": null }));
    untrusted(gitlab, json!({ "project_path": "fork/modules" }));
    untrusted(gitlab, json!({ "ref_path": "refs/heads/v1" }));
    let pull_requests = [
        (github, json!({ "ref": "refs/pull/1/merge" })),
        (github, json!({ "event_name": "pull_request_target" })),
        (github, json!({ "event_name": "workflow_run" })),
        (gitlab, json!({ "pipeline_source": "merge_request_event" })),
        (gitlab, json!({ "job_project_id": "43" })),
    ];
    for (platform, changes) in pull_requests.clone() {
        untrusted(platform, changes);
    }
    for issuer in ["github", "gitlab"] {
        let plans =
            json!({ "issuer": issuer, "ref": null, "role": "reader", "pull_requests": true });
        site.trust("acme", &format!("plans-{issuer}"), plans);
    }
    for (platform, changes) in pull_requests {
        assert!(!site.may_publish(&site.admits(platform, changes), "acme"));
    }

    for (changes, reason) in [
        (json!({ "pull_requests": true }), "may only read"),
        (json!({ "ref": null, "environment": null }), "every branch could"),
        (json!({ "ref": "main" }), "in full"),
        (json!({ "repository": "acme/*" }), "no wildcard"),
        (json!({ "role": "owner" }), "a reader or a publisher"),
    ] {
        let (status, answer) = site.trust("acme", "unsafe", changes);
        assert!(status == 400 && answer.to_string().contains(reason), "{answer}");
    }
}
