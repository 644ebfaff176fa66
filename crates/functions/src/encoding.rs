//! Base64, URL, JSON and character encodings.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use wardian_value::{Kind, Number, Refinements, Type, Value, json};

use crate::call::{Call, Fault, Outcome, check_string_size};

pub fn to_base64(bytes: impl AsRef<[u8]>) -> Outcome {
    check_string_size(bytes.as_ref().len() / 3 * 4)?;
    Ok(Value::string(STANDARD.encode(bytes)))
}

/// Line breaks are skipped, and the spare bits of the last digit may be anything.
pub fn from_base64(position: usize, text: &str) -> Outcome<Vec<u8>> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    let decoded = LENIENT.decode(text.replace(['\r', '\n'], ""));
    decoded.map_err(|error| Fault::at(position, "the string is not valid base64").because(error))
}

pub fn decoded_text(bytes: Vec<u8>) -> Outcome {
    String::from_utf8(bytes)
        .map(Value::string)
        .map_err(|_| Fault::at(0, "the decoded bytes are not UTF-8 text"))
}

pub fn base64encode(call: &Call) -> Outcome {
    to_base64(call.str(0)?)
}

pub fn base64decode(call: &Call) -> Outcome {
    decoded_text(from_base64(0, call.str(0)?)?)
}

pub fn urlencode(call: &Call) -> Outcome {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');
    let encoded = utf8_percent_encode(call.str(0)?, ESCAPED).to_string().replace(' ', "+");
    check_string_size(encoded.len()).map(|()| Value::string(encoded))
}

pub fn urldecode(call: &Call) -> Outcome {
    let text = call.str(0)?;
    let is_escape = |rest: &str| {
        rest.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    if !text.split('%').skip(1).all(is_escape) {
        return Err(Fault::at(0, "each % must be followed by two hexadecimal digits").quoting(text));
    }
    Ok(Value::string(percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy()))
}

pub fn to_json(position: usize, value: &Value) -> Outcome<String> {
    fn has_infinity(value: &Value) -> bool {
        value.as_number().is_some_and(Number::is_infinite)
            || value.children().iter().any(has_infinity)
    }
    check_string_size(value.weight() as usize)?;
    if has_infinity(value) {
        return Err(Fault::at(position, "JSON cannot hold infinity"));
    }
    let mut out = Vec::with_capacity(value.weight() as usize * 2);
    json::write_plain(value, &mut out);
    check_string_size(out.len())?;
    Ok(String::from_utf8_lossy(&out).into_owned())
}

pub fn jsonencode(call: &Call) -> Outcome {
    let value = &call.args[0];
    if value.is_wholly_known() {
        return to_json(0, value).map(Value::string);
    }
    let prefix = match value.type_ref() {
        _ if !value.is_never_null() => "",
        Type::String => "\"",
        Type::Map(_) | Type::Object(_) => "{",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "[",
        _ => "",
    };
    Ok(Value::refined(
        Type::String,
        Refinements { prefix: prefix.into(), ..Refinements::not_null() },
    ))
}

pub fn jsondecode(call: &Call) -> Outcome {
    json::read_plain(call.str(0)?)
        .map_err(|error| Fault::at(0, "the string is not valid JSON").because(error.message))
}

/// The first character of JSON can tell its type.
pub fn jsondecode_type(args: &[Value]) -> Outcome<Type> {
    let Kind::Unknown(unknown) = args[0].kind() else { return Ok(Type::Dynamic) };
    match unknown.refinements().prefix.trim_start().chars().next() {
        None | Some('{' | '[' | 'n') => Ok(Type::Dynamic),
        Some('"') => Ok(Type::String),
        Some('t' | 'f') => Ok(Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(Type::Number),
        Some(_) => Err(Fault::at(0, "the string does not begin as JSON does")),
    }
}
