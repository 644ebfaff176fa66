//! Explicit conversions, and the functions that add, test and remove marks.

use wardian_value::{Marks, Type, Value, convert, convertible};

use crate::call::{Call, Fault, Outcome};
use crate::function::{Shape, convert_argument};

pub fn to(call: &Call, shape: Shape) -> Outcome {
    let (value, ty) = (&call.args[0], shape.ty());
    if !value.is_known() && convertible(value.type_ref(), ty) {
        // Terraform forgets the element type here, and so accepts more until apply.
        return Ok(Value::unknown(ty.clone()).marked(value.marks()));
    }
    match value.as_str().filter(|_| ty.is_primitive()) {
        Some(text) => convert(value, ty).map_err(|error| {
            Fault::at(0, format!("cannot convert the string: {error}")).quoting(text)
        }),
        None => convert_argument(0, value, ty),
    }
}

pub fn sensitive(call: &Call) -> Outcome {
    Ok(call.args[0].clone().marked(Marks::SENSITIVE))
}

pub fn nonsensitive(call: &Call) -> Outcome {
    let value = &call.args[0];
    Ok(value.unmarked().marked(value.marks().without(Marks::HIDDEN)))
}

pub fn issensitive(call: &Call) -> Outcome {
    let value = &call.args[0];
    let is_sensitive = value.marks().contains(Marks::SENSITIVE);
    // An unknown value may yet turn out to be sensitive.
    Ok(if is_sensitive || value.is_known() {
        Value::bool(is_sensitive)
    } else {
        Value::unknown(Type::Bool)
    })
}

pub fn ephemeralasnull(call: &Call) -> Outcome {
    Ok(without_ephemeral(&call.args[0]))
}

fn without_ephemeral(value: &Value) -> Value {
    if value.marks().contains(Marks::EPHEMERAL) {
        Value::null(value.ty()).marked(value.marks().without(Marks::EPHEMERAL))
    } else if value.deep_marks().contains(Marks::EPHEMERAL) {
        value.map_children(without_ephemeral)
    } else {
        value.clone()
    }
}
