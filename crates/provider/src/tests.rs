use wardian_value::{Marks, Type, Value, json};

use crate::*;

fn rule() -> Block {
    let port = Attribute::required(Type::Number);
    let id = Attribute::computed(Type::String);
    let token = Attribute { optional: true, sensitive: true, ..Attribute::new(Type::String) };
    let fields = [("port", port), ("id", id), ("token", token)];
    Block::new(fields.map(|(name, attribute)| (name.into(), Field::Attribute(attribute))))
}

fn rules(nesting: Nesting) -> Block {
    let nested = NestedBlock { nesting, block: rule(), min_items: 0, max_items: 0 };
    Block::new([("rule".into(), Field::Block(nested))])
}

fn read(block: &Block, text: &str) -> Value {
    json::read(text, block.ty()).unwrap()
}

#[test]
fn list_blocks_keep_computed_values_by_position() {
    let block = rules(Nesting::List);
    let prior = read(&block, r#"{"rule":[{"port":1,"id":"a"}]}"#);
    let config = read(&block, r#"{"rule":[{"port":2},{"port":1}]}"#);
    let expected = read(&block, r#"{"rule":[{"port":2,"id":"a"},{"port":1}]}"#);
    assert_eq!(proposed(&block, &prior, &config), expected);
}

#[test]
fn set_blocks_keep_computed_values_by_content() {
    let block = rules(Nesting::Set);
    let prior = read(&block, r#"{"rule":[{"port":1,"id":"a"},{"port":3,"id":"c"}]}"#);
    let config = read(&block, r#"{"rule":[{"port":2},{"port":3}]}"#);
    let expected = read(&block, r#"{"rule":[{"port":2},{"port":3,"id":"c"}]}"#);
    assert_eq!(proposed(&block, &prior, &config), expected);
}

#[test]
fn a_plan_may_fill_in_computed_attributes_and_nothing_else() {
    let block = rules(Nesting::List);
    let (prior, config) = (read(&block, "null"), read(&block, r#"{"rule":[{"port":1}]}"#));
    let fault = |planned| {
        let checked = check_plan(&block, &prior, &config, &read(&block, planned));
        checked.err().map(|error| error.path.to_string())
    };
    assert_eq!(fault(r#"{"rule":[{"port":1,"id":"a"}]}"#), None);
    assert_eq!(fault(r#"{"rule":[{"port":2}]}"#).unwrap(), "rule[0].port");
    assert_eq!(fault(r#"{"rule":[{"port":1,"token":"t"}]}"#).unwrap(), "rule[0].token");
    assert_eq!(fault(r#"{"rule":[]}"#).unwrap(), "rule");
}

#[test]
fn a_result_may_only_fill_in_unknowns() {
    for nesting in [Nesting::List, Nesting::Set] {
        let block = rules(nesting);
        let promised = block.with_unknown_computed(&read(&block, r#"{"rule":[{"port":1}]}"#));
        let keeps = |actual| check_kept_promise(&promised, &read(&block, actual)).is_ok();
        assert!(keeps(r#"{"rule":[{"port":1,"id":"a"}]}"#));
        assert!(!keeps(r#"{"rule":[{"port":1,"id":"a"},{"port":2}]}"#));
        assert!(!keeps(r#"{"rule":[]}"#));
    }
}

#[test]
fn a_sensitive_attribute_inside_a_set_hides_the_whole_set() {
    let marked = |nesting| {
        let block = rules(nesting);
        let value = block.mark_sensitive(&read(&block, r#"{"rule":[{"port":1,"token":"t"}]}"#));
        value.marked_paths(Marks::SENSITIVE)[0].to_string()
    };
    assert_eq!(marked(Nesting::List), "rule[0].token");
    assert_eq!(marked(Nesting::Set), "rule");
}
