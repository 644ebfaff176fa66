//! The part of `wardian init` that sets up the backend.

use std::collections::BTreeSet;

use clap::ArgAction;
use wardian_addr::ProviderAddr;
use wardian_lang::Module;
use wardian_state::Backend;

use crate::encryption;
use crate::failure::Failure;
use crate::options::{LockOptions, Variables};
use crate::providers::used_by;
use crate::storage::Storage;
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct BackendOptions {
    /// With false, leave the backend alone and do not read the state
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    backend: bool,
    #[arg(long, hide = true)]
    backend_config: Vec<String>,
    #[arg(long, hide = true)]
    migrate_state: bool,
    #[arg(long = "reconfigure", hide = true)]
    _reconfigure: bool,
    #[command(flatten)]
    _lock: LockOptions,
}

impl BackendOptions {
    /// Sets up the backend, and finds the providers that its objects need. Every workspace counts,
    /// since they all share one lock file. `None` with `-backend=false`.
    pub fn initialize(
        &self,
        ui: &Ui,
        root: &Module,
        _variables: &Variables,
    ) -> Result<Option<BTreeSet<ProviderAddr>>, Failure> {
        if self.migrate_state || !self.backend_config.is_empty() {
            let detail = "Wardian keeps state in local files, so `init` takes neither \
                          -backend-config nor -migrate-state.";
            return Err(Failure::new("Unsupported option", detail));
        }
        if !self.backend {
            return Ok(None);
        }
        let mut storage = Storage::of(root, encryption::here(ui)?)?;
        let mut providers = BTreeSet::new();
        for workspace in storage.backend.workspaces()? {
            storage.workspace = workspace;
            providers.extend(storage.peek()?.iter().flat_map(used_by).cloned());
        }
        Ok(Some(providers))
    }
}
