//! Whole files, in granted paths. A path is relative to the root module unless absolute.

pub use crate::bindings::wardian::provider::files::{Entry, Modes};
use crate::bindings::wardian::provider::host;
use crate::sys::files as wire;
use crate::{Failure, FailureKind};

/// What is at a path, if anything.
pub fn inspect(path: &str) -> Result<Option<Entry>, Failure> {
    if_found(wire::inspect(path))
}

/// The contents of a file, if there is one.
pub fn read(path: &str) -> Result<Option<Vec<u8>>, Failure> {
    if_found(wire::read(path))
}

/// The sorted names in a directory, if there is one.
pub fn list(path: &str) -> Result<Option<Vec<String>>, Failure> {
    if_found(wire::list(path))
}

/// Replaces a file's contents, creating it and its directories as needed. Only during apply.
pub fn write(path: &str, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
    write_with(path, contents, Modes { file: 0o666, directory: 0o777 })
}

/// Like [`write`], with the permission bits for whatever it creates.
pub fn write_with(path: &str, contents: impl AsRef<[u8]>, modes: Modes) -> Result<(), Failure> {
    wire::write(path, contents.as_ref(), modes).map_err(Failure::from_wire)
}

/// Removes a file or an empty directory, if there is one. Only during apply.
pub fn remove(path: &str) -> Result<(), Failure> {
    if_found(wire::remove(path)).map(drop)
}

fn if_found<T>(result: Result<T, host::Failure>) -> Result<Option<T>, Failure> {
    match result {
        Err(failure) if failure.kind == FailureKind::NotFound => Ok(None),
        result => result.map(Some).map_err(Failure::from_wire),
    }
}
