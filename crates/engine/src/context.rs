//! What the engine needs from its caller.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use wardian_addr::{Origin, ProviderAddr, ResourceInstance};
use wardian_lang::{Config, InputValue};
use wardian_plan::Observer;
use wardian_provider::{Guard, Plugin};
use wardian_syntax::{Diagnostic, Sources};
use wardian_value::{Str, Value};

pub struct Context<'a> {
    pub config: &'a Config,
    pub sources: &'a Sources,
    pub plugins: &'a dyn Plugins,
    pub guard: &'a dyn Guard,
    pub remote_states: &'a dyn RemoteStates,
    pub observer: &'a dyn Observer,
    pub workspace: Str,
    /// `path.cwd`: the working directory before `-chdir`.
    pub cwd: PathBuf,
    /// The most provider calls that run at once.
    pub parallelism: usize,
    /// Once this is set, running operations finish and no more start.
    pub stop: &'a AtomicBool,
}

pub trait Plugins: Sync {
    /// Asked once per command for each provider that the configuration or the state uses.
    fn plugin(&self, provider: &ProviderAddr) -> Result<Arc<dyn Plugin>, Diagnostic>;

    /// Only tests have any.
    fn doubles(&self) -> Option<&dyn crate::Doubles> {
        None
    }
}

/// Serves `terraform_remote_state`.
pub trait RemoteStates: Sync {
    fn outputs(
        &self,
        origin: &Origin,
        source: &ResourceInstance,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<BTreeMap<Str, Value>, String>;
}

/// Values for the root module's variables.
pub type Inputs = BTreeMap<Str, InputValue>;
