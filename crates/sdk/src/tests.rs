use std::collections::{BTreeMap, BTreeSet};

use crate::validators::between;
use crate::{Data, Draft, Dynamic, Schema, Step, Value};

#[derive(Schema, Clone, Debug, PartialEq)]
struct Server {
    #[wardian(replace)]
    name: String,
    #[wardian(default = 80, validate = between(1, 9999))]
    port: i64,
    #[wardian(computed, stable)]
    id: String,
    #[wardian(computed)]
    updated: String,
    #[wardian(write_only)]
    password: Option<String>,
    #[wardian(deprecated, rename = "type")]
    kind: Option<String>,
    #[wardian(block)]
    disks: Vec<Disk>,
    #[wardian(block)]
    spares: BTreeSet<Disk>,
}

#[derive(Schema, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Disk {
    #[wardian(replace)]
    zone: Option<String>,
    size: u8,
}

fn disk(zone: &str, size: u8) -> Disk {
    Disk { zone: Some(zone.into()), size }
}

fn server() -> Server {
    Server {
        name: "web".into(),
        id: "i-1".into(),
        updated: "today".into(),
        disks: vec![disk("a", 1)],
        spares: [disk("a", 1)].into(),
        ..Server::with_defaults().unwrap()
    }
}

fn set(object: &mut Value, name: &str, value: Value) {
    let index = Server::BLOCK.fields.iter().position(|field| field.name == name).unwrap();
    object.attributes_mut()[index] = value;
}

fn show(path: &[Step]) -> String {
    let steps = path.iter().map(|step| match step {
        Step::Attribute(name) | Step::Key(name) => name.clone(),
        Step::Index(index) => index.to_string(),
    });
    steps.collect::<Vec<_>>().join(".")
}

/// Plans a change to [`server`], and gives the paths that force replacement.
fn plan(change: impl FnOnce(&mut Server)) -> (Draft<Server>, Vec<String>) {
    let (prior, mut wanted) = (server().into_value(), server());
    change(&mut wanted);
    let mut planned = wanted.into_value();
    let mut config = planned.clone();
    ["id", "updated", "port"].iter().for_each(|name| set(&mut config, name, Value::Null));
    Server::BLOCK.plan(&mut planned, &config, &prior);
    let replaced = Server::BLOCK.replacements(&mut planned, &prior);
    (Draft::new(planned), replaced.iter().map(|path| show(path)).collect())
}

#[test]
fn a_struct_survives_the_wire() {
    let wire = server().into_value().to_wire();
    assert_eq!(Server::from_value(&Value::from_wire(&wire)).unwrap(), server());

    let map = BTreeMap::from([("é".to_owned(), vec![Some(u64::MAX), None])]);
    let dynamic = Dynamic::new(map);
    assert_eq!(dynamic.type_json, r#"["map",["list","number"]]"#);
    let wire = dynamic.clone().into_value().to_wire();
    assert_eq!(Dynamic::from_value(&Value::from_wire(&wire)).unwrap(), dynamic);
}

#[test]
fn no_change_leaves_everything_known() {
    let (planned, replaced) = plan(|server| server.password = Some("secret".into()));
    assert_eq!((planned.to_struct().unwrap(), replaced), (server(), vec![]));
}

#[test]
fn an_update_forgets_computed_attributes_that_are_not_stable() {
    let (planned, replaced) = plan(|server| server.disks[0].size = 2);
    assert_eq!(planned.get(Server::ID).as_deref(), Some("i-1"));
    assert_eq!(planned.get(Server::PORT), Some(80));
    assert!(!planned.value(Server::UPDATED).is_known());
    assert!(replaced.is_empty());
}

#[test]
fn replacement_names_the_attribute_at_any_depth() {
    assert_eq!(plan(|server| server.name = "db".into()).1, ["name"]);
    assert_eq!(plan(|server| server.disks[0] = disk("b", 1)).1, ["disks.0.zone"]);
    assert_eq!(plan(|server| server.disks.push(disk("a", 1))).1, ["disks.1.zone"]);
    assert_eq!(plan(|server| server.disks.clear()).1, ["disks"]);
    assert_eq!(plan(|server| server.spares = [disk("b", 1)].into()).1, ["spares"]);
    assert!(plan(|server| server.spares = [disk("a", 2)].into()).1.is_empty());
}

#[test]
fn validation_reports_every_attribute_and_skips_unknowns() {
    let mut config = Server { kind: Some("old".into()), port: 0, ..server() }.into_value();
    let too_large = Value::Attributes(vec![Value::Integer(256), Value::UNKNOWN]);
    set(&mut config, "disks", Value::Items(vec![too_large]));
    set(&mut config, "name", Value::Null);
    let problems = Server::BLOCK.validate(&mut config);
    let found: Vec<_> =
        problems.iter().map(|p| format!("{}: {}", show(&p.0.path), p.0.summary)).collect();
    let expected = [
        "disks.0.size: Invalid value",
        "name: Missing required argument",
        "port: Invalid value",
        "type: Deprecated argument",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_stored_null_stays_null_in_a_field_that_cannot_hold_one() {
    let mut stored = server().into_value();
    set(&mut stored, "updated", Value::Null);
    let mut read = Server::from_value(&stored).unwrap().into_value();
    Server::BLOCK.settle(&mut read, &stored);
    assert_eq!(read, stored);
}

#[test]
fn rules_between_arguments_wait_for_unknowns() {
    let rule = |kind: Value, password: Value| {
        let mut config = server().into_value();
        set(&mut config, "type", kind);
        set(&mut config, "password", password);
        Draft::<Server>::new(config).exactly_one_of(&[&Server::KIND, &Server::PASSWORD]).is_ok()
    };
    let text = || Value::String("x".into());
    assert!(rule(text(), Value::Null) && rule(text(), Value::UNKNOWN));
    assert!(!rule(Value::Null, Value::Null) && !rule(text(), text()));
}
