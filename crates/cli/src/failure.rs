//! Why a command ends with status 1.

use std::fmt::Display;
use std::io;

use wardian_syntax::{Diagnostic, Diagnostics};

/// What is still to be reported, which includes at least one error.
pub struct Failure(pub Diagnostics);

impl Failure {
    /// The summary says what is wrong in a few words; the detail says where, and what to do.
    pub fn new(summary: impl Display, detail: impl Display) -> Self {
        Diagnostic::error(summary.to_string(), detail.to_string()).into()
    }
}

impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Self {
        Self(diagnostics)
    }
}

impl From<Failure> for Diagnostics {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(diagnostic.into())
    }
}

impl From<wardian_state::Error> for Failure {
    fn from(error: wardian_state::Error) -> Self {
        Self::new(error.summary(), error)
    }
}

/// For rendering. Anything that touches a file should use [`OrFail`], and name the file.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new("Cannot produce the output", error)
    }
}

pub trait OrFail<T> {
    /// Makes the error's own text the detail of a failure.
    fn or_fail(self, summary: impl Display) -> Result<T, Failure>;
}

impl<T, E: Display> OrFail<T> for Result<T, E> {
    fn or_fail(self, summary: impl Display) -> Result<T, Failure> {
        self.map_err(|error| Failure::new(summary, format_args!("{error:#}")))
    }
}
