//! Types, their names, and their JSON form.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Fields, Str};

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Type {
    /// `any` in a constraint; in a value, a type that is not known yet.
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<Fields<Type>>),
}

impl Type {
    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Type {
        Type::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Type {
        Type::Map(Arc::new(element))
    }

    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        Type::Tuple(elements.into_iter().collect())
    }

    pub fn object(attributes: impl IntoIterator<Item = (Str, Type)>) -> Type {
        Type::Object(Arc::new(attributes.into_iter().collect()))
    }

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
            _ => None,
        }
    }

    pub fn attributes(&self) -> Option<&Fields<Type>> {
        match self {
            Type::Object(attributes) => Some(attributes),
            _ => None,
        }
    }

    /// The types directly inside this one.
    pub fn children(&self) -> &[Type] {
        match self {
            Type::Dynamic | Type::Bool | Type::Number | Type::String => &[],
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                std::slice::from_ref(element)
            }
            Type::Tuple(elements) => elements,
            Type::Object(attributes) => attributes.values(),
        }
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::String)
    }

    pub fn has_dynamic(&self) -> bool {
        matches!(self, Type::Dynamic) || self.children().iter().any(Type::has_dynamic)
    }

    /// Whether this type equals `wanted`, except where that says [`Type::Dynamic`].
    pub fn conforms_to(&self, wanted: &Type) -> bool {
        let same_shape = match (self, wanted) {
            (_, Type::Dynamic) => return true,
            (Type::Object(a), Type::Object(b)) if Arc::ptr_eq(a, b) => return true,
            (Type::Object(a), Type::Object(b)) => a.same_keys(b),
            (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(wanted),
        };
        same_shape && self.children().iter().zip(wanted.children()).all(|(a, b)| a.conforms_to(b))
    }

    /// The outermost word of the type: `list`, not `list of string`.
    pub fn keyword(&self) -> &'static str {
        match self {
            Type::Dynamic => "dynamic",
            Type::Bool => "bool",
            Type::Number => "number",
            Type::String => "string",
            Type::List(_) => "list",
            Type::Set(_) => "set",
            Type::Map(_) => "map",
            Type::Tuple(_) => "tuple",
            Type::Object(_) => "object",
        }
    }

    pub(crate) fn from_keyword(keyword: &str) -> Option<Type> {
        [Type::String, Type::Number, Type::Bool, Type::Dynamic]
            .into_iter()
            .find(|ty| ty.keyword() == keyword)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element() {
            Some(element) => write!(f, "{} of {element}", self.keyword()),
            None => f.write_str(self.keyword()),
        }
    }
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let keyword = self.keyword();
        match self {
            Type::Dynamic | Type::Bool | Type::Number | Type::String => {
                serializer.serialize_str(keyword)
            }
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                (keyword, element).serialize(serializer)
            }
            Type::Tuple(elements) => (keyword, elements).serialize(serializer),
            Type::Object(attributes) => (keyword, attributes).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TypeVisitor)
    }
}

struct TypeVisitor;

impl<'de> Visitor<'de> for TypeVisitor {
    type Value = Type;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a type, such as "string" or ["list", "string"]"#)
    }

    fn visit_str<E: de::Error>(self, keyword: &str) -> Result<Type, E> {
        Type::from_keyword(keyword)
            .ok_or_else(|| E::invalid_value(de::Unexpected::Str(keyword), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Type, A::Error> {
        let keyword: Str =
            seq.next_element()?.ok_or_else(|| de::Error::invalid_length(0, &self))?;
        let ty = match keyword.as_str() {
            "list" => seq.next_element()?.map(Type::List),
            "set" => seq.next_element()?.map(Type::Set),
            "map" => seq.next_element()?.map(Type::Map),
            "tuple" => seq.next_element()?.map(Type::Tuple),
            "object" => seq.next_element()?.map(Type::Object),
            other => return Err(de::Error::invalid_value(de::Unexpected::Str(other), &self)),
        };
        // An object type may go on to list its optional attributes, which only constraints have.
        seq.next_element::<IgnoredAny>()?;
        ty.ok_or_else(|| de::Error::invalid_length(1, &self))
    }
}

impl Serialize for Fields<Type> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

impl<'de> Deserialize<'de> for Fields<Type> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(AttributesVisitor)
    }
}

struct AttributesVisitor;

impl<'de> Visitor<'de> for AttributesVisitor {
    type Value = Fields<Type>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("attribute names and their types")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
