//! Numbers as Terraform has them: binary floats of 512 bits, with a fast path for small integers.

mod bytes;
mod decimal;
mod float;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, UBig};

pub use decimal::Decimal;
use float::Float;

/// Bits in the mantissa of a number that was parsed.
const PRECISION: u32 = 512;
const WORD_PRECISION: u32 = 64;

#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    /// Every integer that fits, except negative zero.
    Small {
        value: i64,
        precision: u32,
    },
    Large(Arc<Float>),
    Infinite {
        negative: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
pub enum NumberError {
    #[error("not a decimal number")]
    Syntax,
    #[error("the number is out of range: magnitudes from 1e-9864 to 1e9864 are supported")]
    Range,
    #[error("the result is undefined, as when dividing zero by zero or infinity by infinity")]
    Undefined,
}

type Outcome = Result<Number, NumberError>;

impl Number {
    fn small(value: i64, precision: u32) -> Number {
        Number(Repr::Small { value, precision })
    }

    pub fn infinity(negative: bool) -> Number {
        Number(Repr::Infinite { negative })
    }

    /// A length, index or other machine integer. These have 64 bits of precision, which shows when
    /// one is divided by another.
    pub fn word(value: i64) -> Number {
        Number::small(value, WORD_PRECISION)
    }

    fn from_float(float: Float) -> Number {
        match float.to_i64() {
            Some(value) if value != 0 || !float.negative => Number::small(value, float.precision),
            _ => Number(Repr::Large(Arc::new(float))),
        }
    }

    fn in_range(float: Float) -> Outcome {
        if float.is_in_range() { Ok(Number::from_float(float)) } else { Err(NumberError::Range) }
    }

    /// `None` for NaN. The result prints as briefly as the `f64` does.
    pub fn from_f64(value: f64) -> Option<Number> {
        match value {
            _ if value.is_nan() => None,
            _ if value.is_infinite() => Some(Number::infinity(value < 0.0)),
            _ => Some(Number::from_float(Float::from_f64(value))),
        }
    }

    pub fn from_integer(value: IBig) -> Outcome {
        Number::in_range(Float::from_integer(value < IBig::ZERO, value.unsigned_abs()))
    }

    /// The number as a plan or state keeps it: a fraction that an `f64` holds exactly becomes one.
    pub(crate) fn stored(&self) -> Number {
        let fraction = Some(self).filter(|number| !number.is_integer());
        let narrow = fraction.and_then(|number| Number::from_f64(number.to_f64()));
        narrow.filter(|narrow| narrow.cmp(self).is_eq()).unwrap_or_else(|| self.clone())
    }

    /// `None` for the infinities.
    fn float(&self) -> Option<Cow<'_, Float>> {
        match &self.0 {
            Repr::Small { value, precision } => Some(Cow::Owned(Float::rounded(
                *value < 0,
                UBig::from(value.unsigned_abs()),
                0,
                *precision,
            ))),
            Repr::Large(float) => Some(Cow::Borrowed(float)),
            Repr::Infinite { .. } => None,
        }
    }

    /// About how long the number is in binary, unless it is a machine word.
    pub(crate) fn large_bytes(&self) -> u64 {
        let Repr::Large(float) = &self.0 else { return 0 };
        float.magnitude().unsigned_abs().max(float.exponent.unsigned_abs()) / 8
    }

    /// The value, if it is an integer that fits.
    pub fn to_i64(&self) -> Option<i64> {
        match &self.0 {
            Repr::Small { value, .. } => Some(*value),
            _ => self.is_zero().then_some(0),
        }
    }

    /// The value, if it is an integer.
    pub fn to_integer(&self) -> Option<IBig> {
        self.float().filter(|float| float.is_integer()).map(|float| float.truncated())
    }

    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small { value, .. } => *value as f64,
            Repr::Large(float) => float.to_f64(),
            Repr::Infinite { negative: true } => f64::NEG_INFINITY,
            Repr::Infinite { negative: false } => f64::INFINITY,
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.0, Repr::Small { .. }) || self.float().is_some_and(|float| float.is_integer())
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    pub fn is_zero(&self) -> bool {
        match &self.0 {
            Repr::Small { value, .. } => *value == 0,
            Repr::Large(float) => float.is_zero(),
            Repr::Infinite { .. } => false,
        }
    }

    /// Whether the sign is minus, as it is for negative zero.
    pub fn is_sign_negative(&self) -> bool {
        match &self.0 {
            Repr::Small { value, .. } => *value < 0,
            Repr::Large(float) => float.negative,
            Repr::Infinite { negative } => *negative,
        }
    }

    /// Applies `operation` if both numbers are small and its result is exact.
    fn fast(
        &self,
        other: &Number,
        operation: impl FnOnce(i64, i64) -> Option<i64>,
    ) -> Option<Number> {
        let (Repr::Small { value: a, precision: p }, Repr::Small { value: b, precision: q }) =
            (&self.0, &other.0)
        else {
            return None;
        };
        let precision = *p.max(q);
        operation(*a, *b)
            .filter(|_| precision >= WORD_PRECISION)
            .map(|value| Number::small(value, precision))
    }

    pub fn checked_add(&self, other: &Number) -> Outcome {
        if let Some(sum) = self.fast(other, i64::checked_add) {
            return Ok(sum);
        }
        match (self.float(), other.float()) {
            (Some(a), Some(b)) => Number::in_range(a.add(&b)),
            (None, None) if self != other => Err(NumberError::Undefined),
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
        }
    }

    pub fn checked_sub(&self, other: &Number) -> Outcome {
        self.fast(other, i64::checked_sub).map_or_else(|| self.checked_add(&other.neg()), Ok)
    }

    pub fn checked_mul(&self, other: &Number) -> Outcome {
        let negative = self.is_sign_negative() != other.is_sign_negative();
        if let Some(product) =
            self.fast(other, |a, b| a.checked_mul(b).filter(|&n| n != 0 || !negative))
        {
            return Ok(product);
        }
        match (self.float(), other.float()) {
            (Some(a), Some(b)) => Number::in_range(a.mul(&b)),
            _ if self.is_zero() || other.is_zero() => Err(NumberError::Undefined),
            _ => Ok(Number::infinity(negative)),
        }
    }

    /// Dividing anything but zero by zero gives an infinity.
    pub fn checked_div(&self, other: &Number) -> Outcome {
        let negative = self.is_sign_negative() != other.is_sign_negative();
        let exact = |a: i64, b| (a.checked_rem(b)? == 0 && (a != 0 || !negative)).then(|| a / b);
        if let Some(quotient) = self.fast(other, exact) {
            return Ok(quotient);
        }
        match (self.float(), other.float()) {
            (Some(a), Some(b)) if !b.is_zero() => Number::in_range(a.div(&b)),
            (Some(a), None) => {
                Ok(Number::from_float(Float::rounded(negative, UBig::ZERO, 0, a.precision)))
            }
            (_, Some(_)) if !self.is_zero() => Ok(Number::infinity(negative)),
            _ => Err(NumberError::Undefined),
        }
    }

    /// The remainder has the sign of `self`. Modulo zero, a number is itself.
    pub fn checked_rem(&self, other: &Number) -> Outcome {
        if let Some(remainder) = self.fast(other, i64::checked_rem) {
            return Ok(remainder);
        }
        if self.is_infinite() || other.is_infinite() {
            return Err(NumberError::Undefined);
        }
        if other.is_zero() {
            return Ok(self.clone());
        }
        self.checked_sub(&other.checked_mul(&self.checked_div(other)?.trunc())?)
    }

    #[must_use]
    pub fn neg(&self) -> Number {
        match (&self.0, self.float()) {
            (Repr::Small { value, precision }, _) if *value != 0 && *value != i64::MIN => {
                Number::small(-value, *precision)
            }
            (_, Some(float)) => {
                Number::from_float(Float { negative: !float.negative, ..float.into_owned() })
            }
            (_, None) => Number::infinity(!self.is_sign_negative()),
        }
    }

    pub fn abs(&self) -> Number {
        if self.is_sign_negative() { self.neg() } else { self.clone() }
    }

    /// Rounds toward zero.
    pub(crate) fn trunc(&self) -> Number {
        self.to_whole(0)
    }

    pub fn floor(&self) -> Number {
        self.to_whole(if self.is_sign_negative() { -1 } else { 0 })
    }

    pub fn ceil(&self) -> Number {
        self.to_whole(if self.is_sign_negative() { 0 } else { 1 })
    }

    /// Drops the fraction and, if there was one, adds `step`.
    fn to_whole(&self, step: i8) -> Number {
        let Repr::Large(float) = &self.0 else { return self.clone() };
        let whole = float.truncated() + IBig::from(if float.is_integer() { 0 } else { step });
        Number::from_float(Float::rounded(
            whole < IBig::ZERO,
            whole.unsigned_abs(),
            0,
            float.precision,
        ))
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Number {
        Number::small(value, PRECISION)
    }
}

