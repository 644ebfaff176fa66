//! Text for people.

mod console;
mod diagnostics;
mod diff;
pub(crate) mod heading;
pub(crate) mod page;
mod plan;
mod state;
#[cfg(test)]
mod tests;
mod versions;

pub use console::{outputs, value};
pub use diagnostics::diagnostics;
pub use page::printable;
pub use plan::{applied, plan, planned_change, planned_outputs};
pub use state::{instance, state};
pub use versions::state_diff;
