//! Validate, plan and apply.
//!
//! A configuration is compiled once into a `Program`: a graph with one node for each declaration,
//! whatever the number of its instances. Each command is a `Walk` over that graph. All walks
//! evaluate variables, locals, outputs and modules with the same code, and differ only in what
//! they do at a resource.
//!
//! The process's working directory must be the root module's.

mod apply;
mod builtin;
mod condition;
mod context;
mod doubles;
mod graph;
mod inspect;
mod plan;
mod program;
mod resource;
mod schedule;
mod selection;
mod size;
mod validate;
mod walk;

pub use apply::{Outcome, apply, intended};
pub use builtin::terraform_schema;
pub use condition::{error_message, holds};
pub use context::{Context, Inputs, Plugins, RemoteStates};
pub use doubles::{Doubles, Setup, evaluate_block};
pub use inspect::{dependencies, import, with_planned_scope, with_root_scope};
pub use plan::{PlanOptions, plan};
pub use validate::validate;
