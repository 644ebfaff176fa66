//! Between a provider's schemas and the messages that describe them.

mod read;
#[cfg(test)]
mod tests;
mod write;

use wardian_provider::Nesting;

pub use self::read::{check, decode};
pub use self::write::encode;
use crate::proto;

const NESTINGS: [(Nesting, proto::Nesting); 5] = [
    (Nesting::Single, proto::Nesting::Single),
    (Nesting::Group, proto::Nesting::Group),
    (Nesting::List, proto::Nesting::List),
    (Nesting::Set, proto::Nesting::Set),
    (Nesting::Map, proto::Nesting::Map),
];
