//! The arguments of a block in the configuration, read as its schema describes them.

use wardian_provider::{Block, Field, Nesting};
use wardian_syntax::{Body, Content, Diagnostics, Expr, Item};
use wardian_value::{Fields, Type};

/// What does not fit the schema is left out. Validation has already reported it.
pub(crate) fn content(body: &Body, schema: &Block) -> Content {
    let shape = |name: &str| match schema.fields().get(name) {
        Some(Field::Block(nested)) => {
            Some(Item::Block { labels: usize::from(nested.nesting == Nesting::Map) })
        }
        Some(Field::Attribute(attribute)) => Some(item(&attribute.ty)),
        None => (name == "dynamic").then_some(Item::Block { labels: 1 }),
    };
    body.split(&shape, &mut Diagnostics::default())
}

/// The same for a block that stands for one object in an attribute's list or set.
pub(crate) fn object_content(body: &Body, attributes: &Fields<Type>) -> Content {
    body.split(&|name: &str| attributes.get(name).map(item), &mut Diagnostics::default())
}

fn item(ty: &Type) -> Item {
    match ty {
        Type::List(object) | Type::Set(object) if object.attributes().is_some() => Item::Either,
        _ => Item::Attribute,
    }
}

/// Every expression in a body, in nested and dynamic blocks too.
pub(crate) fn expressions(body: &Body, schema: &Block, found: &mut Vec<Expr>) {
    let content = content(body, schema);
    found.extend(content.attributes.into_iter().map(|attribute| attribute.expr));
    for block in content.blocks {
        let (kind, bodies) = match block.labels.first() {
            Some(kind) if block.kind == "dynamic" => (kind, generated(&block.body, found)),
            _ => (&block.kind, vec![block.body.clone()]),
        };
        for body in bodies {
            match schema.fields().get(kind).and_then(Field::nested) {
                Some((_, nested)) => expressions(&body, nested, found),
                None => {
                    let attributes = body.attributes(&mut Diagnostics::default());
                    found.extend(attributes.into_iter().map(|attribute| attribute.expr));
                }
            }
        }
    }
}

/// The `content` of a dynamic block. Its own expressions go to `found`.
fn generated(dynamic: &Body, found: &mut Vec<Expr>) -> Vec<Body> {
    let shape = |name: &str| match name {
        "for_each" | "labels" => Some(Item::Attribute),
        "content" => Some(Item::Block { labels: 0 }),
        _ => None,
    };
    let content = dynamic.split(&shape, &mut Diagnostics::default());
    found.extend(content.attributes.into_iter().map(|attribute| attribute.expr));
    content.blocks.into_iter().map(|block| block.body).collect()
}
