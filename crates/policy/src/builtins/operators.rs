//! Operators and numbers. As in OPA, `0.1 + 0.2` is `0.3`, and the wrong type gives undefined.

use std::collections::BTreeSet;

use regorus::Value;
use wardian_value::Number;

use super::{Function, elements};

/// Each takes two arguments. A policy may call one by its name, or define that name for itself.
pub(super) const OPERATORS: [(&str, Function); 13] = [
    ("plus", |args| value(&number(&args[0])?.checked_add(&number(&args[1])?).ok()?)),
    ("minus", minus),
    ("mul", |args| value(&number(&args[0])?.checked_mul(&number(&args[1])?).ok()?)),
    ("div", |args| value(&number(&args[0])?.checked_div(&number(&args[1])?).ok()?)),
    ("rem", |args| Some(args[0].as_i128().ok()?.checked_rem(args[1].as_i128().ok()?)?.into())),
    ("and", |args| select(args, true)),
    ("or", |args| Some(set(args[0].as_set().ok()?.iter().chain(args[1].as_set().ok()?.iter())))),
    ("equal", |args| Some((args[0] == args[1]).into())),
    ("neq", |args| Some((args[0] != args[1]).into())),
    ("lt", |args| Some((args[0] < args[1]).into())),
    ("lte", |args| Some((args[0] <= args[1]).into())),
    ("gt", |args| Some((args[0] > args[1]).into())),
    ("gte", |args| Some((args[0] >= args[1]).into())),
];

pub(super) const FUNCTIONS: [(&str, u8, Function); 4] = [
    ("set_diff", 2, |args| select(args, false)),
    ("sum", 1, |args| fold(&args[0], 0, |total, next| total.checked_add(next).ok())),
    ("product", 1, |args| fold(&args[0], 1, |total, next| total.checked_mul(next).ok())),
    ("to_number", 1, to_number),
];

fn number(value: &Value) -> Option<Number> {
    let Value::Number(_) = value else { return None };
    value.as_i64().map(Number::from).ok().or_else(|| value.to_string().parse().ok())
}

fn value(number: &Number) -> Option<Value> {
    number.to_i64().map(Value::from).or_else(|| Value::from_json_str(&number.to_string()).ok())
}

fn minus(args: &[Value]) -> Option<Value> {
    select(args, false).or_else(|| value(&number(&args[0])?.checked_sub(&number(&args[1])?).ok()?))
}

/// The members of the first set that are in the second, or those that are not.
fn select(args: &[Value], is_shared: bool) -> Option<Value> {
    let (first, second) = (args[0].as_set().ok()?, args[1].as_set().ok()?);
    Some(set(first.iter().filter(|member| second.contains(member) == is_shared)))
}

fn set<'a>(members: impl Iterator<Item = &'a Value>) -> Value {
    BTreeSet::from_iter(members.cloned()).into()
}

fn fold(all: &Value, start: i64, step: fn(&Number, &Number) -> Option<Number>) -> Option<Value> {
    let mut numbers = elements(all)?.into_iter().map(number);
    value(&numbers.try_fold(Number::from(start), |total, next| step(&total, &next?))?)
}

fn to_number(args: &[Value]) -> Option<Value> {
    match &args[0] {
        Value::Null => Some(0_i64.into()),
        Value::Bool(flag) => Some(i64::from(*flag).into()),
        Value::Number(_) => Some(args[0].clone()),
        Value::String(text) => value(&text.parse().ok()?),
        _ => None,
    }
}
