use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use wardian_lang::{Config, LocalModules, ModuleFiles};
use wardian_state::{ObjectAddr, State};
use wardian_syntax::Sources;
use wardian_value::{Bound, Marks, Number, Refinements, Step, Type};

use super::encode::is_identical;
use super::*;
use crate::{Change, Import, OutputChange};

const STATE: &str = r#"{"version":4,"serial":7,"lineage":"l","outputs":{},"resources":[{"mode":"managed",
  "type":"a_b","name":"c","provider":"provider[\"registry.terraform.io/hashicorp/a\"]",
  "instances":[{"schema_version":2,"attributes":{"id":"x"}}]}]}"#;

fn saved(plan: Plan) -> SavedPlan {
    let files = vec![("main.tf".to_owned(), b"locals { a = 1 }".to_vec())];
    let root = ModuleFiles { dir: ".".into(), origin: Default::default(), version: None, files };
    let (config, _) = Config::load(&Sources::default(), Arc::new(root), &mut LocalModules);
    SavedPlan {
        plan: Plan { prior_state: State::parse(STATE.as_bytes()).unwrap(), ..plan },
        configuration: config.snapshot(),
        workspace: "staging".into(),
        backend: BackendSettings { kind: "local".into(), config: Value::string("path") },
        lock_digest: "lock".into(),
        grants_digest: "grants".into(),
        policies: "{}".into(),
    }
}

fn bytes_of(saved: &SavedPlan) -> Vec<u8> {
    let mut bytes = Vec::new();
    saved.write_to(&mut bytes).unwrap();
    bytes
}

fn with_variable(value: Value) -> SavedPlan {
    saved(Plan { variables: [("v".into(), value)].into(), ..Plan::default() })
}

fn number() -> impl Strategy<Value = Number> {
    let spelled = select(vec!["0.1", "-0", "1e400", "-Inf", "123456789012345678901234567890.5"]);
    prop_oneof![
        any::<i64>().prop_map(Number::from),
        any::<u64>().prop_map(Number::from),
        any::<f64>().prop_filter_map("a number", Number::from_f64),
        spelled.prop_map(|text| text.parse().unwrap()),
    ]
}

fn value() -> impl Strategy<Value = Value> {
    let object = Type::object([("a".into(), Type::tuple([Type::set(Type::Bool)]))]);
    let ty =
        select(vec![Type::Dynamic, Type::String, Type::Number, Type::list(object.clone()), object]);
    let refinements = (any::<[bool; 2]>(), "[a-z]{0,2}", prop::option::of(number()), 0..3usize)
        .prop_map(|([not_null, inclusive], prefix, min, min_length)| Refinements {
            not_null,
            prefix: prefix.into(),
            min: min.map(|value| Bound { value, inclusive }),
            max: None,
            min_length,
            max_length: Some(5),
        });
    let leaf = prop_oneof![
        ty.clone().prop_map(Value::null),
        (ty, refinements).prop_map(|(ty, refinements)| Value::refined(ty, refinements)),
        any::<bool>().prop_map(Value::bool),
        number().prop_map(Value::number),
        ".{0,30}".prop_map(Value::string),
    ];
    leaf.prop_recursive(4, 24, 3, |inner| {
        let marks = select(vec![Marks::NONE, Marks::SENSITIVE, Marks::CONCEALED, Marks::ALL]);
        prop_oneof![
            (inner.clone(), marks).prop_map(|(value, marks)| value.marked(marks)),
            (inner.clone(), 0..3usize).prop_map(|(v, count)| Value::list(v.ty(), vec![v; count])),
            inner.clone().prop_map(|v| Value::set(v.ty(), vec![v])),
            inner.clone().prop_map(|v| Value::map(v.ty(), [("k".into(), v)].into_iter().collect())),
            vec(inner.clone(), 0..3).prop_map(Value::tuple),
            btree_map("[a-c]".prop_map(Str::from), inner, 0..3)
                .prop_map(|fields| Value::object(fields.into_iter().collect())),
        ]
    })
}

