//! Values that are known only after apply, and what can be said of them before.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::{Fields, Kind, Number, Str, Type, Value};

/// One end of the range of an unknown number.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Bound {
    pub value: Number,
    pub inclusive: bool,
}

/// Promises about an unknown value. All but `not_null` hold only if it turns out not to be null.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Refinements {
    pub not_null: bool,
    /// How a string begins.
    pub prefix: Str,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    /// Bounds, both inclusive, on the length of a list, set or map.
    pub min_length: usize,
    pub max_length: Option<usize>,
}

static UNREFINED: Refinements = Refinements {
    not_null: false,
    prefix: Str::new_static(""),
    min: None,
    max: None,
    min_length: 0,
    max_length: None,
};
static NOT_NULL: Refinements = Refinements {
    not_null: true,
    prefix: Str::new_static(""),
    min: None,
    max: None,
    min_length: 0,
    max_length: None,
};

/// The longest list of unknown elements that an unknown list of known length becomes.
const MAX_EXPANDED_LENGTH: usize = 1 << 20;

impl Refinements {
    pub fn not_null() -> Refinements {
        NOT_NULL.clone()
    }

    /// Whether the known `value` could keep these promises.
    pub fn admit(&self, value: &Value) -> bool {
        let within = |bound: &Option<Bound>, number: &Number, inside: Ordering| {
            bound.as_ref().is_none_or(|bound| match number.cmp(&bound.value) {
                Ordering::Equal => bound.inclusive,
                side => side == inside,
            })
        };
        match value.kind() {
            Kind::Null(_) => !self.not_null,
            Kind::String(text) => text.starts_with(self.prefix.as_str()),
            Kind::Number(n) => {
                within(&self.min, n, Ordering::Greater) && within(&self.max, n, Ordering::Less)
            }
            _ => value.length_bounds().is_none_or(|(min, max)| {
                max.is_none_or(|max| max >= self.min_length)
                    && self.max_length.is_none_or(|limit| min <= limit)
            }),
        }
    }
}

#[derive(Clone)]
pub struct Unknown(Repr);

/// The common cases need no allocation.
#[derive(Clone)]
enum Repr {
    Simple { ty: &'static Type, not_null: bool },
    Detailed(Arc<(Type, Refinements)>),
}

impl Unknown {
    fn simple(ty: Type, not_null: bool) -> Unknown {
        let ty = match ty {
            Type::Dynamic => &Type::Dynamic,
            Type::Bool => &Type::Bool,
            Type::Number => &Type::Number,
            Type::String => &Type::String,
            ty => {
                return Unknown(Repr::Detailed(Arc::new((
                    ty,
                    Refinements { not_null, ..Refinements::default() },
                ))));
            }
        };
        Unknown(Repr::Simple { ty, not_null })
    }

    pub fn ty(&self) -> &Type {
        match &self.0 {
            Repr::Simple { ty, .. } => ty,
            Repr::Detailed(detail) => &detail.0,
        }
    }

    pub fn refinements(&self) -> &Refinements {
        match &self.0 {
            Repr::Simple { not_null: false, .. } => &UNREFINED,
            Repr::Simple { not_null: true, .. } => &NOT_NULL,
            Repr::Detailed(detail) => &detail.1,
        }
    }
}

impl Value {
    pub fn unknown(ty: Type) -> Value {
        Value::new(Kind::Unknown(Unknown::simple(ty, false)))
    }

    /// An unknown value of unknown type.
    pub fn dynamic() -> Value {
        Value::unknown(Type::Dynamic)
    }

    /// An unknown value that will not be null. Nothing can be promised of an unknown type.
    pub fn unknown_not_null(ty: Type) -> Value {
        let not_null = ty != Type::Dynamic;
        Value::new(Kind::Unknown(Unknown::simple(ty, not_null)))
    }

    /// An unknown value with those `refinements` that apply to its type, or the known value if
    /// they leave only one.
    pub fn refined(ty: Type, refinements: Refinements) -> Value {
        let Refinements { not_null, prefix, min, max, min_length, max_length } = refinements;
        let none = Refinements { not_null, ..Refinements::default() };
        let kept = match ty {
            Type::Dynamic => return Value::dynamic(),
            Type::String => Refinements { prefix, ..none },
            Type::Number => Refinements { min, max, ..none },
            Type::List(_) | Type::Set(_) | Type::Map(_) => {
                Refinements { min_length, max_length, ..none }
            }
            Type::Bool | Type::Tuple(_) | Type::Object(_) => none,
        };
        if kept == UNREFINED || kept == NOT_NULL {
            return Value::new(Kind::Unknown(Unknown::simple(ty, not_null)));
        }
        only_candidate(&ty, &kept).unwrap_or_else(|| {
            Value::new(Kind::Unknown(Unknown(Repr::Detailed(Arc::new((ty, kept))))))
        })
    }

    /// What is promised of this value, if it is unknown.
    pub fn refinements(&self) -> Option<&Refinements> {
        match self.kind() {
            Kind::Unknown(unknown) => Some(unknown.refinements()),
            _ => None,
        }
    }

    /// Whether the value is not null now and cannot turn out to be.
    pub fn is_never_null(&self) -> bool {
        self.refinements().map_or(!self.is_null(), |refinements| refinements.not_null)
    }

    /// The fewest and most elements that a collection, tuple or object, known or not, may end up with.
    pub fn length_bounds(&self) -> Option<(usize, Option<usize>)> {
        let exactly = |length| Some((length, Some(length)));
        match self.kind() {
            // Unknown members may turn out equal to others.
            Kind::Set(members) if !self.is_wholly_known() => Some((1, Some(members.len()))),
            Kind::List(elements) | Kind::Set(elements) | Kind::Tuple(elements) => {
                exactly(elements.len())
            }
            Kind::Map(fields) | Kind::Object(fields) => exactly(fields.len()),
            Kind::Unknown(unknown) => match unknown.ty() {
                ty @ (Type::Tuple(_) | Type::Object(_)) => exactly(ty.children().len()),
                ty => ty
                    .element()
                    .map(|_| (unknown.refinements().min_length, unknown.refinements().max_length)),
            },
            _ => None,
        }
    }

    /// The number of elements, if that is certain.
    pub fn known_length(&self) -> Option<usize> {
        self.length_bounds().and_then(|(min, max)| (max == Some(min)).then_some(min))
    }

    /// Replaces each unknown, at any depth, with a null of its type.
    pub fn unknown_as_null(&self) -> Value {
        match self.kind() {
            _ if self.is_wholly_known() => self.clone(),
            Kind::Unknown(unknown) => Value::null(unknown.ty().clone()).marked(self.marks()),
            _ => self.map_children(Value::unknown_as_null),
        }
    }
}

fn only_candidate(ty: &Type, refinements: &Refinements) -> Option<Value> {
    if !refinements.not_null {
        return None;
    }
    if let (Some(min), Some(max)) = (&refinements.min, &refinements.max) {
        return (min == max && min.inclusive).then(|| Value::number(min.value.clone()));
    }
    let length = refinements.max_length.filter(|&max| max == refinements.min_length)?;
    let element = ty.element()?.clone();
    let elements = || vec![Value::unknown(element.clone()); length];
    match ty {
        Type::List(_) if length <= MAX_EXPANDED_LENGTH => {
            Some(Value::list(element.clone(), elements()))
        }
        Type::Set(_) if length <= 1 => Some(Value::set(element.clone(), elements())),
        Type::Map(_) if length == 0 => Some(Value::map(element, Fields::default())),
        _ => None,
    }
}
