//! Types, their names, and their JSON form.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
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
    Tuple(Arc<Members<Box<[Type]>>>),
    Object(Arc<Members<Fields<Type>>>),
}

/// The types inside a tuple or object type.
#[derive(PartialEq, Eq, Hash)]
pub struct Members<T> {
    /// Kept, since each null or empty value of the type asks for it.
    extent: Extent,
    types: T,
}

impl<T> Deref for Members<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.types
    }
}

impl<T: fmt::Debug> fmt::Debug for Members<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.types.fmt(f)
    }
}

/// Facts about a whole type, in which a shared part counts each time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub count: u32,
    pub depth: u16,
    has_dynamic: bool,
}

impl Extent {
    fn around(children: &[Type]) -> Extent {
        let empty = Extent { count: 1, depth: 1, has_dynamic: false };
        children.iter().map(Type::extent).fold(empty, |all, one| Extent {
            count: all.count.saturating_add(one.count),
            depth: all.depth.max(one.depth.saturating_add(1)),
            has_dynamic: all.has_dynamic || one.has_dynamic,
        })
    }
}

/// The object type with these attributes, whose keys it shares.
impl From<Fields<Type>> for Type {
    fn from(types: Fields<Type>) -> Type {
        Type::Object(Arc::new(Members { extent: Extent::around(types.values()), types }))
    }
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
        let types: Box<[Type]> = elements.into_iter().collect();
        Type::Tuple(Arc::new(Members { extent: Extent::around(&types), types }))
    }

    pub fn object(attributes: impl IntoIterator<Item = (Str, Type)>) -> Type {
        Fields::from_iter(attributes).into()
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
        self.extent().has_dynamic
    }

    #[inline]
    pub(crate) fn extent(&self) -> Extent {
        match self {
            Type::Dynamic | Type::Bool | Type::Number | Type::String => {
                Extent { count: 1, depth: 0, has_dynamic: matches!(self, Type::Dynamic) }
            }
            Type::List(_) | Type::Set(_) | Type::Map(_) => Extent::around(self.children()),
            Type::Tuple(members) => members.extent,
            Type::Object(members) => members.extent,
        }
    }

    /// Whether this type equals `wanted`, except where that says [`Type::Dynamic`].
    pub fn conforms_to(&self, wanted: &Type) -> bool {
        let same_shape = match (self, wanted) {
            (_, Type::Dynamic) => return true,
            (Type::Object(a), Type::Object(b)) if Arc::ptr_eq(a, b) => return true,
            (Type::Object(a), Type::Object(b)) => a.same_keys(b),
            (Type::Tuple(a), Type::Tuple(b)) if Arc::ptr_eq(a, b) => return true,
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
            Type::Tuple(elements) => (keyword, &elements.types).serialize(serializer),
            Type::Object(attributes) => (keyword, &attributes.types).serialize(serializer),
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
            "tuple" => seq.next_element::<Vec<Type>>()?.map(Type::tuple),
            "object" => seq.next_element::<BTreeMap<Str, Type>>()?.map(Type::object),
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
