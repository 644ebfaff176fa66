//! JSON to and from the SDK's values. Numbers keep all their digits.

use serde_json::Value as Json;
use wardian_sdk::{Dynamic, Value};

pub use serde_json::Error;

pub fn parse(bytes: &[u8]) -> Result<Value, Error> {
    serde_json::from_slice(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)).map(value)
}

fn value(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(digits) => number(digits.as_str()),
        Json::String(text) => Value::String(text),
        Json::Array(items) => Value::Items(items.into_iter().map(value).collect()),
        Json::Object(fields) => {
            Value::Entries(fields.into_iter().map(|(name, json)| (name, value(json))).collect())
        }
    }
}

/// Spells a number as the host does, so that `1.0`, `1e0` and `1` are equal.
fn number(text: &str) -> Value {
    let digits = match text.parse::<f64>() {
        Ok(float) if !float.is_finite() => return Value::String(text.into()),
        Ok(float) if text.contains(['e', 'E']) => float.to_string(),
        _ if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').into(),
        _ => text.into(),
    };
    digits.parse().map_or(Value::Decimal(digits), Value::Integer)
}

/// The JSON for a wholly known value.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null | Value::Unknown(_) => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Integer(number) => number.to_string(),
        Value::Decimal(digits) => digits.clone(),
        Value::String(text) => quote(text),
        Value::Items(items) | Value::Attributes(items) => array(items, text),
        Value::Entries(fields) => object(fields, text),
        Value::Typed(_, value) => text(value),
    }
}

/// Gives a value the type that `jsondecode` would.
pub fn dynamic(value: Value) -> Dynamic {
    Dynamic { type_json: type_of(&value), value }
}

fn type_of(value: &Value) -> String {
    match value {
        Value::Null | Value::Unknown(_) | Value::Typed(..) => quote("dynamic"),
        Value::Bool(_) => quote("bool"),
        Value::Integer(_) | Value::Decimal(_) => quote("number"),
        Value::String(_) => quote("string"),
        Value::Items(items) | Value::Attributes(items) => {
            format!("[\"tuple\",{}]", array(items, type_of))
        }
        Value::Entries(fields) => format!("[\"object\",{}]", object(fields, type_of)),
    }
}

fn quote(text: &str) -> String {
    Json::from(text).to_string()
}

fn array(items: &[Value], each: fn(&Value) -> String) -> String {
    format!("[{}]", items.iter().map(each).collect::<Vec<_>>().join(","))
}

fn object<'a>(
    fields: impl IntoIterator<Item = (&'a String, &'a Value)>,
    each: fn(&Value) -> String,
) -> String {
    let fields = fields.into_iter().map(|(name, value)| format!("{}:{}", quote(name), each(value)));
    format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
}
