//! Finite binary floats of any precision, rounded to nearest with ties to even.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, UBig};

/// Keeps the decimal form of any number, and the work of finding it, small.
const MAX_MAGNITUDE: i64 = 1 << 15;

/// `mantissa × 2^exponent`, where the mantissa is odd, or both are zero.
#[derive(Clone)]
pub(super) struct Float {
    pub negative: bool,
    pub mantissa: UBig,
    pub exponent: i64,
    pub precision: u32,
}

impl Float {
    pub fn rounded(negative: bool, mut mantissa: UBig, mut exponent: i64, precision: u32) -> Float {
        let Some(zeros) = mantissa.trailing_zeros() else {
            return Float { negative, mantissa, exponent: 0, precision };
        };
        let excess = mantissa.bit_len().saturating_sub(precision as usize);
        if excess > zeros {
            let round_up = mantissa.bit(excess - 1) && (zeros < excess - 1 || mantissa.bit(excess));
            mantissa = (mantissa >> excess) + UBig::from(round_up);
            exponent += excess as i64;
        }
        let zeros = mantissa.trailing_zeros().unwrap_or(0);
        Float {
            negative,
            mantissa: mantissa >> zeros,
            exponent: exponent + zeros as i64,
            precision,
        }
    }

    /// Exact, however long the integer is.
    pub fn from_integer(negative: bool, magnitude: UBig) -> Float {
        let precision =
            u32::try_from(magnitude.bit_len()).unwrap_or(u32::MAX).max(super::WORD_PRECISION);
        Float::rounded(negative, magnitude, 0, precision)
    }

    /// `numerator / denominator × 2^exponent`.
    pub fn ratio(
        negative: bool,
        numerator: &UBig,
        denominator: &UBig,
        exponent: i64,
        precision: u32,
    ) -> Float {
        let shift =
            (precision as usize + 2 + denominator.bit_len()).saturating_sub(numerator.bit_len());
        let (quotient, remainder) = (numerator << shift).div_rem(denominator);
        // One more bit records that something was left over, so that a near tie is not taken for a tie.
        let mantissa = (quotient << 1) + UBig::from(!remainder.is_zero());
        Float::rounded(negative, mantissa, exponent - shift as i64 - 1, precision)
    }

    pub fn from_f64(value: f64) -> Float {
        let (biased, fraction) =
            ((value.to_bits() >> 52 & 0x7ff) as i64, value.to_bits() & ((1 << 52) - 1));
        let mantissa = if biased == 0 { fraction } else { fraction | 1 << 52 };
        Float::rounded(
            value.is_sign_negative(),
            mantissa.into(),
            biased.max(1) - 1075,
            f64::MANTISSA_DIGITS,
        )
    }

    pub fn to_f64(&self) -> f64 {
        let near =
            Float::rounded(false, self.mantissa.clone(), self.exponent, f64::MANTISSA_DIGITS);
        // Scaling in two steps reaches the subnormal range.
        let exponent = near.exponent.clamp(-2000, 2000) as i32;
        let magnitude = near.mantissa.to_f64().value()
            * 2f64.powi(exponent / 2)
            * 2f64.powi(exponent - exponent / 2);
        if self.negative { -magnitude } else { magnitude }
    }

    pub fn to_i64(&self) -> Option<i64> {
        (self.is_integer() && self.magnitude() <= 64).then(|| self.truncated().try_into().ok())?
    }

    pub fn truncated(&self) -> IBig {
        let shift = self.exponent.unsigned_abs() as usize;
        self.signed(if self.is_integer() {
            &self.mantissa << shift
        } else {
            &self.mantissa >> shift
        })
    }

    fn signed(&self, magnitude: UBig) -> IBig {
        if self.negative { -IBig::from(magnitude) } else { magnitude.into() }
    }

    /// The position of the highest bit.
    pub fn magnitude(&self) -> i64 {
        self.exponent + self.mantissa.bit_len() as i64
    }

    pub fn is_in_range(&self) -> bool {
        self.magnitude().abs() <= MAX_MAGNITUDE
    }

    pub fn is_zero(&self) -> bool {
        self.mantissa.is_zero()
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    /// Both numbers as multiples of one power of two, and its exponent.
    fn align(&self, other: &Float) -> (IBig, IBig, i64) {
        let exponent = self.exponent.min(other.exponent);
        let scale =
            |float: &Float| float.signed(&float.mantissa << (float.exponent - exponent) as usize);
        (scale(self), scale(other), exponent)
    }

    pub fn compare(&self, other: &Float) -> Ordering {
        let (a, b, _) = self.align(other);
        a.cmp(&b)
    }

    pub fn add(&self, other: &Float) -> Float {
        let (a, b, exponent) = self.align(other);
        let sum = a + b;
        let negative = sum < IBig::ZERO || (self.negative && other.negative);
        Float::rounded(negative, sum.unsigned_abs(), exponent, self.precision.max(other.precision))
    }

    /// A product gains precision, up to the usual 512 bits, rather than be rounded.
    pub fn mul(&self, other: &Float) -> Float {
        let (negative, exponent) =
            (self.negative != other.negative, self.exponent + other.exponent);
        let product =
            Float::rounded(negative, &self.mantissa * &other.mantissa, exponent, super::PRECISION);
        Float {
            precision: self.precision.max(other.precision).max(product.mantissa.bit_len() as u32),
            ..product
        }
    }

    /// `other` must not be zero.
    pub fn div(&self, other: &Float) -> Float {
        let (negative, exponent) =
            (self.negative != other.negative, self.exponent - other.exponent);
        Float::ratio(
            negative,
            &self.mantissa,
            &other.mantissa,
            exponent,
            self.precision.max(other.precision),
        )
    }
}
