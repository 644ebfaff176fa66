//! Functions that ask something of a collection, or pick from it, without copying it.

use wardian_value::{Bound, Kind, Number, Refinements, Type, Value, unify};

use crate::call::{Call, Fault, Outcome};
use crate::function::convert_argument;
use crate::graphemes;

pub fn length(call: &Call) -> Outcome {
    let value = &call.args[0];
    let (min, max) = match (value.length_bounds(), value.as_str(), value.refinements()) {
        (Some(bounds), ..) => bounds,
        (_, Some(text), _) => {
            let count = graphemes::count(text);
            (count, Some(count))
        }
        (.., Some(_)) if *value.type_ref() == Type::Dynamic => {
            return Ok(Value::unknown(Type::Number).marked(value.marks()));
        }
        (.., Some(known)) if *value.type_ref() == Type::String => {
            (graphemes::count(&known.prefix), None)
        }
        _ => return Err(Fault::wrong_type(0, "a string or a collection", value.type_ref())),
    };
    let bound = |count: usize| Bound { value: count.into(), inclusive: true };
    let length = match max {
        Some(max) if max == min => Value::number(min),
        _ => Value::refined(
            Type::Number,
            Refinements {
                min: Some(bound(min)),
                max: max.or(value.type_ref().element().map(|_| isize::MAX as usize)).map(bound),
                ..Refinements::not_null()
            },
        ),
    };
    Ok(length.marked(value.marks()))
}

pub fn element(call: &Call) -> Outcome {
    let elements = call.ordered(0)?;
    Ok(elements[wrap(call.number(1)?, elements.len())?].clone().marked(call.marks()))
}

pub fn element_type(args: &[Value]) -> Outcome<Type> {
    match (args[0].type_ref(), args[1].as_number()) {
        (Type::List(element), _) => Ok(Type::clone(element)),
        (Type::Tuple(types), Some(index)) => Ok(types[wrap(index, types.len())?].clone()),
        (Type::Tuple(_), None) => Ok(Type::Dynamic),
        (other, _) => Err(Fault::wrong_type(0, "a list or tuple", other)),
    }
}

fn wrap(index: &Number, length: usize) -> Outcome<usize> {
    let index = index.to_i64().ok_or_else(|| Fault::at(1, "the index must be a whole number"))?;
    let position = index
        .checked_rem_euclid(length as i64)
        .ok_or_else(|| Fault::at(0, "the list must not be empty"))?;
    Ok(position as usize)
}

pub fn contains(call: &Call) -> Outcome {
    let (collection, wanted) = (&call.args[0], &call.args[1]);
    let elements = call.elements(0)?;
    if matches!(collection.kind(), Kind::Set(_))
        && collection.is_wholly_known()
        && wanted.is_wholly_known()
    {
        return Ok(Value::bool(collection.has_member(wanted)));
    }
    Ok(any(elements.iter().map(|element| wanted.known_equal(element))))
}

/// True if any answer is, and otherwise unknown if any is.
fn any(answers: impl Iterator<Item = Option<bool>>) -> Value {
    let mut result = Value::bool(false);
    for answer in answers {
        match answer {
            Some(true) => return Value::bool(true),
            Some(false) => {}
            None => result = Value::unknown(Type::Bool),
        }
    }
    result
}

fn truth(value: &Value) -> Option<bool> {
    value.is_known().then(|| value.as_bool() == Some(true))
}

pub fn anytrue(call: &Call) -> Outcome {
    Ok(any(call.elements(0)?.iter().map(truth)))
}

pub fn alltrue(call: &Call) -> Outcome {
    let first_doubt = call.elements(0)?.iter().map(truth).find(|answer| *answer != Some(true));
    Ok(first_doubt.unwrap_or(Some(true)).map_or_else(|| Value::unknown(Type::Bool), Value::bool))
}

pub fn index(call: &Call) -> Outcome {
    for (position, element) in call.ordered(0)?.iter().enumerate() {
        match element.known_equal(&call.args[1]) {
            Some(true) => return Ok(Value::number(position)),
            Some(false) => {}
            None => return Ok(Value::unknown(Type::Number)),
        }
    }
    Err(Fault::at(1, "the list has no such element"))
}

pub fn one(call: &Call) -> Outcome {
    match call.elements(0)? {
        [] => one_type(call.args).map(Value::null),
        [only] => Ok(only.clone()),
        _ if call.args[0].known_length().is_none() => one_type(call.args).map(Value::unknown),
        _ => Err(not_one()),
    }
}

pub fn one_type(args: &[Value]) -> Outcome<Type> {
    match args[0].type_ref() {
        Type::List(element) | Type::Set(element) => Ok(Type::clone(element)),
        Type::Tuple(types) if types.len() <= 1 => {
            Ok(types.first().cloned().unwrap_or(Type::Dynamic))
        }
        _ => Err(not_one()),
    }
}

fn not_one() -> Fault {
    Fault::at(0, "a list, set or tuple with zero or one elements is required")
}

pub fn coalesce(call: &Call) -> Outcome {
    let types: Vec<_> = call.args.iter().map(Value::ty).collect();
    let ty = unify(&types).ok_or_else(|| Fault::new("all arguments must have the same type"))?;
    for (position, argument) in call.args.iter().enumerate() {
        let value = convert_argument(position, argument, &ty)?;
        if !value.is_known() {
            return Ok(Value::unknown(ty));
        }
        if !value.is_null() && value.as_str() != Some("") {
            return Ok(value);
        }
    }
    Err(Fault::new("every argument is null or an empty string"))
}

pub fn coalescelist(call: &Call) -> Outcome {
    for (position, argument) in
        call.args.iter().enumerate().take_while(|(_, argument)| argument.is_known())
    {
        if !matches!(argument.type_ref(), Type::List(_) | Type::Tuple(_)) {
            return Err(Fault::wrong_type(position, "a list or tuple", argument.type_ref()));
        }
    }
    match call.args.iter().find(|argument| !argument.is_known() || !argument.children().is_empty())
    {
        Some(found) if found.is_known() => Ok(found.clone()),
        Some(_) => Ok(Value::dynamic()),
        None => Err(Fault::new("every argument is null or empty")),
    }
}
