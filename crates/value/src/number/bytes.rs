//! A form that keeps everything about a number. Its digits alone would lose its precision.

use dashu_int::UBig;

use super::{Float, Number, Repr};

/// Above that of any number in range.
const MAX_PRECISION: u32 = 1 << 17;

impl Number {
    /// The integer, if `Number::from` would give this very number back.
    pub fn as_plain_integer(&self) -> Option<i64> {
        match self.0 {
            Repr::Small { value, precision: super::PRECISION } => Some(value),
            _ => None,
        }
    }

    /// The sign; then, unless infinite, the precision, the exponent and the mantissa.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![u8::from(self.is_sign_negative())];
        if let Some(float) = self.float() {
            bytes.extend(float.precision.to_le_bytes());
            bytes.extend((float.exponent as i32).to_le_bytes());
            bytes.extend(float.mantissa.to_le_bytes());
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Number> {
        let (&sign, rest) = bytes.split_first()?;
        if rest.is_empty() {
            return Some(Number::infinity(sign != 0));
        }
        let (precision, rest) = rest.split_first_chunk()?;
        let (exponent, mantissa) = rest.split_first_chunk()?;
        let precision =
            Some(u32::from_le_bytes(*precision)).filter(|p| (1..=MAX_PRECISION).contains(p))?;
        let (mantissa, exponent) = (UBig::from_le_bytes(mantissa), i32::from_le_bytes(*exponent));
        Number::in_range(Float::rounded(sign != 0, mantissa, exponent.into(), precision)).ok()
    }
}
