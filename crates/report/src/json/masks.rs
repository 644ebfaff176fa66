//! A planned value as three parallel shapes: what is known, what is not, and what is sensitive.

use wardian_value::{Kind, Marks, Type, Value};

use super::writer::Json;

/// Unknown attributes are left out. Unknown elements are null, so that the rest keep their places.
pub(super) fn known(json: &mut Json, value: &Value) {
    match (value.elements(), value.fields()) {
        (Some(items), _) if !value.is_wholly_known() => json.list(items, known),
        (_, Some(fields)) if !value.is_wholly_known() => {
            json.map(fields.iter().filter(|(_, value)| value.is_known()), known);
        }
        _ => json.value(value),
    }
}

pub(super) fn unknown(json: &mut Json, value: &Value) {
    mask(json, value, &|value| (!value.is_known()).then_some(Flat::True));
}

pub(super) fn sensitive(json: &mut Json, value: &Value) {
    mask(json, value, &|value| match value.kind() {
        _ if value.marks().contains(Marks::SENSITIVE) => Some(Flat::True),
        Kind::Unknown(_) => match value.ty() {
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => Some(Flat::EmptyArray),
            Type::Map(_) | Type::Object(_) => Some(Flat::EmptyObject),
            _ => None,
        },
        _ => None,
    });
}

/// What a mask says of a value that it does not look into.
enum Flat {
    True,
    EmptyArray,
    EmptyObject,
}

/// Anything else that is not a collection is `false` in an array, and left out of an object.
fn mask(json: &mut Json, value: &Value, flat: &dyn Fn(&Value) -> Option<Flat>) {
    let is_listed = |value: &Value| {
        flat(value).is_some() || value.elements().is_some() || value.fields().is_some()
    };
    match (flat(value), value.elements(), value.fields()) {
        (Some(Flat::True), ..) => json.bool(true),
        (Some(Flat::EmptyArray), ..) => json.array(|_| {}),
        (Some(Flat::EmptyObject), ..) => json.object(|_| {}),
        (None, Some(items), _) => json.list(items, |json, item| mask(json, item, flat)),
        (None, _, Some(fields)) => {
            let listed = fields.iter().filter(|(_, value)| is_listed(value));
            json.map(listed, |json, value| mask(json, value, flat));
        }
        (None, None, None) => json.bool(false),
    }
}
