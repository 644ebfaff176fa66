//! Logging, stopping, and how the host's services fail.

use std::fmt;

use crate::bindings::wardian::provider::host as wire;
pub use crate::bindings::wardian::provider::host::{FailureKind, Level};
pub use crate::sys::host::{log, stopping};

/// Why the host did not do what was asked.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

impl Failure {
    pub(crate) fn from_wire(wire::Failure { kind, message }: wire::Failure) -> Self {
        Self { kind, message }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
