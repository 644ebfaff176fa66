use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wardian_value::{Bound, Number, Refinements, Type, Value, json};

use super::{decode, encode};

fn number(text: &str) -> Value {
    Value::number(text.parse::<Number>().unwrap())
}

#[test]
fn values_have_the_published_encoding() {
    let not_null = Value::unknown_not_null(Type::String);
    let cases: [(Value, Type, &[u8]); 8] = [
        (Value::null(Type::String), Type::String, b"\xc0"),
        (Value::dynamic(), Type::Dynamic, b"\xd4\0\0"),
        (not_null, Type::String, b"\xc7\x03\x0c\x81\x01\xc2"),
        (number("-200"), Type::Number, b"\xd1\xff\x38"),
        (number("0.5"), Type::Number, b"\xcb\x3f\xe0\0\0\0\0\0\0"),
        (number("0.1"), Type::Number, b"\xa30.1"),
        (number("18446744073709551616"), Type::Number, b"\xb418446744073709551616"),
        (Value::bool(true), Type::Dynamic, b"\x92\xc4\x06\"bool\"\xc3"),
    ];
    for (value, ty, bytes) in cases {
        assert_eq!(encode(&value, &ty).unwrap(), bytes, "{value:?}");
        assert_eq!(decode(bytes, &ty).unwrap(), value);
    }
}

#[test]
fn refinements_survive_and_unknown_kinds_are_skipped() {
    let bound = |value: i64, inclusive| Some(Bound { value: value.into(), inclusive });
    let none = Refinements::default;
    for (ty, promised) in [
        (Type::String, Refinements { prefix: "arn:".into(), ..Refinements::not_null() }),
        (Type::Number, Refinements { min: bound(1, true), max: bound(9, false), ..none() }),
        (Type::set(Type::Bool), Refinements { min_length: 1, max_length: Some(3), ..none() }),
    ] {
        let bytes = encode(&Value::refined(ty.clone(), promised.clone()), &ty).unwrap();
        assert_eq!(decode(&bytes, &ty).unwrap().refinements(), Some(&promised));
    }
    let later = decode(b"\xc7\x07\x0c\x82\x63\x92\x01\x02\x01\xc2", &Type::Bool).unwrap();
    assert!(later.is_never_null() && !later.is_known());
}

#[test]
fn a_collection_takes_the_type_of_its_dynamic_elements() {
    let list = Value::list(Type::String, vec![Value::string("a")]);
    let ty = Type::list(Type::Dynamic);
    assert_eq!(decode(&encode(&list, &ty).unwrap(), &ty).unwrap().ty(), list.ty());
}

#[test]
fn faults_are_located_without_quoting_the_input() {
    let ty = json::read_type(r#"["object",{"a":["list","number"]}]"#).unwrap();
    let fault = |bytes: &[u8]| decode(bytes, &ty).unwrap_err().to_string();
    assert_eq!(
        fault(b"\x81\xa1a\x91\xa6secret"),
        r#"attribute "a": element 0: is not the number that was expected"#
    );
    assert_eq!(fault(b"\x81\xa1b\xc0"), "has an attribute that the schema lacks");
    assert!(fault(b"\x81\xa1a\xdd\xff\xff\xff\xff").ends_with("is cut short"));
    assert_eq!(fault(b"\xc0\xc0"), "is followed by more data");
}

#[test]
fn endless_nesting_is_refused() {
    for level in [&b"\x92\xc4\x09\"dynamic\""[..], b"\x92\xc4\x12[\"list\",\"dynamic\"]\x91"] {
        let error = decode(&level.repeat(100_000), &Type::Dynamic).unwrap_err();
        assert!(error.message.contains("levels deep"), "{}", error.message);
    }
}

/// Measuring the type anew for each element would take 10^10 steps.
#[test]
fn nulls_of_a_huge_type_cost_no_more_than_others() {
    const SIZE: u32 = 100_000;
    let ty = Type::list(Type::tuple(vec![Type::Bool; SIZE as usize]));
    let bytes = [&[0xdd][..], &SIZE.to_be_bytes(), &vec![0xc0; SIZE as usize]].concat();
    assert_eq!(decode(&bytes, &ty).unwrap().children().len(), SIZE as usize);
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::bool),
        any::<i64>().prop_map(Value::number),
        "-?[0-9]{1,30}\\.[0-9]{1,30}".prop_map(|text| number(&text)),
        ".{0,40}".prop_map(Value::string),
        Just(Value::null(Type::list(Type::String))),
        Just(Value::unknown(Type::Number)),
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        let entry = ("[a-z]{1,4}".prop_map(Into::into), inner.clone());
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::tuple),
            prop::collection::vec(entry, 0..4)
                .prop_map(|it| Value::object(it.into_iter().collect())),
            inner.clone().prop_map(|item| Value::list(item.ty(), vec![item.clone(), item])),
            inner.prop_map(|item| Value::set(item.ty(), vec![item])),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_value_is_read_as_it_was_written(value in values()) {
        for ty in [value.ty(), Type::Dynamic] {
            prop_assert_eq!(&decode(&encode(&value, &ty).unwrap(), &ty).unwrap(), &value);
        }
    }

    #[test]
    fn damage_gives_an_error_or_a_value_of_the_type(value in values(), at: usize, byte: u8) {
        let mut bytes = encode(&value, &value.ty()).unwrap();
        let at = at % bytes.len();
        prop_assert!(decode(&bytes[..at], &value.ty()).is_err());
        bytes[at] = byte;
        prop_assert!(decode(&bytes, &value.ty()).ok().is_none_or(|read| read.ty() == value.ty()));
    }
}
