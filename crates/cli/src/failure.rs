//! Why a command ends with status 1.

use std::fmt::Display;

pub struct Failure {
    pub summary: String,
    pub detail: String,
}

impl Failure {
    /// The summary says what is wrong in a few words; the detail says where, and what to do.
    pub fn new(summary: impl Display, detail: impl Display) -> Self {
        Self { summary: summary.to_string(), detail: detail.to_string() }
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
