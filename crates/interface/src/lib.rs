//! What a release offers its callers, how two releases differ, and which version that calls for.
//!
//! [`Files`] gathers a package's configuration or manifest, and reads an [`Interface`] from it
//! without running anything. [`diff`] lists the [`Change`]s between two. [`guard`] decides whether
//! a version may have them. The client and the registry share all of it, so they always agree.

mod change;
mod diff;
mod files;
pub mod guard;
pub mod module;
pub mod provider;
mod shape;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Serialize};

pub use change::{Change, Impact, Subject};
pub use diff::diff;
pub use files::{CONSTANT_BYTES, DIRECTORY_CONFIGURATION_BYTES, Files, STACK_BYTES, descend};
pub use shape::{Member, Shape};

const FORMAT: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interface {
    /// By directory. The package's top is `""`.
    Modules(BTreeMap<String, module::Module>),
    Provider(Box<provider::Provider>),
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u64,
    interface: T,
}

impl Interface {
    pub fn to_json(&self) -> String {
        let stored = Stored { format: FORMAT, interface: self };
        serde_json::to_string(&stored).expect("an interface has only string keys")
    }

    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        let format = serde_json::from_str::<Stored<IgnoredAny>>(json)?.format;
        if format != FORMAT {
            let reason = format!("the interface has format {format}, which needs a newer Wardian");
            return Err(Error::custom(reason));
        }
        let interface = serde_json::from_str::<Stored<Self>>(json)?.interface;
        if let Self::Modules(modules) = &interface {
            files::check_calls(modules).map_err(serde_json::Error::custom)?;
        }
        Ok(interface)
    }
}
