//! Configuration loading and expression evaluation.

pub mod config;
mod eval;
mod file;
pub mod inputs;
mod reference;
mod types;
mod walk;

pub use config::*;
pub use eval::{Memo, Scope, eval, eval_constant, eval_with, with_constant_allowance};
pub use file::read_file;
pub use inputs::{InputValue, Inputs, VarFlag};
pub use reference::{Reference, instance_key, path_step};
pub use types::type_constraint;
pub use walk::{provider_calls, traversals};
