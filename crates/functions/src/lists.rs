//! Functions that build lists and tuples.

use foldhash::HashSet;
use wardian_value::{Marks, Refinements, Type, Value, unify};

use crate::call::{Call, Fault, Outcome, string_list};
use crate::function::convert_argument;

/// The most elements that a function puts in one result, where it can make more than it was given.
pub const MAX_ELEMENTS: usize = 1 << 22;

pub fn check_element_count(count: usize) -> Outcome<()> {
    if count > MAX_ELEMENTS {
        return Err(Fault::new(format!(
            "the result would exceed the limit of {MAX_ELEMENTS} elements"
        )));
    }
    Ok(())
}

pub fn is_sequence(ty: &Type) -> bool {
    matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_))
}

/// `elements` as a tuple if `original` is one, and otherwise as a list of its element type.
fn like(original: &Value, elements: Vec<Value>) -> Value {
    let result = match original.kind() {
        wardian_value::Kind::Tuple(_) => Value::tuple(elements),
        _ => Value::list(original.type_ref().element().cloned().unwrap_or(Type::Dynamic), elements),
    };
    result.marked(original.marks())
}

pub fn chunklist(call: &Call) -> Outcome {
    let list = &call.args[0];
    let size = Some(call.count(1)?).filter(|&size| size > 0).unwrap_or(usize::MAX);
    let chunks =
        call.elements(0)?.chunks(size).map(|chunk| Value::sequence(list.ty(), chunk.to_vec()));
    Ok(Value::list(list.ty(), chunks.collect()).marked(list.marks()))
}

pub fn chunklist_type(args: &[Value]) -> Outcome<Type> {
    Ok(Type::list(args[0].ty()))
}

pub fn compact(call: &Call) -> Outcome {
    let kept = call
        .elements(0)?
        .iter()
        .filter(|element| element.as_str().is_some_and(|text| !text.is_empty()));
    Ok(like(&call.args[0], kept.cloned().collect()))
}

pub fn distinct(call: &Call) -> Outcome {
    let mut seen = HashSet::default();
    Ok(like(
        &call.args[0],
        call.elements(0)?.iter().filter(|element| seen.insert(*element)).cloned().collect(),
    ))
}

/// The list type that all arguments convert to, if they are all lists and there is one.
fn common_list(args: &[Value]) -> Option<Type> {
    let lists = args.iter().map(|argument| match argument.kind() {
        wardian_value::Kind::Tuple(_) => None,
        _ => Some(argument.ty()).filter(|ty| matches!(ty, Type::List(_))),
    });
    unify(&lists.collect::<Option<Vec<_>>>()?)
}

pub fn concat(call: &Call) -> Outcome {
    check_element_count(call.args.iter().map(|argument| argument.children().len()).sum())?;
    let ty = common_list(call.args).unwrap_or(Type::Dynamic);
    let mut elements = Vec::new();
    for (position, argument) in call.args.iter().enumerate() {
        call.ordered(position)?;
        elements.extend_from_slice(convert_argument(position, argument, &ty)?.children());
    }
    let joined = match ty.has_dynamic() && ty != Type::Dynamic && !elements.is_empty() {
        true => convert_argument(0, &Value::tuple(elements), &ty)?,
        false => Value::sequence(ty, elements),
    };
    Ok(joined.marked(call.marks()))
}

pub fn concat_type(args: &[Value]) -> Outcome<Type> {
    if let Some(ty) = common_list(args) {
        return Ok(ty);
    }
    let mut types = Vec::new();
    for (position, argument) in args.iter().enumerate() {
        match argument.type_ref() {
            Type::Tuple(elements) => types.extend_from_slice(elements),
            Type::List(_) if argument.is_known() => {
                types.extend(argument.children().iter().map(Value::ty))
            }
            Type::List(_) => return Ok(Type::Dynamic),
            other => return Err(Fault::wrong_type(position, "a list or tuple", other)),
        }
    }
    Ok(Type::tuple(types))
}

pub fn flatten(call: &Call) -> Outcome {
    call.elements(0)?;
    let mut flat = Flattened { elements: Vec::new(), marks: Marks::NONE, is_known: true };
    flat.add(&call.args[0])?;
    Ok(if flat.is_known { Value::tuple(flat.elements) } else { Value::dynamic() }
        .marked(flat.marks))
}

