use serde_json::{Value, json};
use wardian_package::{Kind, Manifest};

use super::{read, summary};
use crate::Interface;

fn provider(schema: &Value, forces: &[&str], capabilities: &Value) -> Interface {
    let manifest = json!({
        "format": 1, "schema": schema, "forces_replacement": forces, "capabilities": capabilities,
    });
    read(Kind::Provider, &[(Manifest::FILE, &manifest.to_string())]).unwrap()
}

fn resource(block: &Value) -> Value {
    json!({ "resource_schemas": { "r": { "block": block } } })
}

/// Each side is a part of a schema, which `frame` completes.
#[track_caller]
fn check(frame: impl Fn(&Value) -> Value, cases: &[(&Value, &Value, &str)]) {
    for (old, new, expected) in cases {
        let [before, after] = [old, new].map(|part| provider(&frame(part), &[], &json!({})));
        assert_eq!(summary(&before, &after), *expected, "from {old} to {new}");
    }
}

#[test]
#[rustfmt::skip]
fn attributes() {
    let with = |ty: Value, flag: &str| json!({ "a": { "type": ty, flag: true } });
    let [required, optional, computed] = ["required", "optional", "computed"].map(|flag| with(json!("string"), flag));
    let nested = |inner: &Value| json!({ "n": { "optional": true, "nested_type": { "nesting_mode": "list", "attributes": inner } } });
    let (none, small, large) = (&json!({}), json!(["object", {}]), json!(["object", { "b": "bool" }]));
    check(|attributes| resource(&json!({ "attributes": attributes })), &[
        (&optional, none, "! resource r lost the attribute a"),
        (none, &required, "! resource r requires the new attribute a"),
        (none, &optional, "+ resource r has the new attribute a"),
        (&optional, &required, "! resource r now requires the attribute a"),
        (&required, &optional, "+ resource r now has a as an optional attribute"),
        (&optional, &computed, "! resource r no longer lets a be set"),
        (&optional, &with(json!("number"), "optional"), "! resource r changed the type of a from string to number"),
        (&with(small.clone(), "computed"), &with(large.clone(), "computed"), "+ resource r has more attributes in a"),
        (&with(small, "optional"), &with(large, "optional"), "! resource r changed the type of a"),
        (&nested(none), &nested(&required), "! resource r requires the new attribute n.a"),
        (none, &nested(&required), "+ resource r has the new attribute n"),
    ]);
}

#[test]
#[rustfmt::skip]
fn blocks_types_and_functions() {
    let block = |mode: &str, min: u64, max: u64| json!({ "b": { "nesting_mode": mode, "min_items": min, "max_items": max } });
    let (none, list) = (&json!({}), &block("list", 0, 0));
    check(|blocks| resource(&json!({ "block_types": blocks })), &[
        (list, none, "! resource r lost the block b"),
        (none, list, "+ resource r has the new block b"),
        (none, &block("list", 1, 0), "! resource r requires the new block b"),
        (list, &block("set", 0, 0), "! resource r changed the block b from list to set"),
        (list, &block("list", 0, 1), "! resource r now allows only 1 of the block b"),
        (&block("list", 1, 1), list, ""),
    ]);
    let function = |ty: &str| json!({ "functions": { "f": { "return_type": "bool", "parameters": [{ "type": ty }] } } });
    let token = json!({ "provider": { "block": { "attributes": { "token": { "type": "string", "required": true } } } } });
    check(Value::clone, &[
        (&resource(none), none, "! resource r was removed"),
        (&json!({ "data_source_schemas": { "d": {} } }), none, "! data source d was removed"),
        (none, &token, "! provider requires the new attribute token"),
        (&function("string"), none, "! function f was removed"),
        (&function("string"), &function("number"), "! function f takes other arguments"),
        (&function("string"), &function("dynamic"), "+ function f takes or returns more"),
    ]);
}

#[test]
fn only_an_attribute_that_callers_could_set_starts_to_force_replacement() {
    let attribute = json!({ "type": "string", "optional": true });
    let old = resource(&json!({ "attributes": { "a": attribute } }));
    let new = resource(&json!({ "attributes": { "a": attribute, "b": attribute } }));
    let with = |schema, forces| provider(schema, forces, &json!({}));
    let (calm, forcing) = (with(&old, &[]), with(&old, &["r.a"]));
    assert_eq!(summary(&calm, &forcing), "! resource r is now replaced when a changes");
    assert_eq!(summary(&forcing, &calm), "~ resource r is no longer replaced when a changes");
    assert_eq!(summary(&calm, &with(&new, &["r.b"])), "+ resource r has the new attribute b");
}

#[test]
fn capabilities_may_only_shrink() {
    let [narrow, wide] =
        ["notes/own", "notes"].map(|path| provider(&json!({}), &[], &json!({ "read": [path] })));
    assert_eq!(summary(&narrow, &wide), "! capabilities now include read \"notes\"");
    assert_eq!(summary(&wide, &narrow), "~ capabilities no longer include read \"notes\"");
}
