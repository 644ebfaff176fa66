//! What a plan holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use wardian_addr::{ProviderConfigAddr, ResourceInstance, Target};
use wardian_state::{CheckResult, ObjectAddr, State};
use wardian_value::{Path, Str, Value};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub mode: PlanMode,
    /// Sorted by address. Every managed object in scope has one, if only a no-op; a data source
    /// has one only when its read waits for apply.
    pub changes: Vec<Change>,
    /// What refreshing found: updates and deletions made outside. Sorted by address.
    pub drift: Vec<Change>,
    pub outputs: BTreeMap<Str, OutputChange>,
    pub checks: Vec<CheckResult>,
    /// The state that apply starts from: moved, upgraded, refreshed and with imports. Its lineage
    /// and serial are those of the stored state that the plan was made from.
    pub prior_state: State,
    /// Root variables as they were given or defaulted, without ephemeral ones.
    pub variables: BTreeMap<Str, Value>,
    /// Ephemeral variables that had a value, which apply must be given again.
    pub ephemeral_variables: Vec<Str>,
    pub targets: Vec<Target>,
    pub excludes: Vec<Target>,
    /// RFC 3339.
    pub timestamp: Str,
    /// Planning failed, so the changes are incomplete and cannot be applied.
    pub errored: bool,
}

impl Plan {
    /// Whether applying would do anything, as `-detailed-exitcode` reports it.
    pub fn has_changes(&self) -> bool {
        self.changes.iter().any(|change| !change.is_idle())
            || self.outputs.values().any(|output| output.action != Action::NoOp)
            || (self.mode == PlanMode::RefreshOnly && !self.drift.is_empty())
    }

    /// Whether it deletes or replaces an object.
    pub fn deletes(&self) -> bool {
        self.changes.iter().any(|change| change.action.deletes())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub addr: ObjectAddr,
    /// Where the object was before a move.
    pub previous: Option<Box<ResourceInstance>>,
    pub provider: Arc<ProviderConfigAddr>,
    pub action: Action,
    pub reason: Option<Reason>,
    /// Both carry all their marks, those that the schema asks for too. Null where there is no object.
    pub before: Value,
    pub after: Value,
    pub replace_paths: Vec<Path>,
    /// The provider's notes for a deletion. Other changes are planned again during apply.
    pub private: Vec<u8>,
    pub import: Option<Box<Import>>,
}

impl Change {
    /// Nothing happens to the object, not even a move or an import.
    pub fn is_idle(&self) -> bool {
        self.action == Action::NoOp && self.previous.is_none() && self.import.is_none()
    }
}

#[derive(Clone, Debug)]
pub struct Import {
    /// A string, or an identity object.
    pub id: Value,
    /// The block that `-generate-config-out` writes for it.
    pub generated_config: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    NoOp,
    Create,
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    /// Drop from the state and leave the real object alone.
    Forget,
}

impl Action {
    pub fn is_replace(self) -> bool {
        matches!(self, Self::DeleteThenCreate | Self::CreateThenDelete)
    }

    pub fn creates(self) -> bool {
        self == Self::Create || self.is_replace()
    }

    pub fn deletes(self) -> bool {
        self == Self::Delete || self.is_replace()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    ReplaceBecauseTainted,
    ReplaceBecauseCannotUpdate,
    ReplaceByRequest,
    ReplaceByTriggers,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseNoModule,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseEnabledFalse,
    DeleteBecauseNoMoveTarget,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
}

#[derive(Clone, Debug)]
pub struct OutputChange {
    /// `NoOp`, `Create`, `Update` or `Delete`.
    pub action: Action,
    /// A sensitive output is marked as a whole.
    pub before: Value,
    pub after: Value,
}
