//! Rego gates over a plan's standard JSON form.
//!
//! [`Declared`] reads what `wardian.toml` and the ceiling ask for. [`check`] puts a [`Subject`] to
//! each [`PolicySet`] and gives a [`Verdict`]. Anything that goes wrong is an [`Error`], never a pass.

mod builtins;
mod declared;
mod dialect;
mod exception;
mod limits;
mod lower;
mod program;
mod sarif;
mod set;
mod subject;
mod testing;
#[cfg(test)]
mod tests;
mod verdict;

use std::path::PathBuf;

pub use declared::{Declaration, Declared, Source};
pub use exception::Exception;
pub use sarif::sarif;
pub use set::{Author, Files, Level, PolicySet, Terms};
pub use subject::Subject;
pub use testing::{TestOutcome, TestResult, test};
pub use verdict::{Finding, Place, Standing, Verdict, check};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot read {}: {error}.", path.display())]
    Unreadable { path: PathBuf, error: std::io::Error },
    #[error("{0} has more than the limit of {files} files or {mib} MiB of policies.", files = set::MAX_FILES, mib = set::MAX_BYTES >> 20)]
    TooLarge(String),
    #[error("{set} is not valid Rego:\n{reason}")]
    Invalid { set: String, reason: String },
    #[error(
        "{0} has no `deny`, `violation` or `warn` rule, so it would pass every plan. Check the \
         path, and the names of its rules."
    )]
    NoRules(String),
    #[error("{0} has no rule whose name begins with `test_`.")]
    NoTests(String),
    #[error("{set} has no rule or package {name:?} to give a level to.")]
    UnknownRule { set: String, name: String },
    #[error("{set} could not be evaluated:\n{reason}")]
    Failed { set: String, reason: String },
    #[error("{set} ran past its limit of {seconds} seconds. Mend it, or raise its `seconds`.")]
    TooSlow { set: String, seconds: u64 },
    #[error(
        "{set} took more than the limit of {mib} MiB of memory. Look for a rule that collects \
         every combination of large collections."
    )]
    TooMuchMemory { set: String, mib: u64 },
    #[error("This is not a plan as `show -json` prints it: {0}.")]
    NotAPlan(String),
}
