//! A plan as data, and its file format.

mod event;
mod model;

pub use event::{Activity, Event, Observer};
pub use model::*;