struct Flattened {
    elements: Vec<Value>,
    marks: Marks,
    is_known: bool,
}

impl Flattened {
    fn add(&mut self, value: &Value) -> Outcome<()> {
        let may_be_sequence =
            || is_sequence(value.type_ref()) || *value.type_ref() == Type::Dynamic;
        if value.elements().is_none() && (value.is_known() || !may_be_sequence()) {
            self.elements.push(value.clone());
            return check_element_count(self.elements.len());
        }
        self.marks |= value.marks();
        self.is_known &= value.is_known() && value.known_length().is_some();
        value.children().iter().try_for_each(|child| self.add(child))
    }
}

pub fn matchkeys(call: &Call) -> Outcome {
    let ty = key_type(call.args)?;
    let (keys, search) =
        (convert_argument(1, &call.args[1], &ty)?, convert_argument(2, &call.args[2], &ty)?);
    let values = call.elements(0)?;
    if values.len() != keys.children().len() {
        return Err(Fault::at(1, "there must be as many keys as values"));
    }
    let has_work = !search.children().is_empty();
    if has_work && call.args.iter().any(|argument| !argument.is_wholly_known()) {
        return Ok(Value::unknown(call.args[0].ty()));
    }
    let search: HashSet<&Value> = search.children().iter().collect();
    let matched = values.iter().zip(keys.children()).filter(|(_, key)| search.contains(key));
    Ok(like(&call.args[0], matched.map(|(value, _)| value.clone()).collect()))
}

pub fn matchkeys_type(args: &[Value]) -> Outcome<Type> {
    key_type(args).map(|_| args[0].ty())
}

fn key_type(args: &[Value]) -> Outcome<Type> {
    unify(&[args[1].ty(), args[2].ty()])
        .ok_or_else(|| Fault::at(2, "the keys and the search set must have one type"))
}

pub fn reverse(call: &Call) -> Outcome {
    Ok(like(&call.args[0], call.elements(0)?.iter().rev().cloned().collect()))
}

pub fn reverse_type(args: &[Value]) -> Outcome<Type> {
    match args[0].type_ref() {
        Type::Tuple(types) => Ok(Type::tuple(types.iter().rev().cloned())),
        Type::List(element) | Type::Set(element) => Ok(Type::List(element.clone())),
        other => Err(Fault::wrong_type(0, "a list, set or tuple", other)),
    }
}

pub fn slice(call: &Call) -> Outcome {
    let elements = call.ordered(0)?;
    let range = slice_range(call.args)?.unwrap_or_default();
    Ok(like(&call.args[0], elements[range].to_vec()))
}

pub fn slice_type(args: &[Value]) -> Outcome<Type> {
    match (args[0].type_ref(), slice_range(args)?) {
        (list @ Type::List(_), _) => Ok(list.clone()),
        (Type::Tuple(types), range) => {
            Ok(range.map_or(Type::Dynamic, |range| Type::tuple(types[range].to_vec())))
        }
        (other, _) => Err(Fault::wrong_type(0, "a list or tuple", other)),
    }
}

/// Checks whichever ends are known, and gives the range if both are.
fn slice_range(args: &[Value]) -> Outcome<Option<std::ops::Range<usize>>> {
    let length = args[0].known_length().unwrap_or(usize::MAX);
    let index = |position: usize| {
        let checked = |number: &wardian_value::Number| {
            let index = number
                .to_i64()
                .and_then(|index| usize::try_from(index).ok())
                .filter(|&index| index <= length);
            index.ok_or_else(|| {
                Fault::at(
                    position,
                    "the index must be a whole number from 0 to the length of the list",
                )
            })
        };
        args[position].as_number().map(checked).transpose()
    };
    match index(1)?.zip(index(2)?) {
        Some((start, end)) if start > end => {
            Err(Fault::at(1, "the start must not be after the end"))
        }
        ends => Ok(ends.map(|(start, end)| start..end)),
    }
}

pub fn sort(call: &Call) -> Outcome {
    let list = &call.args[0];
    if !list.is_wholly_known() {
        let (min_length, max_length) = list.length_bounds().unwrap_or((0, None));
        return Ok(Value::refined(
            list.ty(),
            Refinements { min_length, max_length, ..Refinements::not_null() },
        ));
    }
    let mut strings = call.strings(0)?;
    strings.sort_unstable();
    Ok(string_list(strings))
}
