use std::thread;

use wardian_addr::{Mode, Origin, ProviderAddr};
use wardian_provider::{ImportId, MoveRequest, Subject, UpgradeRequest};
use wardian_value::{Step, Value, json};

use super::{Fixture, assert_error, expect, made, managed, shown};

const TIDY: &str = "unruly_tidy";
const FULL: &str = r#"{
    "name": "a", "password": "hunter2", "anything": {"type": ["object", {"n": "number"}], "value": {"n": 0.1}},
    "single": {"key": "s"}, "group": {}, "list": [{"key": "l", "size": 2}], "set": [{"key": "t"}],
    "map": {"k": {"key": "m"}}, "set_attribute": [{"key": "u"}]
}"#;

#[test]
fn nested_objects_get_defaults_and_computed_values() {
    let fixture = Fixture::unruly("");
    let object = made(fixture.create(TIDY, FULL));
    assert_eq!(shown(&object, "list"), r#"[{"key":"l","size":2,"upper":"L","zone":null}]"#);
    assert_eq!(shown(&object, "set"), r#"[{"key":"t","size":1,"upper":"T","zone":null}]"#);
    assert_eq!(shown(&object, "group"), r#"{"style":"plain","token":null}"#);
    assert_eq!(shown(&object, "anything"), r#"{"n":0.1}"#);
    assert_eq!([shown(&object, "password"), shown(&object, "password_length")], ["null", "7"]);
    assert_eq!(object.identity.as_ref().unwrap().get("name"), Some(&Value::string("a")));

    assert_eq!(expect(fixture.plan(TIDY, &object, FULL)).object.value, object.value);
    let updated = made(fixture.change(TIDY, &object, &FULL.replace("\"size\": 2", "\"size\": 3")));
    assert_eq!((shown(&updated, "revision"), &*updated.private), ("2".into(), &[2][..]));

    let moved = FULL.replace(r#""key": "m""#, r#""key": "m", "zone": "east""#);
    let replaced = expect(fixture.plan(TIDY, &object, &moved)).requires_replace;
    assert_eq!(Vec::from_iter(replaced.iter().map(ToString::to_string)), [r#"map["k"].zone"#]);
}

#[test]
fn a_failed_create_returns_what_it_made() {
    let applied = Fixture::unruly("").create(TIDY, r#"{"name": "a", "fail_midway": true}"#);
    assert_error(&applied.problems, "unfinished");
    assert_eq!(shown(&applied.object.unwrap(), "id"), r#""a""#);
    assert!(!applied.unresolved);
}

#[test]
fn objects_are_upgraded_moved_and_imported() {
    let fixture = Fixture::unruly("");
    let old = r#"{"title": "a", "id": "a", "list": [{"key": "k", "obsolete": 1}],
                  "anything": {"type": ["object", {"é\"": "bool"}], "value": {"é\"": true}}}"#;
    let upgraded = expect(fixture.upgrade(TIDY, 0, old));
    assert_eq!(
        [shown(&upgraded, "name"), shown(&upgraded, "anything")],
        [r#""a""#, r#"{"é\"":true}"#]
    );
    assert_error(&fixture.upgrade(TIDY, 2, old).problems, "Upgrade the provider");

    let source =
        UpgradeRequest { schema_version: 0, attributes_json: old, private: b"", identity: None };
    let request = MoveRequest {
        source_provider: &ProviderAddr::stock("null"),
        source_type: "null_resource",
        source,
    };
    assert_eq!(shown(&expect(fixture.provider.adopt(managed(TIDY), request)), "name"), r#""a""#);

    for id in [ImportId::Id("a".into()), ImportId::Identity(upgraded.identity.unwrap())] {
        let imported = expect(fixture.provider.import(managed(TIDY), &id));
        assert_eq!(shown(&expect(fixture.provider.read(managed(TIDY), &imported)), "id"), r#""a""#);
    }
}

#[test]
fn a_lease_is_opened_renewed_and_closed() {
    let fixture = Fixture::unruly("");
    let subject = Subject { mode: Mode::Ephemeral, ..managed("unruly_lease") };
    let config = fixture.value(subject, r#"{"name": "db", "renew_seconds": 60}"#);
    let opened = expect(fixture.provider.open(subject, &config));
    assert_eq!(opened.value.get("token"), Some(&Value::string("token-db")));
    assert!(opened.lease.renew_at.unwrap().elapsed().is_err());
    let renewed = fixture.provider.renew(subject, &opened.lease.private).value.unwrap();
    assert_eq!(fixture.provider.close(subject, &renewed.private)[0].detail, "db");
}

#[test]
fn a_function_names_the_argument_at_fault() {
    let fixture = Fixture::unruly("");
    let join = |separator| {
        fixture.plugin.call(&Origin::Project, "join", &[separator, "a", "b"].map(Value::string))
    };
    assert_eq!(expect(join("+")), Value::string("a+b"));
    assert_eq!(join("").problems[0].path.0, [Step::Index(0)]);
}

#[test]
fn every_instance_is_configured() {
    let mut fixture = Fixture::unruly("");
    let schema = fixture.plugin.schema().unwrap();
    let configure =
        |text| fixture.plugin.clone().configure(&json::read(text, schema.provider.ty()).unwrap());
    assert!(configure(r#"{"label": "refuse"}"#).value.is_none());
    fixture.provider = expect(configure(r#"{"label": "x-"}"#));
    let create = || made(fixture.create(TIDY, r#"{"name": "a", "create_milliseconds": 50}"#));
    thread::scope(|scope| {
        for running in [(); 4].map(|()| scope.spawn(create)) {
            assert_eq!(shown(&running.join().unwrap(), "id"), r#""x-a""#);
        }
    });
}
