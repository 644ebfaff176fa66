//! What a YAML scalar means. The rules are a mixture of YAML 1.1 and 1.2.

use dashu_int::UBig;
use jiff::civil::DateTime;

use wardian_value::{Number, Type, Value, convert};

use super::events::Style;
use crate::encoding::from_base64;
use crate::numbers::MAX_NUMERAL;
use crate::time::{Moment, Syntax, numeral, parse_offset};

pub fn resolve(text: &str, style: Style, tag: Option<&str>) -> Result<Value, &'static str> {
    let resolved = match (tag, style) {
        (Some("binary"), _) => from_base64(0, text).ok().map(|_| Value::string(text)),
        (Some(tag), _) if !["str", "null", "bool", "int", "float", "timestamp"].contains(&tag) => {
            return Err("unsupported tag");
        }
        (Some("str"), _) | (_, Style::Quoted) => Some(Value::string(text)),
        // A block is always a string, but is respelled as what it looks like: `yes` becomes `true`.
        (_, Style::Block) => {
            convert(&implied(text, tag).unwrap_or_else(|| Value::string(text)), &Type::String).ok()
        }
        _ if matches!(text, ".nan" | ".NaN" | ".NAN") => return Err("NaN is not supported"),
        // What the text looks like counts for more than its tag.
        _ => implied(text, tag).or_else(|| match tag {
            None => Some(Value::string(text)),
            Some("null") => Some(Value::null(Type::Dynamic)),
            Some("int" | "float") => number(&text.replace('_', "")),
            Some(_) => None,
        }),
    };
    resolved.ok_or("the value does not suit its tag")
}

fn implied(text: &str, tag: Option<&str>) -> Option<Value> {
    let time = || timestamp(text).filter(|_| matches!(tag, None | Some("timestamp")));
    null(text).or_else(|| boolean(text)).or_else(time).or_else(|| number(text))
}

fn null(text: &str) -> Option<Value> {
    matches!(text, "" | "~" | "null" | "Null" | "NULL").then(|| Value::null(Type::Dynamic))
}

fn boolean(text: &str) -> Option<Value> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(Value::bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(Value::bool(false))
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let radix = |prefix: &str, radix: u32| {
        let digits =
            text.strip_prefix(prefix).filter(|digits| digits.chars().all(|c| c.is_digit(radix)))?;
        Number::from_integer(
            UBig::from_str_radix(Some(digits).filter(|digits| digits.len() <= MAX_NUMERAL)?, radix)
                .ok()?
                .into(),
        )
        .ok()
    };
    let number = match unsigned {
        ".inf" | ".Inf" | ".INF" => Some(Number::infinity(text.starts_with('-'))),
        _ if unsigned
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')) =>
        {
            text.parse().ok()
        }
        _ => radix("0x", 16).or_else(|| radix("0o", 8)),
    };
    number.map(Value::number)
}

/// A date, perhaps followed by `T`, a time and a zone, or by a space and a time in UTC.
fn timestamp(text: &str) -> Option<Value> {
    let (year, rest) = text.split_once('-').filter(|(year, _)| year.len() == 4)?;
    let (date, time, offset) = match (rest.split_once(['T', 't']), rest.split_once(' ')) {
        (Some((date, time)), _) => {
            let (time, zone) = time.split_at(time.find(['Z', '+', '-'])?);
            (date, time, parse_offset(zone, Syntax::Lenient)?)
        }
        (_, Some((date, time))) => (date, time.trim_start_matches(' '), 0),
        _ => (rest, "0:0:0", 0),
    };
    let (clock, fraction) = time.split_once(['.', ',']).unwrap_or((time, "0"));
    numeral::<u128>(fraction)?;
    let (month, day) = date.split_once('-')?;
    let parts = [month, day]
        .into_iter()
        .chain(clock.split(':'))
        .map(|part| numeral(part).filter(|_| part.len() <= 2));
    let [month, day, hour, minute, second] = parts.collect::<Option<Vec<i8>>>()?.try_into().ok()?;
    let local = DateTime::new(numeral(year)?, month, day, hour, minute, second, 0).ok()?;
    Some(Value::string(Moment { local, offset }.to_string()))
}
