//! Reading and writing numbers in decimal.

use std::fmt;
use std::str::FromStr;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::{Float, Number, NumberError, PRECISION, Repr, WORD_PRECISION};

/// More digits than this cannot change how a number in range is rounded.
const MAX_DIGITS: usize = 40_000;
/// Decimal exponents beyond this are out of range, and refused before any arithmetic.
const MAX_POINT: i64 = 10_000;

/// The magnitude `0.digits × 10^point`. The digits are ASCII and do not end in zero.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    /// Exactly `mantissa × 2^exponent`.
    fn exact(mantissa: &UBig, exponent: i64) -> Decimal {
        let shift = exponent.unsigned_abs() as usize;
        let scaled =
            if exponent >= 0 { mantissa << shift } else { mantissa * UBig::from(5u8).pow(shift) };
        let digits = scaled.to_string().into_bytes();
        Decimal { point: digits.len() as i64 + exponent.min(0), digits }.trimmed()
    }

    /// The fewest digits that no other float of the same precision is nearer to.
    pub(super) fn shortest(float: &Float) -> Decimal {
        let exact = Decimal::exact(&float.mantissa, float.exponent);
        if float.is_zero() {
            return exact;
        }
        // Scaled so that one is half the distance to the neighbouring floats.
        let shift = float.precision as usize + 1 - float.mantissa.bit_len();
        let (mantissa, exponent) = (&float.mantissa << shift, float.exponent - shift as i64);
        let lower = Decimal::exact(&(&mantissa - UBig::ONE), exponent);
        let upper = Decimal::exact(&(&mantissa + UBig::ONE), exponent);
        let inclusive = !mantissa.bit(1);
        for (i, &digit) in exact.digits.iter().enumerate() {
            let (low, high) = (lower.digit(i as i64), upper.digit(i as i64));
            let may_cut = low != digit || (inclusive && i + 1 == lower.digits.len());
            let may_raise =
                high != digit && (inclusive || digit + 1 < high || i + 1 < upper.digits.len());
            match (may_cut, may_raise) {
                (true, true) => return exact.round(i as i64 + 1),
                (true, false) => return exact.cut(i + 1, false),
                (false, true) => return exact.cut(i + 1, true),
                (false, false) => {}
            }
        }
        exact
    }

    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.digits.get(index))
            .copied()
            .unwrap_or(b'0')
    }

    fn trimmed(mut self) -> Decimal {
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        if self.digits.is_empty() {
            self.point = 0;
        }
        self
    }

    /// Keeps `count` digits, and adds one to the last if `raise` is set.
    fn cut(mut self, count: usize, raise: bool) -> Decimal {
        self.digits.truncate(count);
        if raise {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(digit) => *digit += 1,
                None => return Decimal { digits: vec![b'1'], point: self.point + 1 },
            }
        }
        self.trimmed()
    }

    /// Rounds to `count` significant digits, with ties to even.
    fn round(self, count: i64) -> Decimal {
        let Some(kept) = usize::try_from(count).ok().filter(|&kept| kept < self.digits.len())
        else {
            return self;
        };
        let is_tie = self.digits[kept..] == *b"5";
        let raise = if is_tie { self.digit(count - 1) % 2 == 1 } else { self.digits[kept] >= b'5' };
        self.cut(kept, raise)
    }

    fn push_digits(&self, range: std::ops::Range<i64>, out: &mut String) {
        out.extend(range.map(|index| char::from(self.digit(index))));
    }

    /// `123.45`, rounded to `places` after the point, or with all of them.
    pub fn fixed(self, places: Option<usize>) -> String {
        let places =
            places.map_or((self.digits.len() as i64 - self.point).max(0), |places| places as i64);
        let count = self.point + places;
        let rounded = self.round(count);
        let mut out = String::new();
        rounded.push_digits((rounded.point - 1).min(0)..rounded.point, &mut out);
        if places > 0 {
            out.push('.');
            rounded.push_digits(rounded.point..rounded.point + places, &mut out);
        }
        out
    }

    /// `1.2345e+02`, rounded to `places` after the point, or with all of them.
    pub fn scientific(self, places: Option<usize>) -> String {
        let count = places.map_or(self.digits.len(), |places| places + 1) as i64;
        let rounded = self.round(count);
        let mut out = String::from(char::from(rounded.digit(0)));
        if count > 1 {
            out.push('.');
            rounded.push_digits(1..count, &mut out);
        }
        let exponent = if rounded.digits.is_empty() { 0 } else { rounded.point - 1 };
        format!("{out}e{exponent:+03}")
    }

    /// Scientific for large and small exponents and fixed otherwise, as `%g` chooses.
    pub fn general(self, significant: Option<usize>) -> String {
        let significant = significant.map(|count| count.max(1) as i64);
        let rounded = self.round(significant.unwrap_or(i64::MAX));
        if (-4..significant.unwrap_or(6)).contains(&(rounded.point - 1)) {
            rounded.fixed(None)
        } else {
            rounded.scientific(None)
        }
    }
}

