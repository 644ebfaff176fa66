//! The state format, its journal and its locks.

mod model;

pub use model::*;
