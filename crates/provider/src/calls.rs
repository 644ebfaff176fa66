//! What goes into a provider call and what comes back.

use std::time::SystemTime;

use wardian_addr::{Mode, Origin, ProviderAddr};
use wardian_value::{Path, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// An error or warning from a provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    /// The attribute at fault, or empty for the whole block. For a function, the argument's index.
    pub path: Path,
}

impl Problem {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        let (summary, detail) = (summary.into(), detail.into());
        Self { severity: Severity::Error, summary, detail, path: Path(Vec::new()) }
    }

    pub fn at(self, path: Path) -> Self {
        Self { path, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// A result with warnings, or no result and at least one error.
#[derive(Debug)]
pub struct Answer<T> {
    pub value: Option<T>,
    pub problems: Vec<Problem>,
}

impl<T> Answer<T> {
    pub fn ok(value: T) -> Self {
        Self { value: Some(value), problems: Vec::new() }
    }
}

impl<T> From<Result<T, Problem>> for Answer<T> {
    fn from(result: Result<T, Problem>) -> Self {
        result.map_or_else(|problem| Self { value: None, problems: vec![problem] }, Self::ok)
    }
}

/// The type that a call is about, and on whose behalf it is made.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub mode: Mode,
    pub type_name: &'a str,
    /// Built-in providers run with the rights of the module that declares the block.
    pub origin: &'a Origin,
    /// That module's `provider_meta` block for the provider.
    pub meta: Option<&'a Value>,
}

/// An object as its provider sees it.
#[derive(Clone, Debug)]
pub struct RemoteObject {
    pub value: Value,
    /// The provider's own notes, stored with the object.
    pub private: Vec<u8>,
    pub identity: Option<Value>,
}

impl From<Value> for RemoteObject {
    fn from(value: Value) -> Self {
        Self { value, private: Vec::new(), identity: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct UpgradeRequest<'a> {
    pub schema_version: u64,
    pub attributes_json: &'a str,
    pub private: &'a [u8],
    /// The stored identity's schema version and JSON.
    pub identity: Option<(u64, &'a str)>,
}

#[derive(Clone, Copy, Debug)]
pub struct MoveRequest<'a> {
    pub source_provider: &'a ProviderAddr,
    pub source_type: &'a str,
    pub source: UpgradeRequest<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct PlanRequest<'a> {
    /// A null value for a create.
    pub prior: &'a RemoteObject,
    /// The only place where write-only attributes have values. Null for a deletion.
    pub config: &'a Value,
    /// The configuration, with computed attributes that it leaves unset taken from `prior`.
    pub proposed: &'a Value,
}

#[derive(Clone, Debug)]
pub struct Planned {
    pub object: RemoteObject,
    /// Attributes that cannot be changed in place.
    pub requires_replace: Vec<Path>,
    /// The provider's SDK predates the type system, so neither this plan nor what is applied from
    /// it can be held to the configured values.
    pub is_inexact: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ApplyRequest<'a> {
    pub prior: &'a RemoteObject,
    pub config: &'a Value,
    pub planned: &'a RemoteObject,
}

/// The end of a create, update or delete.
#[derive(Debug)]
pub struct Applied {
    /// What exists now. Beside an error this is a partial object, or `None` for no change.
    pub object: Option<RemoteObject>,
    pub problems: Vec<Problem>,
    /// The provider trapped or timed out, so nobody knows what it had done by then.
    pub unresolved: bool,
}

#[derive(Clone, Debug)]
pub enum ImportId {
    Id(String),
    Identity(Value),
}

/// An open ephemeral resource.
#[derive(Clone, Debug)]
pub struct Opened {
    pub value: Value,
    pub lease: Lease,
}

#[derive(Clone, Debug, Default)]
pub struct Lease {
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}
