//! Values as JSON, with exact numbers and a limit on nesting.
//!
//! The typed form is the one in state files: wherever the type is dynamic, the value is wrapped as
//! `{"value": …, "type": …}`. The plain form is that of `jsonencode` and `jsondecode`.

mod read;
mod scanner;
mod write;

pub use read::{read, read_plain, read_type};
pub use write::{write, write_plain, write_string, write_type};
