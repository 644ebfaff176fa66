//! The JSON documents that other tools parse, in Terraform's formats.

mod checks;
mod configuration;
pub(crate) mod diagnostic;
mod expression;
mod masks;
pub(crate) mod names;
mod plan;
mod schema;
mod state;
pub(crate) mod writer;

pub use diagnostic::validation;
pub use plan::plan;
pub use schema::provider_schemas;
pub use state::{outputs, state, value};
