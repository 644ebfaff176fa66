//! A plan as data, and its file format.

mod event;
mod file;
mod generate;
mod model;

pub use event::{Activity, Event, Observer};
pub use file::{BackendSettings, ReadError, SavedPlan, is_plan_file};
pub use generate::generate_block;
pub use model::*;
