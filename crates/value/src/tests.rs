use std::hash::BuildHasher;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::*;

fn parsed(text: &str) -> Value {
    json::read_plain(text).unwrap()
}

fn ty(text: &str) -> Type {
    json::read_type(text).unwrap()
}

fn number(text: &str) -> Number {
    text.parse().unwrap()
}

fn written(value: &Value, ty: &Type) -> String {
    let mut out = Vec::new();
    json::write(value, ty, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn hash(value: &Value) -> u64 {
    foldhash::fast::FixedState::default().hash_one(value)
}

fn numbers() -> impl Strategy<Value = Number> {
    prop_oneof![
        any::<i64>().prop_map(Number::from),
        (-1e9..1e9).prop_map(|float| Number::from_f64(float).unwrap()),
        "-?[1-9][0-9]{0,30}\\.[0-9]{1,30}(e-?[0-9]{1,2})?".prop_map(|text| number(&text)),
    ]
}

fn values() -> impl Strategy<Value = Value> {
    let leaves = prop_oneof![
        Just(Value::null(Type::Dynamic)),
        Just(Value::null(Type::String)),
        any::<bool>().prop_map(Value::bool),
        numbers().prop_map(Value::number),
        "(?s).{0,6}".prop_map(Value::string),
    ];
    leaves.prop_recursive(4, 24, 4, |inner| {
        let tuples = prop::collection::vec(inner.clone(), 0..4).prop_map(Value::tuple);
        let entry = ("[a-c\"é]{0,2}".prop_map(Str::from), inner);
        let objects = prop::collection::vec(entry, 0..4)
            .prop_map(|entries| Value::object(entries.into_iter().collect()));
        let kinds = prop::sample::select(vec![Type::list, Type::set, Type::map, |ty| ty]);
        (prop_oneof![tuples, objects], kinds)
            .prop_map(|(value, kind)| convert(&value, &kind(Type::Dynamic)).unwrap_or(value))
    })
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn typed_json_round_trips(value in values()) {
        for ty in [value.ty(), Type::Dynamic] {
            let read = json::read(&written(&value, &ty), &ty).unwrap();
            prop_assert_eq!(&read, &value);
            prop_assert_eq!(read.ty(), value.ty());
            prop_assert_eq!(hash(&read), hash(&value));
        }
    }

    #[test]
    fn types_round_trip_through_serde(value in values()) {
        let text = serde_json::to_string(&value.ty()).unwrap();
        prop_assert_eq!(serde_json::from_str::<Type>(&text).unwrap(), value.ty());
    }

    #[test]
    fn the_reader_accepts_what_serde_json_does(text in r#"([\[\]{},: ]|"a"|"b":|"\\u00e9\\n"|"\\|-|0|1|\.|e|null|tru){0,9}"#) {
        let expected = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(json::read_plain(&text).is_ok(), expected);
    }

    #[test]
    fn conversion_gives_the_type_asked_for(value in values(), other in values()) {
        if let Ok(converted) = convert(&value, &other.ty()) {
            prop_assert_eq!(conforms(&converted, &other.ty()), Ok(()));
        }
    }

    #[test]
    fn a_set_ignores_order_and_repetition(mut numbers in prop::collection::vec(numbers(), 0..8)) {
        let row = |number: &Number| Value::tuple(vec![Value::number(number.clone())]);
        let set = |numbers: &[Number]| Value::set(Type::tuple([Type::Number]), numbers.iter().map(row).collect());
        let original = set(&numbers);
        numbers.reverse();
        numbers.extend_from_within(..);
        prop_assert_eq!(&set(&numbers), &original);
        prop_assert!(numbers.iter().all(|number| original.has_member(&row(number))));
    }

    #[test]
    fn doubles_print_as_rust_prints_them(float in prop::num::f64::NORMAL) {
        let number = Number::from_f64(float).unwrap();
        prop_assert_eq!(number.to_string().parse::<f64>().unwrap(), float);
        prop_assert_eq!(number.to_f64(), float);
        prop_assert_eq!(number.exact_decimal().unwrap().fixed(Some(3)), format!("{:.3}", float.abs()));
    }

    #[test]
    fn integer_arithmetic_is_exact(a: i64, b in 1i64..) {
        let (x, y, a, b) = (Number::from(a), Number::from(b), i128::from(a), i128::from(b));
        let results = [x.checked_add(&y), x.checked_sub(&y), x.checked_mul(&y), x.checked_rem(&y)];
        prop_assert_eq!(results.map(|result| result.unwrap().to_string()), [a + b, a - b, a * b, a % b].map(|n| n.to_string()));
    }
}

#[test]
fn numbers_beyond_the_range_are_refused() {
    for text in ["1e9900", "1e-9900", "1e99999999999", "1p999999999", &"9".repeat(1_000_000)] {
        assert_eq!(text.parse::<Number>(), Err(NumberError::Range));
    }
    assert_eq!(number("1e9000").checked_mul(&number("1e9000")), Err(NumberError::Range));
    assert_eq!(number("1e9000").to_string().len(), 9001);
}

#[test]
fn a_fraction_is_stored_as_terraform_stores_it_and_still_equals_itself() {
    let exact = Value::number(Number::from(1).checked_div(&Number::from(1 << 30)).unwrap());
    assert_eq!(format!("{exact:?}"), "0.000000000931322574615478515625");
    assert_eq!(written(&exact, &Type::Number), "0.0000000009313225746154785");
    assert_eq!(parsed("0.0000000009313225746154785"), exact);
    assert_ne!(parsed("0.10000000000000000001"), parsed("0.1"));
}

/// Test threads have 2 MB of stack, and unoptimised frames are at their largest.
#[test]
fn every_operation_copes_with_the_deepest_value() {
    let nest = |leaf: Value| {
        (0..MAX_DEPTH)
            .fold(leaf, |inner, _| Value::object([("a".into(), inner)].into_iter().collect()))
    };
    let (value, secret) =
        (nest(Value::number(1)), nest(Value::string("1").marked(Marks::SENSITIVE)));
    let maps = (0..MAX_DEPTH).fold(Type::String, |inner, _| Type::map(inner));
    assert_eq!(value.depth(), MAX_DEPTH);
    assert_eq!(unify(&[value.ty(), secret.ty()]), Some(secret.ty()));
    assert_eq!(convert(&value, &secret.ty()).unwrap(), secret);
    assert_eq!(convert(&value, &maps).unwrap().ty(), maps);
    assert_eq!(json::read(&written(&value, &Type::Dynamic), &Type::Dynamic).unwrap(), value);
    let paths = secret.marked_paths(Marks::SENSITIVE);
    assert_eq!(
        secret.plain().mark_paths(&paths, Marks::SENSITIVE).marked_paths(Marks::SENSITIVE),
        paths
    );
    assert_eq!(nest(Value::dynamic()).unknown_as_null(), nest(Value::null(Type::Dynamic)));
}

#[test]
fn depth_cannot_hide_in_the_type_of_an_absent_value() {
    let nested = Type::list(Type::map(Type::Bool));
    for value in [
        Value::null(nested.clone()),
        Value::unknown(nested.clone()),
        Value::sequence(nested, Vec::new()),
    ] {
        assert_eq!(Value::tuple(vec![value]).depth(), 3);
    }
}

/// Measuring the type anew for each element would take 10^10 steps.
#[test]
fn absent_values_of_a_huge_type_cost_no_more_than_others() {
    const SIZE: usize = 100_000;
    for leaf in [Type::Bool, Type::Dynamic] {
        let huge = Type::list(Type::tuple(vec![leaf; SIZE]));
        for (element, ty) in [
            ("null", huge.clone()),
            ("[]", huge.clone()),
            ("[null]", Type::tuple([huge.clone()])),
            (r#"{"a":[]}"#, Type::object([("a".into(), huge.clone())])),
        ] {
            let text = format!("[{}]", vec![element; SIZE].join(","));
            let list = json::read(&text, &Type::list(ty)).unwrap();
            assert!(list.children().len() == SIZE && list.count() > MAX_COUNT, "{element}");
        }
    }
}

#[test]
fn json_cannot_leave_out_attributes_without_end() {
    let names = (0..4096).map(|name| format!(r#""{name}":"bool""#));
    let wide = format!(r#"["list",["object",{{{}}}]]"#, Vec::from_iter(names).join(","));
    let wrapper = format!(r#"{{"value":[{}],"type":{wide}}}"#, ["{}"; 513].join(","));
    let error = json::read(&format!("[{wrapper},{wrapper}]"), &ty(r#"["list","dynamic"]"#));
    assert_eq!(error.unwrap_err().path.to_string(), "[1][511]");
}

#[test]
fn keys_and_long_numbers_have_weight() {
    assert_eq!(parsed(r#"{"key": 1}"#).weight(), 5);
    assert!(["1e9000", "1e-9000"].iter().all(|text| parsed(text).weight() > 3000));
}

#[test]
fn deeper_json_is_refused() {
    let arrays = "[".repeat(100_000);
    assert!(json::read_plain(&arrays).unwrap_err().message.contains("nested"));
    assert!(
        json::read_type(&r#"["list","#.repeat(100_000)).unwrap_err().message.contains("nested")
    );
    let count = MAX_STORED_DEPTH + 1;
    let wrappers = r#"{"type":"dynamic","value":"#.repeat(count) + "null" + &"}".repeat(count);
    assert!(json::read(&wrappers, &Type::Dynamic).unwrap_err().message.contains("nested"));
}

#[test]
fn reading_an_object_shares_keys_fills_gaps_and_refuses_extras() {
    let ty = ty(r#"["object", {"a": "number", "b": "string", "c": "bool"}]"#);
    let value = json::read(r#"{"c": true, "a": "7"}"#, &ty).unwrap();
    assert_eq!(written(&value, &ty), r#"{"a":7,"b":null,"c":true}"#);
    assert!(std::sync::Arc::ptr_eq(
        value.fields().unwrap().keys(),
        ty.attributes().unwrap().keys()
    ));
    assert_eq!(
        json::read(r#"{"d": 1}"#, &ty).unwrap_err().to_string(),
        r#"unsupported attribute "d""#
    );
    assert_eq!(json::read(r#"{"a": []}"#, &ty).unwrap_err().path.to_string(), "a");
}

#[test]
fn hidden_values_stay_out_of_errors_and_debug_output() {
    let open = parsed(r#"{"hunter2": "hunter3"}"#);
    let wanted = Type::map(Type::Number);
    assert_eq!(
        convert(&open, &wanted).unwrap_err().to_string(),
        r#"attribute "hunter2": a number is required"#
    );
    for marks in [Marks::SENSITIVE, Marks::CONCEALED] {
        let secret = open.clone().marked(marks);
        let shown = format!(
            "{secret:?} {:?} {:?}",
            convert(&secret, &wanted),
            conforms(&secret, &Type::object([]))
        );
        assert!(!shown.contains("hunter"), "{shown}");
    }
}

#[test]
fn marks_inside_a_set_move_to_the_set() {
    let members =
        vec![Value::string("b").marked(Marks::EPHEMERAL), Value::string("a"), Value::string("b")];
    let set = Value::set(Type::String, members);
    assert_eq!((set.marks(), set.unmarked().deep_marks()), (Marks::EPHEMERAL, Marks::NONE));
    assert_eq!(set.children(), parsed(r#"["a", "b"]"#).children());
}

#[test]
fn unknown_members_of_a_set_stay_apart_and_leave_its_length_open() {
    let set = Value::set(Type::String, vec![Value::unknown(Type::String); 2]);
    assert_eq!(set.length_bounds(), Some((1, Some(2))));
    assert!(!convert(&set, &Type::list(Type::String)).unwrap().is_known());
}

#[test]
fn optional_attributes_take_defaults_at_every_level() {
    let optional = |constraint: Constraint, default: Option<&str>| AttributeConstraint {
        default: default.map(|text| constraint.apply(&parsed(text)).unwrap()),
        constraint,
        optional: true,
    };
    let inner = Constraint::object([("port".into(), optional(Type::Number.into(), Some("80")))]);
    let outer = Constraint::list(Constraint::object([
        ("listen".into(), optional(inner, Some("{}"))),
        ("name".into(), optional(Type::String.into(), None)),
    ]));
    let value = outer
        .apply(&parsed(r#"[{}, {"listen": {"port": null}, "name": 1, "x": 0}, null]"#))
        .unwrap();
    let expected = r#"[{"listen":{"port":80},"name":null},{"listen":{"port":80},"name":"1"},null]"#;
    assert_eq!(written(&value, &outer.ty()), expected);
    assert_eq!(
        outer.apply(&Value::unknown(Type::list(Type::object([])))).unwrap(),
        Value::unknown(outer.ty())
    );
    assert_eq!(outer.apply(&parsed(r#"[{"name": []}]"#)).unwrap_err().path.to_string(), "[0].name");
}
