//! `format` and `formatlist`.

use dashu_int::ops::UnsignedAbs;
use wardian_value::{Kind, Number, Refinements, Type, Value, json};

use crate::call::{Call, Fault, Outcome, check_string_size};
use crate::encoding::to_json;
use crate::function::{Shape, convert_argument};
use crate::lists::is_sequence;
use crate::{graphemes, stable_prefix};

/// The largest width or precision of a verb.
const MAX_WIDTH: usize = 1_000_000;

pub fn format(call: &Call) -> Outcome {
    let (template, values) = (call.str(0)?, &call.args[1..]);
    if values.iter().all(Value::is_wholly_known) {
        return render(template, values).map(Value::string);
    }
    let prefix = template.split_once('%').map_or("", |(literal, _)| stable_prefix(literal));
    Ok(Value::refined(
        Type::String,
        Refinements { prefix: prefix.into(), ..Refinements::not_null() },
    ))
}

pub fn formatlist(call: &Call) -> Outcome {
    let (template, values) = (call.str(0)?, &call.args[1..]);
    let (mut rows, mut is_known) = (None, true);
    for (position, value) in call.args.iter().enumerate().filter(|(_, value)| !value.is_null()) {
        if is_sequence(value.type_ref()) {
            let length = value.known_length();
            is_known &= value.is_known() && length.is_some();
            if length.is_some_and(|length| *rows.get_or_insert(length) != length) {
                return Err(Fault::at(position, "all lists must have the same length"));
            }
        } else if *value.type_ref() == Type::Dynamic {
            is_known = false;
        }
    }
    let ty = Shape::Strings.ty().clone();
    if !is_known {
        return Ok(Value::unknown(ty));
    }
    let (mut strings, mut size) = (Vec::new(), 0);
    for index in 0..rows.unwrap_or(1) {
        let row: Vec<_> = values
            .iter()
            .map(|value| value.elements().map_or(value, |list| &list[index]).clone())
            .collect();
        if row.iter().all(Value::is_wholly_known) {
            let text = render(template, &row)?;
            size += text.len();
            check_string_size(size)?;
            strings.push(Value::string(text));
        } else {
            strings.push(Value::unknown_not_null(Type::String));
        }
    }
    Ok(Value::sequence(ty, strings))
}

fn render(template: &str, values: &[Value]) -> Outcome<String> {
    let mut out = String::with_capacity(template.len() + 16);
    let (mut rest, mut next, mut used) = (template, 1, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        if let Some(after) = after.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        rest = after;
        let verb = Verb::parse(&mut rest).ok_or_else(|| {
            Fault::at(0, "the format has an invalid verb; write %% for a percent sign")
                .quoting(&format!("%{after}"))
        })?;
        if verb.width.max(verb.precision.unwrap_or(0)) > MAX_WIDTH {
            return Err(Fault::at(0, format!("a width or precision may be at most {MAX_WIDTH}")));
        }
        let position = verb.position.unwrap_or(next);
        let value = values
            .get(position - 1)
            .ok_or_else(|| Fault::at(0, "the format needs more values than were given"))?;
        verb.write(position, value, &mut out)?;
        check_string_size(out.len())?;
        (next, used) = (position + 1, used.max(position));
    }
    if used < values.len() {
        return Err(Fault::at(used + 1, "the format has no verb for this value"));
    }
    Ok(out + rest)
}

/// `%[flags][width][.precision][[position]]letter`
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    position: Option<usize>,
    letter: char,
}

fn take<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
    taken
}

fn take_number(rest: &mut &str) -> usize {
    let digits = take(rest, |c| c.is_ascii_digit()).bytes();
    digits.fold(0, |number: usize, digit| {
        number.saturating_mul(10).saturating_add(usize::from(digit - b'0'))
    })
}

