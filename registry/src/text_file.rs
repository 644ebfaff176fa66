//! The files that an operator names in options.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// Drops a byte order mark, which would otherwise become part of a secret or hide a PEM header.
pub fn read(path: &Path) -> Result<String> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
