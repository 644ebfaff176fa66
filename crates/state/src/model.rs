//! A state in memory.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wardian_addr::{ConfigResource, ProviderConfigAddr, ResourceInstance};
use wardian_value::{Path, Str, Type, Value};

use crate::Unfinished;

#[derive(Clone, Debug, Default)]
pub struct State {
    /// Empty until the state is first written.
    pub lineage: String,
    pub serial: u64,
    /// Root outputs that are not null. A sensitive one is marked as a whole.
    pub outputs: BTreeMap<Str, Value>,
    /// The `deprecated` message of each output that has one, which OpenTofu shows to readers.
    pub deprecations: BTreeMap<Str, String>,
    pub objects: BTreeMap<ObjectAddr, Arc<Object>>,
    pub checks: Vec<CheckResult>,
    /// Only in a state as parsed from a file. A session takes it out, and puts in its own.
    pub unfinished: Option<Box<Unfinished>>,
}

impl State {
    /// The current object and the deposed ones.
    pub fn objects_of(
        &self,
        instance: &ResourceInstance,
    ) -> impl Iterator<Item = (&ObjectAddr, &Arc<Object>)> {
        let first = ObjectAddr::from(instance.clone());
        self.objects.range(first..).take_while(move |(addr, _)| addr.instance == *instance)
    }
}

/// An instance's current object, or one that it has replaced but not yet deleted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectAddr {
    pub instance: ResourceInstance,
    /// Eight hexadecimal digits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<Str>,
}

impl From<ResourceInstance> for ObjectAddr {
    fn from(instance: ResourceInstance) -> Self {
        Self { instance, deposed: None }
    }
}

impl fmt::Display for ObjectAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.instance.fmt(f)?;
        self.deposed.iter().try_for_each(|key| write!(f, " (deposed object {key})"))
    }
}

#[derive(Clone, Debug)]
pub struct Object {
    pub provider: Arc<ProviderConfigAddr>,
    pub schema_version: u64,
    pub attributes: Stored,
    pub sensitive: Vec<Path>,
    /// Hidden from display only. Stock clients ignore these.
    pub concealed: Vec<Path>,
    pub private: Vec<u8>,
    /// With the version of its schema.
    pub identity: Option<(u64, Stored)>,
    pub tainted: bool,
    /// Every block that this one came after, kept because its configuration may be gone when it
    /// is deleted. Sorted as text.
    pub dependencies: Arc<[ConfigResource]>,
    pub create_before_destroy: bool,
}

/// A value that only its provider's schema can read from JSON.
#[derive(Clone, Debug)]
pub enum Stored {
    Json(Box<str>),
    /// A wholly known value without marks, and the schema's type, which says how to write it.
    Typed(Value, Type),
}

/// The outcome of the conditions on one declaration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckResult {
    #[serde(rename = "object_kind")]
    pub kind: CheckKind,
    /// Such as `module.m.var.size`.
    #[serde(rename = "config_addr")]
    pub config_address: String,
    pub status: CheckStatus,
    #[serde(rename = "objects", default, deserialize_with = "crate::format::null_as_empty")]
    pub instances: Vec<CheckInstance>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckInstance {
    /// Such as `module.m[0].var.size`.
    #[serde(rename = "object_addr")]
    pub address: String,
    pub status: CheckStatus,
    #[serde(rename = "failure_messages", default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    Resource,
    Output,
    #[serde(rename = "var")]
    Variable,
    Check,
}

/// Ordered so that the status of several conditions is the greatest of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pass,
    Unknown,
    Fail,
    Error,
}

/// One step of an apply. The steps of one call to [`Recorder::record`] take effect together.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A provider is about to be called.
    Intent {
        addr: ObjectAddr,
        operation: Operation,
        repeatable: bool,
    },
    /// The call about this object came back with an answer, good or bad.
    Settled(ObjectAddr),
    Put(ObjectAddr, Arc<Object>),
    Remove(ObjectAddr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// Owns the state during an apply, and keeps each step safe from a crash.
pub trait Recorder: Sync {
    /// Returns once the entries would survive this process being killed. An intent that is not
    /// repeatable, and what settles it, would also survive a power cut.
    ///
    /// After an error the entries are still in memory, and the engine starts no more work.
    fn record(&self, entries: Vec<Entry>) -> std::io::Result<()>;
}