impl<'a> Verb<'a> {
    fn parse(rest: &mut &'a str) -> Option<Verb<'a>> {
        let flags = take(rest, |c| "0#-+ ".contains(c));
        let mut verb =
            Verb { flags, width: take_number(rest), precision: None, position: None, letter: 'v' };
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            verb.precision = Some(take_number(rest));
        }
        if let Some(after) = rest.strip_prefix('[') {
            *rest = Some(after).filter(|after| after.starts_with(|c| matches!(c, '1'..='9')))?;
            verb.position = Some(take_number(rest));
            *rest = rest.strip_prefix(']')?;
        }
        verb.letter = rest.chars().next().filter(|&letter| "vtbdoxXeEfgGsq".contains(letter))?;
        *rest = &rest[1..];
        Some(verb)
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn write(&self, position: usize, value: &Value, out: &mut String) -> Outcome<()> {
        let ty = match self.letter {
            'v' => Type::Dynamic,
            't' => Type::Bool,
            's' | 'q' => Type::String,
            _ => Type::Number,
        };
        let value = convert_argument(position, value, &ty)?;
        match (self.letter, value.kind()) {
            ('v', Kind::String(text)) if !self.has('#') => self.pad(text, out),
            ('v', Kind::Number(number)) if !self.has('#') => {
                self.pad(&number.to_general(None), out)
            }
            ('v', _) => self.pad(&to_json(position, &value)?, out),
            (_, Kind::Bool(value)) => out.push_str(if *value { "true" } else { "false" }),
            (_, Kind::String(text)) => self.write_string(text, out),
            ('b' | 'd' | 'o' | 'x' | 'X', Kind::Number(number)) => {
                self.write_integer(number, out)
                    .ok_or_else(|| Fault::at(position, "the verb needs a whole number"))?;
            }
            (_, Kind::Number(number)) => self.write_float(number, out),
            _ => return Err(Fault::at(position, "only %v can format null")),
        }
        Ok(())
    }

    fn pad(&self, text: &str, out: &mut String) {
        let missing =
            if self.width == 0 { 0 } else { self.width.saturating_sub(graphemes::count(text)) };
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        out.extend(if self.has('-') { [text, &padding] } else { [&padding, text] });
    }

    fn write_string(&self, text: &str, out: &mut String) {
        let text = self
            .precision
            .filter(|&count| count > 0)
            .map_or(text, |count| graphemes::split_at(text, count).0);
        if self.letter == 's' {
            return self.pad(text, out);
        }
        let mut quoted = Vec::new();
        json::write_string(text, &mut quoted);
        self.pad(&String::from_utf8_lossy(&quoted), out);
    }

    fn write_integer(&self, number: &Number, out: &mut String) -> Option<()> {
        let magnitude = number.to_integer()?.unsigned_abs();
        let (prefix, digits) = match self.letter {
            _ if self.precision == Some(0) && number.is_zero() => return Some(()),
            'b' => ("0b", format!("{magnitude:b}")),
            'o' => ("0", format!("{magnitude:o}")),
            'x' => ("0x", format!("{magnitude:x}")),
            'X' => ("0X", format!("{magnitude:X}")),
            _ => ("", magnitude.to_string()),
        };
        let sign = self.sign(number.is_sign_negative() && !number.is_zero());
        let lead = [sign, if self.has('#') { prefix } else { "" }].concat();
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        self.pad_number(
            &lead,
            &digits,
            self.has('0') && !self.has('-') && self.precision.is_none(),
            out,
        );
        Some(())
    }

    fn write_float(&self, number: &Number, out: &mut String) {
        let sign = self.sign(number.is_sign_negative());
        let places = self.precision.or(Some(6));
        let digits = match self.letter {
            'f' => number.exact_decimal().map(|decimal| decimal.fixed(places)),
            'e' | 'E' => number.exact_decimal().map(|decimal| decimal.scientific(places)),
            _ => (!number.is_infinite()).then(|| number.abs().to_general(self.precision)),
        };
        match digits {
            Some(mut digits) => {
                if self.letter.is_ascii_uppercase() {
                    digits.make_ascii_uppercase();
                }
                self.pad_number(sign, &digits, self.has('0'), out);
            }
            None => self.pad_number(if sign.is_empty() { "+" } else { sign }, "Inf", false, out),
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.has('+') => "+",
            false if self.has(' ') => " ",
            false => "",
        }
    }

    fn pad_number(&self, lead: &str, digits: &str, with_zeros: bool, out: &mut String) {
        let padding = if with_zeros { "0" } else { " " }
            .repeat(self.width.saturating_sub(lead.len() + digits.len()));
        out.extend(match with_zeros {
            true => [lead, &padding, digits],
            false if self.has('-') => [lead, digits, &padding],
            false => [&padding, lead, digits],
        });
    }
}
