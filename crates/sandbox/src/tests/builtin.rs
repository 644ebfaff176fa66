use std::fs;
use std::os::unix::fs::PermissionsExt;

use wardian_addr::{Mode, Origin};
use wardian_provider::{ImportId, Subject};

use super::{Fixture, assert_error, expect, made, managed, shown};

/// The expected values were recorded from `hashicorp/random` 3.9.0.
#[test]
fn a_seed_gives_what_the_stock_provider_gives() {
    let random = Fixture::builtin("random");
    for (max, expected) in
        [(1023, "20"), (1_000_000, "205490"), (9_000_000_000_000i64, "5153401005502")]
    {
        let config = format!(r#"{{"min": 0, "max": {max}, "seed": "acorn"}}"#);
        assert_eq!(shown(&made(random.create("random_integer", &config)), "result"), expected);
    }
    let config = r#"{"input": ["a", "b", null, "d", "e"], "result_count": 7, "seed": "acorn"}"#;
    let shuffled = made(random.create("random_shuffle", config));
    assert_eq!(shown(&shuffled, "result"), r#"[null,"a","d","e","b",null,"b"]"#);
}

#[test]
fn an_old_password_is_upgraded_without_being_replaced() {
    let random = Fixture::builtin("random");
    let stock_hash = "$2a$10$hN.SfYs8sFW8l7e54ufFouRbmrnnLccTrh9rGMtLO/wUW7N4JWb5q";
    let upgrade = |hash: &str| {
        let old = format!(
            r#"{{"id": "none", "result": "héé", "number": false, "bcrypt_hash": "{hash}"}}"#
        );
        expect(random.upgrade("random_password", 1, &old))
    };
    let object = upgrade(stock_hash);
    assert_eq!(shown(&object, "bcrypt_hash"), format!("{stock_hash:?}"));
    assert!(shown(&upgrade("wrong"), "bcrypt_hash").starts_with("\"$2a$10$"));
    for config in [r#"{"length": 5, "numeric": false}"#, r#"{"length": 5, "number": false}"#] {
        let planned = expect(random.plan("random_password", &object, config));
        assert_eq!((&planned.object.value, &*planned.requires_replace), (&object.value, &[][..]));
    }
}

#[test]
fn imports_fill_in_every_attribute() {
    let random = Fixture::builtin("random");
    let import = |name, id: &str| random.provider.import(managed(name), &ImportId::Id(id.into()));
    for (name, id, attribute, expected) in [
        ("random_id", "AQAAAAAAAAAA", "dec", r#""18446744073709551616""#),
        ("random_bytes", "AAEC", "hex", r#""000102""#),
        ("random_integer", "-3,-5,9,acorn", "result", "-3"),
        ("random_string", "abc", "length", "3"),
        (
            "random_uuid7",
            "0123456789ABCDEF0123456789abcdef",
            "id",
            r#""01234567-89ab-cdef-0123-456789abcdef""#,
        ),
    ] {
        assert_eq!(shown(&expect(import(name, id)), attribute), expected);
    }
    assert_error(&import("random_integer", "1,2").problems, "RESULT,MIN,MAX");
    assert_error(&import("random_pet", "a").problems, "cannot be imported");
}

#[test]
fn local_has_the_rights_of_the_calling_module() {
    let local = Fixture::builtin("local");
    made(local.create("local_sensitive_file", r#"{"filename": "sub/.env", "content": "KEY=1"}"#));
    assert_eq!(fs::metadata(local.path("sub/.env")).unwrap().permissions().mode() & 0o777, 0o700);

    let own = Subject { mode: Mode::Data, ..managed("local_file") };
    let origin =
        Origin::Installed { address: "example.com/acme/app/aws".into(), dir: "app".into() };
    let config = local.value(own, r#"{"filename": "sub/.env"}"#);
    expect(local.provider.read_data(own, &config));
    let refused = local.provider.read_data(Subject { origin: &origin, ..own }, &config);
    assert_error(&refused.problems, "wardian grant example.com/acme/app/aws --read sub/.env");
    expect(local.provider.read_data(own, &config));
}
