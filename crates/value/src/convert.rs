//! Converting a value to a type.

use crate::unify::{common_element, unify_all};
use crate::{
    Fields, Kind, Number, NumberError, PathError, Refinements, Step, Type, Value, convertible,
    unify,
};

/// Converts `value` to `wanted`, keeping its marks. Where `wanted` is dynamic, the value decides the type.
pub fn convert(value: &Value, wanted: &Type) -> Result<Value, PathError> {
    if matches!(wanted, Type::Dynamic) || has_type(value, wanted) {
        return Ok(value.clone());
    }
    match convert_unmarked(value, wanted) {
        Ok(converted) => Ok(converted.marked(value.marks())),
        Err(error) => Err(conceal(value, error)),
    }
}

/// Whether `value` has exactly the type `ty`, without building the type of a tuple or object.
fn has_type(value: &Value, ty: &Type) -> bool {
    let children_match =
        || value.children().iter().zip(ty.children()).all(|(child, ty)| has_type(child, ty));
    match (value.kind(), ty) {
        (Kind::Object(fields), Type::Object(attributes)) => {
            fields.same_keys(attributes) && children_match()
        }
        (Kind::Tuple(elements), Type::Tuple(types)) => {
            elements.len() == types.len() && children_match()
        }
        (Kind::Object(_) | Kind::Tuple(_), _) => false,
        _ => value.type_ref() == ty,
    }
}

/// The keys of a hidden value are part of the secret, so an error may not point inside it.
pub(crate) fn conceal(value: &Value, mut error: PathError) -> PathError {
    if value.marks().is_hidden() {
        error.path.0.clear();
    }
    error
}

fn convert_unmarked(value: &Value, wanted: &Type) -> Result<Value, PathError> {
    match (value.kind(), wanted) {
        (Kind::Null(ty), _) if convertible(ty, wanted) => Ok(Value::null(resolve(ty, wanted))),
        (Kind::Unknown(unknown), _) if convertible(unknown.ty(), wanted) => {
            Ok(convert_unknown(value, wanted))
        }
        (Kind::List(_) | Kind::Set(_) | Kind::Map(_), _)
            if value.type_ref().conforms_to(wanted) =>
        {
            Ok(value.clone())
        }
        (Kind::Bool(value), Type::String) => {
            Ok(Value::string(if *value { "true" } else { "false" }))
        }
        (Kind::Number(number), Type::String) => {
            Ok(Value::string(smol_str::format_smolstr!("{number}")))
        }
        (Kind::String(text), Type::Number) => {
            text.parse::<Number>().map(Value::number).map_err(|error| match error {
                NumberError::Syntax => mismatch(&Type::String, wanted),
                error => PathError::new(error.to_string()),
            })
        }
        (Kind::String(text), Type::Bool) => match text.as_str() {
            "true" | "1" => Ok(Value::bool(true)),
            "false" | "0" => Ok(Value::bool(false)),
            _ => Err(PathError::new(
                r#"a bool is required, and only "true" and "false" convert to one"#,
            )),
        },
        (Kind::Set(_), Type::List(_))
            if value.known_length().is_none() && convertible(value.type_ref(), wanted) =>
        {
            Ok(Value::unknown(resolve(value.type_ref(), wanted)))
        }
        (
            Kind::List(_) | Kind::Set(_) | Kind::Tuple(_),
            Type::List(element) | Type::Set(element),
        )
        | (Kind::Map(_) | Kind::Object(_), Type::Map(element)) => {
            to_collection(value, wanted, element)
        }
        (Kind::Tuple(elements), Type::Tuple(types)) if elements.len() == types.len() => {
            convert_children(value, |position| &types[position]).map(Value::tuple)
        }
        (Kind::Map(fields) | Kind::Object(fields), Type::Object(attributes)) => {
            to_object(fields, attributes)
        }
        _ => Err(mismatch(value.type_ref(), wanted)),
    }
}

fn convert_unknown(value: &Value, wanted: &Type) -> Value {
    let (min_length, max_length) = value.length_bounds().unwrap_or((0, None));
    // Elements may coalesce in a set.
    let min_length = if matches!(wanted, Type::Set(_)) { min_length.min(1) } else { min_length };
    let refinements = Refinements {
        not_null: value.is_never_null(),
        min_length,
        max_length,
        ..Default::default()
    };
    Value::refined(resolve(value.type_ref(), wanted), refinements)
}

/// `wanted`, with its dynamic parts filled in from `given`.
fn resolve(given: &Type, wanted: &Type) -> Type {
    if *given == Type::Dynamic || !wanted.has_dynamic() || given == wanted {
        return wanted.clone();
    }
    let element =
        |wanted: &Type| resolve(&unify(given.children()).unwrap_or(Type::Dynamic), wanted);
    let or_wanted =
        |given: Option<&Type>, wanted: &Type| resolve(given.unwrap_or(&Type::Dynamic), wanted);
    match wanted {
        Type::List(wanted) => Type::list(element(wanted)),
        Type::Set(wanted) => Type::set(element(wanted)),
        Type::Map(wanted) => Type::map(element(wanted)),
        Type::Tuple(types) => Type::tuple(
            types.iter().enumerate().map(|(i, ty)| or_wanted(given.children().get(i), ty)),
        ),
        Type::Object(attributes) => Type::from(attributes.map(|name, ty| {
            or_wanted(given.element().or_else(|| given.attributes()?.get(name)), ty)
        })),
        _ => given.clone(),
    }
}

