//! Types and values of the Terraform language: immutable, shared, and possibly null, unknown or marked.
//!
//! This crate knows nothing of syntax or I/O.

mod collection;
mod constraint;
mod convert;
mod equality;
mod fields;
pub mod json;
mod marks;
mod number;
mod path;
mod set_order;
#[cfg(test)]
mod tests;
mod types;
mod unify;
mod unknown;
mod value;

pub use collection::{Seq, Table};
pub use constraint::{AttributeConstraint, Constraint};
pub use convert::{conforms, convert};
pub use fields::{Fields, Keys};
pub use marks::Marks;
pub use number::{Decimal, Number, NumberError};
pub use path::{Path, PathError, Step};
pub use types::{Members, Type};
pub use unify::{convertible, unify};
pub use unknown::{Bound, Refinements, Unknown};
pub use value::{Kind, Value, normalize};

/// An immutable string that is stored inline when short and shared when long.
pub type Str = smol_str::SmolStr;

/// The deepest nesting of a value or type.
///
/// Operations on values recurse. Whatever builds values from input must refuse those whose
/// [`Value::depth`] exceeds this, which keeps every operation within a 2 MB stack.
pub const MAX_DEPTH: usize = 256;

/// What readers accept, since a stored value sits inside blocks, an object and type wrappers.
pub const MAX_STORED_DEPTH: usize = MAX_DEPTH + 64;

/// The largest [`Value::weight`] that an expression may produce.
///
/// Values share their parts, so a few lines can describe one that would take years to write out.
pub const MAX_WEIGHT: u64 = 1 << 30;

/// The largest [`Value::count`] that an expression may produce, which bounds the time that it takes
/// to compare or convert a value.
pub const MAX_COUNT: usize = 32_000_000;
