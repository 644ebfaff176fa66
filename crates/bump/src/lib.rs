//! Finds newer versions of what a repository uses, and moves to them.
//!
//! An [`Inventory`] is what each root uses. [`Inventory::choose`] applies the rules, and gives a
//! [`Proposal`] for each group. Preparing one gives a [`Bump`]: the new contents of each file, held
//! in memory until all that it brings in has been verified. A bump is then written to the working
//! tree, or handed to [`pr`].

mod apply;
mod changelog;
mod choice;
mod constraint;
mod description;
mod edit;
mod inventory;
mod literals;
mod packages;
pub mod pr;
mod prepare;
mod reliance;
mod rules;
mod usage;

pub use choice::{Choice, Proposal, Request};
pub use inventory::{Inventory, Root};
pub use packages::Packages;
pub use prepare::{Bump, Prepared};
pub use usage::Usage;

type Result<T, E = wardian_syntax::Diagnostic> = std::result::Result<T, E>;
