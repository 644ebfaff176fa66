//! A plan as data, its file format, and the secrets that are kept out of that.

pub mod credentials;
mod event;
mod file;
mod generate;
mod model;
pub mod withheld;

pub use event::{Activity, Event, Observer};
pub use file::{BackendSettings, ReadError, SavedPlan, is_plan_file};
pub use generate::generate_block;
pub use model::*;
