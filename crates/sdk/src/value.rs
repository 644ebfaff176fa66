//! Values before they have Rust types, and their flat form on the wire.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::bindings::wardian::provider::values::{Node, Value as Wire};

/// A value of the Terraform language. Most providers see only their own structs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Null,
    /// Not known until apply.
    Unknown(Refinements),
    Bool(bool),
    Integer(i64),
    /// Any other number, exactly, in decimal notation.
    Decimal(String),
    String(String),
    /// A list, set or tuple.
    Items(Vec<Value>),
    /// A map, or an object that the schema does not describe.
    Entries(BTreeMap<String, Value>),
    /// An object of the schema, in the order of its attributes' names.
    Attributes(Vec<Value>),
    /// A value where the schema allows any type, with that type in JSON notation.
    Typed(String, Box<Value>),
}

/// What is known about an unknown value. It is handed back to the host as it came.
#[derive(Clone, Debug, Default)]
pub struct Refinements(Option<Box<Wire>>);

/// Refinements play no part in comparing values.
impl Ord for Refinements {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl PartialOrd for Refinements {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Refinements {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Refinements {}

impl Value {
    pub const UNKNOWN: Self = Self::Unknown(Refinements(None));

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether it is known at the top, whatever is inside.
    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown(_))
    }

    pub fn is_wholly_known(&self) -> bool {
        match self {
            Self::Unknown(_) => false,
            Self::Items(items) | Self::Attributes(items) => items.iter().all(Self::is_wholly_known),
            Self::Entries(entries) => entries.values().all(Self::is_wholly_known),
            Self::Typed(_, value) => value.is_wholly_known(),
            _ => true,
        }
    }

    /// An attribute of an object, or null for anything else.
    pub(crate) fn attribute(&self, index: usize) -> &Self {
        match self {
            Self::Attributes(values) => values.get(index).unwrap_or(&Self::Null),
            _ => &Self::Null,
        }
    }

    pub(crate) fn attributes_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Attributes(values) => values,
            _ => &mut [],
        }
    }

    /// Whether this is what a null becomes in a field that is not an `Option`.
    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) | Self::Integer(0) => true,
            Self::String(text) => text.is_empty(),
            Self::Items(items) => items.is_empty(),
            Self::Entries(entries) => entries.is_empty(),
            Self::Attributes(values) => values.iter().all(Self::is_empty),
            _ => false,
        }
    }

    pub(crate) fn from_wire(wire: &Wire) -> Self {
        Reader { nodes: wire.nodes.iter(), text: &wire.text }.value()
    }

    pub(crate) fn to_wire(&self) -> Wire {
        let mut wire = Wire { nodes: Vec::with_capacity(32), text: String::with_capacity(256) };
        self.write(&mut wire);
        wire
    }

    fn write(&self, wire: &mut Wire) {
        fn text(wire: &mut Wire, node: fn(u32) -> Node, text: &str) {
            wire.nodes.push(node(text.len() as u32));
            wire.text.push_str(text);
        }
        match self {
            Self::Null => wire.nodes.push(Node::Null),
            Self::Unknown(Refinements(None)) => wire.nodes.push(Node::Unknown(0)),
            Self::Unknown(Refinements(Some(refinements))) => {
                wire.nodes.push(Node::Unknown(refinements.nodes.len() as u32));
                wire.nodes.extend(&refinements.nodes);
                wire.text.push_str(&refinements.text);
            }
            Self::Bool(value) => wire.nodes.push(Node::Boolean(*value)),
            Self::Integer(value) => wire.nodes.push(Node::Integer(*value)),
            Self::Decimal(digits) => text(wire, Node::Decimal, digits),
            Self::String(value) => text(wire, Node::Text, value),
            Self::Items(items) => {
                wire.nodes.push(Node::Items(items.len() as u32));
                items.iter().for_each(|item| item.write(wire));
            }
            Self::Attributes(values) => {
                wire.nodes.push(Node::Attributes(values.len() as u32));
                values.iter().for_each(|value| value.write(wire));
            }
            Self::Entries(entries) => {
                wire.nodes.push(Node::Entries(entries.len() as u32));
                for (key, value) in entries {
                    text(wire, Node::Text, key);
                    value.write(wire);
                }
            }
            Self::Typed(ty, value) => {
                text(wire, Node::Typed, ty);
                value.write(wire);
            }
        }
    }
}

/// Reads what the host wrote, which is well formed.
struct Reader<'a> {
    nodes: std::slice::Iter<'a, Node>,
    text: &'a str,
}

impl Reader<'_> {
    fn value(&mut self) -> Value {
        match *self.nodes.next().unwrap_or(&Node::Null) {
            Node::Unknown(0) => Value::UNKNOWN,
            Node::Unknown(count) => Value::Unknown(self.refinements(count)),
            Node::Boolean(value) => Value::Bool(value),
            Node::Integer(value) => Value::Integer(value),
            Node::Decimal(length) => Value::Decimal(self.text(length)),
            Node::Text(length) => Value::String(self.text(length)),
            Node::Items(count) => Value::Items(self.values(count)),
            Node::Attributes(count) => Value::Attributes(self.values(count)),
            Node::Entries(count) => {
                let mut entries = BTreeMap::new();
                for _ in 0..count {
                    if let (Value::String(key), value) = (self.value(), self.value()) {
                        entries.insert(key, value);
                    }
                }
                Value::Entries(entries)
            }
            Node::Typed(length) => Value::Typed(self.text(length), Box::new(self.value())),
            _ => Value::Null,
        }
    }

    fn values(&mut self, count: u32) -> Vec<Value> {
        (0..count).map(|_| self.value()).collect()
    }

    fn refinements(&mut self, count: u32) -> Refinements {
        use Node::{Above, AtLeast, AtMost, Below, Prefix};
        let nodes: Vec<Node> = self.nodes.by_ref().take(count as usize).copied().collect();
        let lengths = nodes.iter().map(|node| match *node {
            Prefix(n) | AtLeast(n) | Above(n) | AtMost(n) | Below(n) => n,
            _ => 0,
        });
        Refinements(Some(Box::new(Wire { text: self.text(lengths.sum()), nodes })))
    }

    fn text(&mut self, length: u32) -> String {
        let (text, rest) = self.text.split_at(length as usize);
        self.text = rest;
        text.to_owned()
    }
}
