//! Work on many root modules at once, and on what they have built.
//!
//! Each root of a [`Fleet`] runs in a process of its own. A root's [`Links`] say which state it keeps
//! and which it reads, and so where it comes in the order.

mod changed;
mod child;
pub mod drift;
mod fleet;
pub mod inventory;
mod links;
mod order;
pub mod reconcile;
mod references;
mod run;
mod schedule;

pub use fleet::{Console, Fleet, Launcher, survey};
pub use links::{Links, Place};
pub use run::{Sequence, Task};
pub use schedule::Outcome;

type Result<T, E = wardian_syntax::Diagnostic> = std::result::Result<T, E>;
