//! Reading a file that is to be held in memory whole.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use wardian_syntax::MAX_FILE_BYTES;

/// Refuses a file that is over the limit without reading it, and a pipe or a device on reaching it.
pub fn read_file(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    const LIMIT: u64 = MAX_FILE_BYTES as u64;
    let within_limit = |size: u64| {
        let reason = || format!("it is over the limit of {} MiB", LIMIT >> 20);
        let error = || io::Error::new(io::ErrorKind::FileTooLarge, reason());
        (size <= LIMIT).then_some(size as usize).ok_or_else(error)
    };
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(within_limit(file.metadata()?.len())?);
    within_limit(file.take(LIMIT + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}
