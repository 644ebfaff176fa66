//! Attributes, indexes and splats.

use wardian_syntax::{Access, Expr, Postfix, PostfixKind, Span, TraversalStep};
use wardian_value::{Kind, Refinements, Type, Value};

use super::{Evaluator, suggest_key};

const BAD_INDEX: &str = "Invalid index";
const BAD_ATTRIBUTE: &str = "Unsupported attribute";

impl Evaluator<'_> {
    pub(super) fn step(&mut self, value: &Value, step: &TraversalStep) -> Value {
        match &step.access {
            Access::Attr(name) => self.attribute(value, name, step.span),
            Access::Index(key) => self.index(value, key, step.span),
        }
    }

    pub(super) fn postfix(&mut self, source: &Expr, steps: &[Postfix]) -> Value {
        let before = self.errors.len();
        let source = self.value(source);
        if self.errors.len() > before
            && matches!(steps, [Postfix { kind: PostfixKind::Splat(_), .. }, ..])
        {
            return Value::dynamic();
        }
        self.steps(source, steps)
    }

    fn steps(&mut self, source: Value, steps: &[Postfix]) -> Value {
        steps.iter().fold(source, |value, step| match &step.kind {
            PostfixKind::Attr(name) => self.attribute(&value, name, step.span),
            PostfixKind::Index(key) => {
                let key = self.value(key);
                self.index(&value, &key, step.span)
            }
            PostfixKind::Splat(each) => self.splat(&value, each, step.span),
        })
    }

    fn attribute(&mut self, value: &Value, name: &str, span: Span) -> Value {
        if let Some(found) = entry(value, name) {
            return found;
        }
        if value.is_null() {
            let detail = || format!("This value is null, so it has no attribute {name:?}.");
            return self.fail("Attempt to get attribute from null value", span, detail);
        }
        let secret = self.is_secret(value);
        let summary = if matches!(value.kind(), Kind::Map(_)) {
            "Missing map element"
        } else {
            BAD_ATTRIBUTE
        };
        self.fail(summary, span, || {
            let hint = || if secret { String::new() } else { suggest_key(name, value) };
            match value.type_ref() {
                Type::Object(_) => format!("This object has no attribute named {name:?}.{}", hint()),
                Type::Map(_) => format!("This map has no element with the key {name:?}.{}", hint()),
                Type::List(_) | Type::Tuple(_) => format!(
                    "A list has no attributes. For one element, write [0].{name}; for all of them, write [*].{name}."
                ),
                Type::Set(_) => format!("A set has no attributes. For those of its elements, write [*].{name}."),
                ty => format!("This value is a {ty}, which has no attributes."),
            }
        })
    }

    fn index(&mut self, collection: &Value, key: &Value, span: Span) -> Value {
        if collection.is_null() {
            return self.fail("Attempt to index null value", span, || {
                "This value is null, so it has no elements.".into()
            });
        }
        if key.is_null() {
            return self.fail(BAD_INDEX, span, || "A key cannot be null.".into());
        }
        let shape = Shape::of(collection);
        if shape == Shape::Dynamic || (!key.is_known() && *key.type_ref() == Type::Dynamic) {
            return Value::dynamic().marked(collection.marks());
        }
        let key_type = match shape {
            Shape::List | Shape::Tuple => Type::Number,
            Shape::Map | Shape::Object => Type::String,
            Shape::Set => {
                let detail = "The elements of a set have no order and no keys. Use a for expression, or tolist().";
                return self.fail(BAD_INDEX, span, || detail.into());
            }
            Shape::Dynamic | Shape::Primitive => {
                let detail =
                    || format!("This value is a {}, which has no elements.", collection.type_ref());
                return self.fail(BAD_INDEX, span, detail);
            }
        };
        let Some(key) = self.require(key, &key_type, BAD_INDEX, "The key", span) else {
            return Value::dynamic();
        };
        let found = match key.kind() {
            _ if shape == Shape::Object && !collection.is_known() => {
                Some(any_element(collection, shape))
            }
            Kind::String(name) => entry(collection, name),
            Kind::Number(position) => {
                element(collection, position.to_i64().and_then(|at| at.try_into().ok()))
            }
            _ => Some(any_element(collection, shape)),
        };
        match found {
            Some(found) if shape == Shape::Object => found,
            Some(found) => found.marked(key.marks()),
            None => {
                let secret = self.is_secret(collection) || key.marks().is_hidden();
                self.fail(BAD_INDEX, span, || no_such_element(collection, &key, secret))
            }
        }
    }

    fn splat(&mut self, source: &Value, each: &[Postfix], span: Span) -> Value {
        let shape = Shape::of(source);
        let is_sequence = matches!(shape, Shape::List | Shape::Set | Shape::Tuple);
        let result = self.inside(source.marks(), |evaluator| match source.kind() {
            Kind::Null(_) if is_sequence => {
                let detail = "[*] cannot be applied to a list, set or tuple that is null.";
                evaluator.fail("Splat of null value", span, || detail.into())
            }
            Kind::Null(_) => Value::tuple(Vec::new()),
            Kind::Unknown(_) if shape == Shape::Dynamic => Value::dynamic(),
            Kind::Unknown(_) if is_sequence => {
                let (min_length, max_length) = source.length_bounds().unwrap_or((0, None));
                let refinements = Refinements { min_length, max_length, ..Refinements::not_null() };
                Value::refined(evaluator.splat_type(source.type_ref(), each), refinements)
            }
            _ if is_sequence => evaluator.splat_elements(source, each, span),
            _ => {
                let result =
                    evaluator.splat_elements(&Value::tuple(vec![source.clone()]), each, span);
                // A value that turns out null will give no element at all.
                if source.is_never_null() { result } else { Value::dynamic() }
            }
        });
        result.marked(source.marks())
    }

    fn splat_elements(&mut self, source: &Value, each: &[Postfix], span: Span) -> Value {
        let elements = source.children();
        if !self.may_step(elements.len(), span) {
            return Value::dynamic();
        }
        let results: Option<Vec<_>> = elements
            .iter()
            .map(|element| self.checked(|evaluator| evaluator.steps(element.clone(), each)))
            .collect();
        let Some(results) = results else {
            return Value::unknown(
                self.quietly(|evaluator| evaluator.splat_type(source.type_ref(), each)),
            );
        };
        match results.first().map(Value::type_ref) {
            _ if Shape::of(source) == Shape::Tuple => Value::tuple(results),
            None => Value::sequence(self.splat_type(source.type_ref(), each), results),
            Some(ty) if results.iter().all(|result| result.type_ref() == ty) => {
                Value::list(ty.clone(), results)
            }
            Some(_) => self.fail("Invalid nested splat expressions", span, || {
                "The results differ in type, so they cannot form a list. Use a for expression."
                    .into()
            }),
        }
    }

    fn splat_type(&mut self, source: &Type, each: &[Postfix]) -> Type {
        let mut result = |element: &Type| self.steps(Value::unknown(element.clone()), each).ty();
        match source.element() {
            Some(element) => Type::list(result(element)),
            None => Type::tuple(source.children().iter().map(result)),
        }
    }
}

