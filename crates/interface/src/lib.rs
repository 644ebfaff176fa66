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

use serde::{Deserialize, Serialize};

pub use change::{Change, Impact, Subject};
pub use diff::diff;
pub use files::{Files, STACK_BYTES, descend};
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
        match serde_json::from_str::<Stored<serde::de::IgnoredAny>>(json)?.format {
            FORMAT => Ok(serde_json::from_str::<Stored<Self>>(json)?.interface),
            other => Err(serde::de::Error::custom(format_args!(
                "the interface has format {other}, which needs a newer Wardian"
            ))),
        }
    }
}
