use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wardian_value::{Bound, Refinements, Type, Value, conforms};

use crate::wit::values::{Node, Value as Wire};
use crate::{decode, encode, text};

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::null(Type::Dynamic)),
        Just(Value::null(Type::list(Type::String))),
        Just(Value::dynamic()),
        any::<bool>().prop_map(Value::bool),
        any::<i64>().prop_map(Value::number),
        "-?[1-9][0-9]{0,30}\\.[0-9]{1,9}"
            .prop_map(|n| Value::number(n.parse::<wardian_value::Number>().unwrap())),
        "\\PC{0,6}".prop_map(Value::string),
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::tuple),
            btree_map("[a-cé]{0,2}", inner.clone(), 0..4).prop_map(|map| Value::object(
                map.into_iter().map(|(k, v)| (k.into(), v)).collect()
            )),
            inner
                .prop_filter("a collection's type is exact", |it| !it.ty().has_dynamic())
                .prop_flat_map(|it| {
                    let map = Value::map(it.ty(), [("k".into(), it.clone())].into_iter().collect());
                    let (list, set) =
                        (Value::list(it.ty(), vec![it.clone(); 2]), Value::set(it.ty(), vec![it]));
                    prop_oneof![Just(list), Just(set), Just(map)]
                }),
        ]
    })
}

fn any_node() -> impl Strategy<Value = Node> {
    let sized: Vec<fn(u32) -> Node> = vec![
        Node::Unknown,
        Node::Decimal,
        Node::Text,
        Node::Items,
        Node::Entries,
        Node::Attributes,
        Node::Typed,
        Node::Prefix,
        Node::AtLeast,
    ];
    let size = prop_oneof![0..4u32, Just(u32::MAX)];
    (proptest::sample::select(sized), size).prop_map(|(node, size)| node(size))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn values_survive_the_wire(value in any_value()) {
        for ty in [value.ty(), Type::Dynamic] {
            prop_assert_eq!(&decode::value(&encode::value(&value, &ty), &ty).unwrap(), &value);
        }
    }

    #[test]
    fn a_damaged_value_is_refused_or_fits(value in any_value(), at: usize, node in any_node()) {
        for ty in [value.ty(), Type::Dynamic] {
            let mut wire = encode::value(&value, &ty);
            let at = at % wire.nodes.len();
            wire.nodes[at] = node;
            if let Ok(decoded) = decode::value(&wire, &ty) {
                prop_assert!(conforms(&decoded, &ty).is_ok());
            }
        }
    }

    #[test]
    fn cleaned_text_has_no_control_characters(dirty in "[\\x00-\\x{9f}\\x1b\\[\\]]{0,24}") {
        prop_assert!(!text::clean(&dirty).contains(|c: char| c.is_control() && !"\n\t".contains(c)));
    }
}

#[test]
fn refinements_survive_the_wire() {
    let bound = |value: i64, inclusive| Some(Bound { value: value.into(), inclusive });
    for (ty, refinements) in [
        (Type::String, Refinements { prefix: "id-".into(), ..Refinements::not_null() }),
        (
            Type::Number,
            Refinements { min: bound(1, true), max: bound(9, false), ..Default::default() },
        ),
        (
            Type::set(Type::Bool),
            Refinements { min_length: 1, max_length: Some(2), ..Default::default() },
        ),
    ] {
        let wire = encode::value(&Value::refined(ty.clone(), refinements.clone()), &ty);
        assert_eq!(decode::value(&wire, &ty).unwrap().refinements(), Some(&refinements));
    }
}

#[test]
fn a_small_answer_cannot_claim_a_large_value() {
    let ty = Type::list(Type::String);
    let decode =
        |nodes: &[Node]| decode::value(&Wire { nodes: nodes.into(), text: String::new() }, &ty);
    assert!(decode(&[Node::Items(u32::MAX)]).is_err());
    let exact =
        [Node::Unknown(3), Node::NotNull, Node::MinLength(1 << 40), Node::MaxLength(1 << 40)];
    assert!(!decode(&exact).unwrap().is_known());
}