/// The outermost level of a value's type. The whole type of a large object is costly to build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Dynamic,
    Primitive,
    List,
    Set,
    Tuple,
    Map,
    Object,
}

impl Shape {
    pub fn of(value: &Value) -> Shape {
        match value.kind() {
            Kind::Tuple(_) => Shape::Tuple,
            Kind::Object(_) => Shape::Object,
            _ => match value.type_ref() {
                Type::Dynamic => Shape::Dynamic,
                Type::Bool | Type::Number | Type::String => Shape::Primitive,
                Type::List(_) => Shape::List,
                Type::Set(_) => Shape::Set,
                Type::Tuple(_) => Shape::Tuple,
                Type::Map(_) => Shape::Map,
                Type::Object(_) => Shape::Object,
            },
        }
    }
}

fn entry(value: &Value, name: &str) -> Option<Value> {
    let found = match value.kind() {
        Kind::Unknown(unknown) => match unknown.ty() {
            Type::Dynamic => Value::dynamic(),
            Type::Map(element) => Value::unknown(Type::clone(element)),
            ty => Value::unknown(ty.attributes()?.get(name)?.clone()),
        },
        _ => value.get(name)?.clone(),
    };
    Some(found.marked(value.marks()))
}

/// `position` is absent for a number that is no position at all.
fn element(sequence: &Value, position: Option<usize>) -> Option<Value> {
    let found = match sequence.kind() {
        Kind::Unknown(unknown) => Value::unknown(
            unknown.ty().element().or_else(|| unknown.ty().children().get(position?))?.clone(),
        ),
        _ => sequence.children().get(position?)?.clone(),
    };
    Some(found.marked(sequence.marks()))
}

/// What an unknown key selects.
fn any_element(collection: &Value, shape: Shape) -> Value {
    let ty = matches!(shape, Shape::List | Shape::Map)
        .then(|| collection.type_ref().element().cloned())
        .flatten();
    Value::unknown(ty.unwrap_or(Type::Dynamic)).marked(collection.marks())
}

fn no_such_element(collection: &Value, key: &Value, secret: bool) -> String {
    match key.kind() {
        Kind::String(name) if !secret => {
            format!(
                "This collection has no element with the key {name:?}.{}",
                suggest_key(name, collection)
            )
        }
        Kind::Number(position) if !secret => match collection.known_length().unwrap_or(0) {
            _ if !position.is_integer() => {
                format!("An index must be a whole number, and {position} is not.")
            }
            _ if position.is_sign_negative() => {
                "An index cannot be negative. The first element is at 0.".into()
            }
            0 => format!("There is no element at index {position}: the collection is empty."),
            length => format!(
                "There is no element at index {position}: the last one is at {}.",
                length - 1
            ),
        },
        _ => "This collection has no element with the given key.".into(),
    }
}
