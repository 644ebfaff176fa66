//! A stock provider's program as a [`Plugin`](wardian_provider::Plugin).
//!
//! The program runs confined, and is spoken to in plugin protocol 5 or 6 over a socket in its
//! private directory. Its schema is asked for once on a machine.

mod cache;
mod connection;
mod exchange;
mod output;
mod plugin;
mod pool;
mod process;
mod provider;

use std::path::PathBuf;
use std::sync::Arc;

use wardian_addr::ProviderAddr;
use wardian_grants::Rights;

pub use crate::plugin::Native;

/// A verified executable, and what it may do.
pub struct Program {
    pub provider: ProviderAddr,
    pub path: PathBuf,
    /// In hex. It differs whenever the program does.
    pub digest: String,
    pub rights: Arc<Rights>,
}
