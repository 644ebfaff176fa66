//! The built-in functions of the Terraform language. This crate knows values, and nothing of syntax.
//!
//! `table.rs` declares every function. [`Function::call`] handles arity, conversion, nulls, unknowns
//! and marks as declared there, so a function's body sees only what it asked for.

mod call;
mod charset;
mod cidr;
mod conversion;
mod crypto;
mod csv;
mod encoding;
mod files;
mod format;
mod function;
mod graphemes;
mod gzip;
mod host;
mod lists;
mod maps;
mod numbers;
mod paths;
mod queries;
mod regex;
mod sets;
mod strings;
mod table;
#[cfg(test)]
mod tests;
mod time;
mod yaml;

pub use call::CallError;
pub use files::read_file;
pub use function::Function;
pub use graphemes::stable_prefix;
pub use host::{Clock, FileKind, Host};
pub use regex::go_regex;
pub use yaml::yaml_document;

/// The longest string, in bytes, that a function builds from shorter ones.
pub const MAX_STRING_BYTES: usize = 256 << 20;

/// Finds a function by its name, without the `core::` namespace.
pub fn lookup(name: &str) -> Option<&'static Function> {
    table::FUNCTIONS
        .binary_search_by(|function| function.name().cmp(name))
        .ok()
        .map(|position| &table::FUNCTIONS[position])
}

/// Every name, in order, without the namespace.
pub fn names() -> impl Iterator<Item = &'static str> {
    table::FUNCTIONS.iter().map(Function::name)
}
