//! Expressions in the `configuration` of a plan: a constant, or what they refer to.

use std::collections::BTreeMap;
use std::fmt::Write;

use wardian_addr::Quoted;
use wardian_lang::Reference;
use wardian_provider::{Block, Field, Nesting};
use wardian_syntax::{Access, Attribute, Body, Expr, Traversal};
use wardian_value::{Str, Type, Value, convert};

use super::writer::Json;
use crate::body;

pub(super) struct Expression {
    constant: Option<Value>,
    references: Vec<String>,
}

impl Expression {
    pub fn of(expr: &Expr) -> Self {
        let mut references = Vec::new();
        wardian_lang::traversals(expr, &mut |traversal| referenced(traversal, &mut references));
        let constant = references.is_empty().then(|| wardian_lang::eval_constant(expr).ok());
        Self { constant: constant.flatten(), references }
    }

    /// Blocks that are written in place of an attribute, which is a list or a set of objects.
    fn of_blocks(blocks: &[wardian_syntax::Block], name: &str, ty: &Type) -> Self {
        let (mut references, mut objects, mut is_constant) = (Vec::new(), Vec::new(), true);
        let fields = ty.element().and_then(Type::attributes);
        let named = blocks.iter().filter(|block| block.kind == name);
        for (block, fields) in named.filter_map(|block| Some((block, fields?))) {
            let content = body::object_content(&block.body, fields);
            objects.push(Value::object(fields.map(|name, ty| {
                let part = match content.attributes.iter().find(|it| it.name == *name) {
                    Some(argument) => Self::of(&argument.expr),
                    None if content.blocks.iter().any(|it| it.kind == *name) => {
                        Self::of_blocks(&content.blocks, name, ty)
                    }
                    None => return Value::null(ty.clone()),
                };
                references.extend(part.references);
                is_constant &= part.constant.is_some();
                part.constant.unwrap_or_else(Value::dynamic)
            })));
        }
        let constant = is_constant.then(|| convert(&Value::tuple(objects), ty).ok());
        Self { constant: constant.flatten(), references }
    }

    pub fn is_empty(&self) -> bool {
        self.constant.is_none() && self.references.is_empty()
    }

    pub fn write(&self, json: &mut Json) {
        json.object(|json| {
            if let Some(constant) = &self.constant {
                json.key("constant_value").value(constant);
            }
            json.some_list("references", &self.references, Json::display);
        });
    }
}

/// A traversal as text, and the length of that text after the root and after each step.
pub(super) fn spell(traversal: &Traversal) -> (String, Vec<usize>) {
    let mut text = traversal.root.to_string();
    let mut ends = vec![text.len()];
    for step in traversal.steps.iter() {
        // Writing to a `String` cannot fail.
        let _ = match &step.access {
            Access::Attr(name) => write!(text, ".{name}"),
            Access::Index(key) => match (key.as_str(), key.as_number()) {
                (Some(key), _) => write!(text, "[{}]", Quoted(key)),
                (_, Some(index)) => write!(text, "[{index}]"),
                _ => text.write_str("[...]"),
            },
        };
        ends.push(text.len());
    }
    (text, ends)
}

/// The traversal and each shorter one, down to the block or module instance that it starts from.
fn referenced(traversal: &Traversal, references: &mut Vec<String>) {
    let Ok((reference, used)) = Reference::parse(traversal) else { return };
    let shortest = match reference {
        Reference::Resource { key: Some(_), .. } | Reference::Module { output: Some(_), .. } => {
            used - 1
        }
        _ => used,
    };
    let (text, ends) = spell(traversal);
    references.extend(ends.iter().skip(shortest).rev().map(|&end| text[..end].to_owned()));
}

/// The `expressions` member for a body that has only arguments.
pub(super) fn arguments(json: &mut Json, attributes: &[Attribute]) {
    let sorted: BTreeMap<_, _> = attributes.iter().map(|a| (&a.name, &a.expr)).collect();
    json.some_map("expressions", sorted, |json, expr| Expression::of(expr).write(json));
}

/// The `expressions` member for a body with a schema. Dynamic blocks have no place in the format.
pub(super) fn block(json: &mut Json, body: &Body, schema: &Block) {
    json.some_map("expressions", members(body, schema), write_member);
}

enum Member<'a> {
    Argument(Expression),
    Blocks(Nesting, &'a Block, Vec<wardian_syntax::Block>),
}

fn members<'a>(body: &Body, schema: &'a Block) -> BTreeMap<Str, Member<'a>> {
    let content = body::content(body, schema);
    let arguments = content.attributes.into_iter();
    let mut members: BTreeMap<_, _> =
        arguments.map(|a| (a.name, Member::Argument(Expression::of(&a.expr)))).collect();
    for name in content.blocks.iter().map(|block| &block.kind) {
        if let Some(Field::Attribute(attribute)) = schema.fields().get(name) {
            let whole = || Expression::of_blocks(&content.blocks, name, &attribute.ty);
            members.entry(name.clone()).or_insert_with(|| Member::Argument(whole()));
        }
    }
    for block in content.blocks {
        let Some(Field::Block(nested)) = schema.fields().get(&block.kind) else { continue };
        let empty = Member::Blocks(nested.nesting, &nested.block, Vec::new());
        if let Member::Blocks(.., blocks) = members.entry(block.kind.clone()).or_insert(empty) {
            blocks.push(block);
        }
    }
    members
}

fn write_member(json: &mut Json, member: Member<'_>) {
    let (nesting, schema, blocks) = match member {
        Member::Argument(expression) => return expression.write(json),
        Member::Blocks(nesting, schema, blocks) => (nesting, schema, blocks),
    };
    let write = |json: &mut Json, block: &wardian_syntax::Block| {
        json.map(members(&block.body, schema), write_member);
    };
    match nesting {
        Nesting::List | Nesting::Set => json.list(&blocks, write),
        Nesting::Map => json.map(blocks.iter().filter_map(|b| Some((b.labels.first()?, b))), write),
        Nesting::Single | Nesting::Group => write(json, &blocks[0]),
    }
}

#[cfg(test)]
mod tests {
    use wardian_provider::Attribute;

    use super::*;
    use crate::testing::config;

    #[test]
    fn blocks_in_place_of_an_attribute_are_one_expression() {
        let rule = Type::object([("host".into(), Type::String), ("port".into(), Type::Number)]);
        let field = Field::Attribute(Attribute::optional(Type::list(rule)));
        let schema = Block::new([("rule".into(), field)]);
        for (port, expected) in [
            ("\"1\"", r#"{"constant_value":[{"host":null,"port":1},{"host":"a","port":null}]}"#),
            ("var.port", r#"{"references":["var.port"]}"#),
        ] {
            let rules = format!("rule {{ port = {port} }}\nrule {{ host = \"a\" }}");
            let config = config(&format!("resource \"a_b\" \"c\" {{\n{rules}\n}}"));
            let resource = config.module.resources.values().next().unwrap();
            let mut json = Json::default();
            write_member(&mut json, members(&resource.body, &schema).remove("rule").unwrap());
            assert_eq!(str::from_utf8(json.bytes()), Ok(expected));
        }
    }
}
