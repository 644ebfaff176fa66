use super::body;
use crate::{Body, Diagnostics, ExprKind, Item};

fn shape(name: &str) -> Option<Item> {
    match name {
        "size" | "name" => Some(Item::Attribute),
        "disk" => Some(Item::Block { labels: 0 }),
        "dynamic" => Some(Item::Block { labels: 1 }),
        "resource" => Some(Item::Block { labels: 2 }),
        "rule" => Some(Item::Either),
        _ => None,
    }
}

/// Arguments, blocks and errors, in that order.
fn outline(body: &Body) -> Vec<String> {
    let mut errors = Diagnostics::default();
    let content = body.split(&shape, &mut errors);
    content.rest.reject_all(&["size", "name", "disk"], &mut errors);
    let attributes = content.attributes.iter().map(|attribute| match attribute.expr.kind() {
        ExprKind::Literal(value) => format!("{} = {value:?}", attribute.name),
        _ => format!("{} = ...", attribute.name),
    });
    let blocks =
        content.blocks.iter().map(|block| format!("{} {}", block.kind, block.labels.join(".")));
    attributes.chain(blocks).chain(errors.iter().map(ToString::to_string)).collect()
}

#[test]
fn both_syntaxes_give_the_same_content() {
    let native = "size = 1\nrule = []\ndisk {}\ndisk {}\nresource a \"b\" {}\nresource \"a\" \"c\" { size = 1 }";
    let json = r#"[{"//": "note", "size": 1, "rule": [], "disk": [{}, {}]},
                   {"disk": null, "resource": {"a": [{"b": {}}, {"\u0063": {"size": 1}}]}}]"#;
    let wanted = ["size = 1", "rule = ...", "disk ", "disk ", "resource a.b", "resource a.c"];
    assert_eq!(outline(&body("a.tf", native)), wanted);
    assert_eq!(outline(&body("a.tf.json", json)), wanted);
}

#[test]
fn what_does_not_fit_the_shape_is_explained() {
    for (name, text, wanted) in [
        ("a.tf", "szie = 1", r#"Did you mean "size"?"#),
        ("a.tf", "disk = {}", r#"meant as a block, remove the "=""#),
        ("a.tf", "size {}", r#"meant as an argument, put "=""#),
        ("a.tf", "resource a {}", "takes 2 labels, but this one has 1"),
        ("a.tf", "rule = []\ndynamic \"rule\" {}", "but not both"),
        ("a.tf.json", r#"{"size": 1, "size": 2}"#, "already set"),
        ("a.tf.json", r#"{"resource": {"a": {}}}"#, "Missing block label"),
        ("a.tf.json", r#"{"disk": 1}"#, "Incorrect JSON value type"),
    ] {
        let outline = outline(&body(name, text));
        assert!(outline.last().unwrap().contains(wanted), "{text}: {outline:?}");
    }
}

#[test]
fn overrides_replace_arguments_and_whole_types_of_block() {
    let merged = body("a.tf", "size = 1\nname = 1\ndisk {}\ndisk {}\nrule {}\nresource a b {}")
        .overridden_by(body("a.tf", "size = 2\ndynamic \"disk\" {}"))
        .overridden_by(body("a.tf.json", r#"{"size": 3, "rule": []}"#));
    let wanted = ["name = 1", "size = 3", "rule = ...", "resource a.b", "dynamic disk"];
    assert_eq!(outline(&merged), wanted);
    assert_eq!(outline(&merged.split(&|_| None, &mut Diagnostics::default()).rest), wanted);
}

#[test]
fn json_strings_can_be_read_as_references_and_types() {
    let text = r#"{"a": ["b.c[0][\"\ud83e\udd80\"]"], "d": "list(string)", "e": "${f}"}"#;
    let attributes = body("a.tf.json", text).attributes(&mut Diagnostics::default());
    assert_eq!(
        attributes[0].expr.as_list().unwrap()[0].as_traversal().unwrap().to_string(),
        "b.c[0][\"🦀\"]"
    );
    let element = &attributes[1].expr.as_call().unwrap().arguments[0];
    assert_eq!(
        (element.as_keyword().unwrap().as_str(), &text[element.span().range()]),
        ("string", "string")
    );
    assert!(attributes[2].expr.as_traversal().is_none());
}

#[test]
fn names_are_normalized() {
    let attributes = body("a.tf", "cafe\u{301}-名 = 1").attributes(&mut Diagnostics::default());
    assert_eq!(attributes[0].name, "café-名");
}
