//! Test files, and the runner behind `wardian test`.
//!
//! A [`Suite`] holds the files and the modules that they name. [`run`] plays each file against
//! states that exist only in memory, and destroys what they hold when the file ends.

mod doubles;
mod file;
mod print;
mod results;
mod run;
mod suite;

pub use print::{Format, Printer, junit};
pub use results::{FileResult, RunResult, Status, Summary};
pub use run::{Seal, run};
pub use suite::{DEFAULT_DIRECTORY, Given, Selection, Suite};
