//! Marks and keys, as every replica and every stock client sees them.

use serde_json::{Value, json};
use wardian_package::{Endorsement, Envelope, SigningKey};
use wardian_tests::Registry;

use super::support::{as_admin, eventually, publish};

const APP: &str = "acme/app/any";
const KEYS: &str = "/api/v1/namespaces/acme/keys";

/// Waits until stock clients are offered 1.0.0, or are not, on both replicas.
#[track_caller]
fn assert_offered(registry: &Registry, is_offered: bool) {
    for replica in [registry.replica(0), registry.replica(1)] {
        let get = |rest| {
            replica.call(&registry.token, &format!("GET /v1/modules/{APP}/{rest}"), Value::Null)
        };
        eventually(|| get("versions").1.to_string().contains("1.0.0") == is_offered);
        assert_eq!(get("1.0.0/download").0, if is_offered { 204 } else { 404 });
    }
}

/// The actions in the audit trail that start with `prefix`.
fn audited(registry: &Registry, prefix: &str) -> Vec<String> {
    let page = as_admin(registry, "GET /api/v1/namespaces/acme/audit", Value::Null);
    let actions = page["events"].as_array().unwrap().iter().map(|event| event["action"].as_str());
    actions.filter_map(|action| Some(action?.strip_prefix(prefix)?.to_owned())).collect()
}

#[test]
fn each_mark_is_set_and_lifted_by_itself_and_audited_once() {
    let registry = crate::deployment();
    let upload = publish(&registry, APP, "1.0.0");
    for (method, mark, is_offered) in [
        ("PUT", "deprecated", true),
        ("PUT", "yanked", false),
        ("PUT", "yanked", false),
        ("PUT", "revoked", false),
        ("DELETE", "yanked", false),
        ("DELETE", "revoked", true),
        ("DELETE", "deprecated", true),
        ("DELETE", "deprecated", true),
    ] {
        let body = if method == "PUT" { json!({ "reason": "Flawed" }) } else { Value::Null };
        as_admin(&registry, &format!("{method} {}/{mark}", upload.path), body);
        assert_offered(&registry, is_offered);
        assert!(upload.is_on(registry.replica(1), &registry.token));
    }
    let expected = ["publish", "deprecate", "yank", "revoke", "unyank", "unrevoke", "undeprecate"];
    assert_eq!(audited(&registry, "version."), expected);
}

#[test]
fn stock_clients_get_no_release_that_needs_countersigning() {
    let registry = crate::deployment();
    let upload = publish(&registry, APP, "1.0.0");
    let (stolen, [heir, ci]) = (registry.key(), [(); 2].map(|()| SigningKey::generate().unwrap()));
    assert_offered(&registry, true);
    let reason = json!({ "reason": "Stolen" });
    as_admin(&registry, &format!("PUT {KEYS}/{}/compromised", stolen.public()), reason.clone());
    assert_offered(&registry, false);
    let unvouched = as_admin(&registry, "GET /api/v1/namespaces/acme/unvouched", Value::Null);
    assert_eq!(unvouched["releases"], json!([{ "package": APP, "version": "1.0.0" }]));

    as_admin(&registry, &format!("PUT {KEYS}/{}", heir.public()), Value::Null);
    let (namespace, name) = ("acme".into(), "ci".into());
    let of_ci = Endorsement { namespace, key: ci.public(), name, owner: false };
    let post = |path: &str, envelope| {
        registry.replica(1).call(&registry.token, &format!("POST {path}"), json!(envelope)).0
    };
    let endorse = |by| post("/api/v1/namespaces/acme/endorsements", Envelope::sign(&of_ci, by));
    assert_eq!([&stolen, &ci, &heir, &heir].map(endorse), [403, 403, 204, 204]);
    let signed = Envelope::from_json(upload.envelope.as_bytes()).unwrap();
    let signatures = format!("{}/signatures", upload.path);
    let countersign = |by| post(&signatures, signed.signed_instead_by(by).unwrap());
    assert_eq!([&stolen, &ci, &ci].map(countersign), [403, 204, 204]);

    as_admin(&registry, &format!("PUT {KEYS}/{}/retired", ci.public()), reason);
    assert_offered(&registry, true);
    let keys = as_admin(&registry, &format!("GET {KEYS}"), Value::Null);
    assert_eq!(keys["roots"], json!([heir.public(), stolen.public()]));
    let expected = ["register", "compromise", "register", "endorse", "retire"];
    assert_eq!(audited(&registry, "key."), expected);
    assert_eq!(audited(&registry, "version."), ["publish", "countersign"]);
}
