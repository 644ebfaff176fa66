//! `yamldecode` and `yamlencode`.

mod decode;
mod encode;
mod events;
mod scalar;

pub use decode::{yaml_document, yamldecode};
pub use encode::yamlencode;
