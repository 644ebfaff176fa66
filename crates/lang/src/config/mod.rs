//! Configuration: from the files of a directory to a [`Module`], and from calls to a [`Config`].
//!
//! Everything that can be checked without a provider's schema or a plan is checked here.

mod address;
mod call;
pub mod decoder;
mod early;
mod files;
mod links;
mod model;
mod module;
mod provisioner;
mod refactor;
mod resource;
mod settings;
mod snapshot;
#[cfg(test)]
mod tests;
mod tree;
mod values;

pub use early::{EarlyScope, RootValues};
pub use files::{LocalModules, ModuleFiles, ModuleReader};
pub use model::*;
pub use snapshot::Snapshot;
pub use tree::{Config, LoadOptions, MAX_CALL_DEPTH, MAX_CALLS, Requirement};
