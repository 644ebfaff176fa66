//! Commands, under an `exec` grant. A command runs outside the sandbox, as the user.

use crate::Failure;
use crate::bindings::wardian::provider::exec as wire;
pub use crate::bindings::wardian::provider::exec::{Command, Output};

impl Command {
    /// The program is a path, or a name to look for in `PATH`. No shell is involved.
    pub fn new(program: &str, arguments: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            directory: None,
            environment: Vec::new(),
            stdin: Vec::new(),
        }
    }

    /// Runs the command to its end. An exit code other than zero is not a failure.
    pub fn run(&self) -> Result<Output, Failure> {
        wire::run(self).map_err(Failure::from_wire)
    }
}
