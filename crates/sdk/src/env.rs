//! Environment variables, as far as they are requested and granted.

use crate::Failure;
use crate::sys::host;

/// The value of a variable, if it is set. One that is not granted is a failure, and the user is
/// told what to grant.
pub fn var(name: &str) -> Result<Option<String>, Failure> {
    host::variable(name).map_err(Failure::from_wire)
}
