//! Timestamps, which the language keeps as RFC 3339 strings.

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use wardian_value::{Number, Type, Value};

use crate::Clock;
use crate::call::{Call, Fault, Outcome};

/// A local date and time, and how many minutes it is ahead of UTC.
#[derive(Clone, Copy)]
pub struct Moment {
    pub local: DateTime,
    pub offset: i32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Strict,
    /// Also allows an hour of one digit, a decimal comma, and zones up to +24:60.
    Lenient,
}

/// Decimal digits, without a sign.
pub fn numeral<T: std::str::FromStr>(digits: &str) -> Option<T> {
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Moment {
    fn parse(text: &str, syntax: Syntax) -> Option<Moment> {
        let (date, rest) = text.split_once('T')?;
        let (time, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
        let is_point = |c| c == '.' || (c == ',' && syntax == Syntax::Lenient);
        let (clock, fraction) = time.split_once(is_point).unwrap_or((time, "0"));
        let clock = if syntax == Syntax::Lenient && clock.len() == 7 {
            &format!("0{clock}")
        } else {
            clock
        };
        if !matches!(date.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _])
            || !matches!(clock.as_bytes(), [_, _, b':', _, _, b':', _, _])
            || fraction.is_empty()
            || !fraction.bytes().all(|byte| byte.is_ascii_digit())
        {
            return None;
        }
        let nanoseconds = numeral(&format!("{fraction:0<9.9}"))?;
        let (year, month, day) =
            (numeral(&date[..4])?, numeral(&date[5..7])?, numeral(&date[8..])?);
        let (hour, minute, second) =
            (numeral(&clock[..2])?, numeral(&clock[3..5])?, numeral(&clock[6..])?);
        let local = DateTime::new(year, month, day, hour, minute, second, nanoseconds).ok()?;
        Some(Moment { local, offset: parse_offset(zone, syntax)? })
    }

    fn argument(call: &Call, position: usize, syntax: Syntax) -> Outcome<Moment> {
        let text = call.str(position)?;
        let invalid = || {
            Fault::at(position, "an RFC 3339 timestamp such as 2030-01-31T12:00:00Z is required")
                .quoting(text)
        };
        Moment::parse(text, syntax).ok_or_else(invalid)
    }

    fn zone(self, separator: &str) -> String {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs());
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }

    /// One run of a letter in a date format.
    fn field(self, letter: char, count: usize) -> Option<String> {
        let time = self.local;
        let number = |value: i8| format!("{value:0count$}");
        let named = |format: &str| time.strftime(format).to_string();
        Some(match (letter, count) {
            ('Y', 4) => format!("{:04}", time.year()),
            ('Y', 2) => format!("{:02}", time.year() % 100),
            ('M', 4) => named("%B"),
            ('M', 3) => named("%b"),
            ('M', 1..=2) => number(time.month()),
            ('D', 1..=2) => number(time.day()),
            ('E', 4) => named("%A"),
            ('E', 3) => named("%a"),
            ('h', 1..=2) => number(time.hour()),
            ('H', 1..=2) => number((time.hour() + 11) % 12 + 1),
            ('A', 2) => named("%p"),
            ('a', 2) => named("%P"),
            ('m', 1..=2) => number(time.minute()),
            ('s', 1..=2) => number(time.second()),
            ('Z', 1) if self.offset == 0 => "Z".to_owned(),
            ('Z', 3) if self.offset == 0 => "UTC".to_owned(),
            ('Z', 3..=4) => self.zone(""),
            ('Z', 1 | 5) => self.zone(":"),
            _ => return None,
        })
    }
}

/// RFC 3339, to the second.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = if self.offset == 0 { "Z".to_owned() } else { self.zone(":") };
        write!(f, "{}{zone}", self.local.strftime("%Y-%m-%dT%H:%M:%S"))
    }
}

/// `Z` or `+01:30`, in minutes.
pub fn parse_offset(zone: &str, syntax: Syntax) -> Option<i32> {
    match zone.as_bytes() {
        b"Z" => Some(0),
        [sign @ (b'+' | b'-'), _, _, b':', _, _] => {
            let (hours, minutes): (i32, i32) = (numeral(&zone[1..3])?, numeral(&zone[4..])?);
            let slack = i32::from(syntax == Syntax::Lenient);
            (hours < 24 + slack && minutes < 60 + slack)
                .then_some((hours * 60 + minutes) * if *sign == b'-' { -1 } else { 1 })
        }
        _ => None,
    }
}

pub fn timestamp(_: &Call) -> Outcome {
    Ok(Value::string(
        Moment { local: Offset::UTC.to_datetime(Timestamp::now()), offset: 0 }.to_string(),
    ))
}

pub fn plantimestamp(call: &Call) -> Outcome {
    Ok(match call.host.clock() {
        Clock::Validating => Value::unknown(Type::String),
        Clock::Planning(time) | Clock::Applying(time) => Value::string(time),
    })
}

pub fn timecmp(call: &Call) -> Outcome {
    let (a, b) =
        (Moment::argument(call, 0, Syntax::Lenient)?, Moment::argument(call, 1, Syntax::Lenient)?);
    let order = a
        .local
        .duration_since(b.local)
        .cmp(&SignedDuration::from_mins((a.offset - b.offset).into()));
    Ok(Value::number(Number::word(order as i64)))
}

pub fn timeadd(call: &Call) -> Outcome {
    let (moment, text) = (Moment::argument(call, 0, Syntax::Strict)?, call.str(1)?);
    let nanoseconds = parse_duration(text).ok_or_else(|| {
        Fault::at(
            1,
            "a duration such as 1h30m is required, under 292 years, in h, m, s, ms, us or ns",
        )
        .quoting(text)
    })?;
    let local = moment.local.checked_add(SignedDuration::from_nanos(nanoseconds)).ok();
    let local = local
        .filter(|local| local.year() >= 0)
        .ok_or_else(|| Fault::new("the result is outside the years 0 to 9999"))?;
    Ok(Value::string(Moment { local, ..moment }.to_string()))
}

/// In nanoseconds.
fn parse_duration(text: &str) -> Option<i64> {
    let mut rest =
        Some(text.strip_prefix(['-', '+']).unwrap_or(text)).filter(|rest| !rest.is_empty())?;
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0i128;
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let scale: i128 = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction =
            Some(&fraction[..fraction.len().min(18)]).filter(|_| !fraction.contains('.'))?;
        let digits: i128 = [whole, fraction].concat().parse().ok()?;
        total =
            total.checked_add(digits.checked_mul(scale)? / 10i128.pow(fraction.len() as u32))?;
    }
    i64::try_from(if text.starts_with('-') { -total } else { total }).ok()
}

pub fn formatdate(call: &Call) -> Outcome {
    let (format, moment) = (call.str(0)?, Moment::argument(call, 1, Syntax::Strict)?);
    let mut out = String::new();
    let mut chars = format.chars().peekable();
    let mut quoted = false;
    while let Some(c) = chars.next() {
        match c {
            '\'' if chars.next_if_eq(&'\'').is_some() => out.push('\''),
            '\'' => quoted = !quoted,
            _ if quoted || !c.is_ascii_alphabetic() => out.push(c),
            _ => {
                let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&c)).count();
                let unknown = || {
                    Fault::at(0, "unknown date field; put literal letters in single quotes")
                        .quoting(&c.to_string().repeat(count))
                };
                out.push_str(&moment.field(c, count).ok_or_else(unknown)?);
            }
        }
    }
    if quoted {
        Err(Fault::at(0, "a quote in the format is not closed"))
    } else {
        Ok(Value::string(out))
    }
}
