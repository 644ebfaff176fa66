//! Values in MessagePack, where the schema gives the type and an extension stands for an unknown.

mod read;
#[cfg(test)]
mod tests;
mod write;

pub use self::read::decode;
pub use self::write::encode;

/// The extension whose payload is a map of refinements. Any other is a plain unknown.
const REFINED: i8 = 12;

// The keys of that map.
const IS_NULL: u8 = 1;
const PREFIX: u8 = 2;
const MIN: u8 = 3;
const MAX: u8 = 4;
const MIN_LENGTH: u8 = 5;
const MAX_LENGTH: u8 = 6;

/// Stock implementations refuse longer refinements.
const MAX_REFINEMENT_BYTES: usize = 1024;
