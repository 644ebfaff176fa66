//! Terraform's plugin protocols 5 and 6, for clients and for servers.
//!
//! The two versions differ only in the names of some methods and in the last fields of an
//! attribute's schema, so one set of [messages](proto) serves both.

mod convert;
mod handshake;
mod method;
pub mod msgpack;
pub mod proto;
pub mod schema;

pub use handshake::{COOKIE, Handshake, Protocol, SOCKET_DIR_VARIABLE, VERSIONS_VARIABLE};
pub use method::{Call, Method, SHUTDOWN_PATH, STDIO_PATH, call};

/// The largest message in either direction. It is what the providers' own SDK accepts.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;
