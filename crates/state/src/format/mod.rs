//! State format 4, as Terraform writes it.

mod layout;
mod paths;
mod read;
#[cfg(test)]
mod tests;
mod write;

use serde::{Deserialize, Deserializer};

pub use layout::Indenter;
pub(crate) use read::{Instance, Interner, without_mark};
pub(crate) use write::{Encoder, serialize};

const VERSION: u64 = 4;

/// The release that Wardian names as the writer of a state. Stock clients need a version there,
/// and those that compare it with their own all accept this one.
pub const TERRAFORM_VERSION: &str = "1.5.7";

/// Reads as the rest of a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("cannot be read: {0}.")]
    Io(#[from] std::io::Error),
    #[error("is damaged: {0}. {RESTORE}")]
    Damaged(String),
    #[error("is truncated: it ends early, at line {0}. {RESTORE}")]
    Truncated(usize),
    #[error(
        "holds something that Wardian does not support and would lose: {0}. Keep using the program \
         that wrote it."
    )]
    Unsupported(String),
    #[error("has format {0}, which is newer than this Wardian reads ({VERSION}). Upgrade Wardian.")]
    Newer(u64),
    #[error(
        "has a format from before Terraform 0.13. Apply once with Terraform 0.13 to upgrade it."
    )]
    Older,
    #[error(
        "is encrypted, and nothing says how to decrypt it. Give it a method in the encryption \
         block, or in TF_ENCRYPTION."
    )]
    Encrypted,
    #[error("is in UTF-16, which PowerShell's `>` produces. Save it as UTF-8.")]
    Utf16,
}

const RESTORE: &str =
    "Restore it from its .backup file, an earlier version in its bucket or another copy.";

/// Go writes an empty list or map as `null`.
pub(crate) fn null_as_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
