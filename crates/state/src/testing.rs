//! Generators and fixtures for this crate's tests.

use std::path::Path as FilePath;
use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wardian_value::{Marks, Path, Step, Type, Value};

use crate::{Backup, Error, LocalStore, Locking, Object, ObjectAddr, Session, State, Stored};

pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

pub fn addr(text: &str) -> ObjectAddr {
    text.parse::<wardian_addr::ResourceInstance>().unwrap().into()
}

pub fn object(id: &str) -> Arc<Object> {
    let value = Value::object([("id".into(), Value::string(id))].into_iter().collect());
    Arc::new(Object {
        provider: Arc::new(r#"provider["example.com/acme/x"]"#.parse().unwrap()),
        schema_version: 0,
        attributes: Stored::Typed(value, Type::object([("id".into(), Type::String)])),
        sensitive: Vec::new(),
        concealed: Vec::new(),
        private: Vec::new(),
        identity: None,
        tainted: false,
        dependencies: Arc::default(),
        create_before_destroy: false,
    })
}

pub fn state_of(addresses: &[&str]) -> State {
    let objects = addresses.iter().map(|text| (addr(text), object(text))).collect();
    State { objects, ..State::default() }
}

pub fn addresses(state: &State) -> Vec<String> {
    state.objects.keys().map(ToString::to_string).collect()
}

pub fn try_open(dir: &FilePath) -> Result<Session, Error> {
    let store = LocalStore::new(dir.join("s.tfstate"), Backup::Beside);
    Session::open(Box::new(store), Locking::Locked { operation: "test", timeout: Duration::ZERO })
}

pub fn open(dir: &FilePath) -> Session {
    try_open(dir).unwrap()
}

const AWKWARD_TEXT: &str = r#"[a "\\\n\t\x01é{}\[\],:$%]{0,8}"#;

pub fn any_addr() -> impl Strategy<Value = ObjectAddr> {
    let text = r#"(module\.m(\[[01]\])?\.){0,2}(data\.)?x_[ab]\.r(\[[0-2]\]|\["[k é]"\])?"#;
    (text, prop::option::weighted(0.2, "0000000[ab]"))
        .prop_map(|(text, key)| ObjectAddr { deposed: key.map(Into::into), ..addr(&text) })
}

fn any_paths() -> impl Strategy<Value = Vec<Path>> {
    let step = prop_oneof![
        "[a-c]".prop_map(|name| Step::Attr(name.into())),
        AWKWARD_TEXT.prop_map(|key| Step::Key(key.into())),
        any::<u64>().prop_map(Step::Index),
    ];
    prop::collection::vec(prop::collection::vec(step, 0..3).prop_map(Path), 0..2)
}

prop_compose! {
    pub fn any_object()(
        id in AWKWARD_TEXT,
        (sensitive, concealed) in (any_paths(), any_paths()),
        private in prop::collection::vec(any::<u8>(), 0..4),
        identity in prop::option::of(0..3u64),
        (tainted, create_before_destroy, schema_version) in any::<(bool, bool, u64)>(),
        dependencies in prop::collection::vec(r"(module\.m\.)?x_a\.[rs]", 0..3),
    ) -> Arc<Object> {
        let plain = Arc::unwrap_or_clone(object(&id));
        Arc::new(Object {
            identity: identity.map(|version| (version, plain.attributes.clone())),
            dependencies: dependencies.iter().map(|text| text.parse().unwrap()).collect(),
            sensitive, concealed, private, tainted, create_before_destroy, schema_version,
            ..plain
        })
    }
}

fn any_output() -> impl Strategy<Value = Value> {
    let marks = || prop::sample::select(vec![Marks::NONE, Marks::CONCEALED]);
    (AWKWARD_TEXT, marks(), any::<bool>()).prop_map(|(text, inner, sensitive)| {
        let items = vec![Value::string(text).marked(inner), Value::list(Type::Bool, Vec::new())];
        Value::tuple(items).marked(if sensitive { Marks::SENSITIVE } else { Marks::NONE })
    })
}

prop_compose! {
    pub fn any_state()(
        objects in prop::collection::btree_map(any_addr(), any_object(), 0..8),
        outputs in prop::collection::btree_map("[a-c]".prop_map(Into::into), any_output(), 0..3),
        serial in any::<u64>(),
    ) -> State {
        State { lineage: "l".into(), serial, objects, outputs, ..State::default() }
    }
}
