//! Work on many root modules at once, and on what they have built.
//!
//! Each root runs in a [`child`] process of its own. A root's [`Links`] say which state it keeps
//! and which it reads, an [`Order`] is made from those, and [`schedule`] follows it.

mod changed;
pub mod child;
pub mod drift;
pub mod inventory;
mod order;
pub mod reconcile;
pub mod references;
mod schedule;

pub use changed::touched_since;
pub use order::{Links, Order, Place};
pub use schedule::{Outcome, in_parallel, schedule};

type Result<T, E = wardian_syntax::Diagnostic> = std::result::Result<T, E>;
