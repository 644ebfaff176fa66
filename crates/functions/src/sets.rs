//! Operations on sets.

use foldhash::HashSet;
use wardian_value::{Type, Value, unify};

use crate::call::{Call, Fault, Outcome};
use crate::function::{Shape, convert_argument};
use crate::lists::{check_element_count, is_sequence};

pub fn common_type(args: &[Value]) -> Outcome<Type> {
    // `[]` says nothing of the element type.
    let is_typed =
        |set: &&Value| set.type_ref() != Shape::Set.ty() || set.known_length() != Some(0);
    let elements: Vec<_> =
        args.iter().filter(is_typed).filter_map(|set| set.type_ref().element().cloned()).collect();
    if elements.is_empty() {
        return Ok(Shape::Set.ty().clone());
    }
    unify(&elements)
        .map(Type::set)
        .ok_or_else(|| Fault::new("the sets must have compatible element types"))
}

/// The arguments converted to their common type.
fn aligned(call: &Call) -> Outcome<Vec<Value>> {
    let ty = common_type(call.args)?;
    call.args
        .iter()
        .enumerate()
        .map(|(position, set)| convert_argument(position, set, &ty))
        .collect()
}

pub fn setunion(call: &Call) -> Outcome {
    let members = aligned(call)?.iter().flat_map(Value::children).cloned().collect();
    convert_argument(0, &Value::tuple(members), &common_type(call.args)?)
}

pub fn setintersection(call: &Call) -> Outcome {
    filter_first(call, true)
}

pub fn setsubtract(call: &Call) -> Outcome {
    filter_first(call, false)
}

/// The members of the first set that are in all the others, or in none.
fn filter_first(call: &Call, keep_shared: bool) -> Outcome {
    let sets = aligned(call)?;
    let mut members = sets[0].children().to_vec();
    for other in &sets[1..] {
        let other: HashSet<&Value> = other.children().iter().collect();
        members.retain(|member| other.contains(member) == keep_shared);
    }
    Ok(Value::sequence(sets[0].ty(), members))
}

pub fn setproduct(call: &Call) -> Outcome {
    if call.args.iter().any(|argument| *argument.type_ref() == Type::Dynamic) {
        return Ok(Value::dynamic().marked(call.marks()));
    }
    let columns = call.args.iter().enumerate().map(column).collect::<Outcome<Vec<_>>>()?;
    let row = Type::tuple(columns.iter().map(|column| column.type_ref().children()[0].clone()));
    let has_set = call.args.iter().any(|argument| matches!(argument.type_ref(), Type::Set(_)));
    let ty = if has_set { Type::set(row) } else { Type::list(row) };
    if columns.iter().any(|column| !column.is_known() || column.known_length().is_none()) {
        return Ok(Value::unknown(ty).marked(call.marks()));
    }

    let count =
        columns.iter().fold(1usize, |count, column| count.saturating_mul(column.children().len()));
    check_element_count(count.saturating_mul(columns.len()))?;
    let rows = (0..count).map(|mut index| {
        let cells = columns.iter().rev().map(Value::children).map(|column| {
            let cell = column[index % column.len()].clone();
            index /= column.len();
            cell
        });
        let mut cells: Vec<_> = cells.collect();
        cells.reverse();
        Value::tuple(cells)
    });
    Ok(Value::sequence(ty, rows.collect()).marked(call.marks()))
}

/// An argument of `setproduct` as a list or set.
fn column((position, argument): (usize, &Value)) -> Outcome {
    match argument.type_ref() {
        Type::Tuple(types) => {
            let element = if types.is_empty() { Some(Type::Dynamic) } else { unify(types) };
            let element = element
                .ok_or_else(|| Fault::at(position, "all elements must have the same type"))?;
            convert_argument(position, argument, &Type::list(element))
        }
        ty if is_sequence(ty) => Ok(argument.clone()),
        other => Err(Fault::wrong_type(position, "a list or set", other)),
    }
}
