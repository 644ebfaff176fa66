//! Checks for `#[wardian(validate = ...)]`.
//!
//! Any `Fn(&T) -> Result` will do, where `T` is the field's type without its `Option`. A message
//! should not quote the value, which may be a secret.

use std::fmt::Display;

use crate::{Problem, Result};

pub fn at_least<T: PartialOrd + Display>(min: T) -> impl Fn(&T) -> Result {
    move |value| require(*value >= min, || format!("must be at least {min}"))
}

pub fn between<T: PartialOrd + Display>(min: T, max: T) -> impl Fn(&T) -> Result {
    move |value| require(*value >= min && *value <= max, || format!("must be from {min} to {max}"))
}

pub fn one_of<T: AsRef<str>>(choices: &[&str]) -> impl Fn(&T) -> Result {
    move |value| {
        let rule = || format!("must be one of \"{}\"", choices.join("\", \""));
        require(choices.contains(&value.as_ref()), rule)
    }
}

pub fn not_empty(value: &impl AsRef<str>) -> Result {
    require(!value.as_ref().is_empty(), || "must not be empty")
}

/// Fails unless a condition holds. The rule continues "The value", as in "must be even".
pub fn require<R: AsRef<str>>(holds: bool, rule: impl FnOnce() -> R) -> Result {
    if holds { Ok(()) } else { Err(Problem::invalid(rule())) }
}