impl From<i32> for Number {
    fn from(value: i32) -> Number {
        i64::from(value).into()
    }
}

impl From<u32> for Number {
    fn from(value: u32) -> Number {
        i64::from(value).into()
    }
}

/// As [`Number::word`], since these are lengths and indexes.
impl From<u64> for Number {
    fn from(value: u64) -> Number {
        let large = |_| Number::from_float(Float::from_integer(false, value.into()));
        i64::try_from(value).map_or_else(large, Number::word)
    }
}

impl From<usize> for Number {
    fn from(value: usize) -> Number {
        (value as u64).into()
    }
}

/// Fractions that are stored alike are equal, whatever their precision: `pow(0.1, 1) == 0.1`.
impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        let stored_alike = || {
            !self.is_integer()
                && !other.is_integer()
                && self.to_f64() == other.to_f64()
                && self.stored().shortest_decimal() == other.stored().shortest_decimal()
        };
        self.cmp(other).is_eq() || stored_alike()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match (self.to_i64(), &self.0) {
            (Some(value), _) => value.hash(state),
            (None, Repr::Large(float)) if float.is_integer() => {
                (&float.mantissa, float.exponent).hash(state)
            }
            (None, _) => self.to_f64().to_bits().hash(state),
        }
    }
}

/// By exact value.
impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        if let (Repr::Small { value: a, .. }, Repr::Small { value: b, .. }) = (&self.0, &other.0) {
            return a.cmp(b);
        }
        let side =
            |n: &Number| i8::from(n.is_infinite()) * if n.is_sign_negative() { -1 } else { 1 };
        match (self.float(), other.float()) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => side(self).cmp(&side(other)),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
