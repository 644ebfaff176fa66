//! Values, flattened for a guest.

use wardian_provider::{RemoteObject, ResourceSchema};
use wardian_value::{Kind, Refinements, Type, Value, json};

use crate::wit::lifecycle::Object;
use crate::wit::values::{Node, Value as Wire};

/// A value at a place where the schema says `ty`.
pub fn value(value: &Value, ty: &Type) -> Wire {
    let mut writer = Writer::new();
    writer.value(value, ty, false);
    writer.0
}

/// A value that no schema describes, so that its objects carry their keys.
pub fn untyped(value: &Value) -> Wire {
    let mut writer = Writer::new();
    writer.value(value, value.type_ref(), true);
    writer.0
}

pub fn object(object: &RemoteObject, schema: &ResourceSchema) -> Object {
    let identity = object.identity.as_ref().zip(schema.identity.as_ref());
    Object {
        value: value(&object.value, schema.block.ty()),
        private: object.private.clone(),
        identity: identity.map(|(identity, schema)| value(identity, &schema.ty())),
    }
}

struct Writer(Wire);

impl Writer {
    fn new() -> Self {
        Self(Wire { nodes: Vec::with_capacity(32), text: String::with_capacity(256) })
    }

    fn value(&mut self, value: &Value, ty: &Type, keyed: bool) {
        if matches!(ty, Type::Dynamic) && !matches!(value.type_ref(), Type::Dynamic) {
            let mut notation = Vec::new();
            json::write_type(value.type_ref(), &mut notation);
            self.text(Node::Typed, &String::from_utf8_lossy(&notation));
            return self.value(value, value.type_ref(), true);
        }
        let inner =
            |index: usize| ty.element().or(ty.children().get(index)).unwrap_or(&Type::Dynamic);
        match value.kind() {
            Kind::Null(_) => self.push(Node::Null),
            Kind::Unknown(unknown) => self.unknown(unknown.refinements()),
            Kind::Bool(value) => self.push(Node::Boolean(*value)),
            Kind::Number(number) => match number.to_i64() {
                Some(integer) => self.push(Node::Integer(integer)),
                None => self.text(Node::Decimal, &number.to_string()),
            },
            Kind::String(text) => self.text(Node::Text, text),
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
                self.push(Node::Items(items.len() as u32));
                for (index, item) in items.iter().enumerate() {
                    self.value(item, inner(index), keyed);
                }
            }
            Kind::Map(fields) | Kind::Object(fields) => {
                let with_keys = keyed || !matches!(ty, Type::Object(_));
                let count = fields.len() as u32;
                self.push(if with_keys { Node::Entries(count) } else { Node::Attributes(count) });
                for (index, (key, field)) in fields.iter().enumerate() {
                    if with_keys {
                        self.text(Node::Text, key);
                    }
                    self.value(field, inner(index), keyed);
                }
            }
        }
    }

    fn unknown(&mut self, refinements: &Refinements) {
        let Refinements { not_null, prefix, min, max, min_length, max_length } = refinements;
        let start = self.0.nodes.len();
        self.push(Node::Unknown(0));
        self.0.nodes.extend(not_null.then_some(Node::NotNull));
        self.0.nodes.extend((*min_length > 0).then_some(Node::MinLength(*min_length as u64)));
        self.0.nodes.extend(max_length.map(|length| Node::MaxLength(length as u64)));
        if !prefix.is_empty() {
            self.text(Node::Prefix, prefix);
        }
        if let Some(min) = min {
            self.text(
                if min.inclusive { Node::AtLeast } else { Node::Above },
                &min.value.to_string(),
            );
        }
        if let Some(max) = max {
            self.text(
                if max.inclusive { Node::AtMost } else { Node::Below },
                &max.value.to_string(),
            );
        }
        self.0.nodes[start] = Node::Unknown((self.0.nodes.len() - start - 1) as u32);
    }

    fn text(&mut self, node: fn(u32) -> Node, text: &str) {
        self.push(node(text.len() as u32));
        self.0.text.push_str(text);
    }

    fn push(&mut self, node: Node) {
        self.0.nodes.push(node);
    }
}
