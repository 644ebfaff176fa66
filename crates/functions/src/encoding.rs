//! Base64, URL, JSON and character encodings.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD};
use encoding_rs::Encoding;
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

/// Where IANA's names, which the language uses, mean something else than the web's do.
enum Charset {
    /// The first so many code points, one byte each.
    Direct {
        last: u8,
    },
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
    Web(&'static Encoding),
}

impl Charset {
    fn named(name: &str) -> Outcome<Charset> {
        let label = name.trim().to_ascii_lowercase();
        let charset = match label.as_str() {
            "utf-16" | "csutf16" => Some(Charset::Utf16 { big_endian: true, marked: true }),
            "utf-16be" | "csutf16be" => Some(Charset::Utf16 { big_endian: true, marked: false }),
            "utf-16le" | "csutf16le" => Some(Charset::Utf16 { big_endian: false, marked: false }),
            "us-ascii" | "us" | "iso646-us" | "ansi_x3.4-1968" | "csascii" => {
                Some(Charset::Direct { last: 0x7f })
            }
            "iso-8859-1" | "iso_8859-1" | "iso_8859-1:1987" | "latin1" | "l1" | "iso-ir-100"
            | "ibm819" | "cp819" | "csisolatin1" => Some(Charset::Direct { last: 0xff }),
            _ => Encoding::for_label(label.as_bytes())
                .filter(|&encoding| encoding.output_encoding() == encoding)
                // The web takes many other names to mean these supersets.
                .filter(|encoding| {
                    let name = encoding.name();
                    !(name.starts_with("windows-") || name == "UTF-8")
                        || name.eq_ignore_ascii_case(&label)
                })
                .map(Charset::Web),
        };
        charset.ok_or_else(|| {
            Fault::at(1, "this is not the IANA name of a supported encoding").quoting(name)
        })
    }

    fn encode(&self, text: &str) -> Option<Vec<u8>> {
        match *self {
            Charset::Direct { last } => {
                text.chars().map(|c| u8::try_from(c).ok().filter(|&byte| byte <= last)).collect()
            }
            Charset::Utf16 { big_endian, marked } => {
                let units = (marked && !text.is_empty())
                    .then_some(0xfeff)
                    .into_iter()
                    .chain(text.encode_utf16());
                Some(
                    units
                        .flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                        .collect(),
                )
            }
            Charset::Web(encoding) => {
                let (bytes, _, lossy) = encoding.encode(text);
                (!lossy).then(|| bytes.into_owned())
            }
        }
    }

    fn decode(&self, bytes: &[u8]) -> Option<String> {
        let (encoding, bytes) = match *self {
            Charset::Direct { last } => {
                return bytes.iter().map(|&byte| (byte <= last).then(|| char::from(byte))).collect();
            }
            Charset::Utf16 { marked: true, .. } if bytes.starts_with(b"\xff\xfe") => {
                (encoding_rs::UTF_16LE, &bytes[2..])
            }
            Charset::Utf16 { marked: true, .. } if bytes.starts_with(b"\xfe\xff") => {
                (encoding_rs::UTF_16BE, &bytes[2..])
            }
            Charset::Utf16 { big_endian: true, .. } => (encoding_rs::UTF_16BE, bytes),
            Charset::Utf16 { big_endian: false, .. } => (encoding_rs::UTF_16LE, bytes),
            Charset::Web(encoding) => (encoding, bytes),
        };
        encoding.decode_without_bom_handling_and_without_replacement(bytes).map(String::from)
    }
}

pub fn textencodebase64(call: &Call) -> Outcome {
    let bytes = Charset::named(call.str(1)?)?.encode(call.str(0)?);
    to_base64(
        bytes.ok_or_else(|| Fault::at(0, "the string has characters that this encoding lacks"))?,
    )
}

pub fn textdecodebase64(call: &Call) -> Outcome {
    let text = Charset::named(call.str(1)?)?.decode(&from_base64(0, call.str(0)?)?);
    text.map(Value::string)
        .ok_or_else(|| Fault::at(0, "the decoded bytes are not text in this encoding"))
}
