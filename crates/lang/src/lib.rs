//! Configuration loading and expression evaluation.

mod eval;
mod reference;
mod types;
mod walk;

pub use eval::{Memo, Scope, eval, eval_constant, eval_with};
pub use reference::Reference;
pub use types::type_constraint;
pub use walk::{provider_calls, traversals};