fn convert_children<'a>(
    value: &Value,
    wanted: impl Fn(usize) -> &'a Type,
) -> Result<Vec<Value>, PathError> {
    let mut converted = Vec::with_capacity(value.children().len());
    for (position, child) in value.children().iter().enumerate() {
        converted.push(
            convert(child, wanted(position))
                .map_err(|error| error.within(value.child_step(position)))?,
        );
    }
    Ok(converted)
}

fn to_collection(value: &Value, wanted: &Type, element: &Type) -> Result<Value, PathError> {
    let is_structure = matches!(value.kind(), Kind::Tuple(_) | Kind::Object(_));
    if !is_structure && !convertible(value.type_ref(), wanted) {
        return Err(mismatch(value.type_ref(), wanted));
    }
    let (ty, children) = match element {
        _ if !element.has_dynamic() => (wanted.clone(), convert_children(value, |_| element)?),
        Type::Dynamic if !is_structure => {
            (resolve(value.type_ref(), wanted), value.children().to_vec())
        }
        _ => {
            let (element, children) = to_common_type(value, wanted, element)?;
            (resolve(&Type::list(element), wanted), children)
        }
    };
    Ok(match value.fields() {
        Some(fields) => Value::table(ty, Fields::with_keys(fields.keys().clone(), children)),
        None => Value::sequence(ty, children),
    })
}

/// Converts the children to `element`, which is partly dynamic, and then to one type.
fn to_common_type(
    value: &Value,
    wanted: &Type,
    element: &Type,
) -> Result<(Type, Vec<Value>), PathError> {
    let differ =
        || PathError::new(format!("all {} elements must have the same type", wanted.keyword()));
    let mut element = match element {
        Type::Dynamic => common_element(value.type_ref()).ok_or_else(differ)?,
        element => element.clone(),
    };
    let mut children = convert_children(value, |_| &element)?;
    if element.has_dynamic() && !children.is_empty() {
        let typed = |children: &[Value]| {
            let types = children.iter().map(Value::type_ref).filter(|ty| **ty != Type::Dynamic);
            if types.clone().next().is_none() { Some(Type::Dynamic) } else { unify_all(types) }
        };
        element = typed(&children).ok_or_else(differ)?;
        children =
            children.iter().map(|child| convert(child, &element)).collect::<Result<_, _>>()?;
        element = typed(&children).ok_or_else(differ)?;
        if !children.iter().all(|child| has_type(child, &element)) {
            return Err(differ());
        }
    }
    Ok((element, children))
}

fn to_object(fields: &Fields<Value>, attributes: &Fields<Type>) -> Result<Value, PathError> {
    let converted = attributes.try_map(|name, ty| match fields.get(name) {
        Some(field) => convert(field, ty).map_err(|error| error.within(Step::Attr(name.clone()))),
        None => Err(missing_attributes(fields, attributes)),
    });
    converted.map(Value::object)
}

fn missing_attributes<T>(given: &Fields<T>, wanted: &Fields<Type>) -> PathError {
    let missing: Vec<_> = wanted
        .keys()
        .iter()
        .filter(|name| given.get(name).is_none())
        .map(|n| format!("{n:?}"))
        .collect();
    PathError::new(match &*missing {
        [most @ .., last] if !most.is_empty() => {
            format!("attributes {} and {last} are required", most.join(", "))
        }
        _ => format!("attribute {} is required", missing.concat()),
    })
}

fn mismatch(given: &Type, wanted: &Type) -> PathError {
    PathError::new(match (given, wanted) {
        (Type::String, Type::Number) => "a number is required".to_owned(),
        (Type::Tuple(given), Type::Tuple(wanted)) if given.len() != wanted.len() => {
            format!("a tuple of {} elements is required, but have {}", wanted.len(), given.len())
        }
        (Type::Object(given), Type::Object(wanted))
            if wanted.keys().iter().any(|name| given.get(name).is_none()) =>
        {
            return missing_attributes(given, wanted);
        }
        _ => format!("{wanted} required, but have {given}")
            .replace("of dynamic required", "of any single type required"),
    })
}

/// Checks that `value` already has the type `wanted`, whose dynamic parts accept anything.
pub fn conforms(value: &Value, wanted: &Type) -> Result<(), PathError> {
    let same_shape = match (value.kind(), wanted) {
        (_, Type::Dynamic) => return Ok(()),
        (Kind::Object(fields), Type::Object(attributes)) if !fields.same_keys(attributes) => {
            return Err(match fields.keys().iter().find(|name| attributes.get(name).is_none()) {
                Some(_) if value.marks().is_hidden() => {
                    PathError::new("the object has an unsupported attribute")
                }
                Some(name) => PathError::new(format!("unsupported attribute {name:?}")),
                None => missing_attributes(fields, attributes),
            });
        }
        (Kind::Object(_), Type::Object(_)) => true,
        (Kind::Tuple(elements), Type::Tuple(types)) => elements.len() == types.len(),
        _ if value.type_ref().conforms_to(wanted) => return Ok(()),
        _ => false,
    };
    if !same_shape {
        return Err(mismatch(value.type_ref(), wanted));
    }
    value.children().iter().zip(wanted.children()).enumerate().try_for_each(
        |(position, (child, ty))| {
            conforms(child, ty)
                .map_err(|error| conceal(value, error.within(value.child_step(position))))
        },
    )
}