prop_compose! {
    fn change()(
        address in select(vec!["a_b.c", "data.a_b.c[3]", r#"module.m["k\n"].module.n[0].a_b.d["é"]"#]),
        action in select(&tags::ACTIONS[..]),
        reason in select(&tags::REASONS[..]),
        before in value(),
        after in prop::option::of(value()),
        private in vec(any::<u8>(), 0..4),
        full: bool,
    ) -> Change {
        let steps = vec![Step::Attr("a".into()), Step::Index(1), Step::Key("k".into())];
        let import = Import { id: Value::string("id"), generated_config: Some("text".into()) };
        Change {
            addr: ObjectAddr { instance: address.parse().unwrap(), deposed: full.then(|| "0a1b2c3d".into()) },
            previous: full.then(|| Box::new("a_b.old".parse().unwrap())),
            provider: Arc::new(r#"module.m.provider["acme/a"].east"#.parse().unwrap()),
            action,
            reason,
            after: after.unwrap_or_else(|| before.clone()),
            before,
            replace_paths: full.then_some(wardian_value::Path(steps)).into_iter().collect(),
            private,
            import: full.then(|| Box::new(import)),
        }
    }
}

prop_compose! {
    fn plan()(
        mode in select(&tags::PLAN_MODES[..]),
        changes in vec(change(), 0..4),
        drift in vec(change(), 0..2),
        (before, after) in (value(), value()),
        errored: bool,
    ) -> Plan {
        Plan {
            mode,
            changes,
            drift,
            variables: [("v".into(), before.clone())].into(),
            outputs: [("o".into(), OutputChange { action: crate::Action::Update, before, after })].into(),
            ephemeral_variables: vec!["e".into()],
            targets: vec!["module.m[0]".parse().unwrap()],
            excludes: vec!["a_b.c".parse().unwrap()],
            timestamp: "2030-01-01T00:00:00Z".into(),
            errored,
            ..Plan::default()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_plan_comes_back_exactly(plan in plan()) {
        let written = saved(plan);
        let read = SavedPlan::from_bytes(&bytes_of(&written)).unwrap();
        prop_assert_eq!(format!("{read:?}"), format!("{written:?}"));
        for (a, b) in read.plan.changes.iter().zip(&written.plan.changes) {
            prop_assert!(is_identical(&a.before, &b.before) && is_identical(&a.after, &b.after));
        }
    }

    #[test]
    fn a_changed_or_missing_byte_is_refused(plan in plan(), at: prop::sample::Index, flip in 1..=255u8) {
        let mut bytes = bytes_of(&saved(plan));
        let at = at.index(bytes.len());
        prop_assert!(SavedPlan::from_bytes(&bytes[..at]).is_err());
        bytes[at] ^= flip;
        prop_assert!(SavedPlan::from_bytes(&bytes).is_err());
    }

    #[test]
    fn damage_under_a_valid_checksum_gives_an_error_or_a_usable_plan(
        plan in plan(),
        edits in vec(any::<(prop::sample::Index, u8)>(), 16),
    ) {
        let bytes = bytes_of(&saved(plan));
        for (at, byte) in edits {
            let mut content = bytes[12..bytes.len() - 32].to_vec();
            *at.get_mut(&mut content) = byte;
            match decode::read(&content) {
                Ok(read) => prop_assert!(SavedPlan::from_bytes(&bytes_of(&read)).is_ok()),
                Err(error) => prop_assert!(matches!(error, ReadError::Malformed(_))),
            }
        }
    }
}

#[test]
fn nesting_is_kept_up_to_the_limit_and_refused_past_it() {
    let nested = |depth| (0..depth).fold(Value::bool(true), |value, _| Value::tuple(vec![value]));
    let read = |depth| SavedPlan::from_bytes(&bytes_of(&with_variable(nested(depth))));
    assert_eq!(read(wardian_value::MAX_DEPTH).unwrap().plan.variables["v"].depth(), 256);
    assert!(read(400).unwrap_err().to_string().contains("nested too deeply"));
}

#[test]
fn a_collection_whose_elements_have_another_type_is_refused() {
    let fields = [("k".into(), Value::number(1))].into_iter().collect();
    let list = Value::list(Type::String, vec![Value::bool(true)]);
    for value in [list, Value::map(Type::Bool, fields)] {
        let error = SavedPlan::from_bytes(&bytes_of(&with_variable(value))).unwrap_err();
        assert!(error.to_string().contains("does not fit its type"));
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let mut newer = bytes_of(&saved(Plan::default()));
    newer[8] = 2;
    assert!(matches!(SavedPlan::from_bytes(&newer), Err(ReadError::OtherVersion(2))));
    assert!(matches!(SavedPlan::from_bytes(b"PK\x03\x04rest"), Err(ReadError::Foreign)));
    assert!(matches!(SavedPlan::from_bytes(STATE.as_bytes()), Err(ReadError::NotAPlan)));
}

#[test]
fn only_the_owner_can_read_the_file_even_if_it_replaces_a_public_one() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("plan");
    fs::write(&path, "old").unwrap();
    assert!(!is_plan_file(&path));
    saved(Plan::default()).write(&path, None).unwrap();
    assert!(is_plan_file(&path));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(SavedPlan::read(&path, None).unwrap().plan.prior_state.serial, 7);
}
