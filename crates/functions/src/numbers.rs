//! Numeric functions.

use dashu_int::IBig;
use wardian_value::{Number, NumberError, Type, Value};

use crate::call::{Call, Fault, Outcome};
use crate::function::{Shape, convert_argument};

/// The language's own limit on `range`.
const MAX_RANGE: usize = 1024;
/// No longer numeral is in range, even in base 2.
pub const MAX_NUMERAL: usize = 1 << 15;

impl From<NumberError> for Fault {
    fn from(error: NumberError) -> Fault {
        Fault::new(error.to_string())
    }
}

pub fn abs(call: &Call) -> Outcome {
    Ok(Value::number(call.number(0)?.abs()))
}

pub fn ceil(call: &Call) -> Outcome {
    Ok(Value::number(call.number(0)?.ceil()))
}

pub fn floor(call: &Call) -> Outcome {
    Ok(Value::number(call.number(0)?.floor()))
}

pub fn signum(call: &Call) -> Outcome {
    Ok(Value::number(Number::word(call.integer(0)?.signum())))
}

pub fn max(call: &Call) -> Outcome {
    let numbers = call.args.iter().filter_map(Value::as_number).rev();
    Ok(Value::number(numbers.max().unwrap_or(call.number(0)?).clone()))
}

pub fn min(call: &Call) -> Outcome {
    let numbers = call.args.iter().filter_map(Value::as_number);
    Ok(Value::number(numbers.min().unwrap_or(call.number(0)?).clone()))
}

pub fn sum(call: &Call) -> Outcome {
    let mut total: Option<Number> = None;
    for element in call.elements(0)? {
        let element = convert_argument(0, element, &Type::Number)?;
        let number =
            element.as_number().ok_or_else(|| Fault::at(0, "the list must not contain null"))?;
        total = Some(total.map_or_else(|| Ok(number.clone()), |total| total.checked_add(number))?);
    }
    total.map(Value::number).ok_or_else(|| Fault::at(0, "the list must not be empty"))
}

pub fn range(call: &Call) -> Outcome {
    let zero = Number::word(0);
    let (start, end) = if call.args.len() == 1 {
        (&zero, call.number(0)?)
    } else {
        (call.number(0)?, call.number(1)?)
    };
    let step = if call.args.len() == 3 {
        call.number(2)?.clone()
    } else {
        Number::word(if end < start { -1 } else { 1 })
    };
    let onward = if step < zero { std::cmp::Ordering::Greater } else { std::cmp::Ordering::Less };
    if start.cmp(end) == onward.reverse() {
        return Err(Fault::at(2, "the step must lead from the start toward the end"));
    }
    let (mut next, mut numbers) = (start.clone(), Vec::new());
    while next.cmp(end) == onward && next != *end {
        if numbers.len() == MAX_RANGE {
            return Err(Fault::new(format!("a range may have at most {MAX_RANGE} numbers")));
        }
        let following = next.checked_add(&step)?;
        numbers.push(Value::number(std::mem::replace(&mut next, following)));
    }
    Ok(Value::sequence(Shape::Numbers.ty().clone(), numbers))
}

pub fn parseint(call: &Call) -> Outcome {
    let (text, base) = (call.str(0)?, call.integer(1)?);
    let base = u8::try_from(base).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| Fault::at(1, "the base must be from 2 to 62"))?;
    let invalid = || Fault::at(0, "the string is not an integer in this base").quoting(text);
    let digits =
        Some(text.strip_prefix(['-', '+']).unwrap_or(text)).filter(|digits| !digits.is_empty());
    let digits = digits.ok_or_else(invalid)?.trim_start_matches('0');
    if digits.len() > MAX_NUMERAL {
        return Err(NumberError::Range.into());
    }
    let magnitude = digits.bytes().try_fold(IBig::ZERO, |total, byte| {
        let digit = match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base > 36 { 36 } else { 10 },
            _ => base,
        };
        (digit < base).then(|| total * base + digit)
    });
    let magnitude = magnitude.ok_or_else(invalid)?;
    Ok(Value::number(Number::from_integer(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })?))
}

pub fn parseint_type(args: &[Value]) -> Outcome<Type> {
    match args[0].type_ref() {
        Type::String => Ok(Type::Number),
        other => Err(Fault::wrong_type(0, "a string", other)),
    }
}

pub fn log(call: &Call) -> Outcome {
    in_double_precision(call, |number, base| libm::log(number) / libm::log(base))
}

pub fn pow(call: &Call) -> Outcome {
    in_double_precision(call, power)
}

fn in_double_precision(call: &Call, operation: fn(f64, f64) -> f64) -> Outcome {
    let operand = |position| match call.number(position)? {
        number if number.to_f64().is_finite() || number.is_infinite() => Ok(number.to_f64()),
        _ => Err(Fault::at(position, "the number must be between -1.8e308 and 1.8e308")),
    };
    let result = Number::from_f64(operation(operand(0)?, operand(1)?));
    result.map(Value::number).ok_or_else(|| Fault::new("the result is not a real number"))
}

/// Rounds at the same steps as Terraform, since a different last digit would show up as a change in a plan.
fn power(base: f64, exponent: f64) -> f64 {
    if base == 0.0 || base.abs() == 1.0 || !base.is_finite() || exponent.abs() >= 2f64.powi(63) {
        return libm::pow(base, exponent);
    }
    if exponent.abs() == 0.5 {
        return if exponent > 0.0 { base.sqrt() } else { 1.0 / base.sqrt() };
    }
    let (mut whole, mut fraction) = (exponent.abs() as u64, exponent.abs().fract());
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1, fraction - 1.0);
    }
    // The result is `mantissa × 2^scale`, built by repeated squaring.
    let (mut mantissa, mut scale) =
        (if fraction == 0.0 { 1.0 } else { exp(fraction * libm::log(base)) }, 0);
    let (mut square, mut square_scale) = libm::frexp(base);
    while whole != 0 {
        if square_scale.abs() > 1 << 12 {
            scale += square_scale;
            break;
        }
        if whole & 1 == 1 {
            (mantissa, scale) = (mantissa * square, scale + square_scale);
        }
        let (next, carry) = libm::frexp(square * square);
        (square, square_scale, whole) = (next, 2 * square_scale + carry, whole >> 1);
    }
    if exponent < 0.0 { libm::ldexp(1.0 / mantissa, -scale) } else { libm::ldexp(mantissa, scale) }
}

/// `e^x`, by a Taylor series for a sixteenth of the reduced argument, squared four times.
fn exp(x: f64) -> f64 {
    const LN_2_HIGH: f64 = 0.693_147_180_559_663;
    const LN_2_LOW: f64 = 2.823_529_056_303_157_7e-13;
    let twos = (x * std::f64::consts::LOG2_E).round_ties_even();
    let x = (-twos).mul_add(LN_2_LOW, (-twos).mul_add(LN_2_HIGH, x)) / 16.0;
    let factorials = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let less_one =
        x * factorials.iter().fold(0.0, |sum: f64, factorial| sum.mul_add(x, 1.0 / factorial));
    let less_one = (0..3).fold(less_one, |y, _| y * (y + 2.0));
    libm::ldexp(less_one.mul_add(less_one + 2.0, 1.0), twos as i32)
}
