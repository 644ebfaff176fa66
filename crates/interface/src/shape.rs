//! Type constraints and default values, as data.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use wardian_package::Digest;
use wardian_value::{Constraint, Type, Value, json};

/// The longest default that is kept as it is.
const DEFAULT_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Any,
    Bool,
    Number,
    String,
    List(Box<Shape>),
    Set(Box<Shape>),
    Map(Box<Shape>),
    Tuple(Vec<Shape>),
    Object(BTreeMap<String, Member>),
}

/// An attribute of an object type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    #[serde(rename = "type")]
    pub shape: Shape,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub optional: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
}

impl Shape {
    pub(crate) fn of(constraint: &Constraint, is_secret: bool) -> Self {
        let of = |inner: &Constraint| Self::of(inner, is_secret);
        let element = || Box::new(constraint.element().as_ref().map_or(Self::Any, of));
        match constraint.ty() {
            Type::Dynamic => Self::Any,
            Type::Bool => Self::Bool,
            Type::Number => Self::Number,
            Type::String => Self::String,
            Type::List(_) => Self::List(element()),
            Type::Set(_) => Self::Set(element()),
            Type::Map(_) => Self::Map(element()),
            Type::Tuple(_) => Self::Tuple(constraint.tuple_elements().iter().map(of).collect()),
            Type::Object(_) => {
                let mut members = BTreeMap::new();
                for (name, attribute) in constraint.attributes().iter().flatten() {
                    let default = attribute.default.as_ref().filter(|value| !value.is_null());
                    let member = Member {
                        shape: of(&attribute.constraint),
                        optional: attribute.optional,
                        default: default.map(|value| default_text(value, is_secret)),
                    };
                    members.insert(name.to_string(), member);
                }
                Self::Object(members)
            }
        }
    }

    pub(crate) fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }
}

/// As a configuration writes it, with what is inside objects and tuples left out.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any"),
            Self::Bool => f.write_str("bool"),
            Self::Number => f.write_str("number"),
            Self::String => f.write_str("string"),
            Self::List(element) => write!(f, "list({element})"),
            Self::Set(element) => write!(f, "set({element})"),
            Self::Map(element) => write!(f, "map({element})"),
            Self::Tuple(elements) => write!(f, "tuple of {}", elements.len()),
            Self::Object(_) => f.write_str("object"),
        }
    }
}

/// JSON, or the digest of that for a value that is secret or long.
pub(crate) fn default_text(value: &Value, is_secret: bool) -> String {
    let mut text = Vec::new();
    json::write_plain(value, &mut text);
    if (is_secret && !value.is_null()) || text.len() > DEFAULT_BYTES {
        return Digest::of(text).to_string();
    }
    String::from_utf8_lossy(&text).into_owned()
}