impl Number {
    /// Every digit of the magnitude. `None` for the infinities.
    pub fn exact_decimal(&self) -> Option<Decimal> {
        self.float().map(|float| Decimal::exact(&float.mantissa, float.exponent))
    }

    /// As many digits of the magnitude as identify the number. `None` for the infinities.
    pub(crate) fn shortest_decimal(&self) -> Option<Decimal> {
        self.float().map(|float| Decimal::shortest(&float))
    }

    /// The number as `%g` formats it.
    pub fn to_general(&self, significant: Option<usize>) -> String {
        let decimal =
            if significant.is_some() { self.exact_decimal() } else { self.shortest_decimal() };
        let sign = if self.is_sign_negative() { "-" } else { "" };
        decimal.map_or_else(
            || self.to_string(),
            |decimal| format!("{sign}{}", decimal.general(significant)),
        )
    }
}

/// Never uses an exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small { value, precision } if *precision >= WORD_PRECISION => {
                f.write_str(itoa::Buffer::new().format(*value))
            }
            _ => match (self.is_sign_negative(), self.shortest_decimal()) {
                (negative, Some(decimal)) => {
                    write!(f, "{}{}", if negative { "-" } else { "" }, decimal.fixed(None))
                }
                (negative, None) => f.write_str(if negative { "-Inf" } else { "+Inf" }),
            },
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Accepts what `tonumber` does: a sign, digits with a point, a decimal (`e`) or binary (`p`) exponent, or `Inf`.
impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Number, NumberError> {
        let negative = text.starts_with('-');
        if let Some(value) = text.parse::<i64>().ok().filter(|&value| value != 0 || !negative) {
            return Ok(value.into());
        }
        let text = text.strip_prefix(['-', '+']).unwrap_or(text);
        if matches!(text, "Inf" | "inf") {
            return Ok(Number::infinity(negative));
        }
        let (mantissa, exponent) = text.split_once(['e', 'E', 'p', 'P']).unwrap_or((text, "0"));
        let exponent = i64::from(exponent.parse::<i32>().map_err(|error| match error.kind() {
            std::num::IntErrorKind::PosOverflow | std::num::IntErrorKind::NegOverflow => {
                NumberError::Range
            }
            _ => NumberError::Syntax,
        })?);
        let (tens, twos) = if text.contains(['p', 'P']) { (0, exponent) } else { (exponent, 0) };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(NumberError::Syntax);
        }
        let digits = digits.trim_start_matches('0');
        if digits.is_empty() {
            return Ok(Number::from_float(Float::rounded(negative, UBig::ZERO, 0, PRECISION)));
        }
        let point = digits.len() as i64 - fraction.len() as i64 + tens;
        if point.abs() > MAX_POINT {
            return Err(NumberError::Range);
        }
        let digits = &digits[..digits.len().min(MAX_DIGITS)];
        let mantissa: UBig = digits.parse().map_err(|_| NumberError::Syntax)?;
        let tens = point - digits.len() as i64;
        let fives = UBig::from(5u8).pow(tens.unsigned_abs() as usize);
        Number::in_range(match tens {
            0.. => Float::rounded(negative, mantissa * fives, tens + twos, PRECISION),
            _ => Float::ratio(negative, &mantissa, &fives, tens + twos, PRECISION),
        })
    }
}
