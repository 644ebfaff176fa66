//! The provider trait, schemas, and checks of a provider's answers.

mod calls;
mod contract;
mod proposed;
mod schema;
mod shape;
#[cfg(test)]
mod tests;
pub mod text;
mod types;

use std::path::Path;
use std::sync::Arc;

use wardian_addr::Origin;
use wardian_value::Value;

pub use calls::{
    Answer, Applied, ApplyRequest, ImportId, Lease, MoveRequest, Opened, PlanRequest, Planned,
    Problem, RemoteObject, Severity, Subject, UpgradeRequest,
};
pub use contract::{check_kept_promise, check_plan};
pub use proposed::proposed;
pub use schema::{
    Attribute, Block, Field, FunctionSchema, IdentityAttribute, IdentitySchema, NestedBlock,
    NestedType, Nesting, Parameter, ProviderSchema, ResourceSchema,
};
pub use shape::map_elements;
pub use types::Types;

/// A provider's code, before any configuration. Values that it is given carry no marks.
pub trait Plugin: Send + Sync {
    fn schema(&self) -> Result<Arc<ProviderSchema>, Problem>;

    /// Checks a `provider` block, whose values may be unknown.
    fn validate_provider(&self, config: &Value) -> Vec<Problem>;

    /// Checks a resource, data source or ephemeral resource, whose values may be unknown.
    fn validate(&self, subject: Subject<'_>, config: &Value) -> Vec<Problem>;

    /// Calls a function with wholly known arguments of the declared types.
    fn call(&self, origin: &Origin, function: &str, arguments: &[Value]) -> Answer<Value>;

    /// Starts one configuration. While planning, parts of `config` may be unknown.
    fn configure(self: Arc<Self>, config: &Value) -> Answer<Arc<dyn Provider>>;
}

/// A configured provider. Calls block, and come from many threads at once.
///
/// Only [`apply`](Self::apply) may change anything outside the provider.
pub trait Provider: Send + Sync {
    /// Stands in for [`Plugin::validate`], where the provider's configuration has a say in it.
    fn validate_configured(&self, _: Subject<'_>, _config: &Value) -> Option<Vec<Problem>> {
        None
    }

    /// Turns stored attributes, of any earlier schema version, into a value of the current one.
    fn upgrade(&self, subject: Subject<'_>, request: UpgradeRequest<'_>) -> Answer<RemoteObject>;

    /// Looks at the real object. A null value means that it is gone.
    fn read(&self, subject: Subject<'_>, object: &RemoteObject) -> Answer<RemoteObject>;

    /// Predicts a create or an update. For a deletion it is only called when the schema asks.
    fn plan(&self, subject: Subject<'_>, request: PlanRequest<'_>) -> Answer<Planned>;

    /// Creates (null prior), deletes (null planned) or updates.
    fn apply(&self, subject: Subject<'_>, request: ApplyRequest<'_>) -> Applied;

    fn import(&self, subject: Subject<'_>, id: &ImportId) -> Answer<RemoteObject>;

    /// Takes over an object of another type, for a `moved` block.
    fn adopt(&self, subject: Subject<'_>, request: MoveRequest<'_>) -> Answer<RemoteObject>;

    fn read_data(&self, subject: Subject<'_>, config: &Value) -> Answer<Value>;

    fn open(&self, subject: Subject<'_>, config: &Value) -> Answer<Opened>;

    fn renew(&self, subject: Subject<'_>, private: &[u8]) -> Answer<Lease>;

    fn close(&self, subject: Subject<'_>, private: &[u8]) -> Vec<Problem>;

    /// Asks running calls to wind up soon. It does not wait for them.
    fn stop(&self);
}

/// Decides what the engine may do on a module's behalf. A refusal names the grant to add.
pub trait Guard: Send + Sync {
    /// For file functions. The path is relative to the root module unless absolute.
    fn may_read(&self, origin: &Origin, path: &Path) -> Result<(), String>;

    /// For provisioners.
    fn may_execute(&self, origin: &Origin) -> Result<(), String>;

    /// The same answer, for a provisioner that is not about to run yet.
    fn could_execute(&self, origin: &Origin) -> Result<(), String>;
}
