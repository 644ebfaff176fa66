//! Errors and warnings.

use crate::AnyAttribute;
use crate::bindings::wardian::provider::host::{self, Severity};
pub use crate::bindings::wardian::provider::values::Step;

pub type Result<T = (), E = Problem> = std::result::Result<T, E>;

/// An error or a warning for the user. `?` makes one from any [`std::error::Error`].
#[derive(Clone, Debug)]
pub struct Problem(pub(crate) host::Problem);

impl Problem {
    /// The summary is one short line. The detail says what is wrong and what to do about it.
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        let (summary, detail) = (summary.into(), detail.into());
        Self(host::Problem { severity: Severity::Error, summary, detail, path: Vec::new() })
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self(host::Problem { severity: Severity::Warning, ..Self::error(summary, detail).0 })
    }

    /// An error about a value. The rule continues "The value", as in "must not be empty".
    pub fn invalid(rule: impl AsRef<str>) -> Self {
        Self::error("Invalid value", format!("The value {}.", rule.as_ref()))
    }

    /// Points at an attribute, or at a function's parameter.
    pub fn at(self, attribute: impl AnyAttribute) -> Self {
        self.inside(Step::Attribute(attribute.name().into()))
    }

    /// Adds a step to the front of the path.
    pub fn inside(mut self, step: Step) -> Self {
        self.0.path.insert(0, step);
        self
    }

    pub fn detail(&self) -> &str {
        &self.0.detail
    }

    /// Shows the problem and carries on. After an error the call still fails in the end.
    pub fn report(self) {
        crate::sys::host::report(&self.0);
    }
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::error("The provider failed", error.to_string())
    }
}
