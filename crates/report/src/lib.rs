//! Plans, states and diagnostics as text and as JSON.
//!
//! Every function buffers its own output and knows nothing of the terminal. [`text`] and
//! [`stream`] never show a marked value. The documents in [`json`] hold secrets, as their formats
//! require, and say where they are.

mod body;
mod excerpt;
pub mod json;
mod objects;
mod passphrases;
mod progress;
mod relevance;
mod repeats;
pub mod stream;
mod tally;
#[cfg(test)]
mod testing;
pub mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use wardian_addr::ProviderAddr;
use wardian_plan::credentials;
use wardian_provider::ProviderSchema;
use wardian_value::Marks;

pub use progress::Progress;
pub use tally::Tally;

/// The schema of every provider in use, the built-in `terraform` one included.
pub type Schemas = BTreeMap<ProviderAddr, Arc<ProviderSchema>>;

/// The Terraform release whose JSON formats these are. Tools read it to choose a parser.
pub const TERRAFORM_VERSION: &str = "1.15.5";

/// Output is handed to the writer in pieces of about this many bytes.
const CHUNK: usize = 32 * 1024;

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub color: bool,
    /// The terminal's columns. Without it, prose is not wrapped.
    pub width: Option<usize>,
}

/// Whether a value with these marks must stay out of text and event streams.
fn is_secret(marks: Marks) -> bool {
    !marks.is_empty()
}
