//! What providers and installed modules are allowed to do.
//!
//! [`Settings`] is `wardian.toml`, held to the operator's [`Ceiling`]. [`Rights`] applies it: all
//! that is done for a provider or a module is decided there and recorded in the [`Audit`], and a
//! [`Refusal`] says what to grant.

mod actor;
mod audit;
mod capabilities;
mod ceiling;
mod edit;
mod grantee;
mod hosts;
pub mod http;
mod limits;
mod names;
mod paths;
mod permit;
mod rights;
mod settings;
pub mod stock;
#[cfg(test)]
mod tests;

pub use actor::{Actor, Refusal};
pub use audit::{Act, Audit};
pub use capabilities::{CONFIGURED, Capabilities};
pub use ceiling::{Ceiling, VARIABLE as CEILING_VARIABLE};
pub use grantee::Grantee;
pub use hosts::Reach;
pub use limits::Limits;
pub use names::off_limits;
pub use permit::{Entry, Modes, Permit};
pub use rights::{Access, Rights};
pub use settings::{FILE_NAME, Settings, SettingsError};
pub use stock::shipped_request;
