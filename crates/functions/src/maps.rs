//! Functions of maps and objects.

use std::collections::BTreeMap;

use wardian_value::{Fields, Kind, Str, Type, Value};

use crate::call::{Call, Fault, Outcome, string_list};
use crate::function::{Shape, convert_argument};

fn not_a_map(position: usize, ty: &Type) -> Fault {
    Fault::wrong_type(position, "a map or object", ty)
}

pub fn keys(call: &Call) -> Outcome {
    let map = &call.args[0];
    let names = |keys: &[Str]| keys.iter().cloned().map(Value::string).collect();
    let keys = match (map.kind(), map.type_ref()) {
        (Kind::Map(fields), _) => {
            Value::sequence(Shape::Strings.ty().clone(), names(fields.keys()))
        }
        (_, Type::Object(attributes)) => Value::tuple(names(attributes.keys())),
        (_, Type::Map(_)) => Value::unknown(Shape::Strings.ty().clone()),
        (_, Type::Dynamic) => Value::dynamic(),
        (_, other) => return Err(not_a_map(0, other)),
    };
    Ok(keys.marked(map.marks()))
}

pub fn values(call: &Call) -> Outcome {
    let values = call.fields(0)?.values().to_vec();
    let ty = if matches!(call.args[0].kind(), Kind::Map(_)) {
        values_type(call.args)?
    } else {
        Type::Dynamic
    };
    Ok(Value::sequence(ty, values).marked(call.marks()))
}

pub fn values_type(args: &[Value]) -> Outcome<Type> {
    match args[0].type_ref() {
        Type::Map(element) => Ok(Type::List(element.clone())),
        Type::Object(attributes) => Ok(Type::tuple(attributes.values().to_vec())),
        other => Err(not_a_map(0, other)),
    }
}

pub fn lookup(call: &Call) -> Outcome {
    let (map, key) = (&call.args[0], call.str(1)?);
    let found = call.fields(0)?.get(key);
    let default = match (call.args.get(2), map.kind()) {
        (Some(default), Kind::Map(table)) => {
            Some(convert_argument(2, default, &table.ty().children()[0])?)
        }
        (default, _) => default.cloned(),
    };
    Ok(found.cloned().or(default).ok_or_else(|| no_such_key(key))?.marked(map.marks()))
}

pub fn lookup_type(args: &[Value]) -> Outcome<Type> {
    match (args[0].type_ref(), args[1].as_str(), args.get(2)) {
        (Type::Map(element), _, default) => {
            default.map(|default| convert_argument(2, default, element)).transpose()?;
            Ok(Type::clone(element))
        }
        (Type::Object(attributes), Some(key), default) => attributes
            .get(key)
            .or(default.map(Value::type_ref))
            .cloned()
            .ok_or_else(|| no_such_key(key)),
        (Type::Object(_), None, _) => Ok(Type::Dynamic),
        (other, ..) => Err(not_a_map(0, other)),
    }
}

fn no_such_key(key: &str) -> Fault {
    Fault::at(1, "no default was given, and the map has no such key").quoting(key)
}

/// The type of the arguments, if they all have the same map type.
fn common_map(args: &[Value]) -> Option<&Type> {
    let map_type = |value| match Value::kind(value) {
        Kind::Object(_) => None,
        _ => Some(value.type_ref()).filter(|ty| matches!(ty, Type::Map(_))),
    };
    map_type(args.first()?)
        .filter(|&first| args.iter().all(|argument| map_type(argument) == Some(first)))
}

pub fn merge(call: &Call) -> Outcome {
    let mut entries =
        Vec::with_capacity(call.args.iter().map(|argument| argument.children().len()).sum());
    for (position, argument) in call.args.iter().enumerate() {
        match argument.kind() {
            Kind::Null(Type::Dynamic | Type::Map(_) | Type::Object(_)) => {}
            _ => entries.extend(
                call.fields(position)?.iter().map(|(key, value)| (key.clone(), value.clone())),
            ),
        }
    }
    let ty = common_map(call.args).cloned().unwrap_or(Type::Dynamic);
    // A null adds nothing, so a sensitive variable that is left unset keeps nothing secret.
    let marks = call.args.iter().filter(|it| !it.is_null()).map(Value::marks).collect();
    Ok(Value::table(ty, entries.into_iter().collect()).marked(marks))
}

pub fn merge_type(args: &[Value]) -> Outcome<Type> {
    if let Some(ty) = common_map(args) {
        return Ok(ty.clone());
    }
    let mut attributes = Some(Vec::new());
    for (position, argument) in args.iter().enumerate() {
        let added = match argument.type_ref() {
            Type::Dynamic => return Ok(Type::Dynamic),
            Type::Map(_) | Type::Object(_) if argument.is_null() => continue,
            Type::Object(types) => Some(Fields::clone(types)),
            Type::Map(_) => argument.fields().map(|fields| fields.map(|_, value| value.ty())),
            other => return Err(not_a_map(position, other)),
        };
        attributes = attributes.zip(added).map(|(mut attributes, added)| {
            attributes.extend(added.iter().map(|(name, ty)| (name.clone(), ty.clone())));
            attributes
        });
    }
    Ok(attributes.map_or(Type::Dynamic, Type::object))
}

pub fn transpose(call: &Call) -> Outcome {
    let null = || Fault::at(0, "the map and its lists must not contain null");
    let mut inverse: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (key, list) in call.fields(0)? {
        for element in list.elements().ok_or_else(null)? {
            inverse.entry(element.as_str().ok_or_else(null)?).or_default().push(key);
        }
    }
    let fields = inverse.into_iter().map(|(key, keys)| (key.into(), string_list(keys))).collect();
    Ok(Value::table(Shape::StringLists.ty().clone(), fields))
}

pub fn zipmap(call: &Call) -> Outcome {
    let fields = zip(&call.args[0], call.ordered(1)?)?;
    let ty = if matches!(call.args[1].kind(), Kind::List(_)) {
        zipmap_type(call.args)?
    } else {
        Type::Dynamic
    };
    Ok(Value::table(ty, fields).marked(call.marks()))
}

pub fn zipmap_type(args: &[Value]) -> Outcome<Type> {
    match args[1].type_ref() {
        Type::List(element) => Ok(Type::Map(element.clone())),
        Type::Tuple(types) if args[0].is_wholly_known() => Ok(zip(&args[0], types)?.into()),
        Type::Tuple(_) => Ok(Type::Dynamic),
        other => Err(Fault::wrong_type(1, "a list or tuple", other)),
    }
}

fn zip<T: Clone>(keys: &Value, values: &[T]) -> Outcome<Fields<T>> {
    let keys = keys.children();
    if keys.len() != values.len() {
        let counts = format!("have {} and {}", keys.len(), values.len());
        return Err(Fault::at(1, "there must be as many keys as values").because(counts));
    }
    let entries =
        keys.iter().zip(values).map(|(key, value)| Some((key.as_str()?.into(), value.clone())));
    entries.collect::<Option<_>>().ok_or_else(|| Fault::at(0, "a key must not be null"))
}
