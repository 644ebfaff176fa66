//! What providers and installed modules are allowed to do.
//!
//! [`Settings`] is `wardian.toml`. [`Rights`] applies it: every file access and command made for
//! a provider or a module is decided there, and a [`Refusal`] says what to grant.

mod capabilities;
mod edit;
pub mod http;
mod limits;
mod names;
mod paths;
mod permit;
mod rights;
mod settings;
#[cfg(test)]
mod tests;

pub use capabilities::Capabilities;
pub use edit::replace_file;
pub use limits::Limits;
pub use permit::{Entry, Modes, Permit};
pub use rights::{Access, Actor, Refusal, Rights};
pub use settings::{FILE_NAME, Grantee, Settings, SettingsError};
