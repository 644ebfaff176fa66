//! Go's `Sprintf`, as OPA calls it. It never fails: regorus's does on `%-20s`, and a rule whose
//! message is undefined denies nothing.

use std::iter::Peekable;
use std::str::Chars;

use regorus::Value;

use super::text;

/// Go's own limit.
const MAX_WIDTH: usize = 1_000_000;

pub(super) fn sprintf(args: &[Value]) -> Option<Value> {
    let (mut chars, values) = (text(&args[0])?.chars().peekable(), args[1].as_array().ok()?);
    let (mut out, mut next) = (String::new(), 0);
    while let Some(c) = chars.next() {
        if c != '%' || chars.next_if_eq(&'%').is_some() {
            out.push(c);
            continue;
        }
        let flags: String =
            std::iter::from_fn(|| chars.next_if(|c| "+-# 0".contains(*c))).collect();
        let width = number(&mut chars).unwrap_or(0);
        let precision = chars.next_if_eq(&'.').map(|_| number(&mut chars).unwrap_or(0));
        if chars.next_if_eq(&'[').is_some() {
            next = number(&mut chars).unwrap_or(0).wrapping_sub(1);
            chars.next_if_eq(&']');
        }
        let Some(verb) = chars.next() else {
            out += "%!(NOVERB)";
            break;
        };
        let value = values.get(next);
        next = next.saturating_add(1);
        let item =
            value.map_or_else(|| format!("%!{verb}(MISSING)"), |it| convert(verb, precision, it));
        let is_number = matches!(value, Some(Value::Number(_))) && !item.starts_with('%');
        let (sign, rest) = match item.strip_prefix('-') {
            _ if !is_number => ("", &*item),
            Some(digits) => ("-", digits),
            None if flags.contains('+') && verb != 'v' => ("+", &*item),
            None => (if flags.contains(' ') { " " } else { "" }, &*item),
        };
        let room = width.saturating_sub(sign.len() + rest.chars().count());
        out += &match () {
            () if flags.contains('-') => [sign, rest, &" ".repeat(room)].concat(),
            () if flags.contains('0') => [sign, &"0".repeat(room), rest].concat(),
            () => [&" ".repeat(room), sign, rest].concat(),
        };
    }
    Some(out.into())
}

fn number(chars: &mut Peekable<Chars<'_>>) -> Option<usize> {
    let digits: String = std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)).collect();
    digits.parse().ok().filter(|number| *number <= MAX_WIDTH)
}

/// OPA hands Go a number as a number, and anything else as text.
fn convert(verb: char, precision: Option<usize>, value: &Value) -> String {
    let plain = text(value).map_or_else(|| rego(value), String::from);
    let (whole, real) = (value.as_i128().ok(), value.as_f64().ok());
    let sign = if whole.is_some_and(i128::is_negative) { "-" } else { "" };
    match (verb, whole.map(i128::unsigned_abs), real) {
        ('d', Some(_), _) | ('v', _, Some(_)) => plain,
        ('x', Some(whole), _) => format!("{sign}{whole:x}"),
        ('X', Some(whole), _) => format!("{sign}{whole:X}"),
        ('o', Some(whole), _) => format!("{sign}{whole:o}"),
        ('b', Some(whole), _) => format!("{sign}{whole:b}"),
        // Regorus reads `101.00` as a whole number, which OPA would not format here.
        ('f', _, Some(real)) => {
            format!("{real:.*}", precision.unwrap_or(6).min(u16::MAX.into()))
        }
        (_, Some(_), _) => format!("%!{verb}(int={plain})"),
        (_, _, Some(_)) => format!("%!{verb}(float64={plain})"),
        ('s' | 'v', ..) => plain.chars().take(precision.unwrap_or(usize::MAX)).collect(),
        ('q', ..) => rego(&plain.into()),
        ('x', ..) => hex::encode(plain),
        ('X', ..) => hex::encode_upper(plain),
        _ => format!("%!{verb}(string={plain})"),
    }
}

/// A value as a policy would write it.
fn rego(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(", ");
    match value {
        Value::Array(array) => format!("[{}]", list(array.iter().map(rego).collect())),
        Value::Set(set) if set.is_empty() => "set()".into(),
        Value::Set(set) => format!("{{{}}}", list(set.iter().map(rego).collect())),
        Value::Object(object) => {
            let members =
                object.iter().map(|(key, value)| format!("{}: {}", rego(key), rego(value)));
            format!("{{{}}}", list(members.collect()))
        }
        scalar => serde_json::to_string(scalar).unwrap_or_default(),
    }
}
