//! The functions of the built-in `terraform` provider, which turn values into source text and back.

use std::fmt::Write;

use wardian_addr::Quoted;
use wardian_functions::CallError;
use wardian_syntax::{Sources, is_identifier, lay_out, parse_file};
use wardian_value::{Fields, Kind, Type, Value, convert};

use crate::eval_constant;

/// Takes a value without marks.
type Function = fn(&Value) -> Result<Value, String>;

const FUNCTIONS: [(&str, Function); 3] = [
    ("decode_tfvars", decode_tfvars),
    ("encode_expr", encode_expr),
    ("encode_tfvars", encode_tfvars),
];

pub(super) fn lookup(name: &str) -> Option<Function> {
    FUNCTIONS.iter().find(|(known, _)| *known == name).map(|(_, function)| *function)
}

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    FUNCTIONS.into_iter().map(|(name, _)| name)
}

pub(super) fn call(function: Function, arguments: &[Value]) -> Result<Value, CallError> {
    let [argument] = arguments else {
        return Err(CallError { argument: None, message: "it takes one argument".into() });
    };
    let marks = argument.deep_marks();
    function(&argument.plain()).map(|result| result.marked(marks)).map_err(|message| CallError {
        argument: Some(0),
        message: if marks.is_hidden() {
            "the reason is not shown, because the value is sensitive".into()
        } else {
            message
        },
    })
}

fn decode_tfvars(source: &Value) -> Result<Value, String> {
    let source = convert(source, &Type::String).map_err(|error| error.message)?;
    let Some(text) = source.as_str() else {
        return if source.is_null() {
            Err("it must not be null".into())
        } else {
            Ok(Value::dynamic())
        };
    };
    let (body, mut errors) = parse_file(&Sources::default(), "the text", text.as_bytes());
    let mut fields = Vec::new();
    for attribute in body.attributes(&mut errors) {
        match eval_constant(&attribute.expr) {
            Ok(value) => fields.push((attribute.name, value)),
            Err(more) => errors.extend(more),
        }
    }
    match errors.iter().next() {
        Some(error) => Err(format!("it is not a valid variables file: {error}")),
        None => Ok(Value::object(fields.into_iter().collect())),
    }
}

fn encode_expr(value: &Value) -> Result<Value, String> {
    encoded(value, |text| write_value(value, text))
}

fn encode_tfvars(value: &Value) -> Result<Value, String> {
    if !value.is_known() {
        return Ok(Value::unknown_not_null(Type::String));
    }
    let fields =
        value.fields().ok_or("it must be an object whose attributes are named after variables")?;
    if let Some(name) = fields.keys().iter().find(|name| !is_identifier(name)) {
        return Err(format!("{name:?} is not a valid name for a variable"));
    }
    encoded(value, |text| write_fields(fields, text))
}

fn encoded(value: &Value, write: impl FnOnce(&mut String)) -> Result<Value, String> {
    if !value.is_wholly_known() {
        return Ok(Value::unknown_not_null(Type::String));
    }
    let mut text = String::new();
    write(&mut text);
    Ok(Value::string(lay_out(&text)))
}

fn write_value(value: &Value, text: &mut String) {
    match value.kind() {
        Kind::Null(_) | Kind::Unknown(_) => text.push_str("null"),
        Kind::Bool(truth) => _ = write!(text, "{truth}"),
        Kind::Number(number) => _ = write!(text, "{number}"),
        Kind::String(string) => _ = write!(text, "{}", Quoted(string)),
        Kind::List(elements) | Kind::Set(elements) | Kind::Tuple(elements) => {
            text.push('[');
            for (position, element) in elements.iter().enumerate() {
                text.push_str(if position == 0 { "" } else { ", " });
                write_value(element, text);
            }
            text.push(']');
        }
        Kind::Map(fields) | Kind::Object(fields) => {
            text.push_str(if fields.is_empty() { "{" } else { "{\n" });
            write_fields(fields, text);
            text.push('}');
        }
    }
}

fn write_fields(fields: &Fields<Value>, text: &mut String) {
    for (position, (name, value)) in fields.iter().enumerate() {
        // An object that starts with a bare `for` would be read as a loop.
        if is_identifier(name) && (position > 0 || name != "for") {
            text.push_str(name);
        } else {
            _ = write!(text, "{}", Quoted(name));
        }
        text.push_str(" = ");
        write_value(value, text);
        text.push('\n');
    }
}
