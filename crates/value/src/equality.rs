//! Two kinds of equality: Rust's structural one, and the language's, whose answer may be unknown.

use std::hash::{Hash, Hasher};

use crate::{Kind, Unknown, Value};

/// Ignores marks and refinements. Unknowns of one type are equal, and so are nulls of one type.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self.kind(), other.kind()) {
            (Kind::Null(a), Kind::Null(b)) => a == b,
            (Kind::Unknown(a), Kind::Unknown(b)) => a.ty() == b.ty(),
            (Kind::Bool(a), Kind::Bool(b)) => a == b,
            (Kind::Number(a), Kind::Number(b)) => a == b,
            (Kind::String(a), Kind::String(b)) => a == b,
            (Kind::List(a), Kind::List(b)) | (Kind::Set(a), Kind::Set(b)) => {
                a.ptr_eq(b) || (**a == **b && (!a.is_empty() || a.ty() == b.ty()))
            }
            (Kind::Map(a), Kind::Map(b)) => {
                a.ptr_eq(b) || (**a == **b && (!a.is_empty() || a.ty() == b.ty()))
            }
            (Kind::Tuple(a), Kind::Tuple(b)) => a.ptr_eq(b) || **a == **b,
            (Kind::Object(a), Kind::Object(b)) => a.ptr_eq(b) || **a == **b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self.kind()).hash(state);
        match self.kind() {
            Kind::Null(_) | Kind::Unknown(_) => {}
            Kind::Bool(value) => value.hash(state),
            Kind::Number(number) => number.hash(state),
            Kind::String(text) => text.hash(state),
            Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq) => seq.hash(state),
            Kind::Map(table) | Kind::Object(table) => table.hash(state),
        }
    }
}

impl Value {
    /// The language's `==`, or `None` if that depends on something unknown.
    pub fn known_equal(&self, other: &Value) -> Option<bool> {
        match (self.kind(), other.kind()) {
            (Kind::Unknown(_), Kind::Unknown(_)) => None,
            (Kind::Unknown(unknown), _) => could_become(unknown, other),
            (_, Kind::Unknown(unknown)) => could_become(unknown, self),
            (Kind::Null(_), _) | (_, Kind::Null(_)) => Some(self.is_null() && other.is_null()),
            _ if self.is_wholly_known() && other.is_wholly_known() => Some(self == other),
            _ => partly_known_equal(self, other),
        }
    }

    fn has_unknown_type(&self) -> bool {
        match self.kind() {
            Kind::Unknown(unknown) => unknown.ty().has_dynamic(),
            _ => !self.is_wholly_known() && self.children().iter().any(Value::has_unknown_type),
        }
    }
}

fn could_become(unknown: &Unknown, known: &Value) -> Option<bool> {
    let type_fits = known.is_null() || known.type_ref().conforms_to(unknown.ty());
    if type_fits && unknown.refinements().admit(known) { None } else { Some(false) }
}

fn partly_known_equal(a: &Value, b: &Value) -> Option<bool> {
    let (a_type, b_type) = (a.type_ref(), b.type_ref());
    if a.has_unknown_type() || b.has_unknown_type() {
        return if a_type.conforms_to(b_type) || b_type.conforms_to(a_type) {
            None
        } else {
            Some(false)
        };
    }
    if a_type != b_type {
        return Some(false);
    }
    let same_shape = match (a.kind(), b.kind()) {
        (Kind::Set(_), _) => return None,
        (Kind::Map(a), Kind::Map(b)) => a.same_keys(b),
        _ => a.children().len() == b.children().len(),
    };
    if !same_shape {
        return Some(false);
    }
    let mut answers = a.children().iter().zip(b.children()).map(|(a, b)| a.known_equal(b));
    answers.find(|answer| *answer != Some(true)).unwrap_or(Some(true))
}
