//! The part of `wardian init` that sets up the backend.

use std::collections::BTreeSet;
use std::sync::Arc;

use clap::ArgAction;
use wardian_addr::ProviderAddr;
use wardian_backends::Target;
use wardian_backends::directory::{Intent, Operator};
use wardian_encryption::Encryption;
use wardian_lang::Module;
use wardian_state::{Cipher, Session, Store, Workspace};
use wardian_syntax::Diagnostics;

use crate::failure::Failure;
use crate::operation::session;
use crate::options::LockOptions;
use crate::providers::used_by;
use crate::ui::Ui;
use crate::{encryption, storage};

#[derive(clap::Args)]
pub struct BackendOptions {
    /// With false, leave the backend alone and do not read the state
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    backend: bool,
    /// Set one of the backend's settings, or those in a file; can be repeated
    #[arg(long, value_name = "NAME=VALUE|PATH")]
    backend_config: Vec<String>,
    /// Copy every workspace's state from the backend that was used before
    #[arg(long)]
    migrate_state: bool,
    /// Like -migrate-state, and replace states in the new backend without asking
    #[arg(long)]
    force_copy: bool,
    /// Forget the backend that was used before, and copy nothing
    #[arg(long, conflicts_with_all = ["migrate_state", "force_copy"])]
    reconfigure: bool,
    #[command(flatten)]
    lock: LockOptions,
}

impl BackendOptions {
    /// Sets up the backend, and finds the providers that its objects need. Every workspace counts,
    /// since they all share one lock file. `None` with `-backend=false`.
    pub fn initialize(
        &self,
        ui: &Ui,
        root: &Module,
    ) -> Result<Option<BTreeSet<ProviderAddr>>, Failure> {
        if !self.backend {
            return Ok(None);
        }
        let directory = storage::directory(ui);
        let mut setup =
            storage::declared(ui, (root, &storage::root_files()?), &|| ui.inputs(root))?;
        let (target, migration) = directory.initialize(
            &mut setup,
            (&self.backend_config, ui.sources()),
            self.intent(),
        )?;
        let encryption = encryption::here(ui)?;
        if let Some(migration) = migration {
            migration.run(&Migrating { ui, encryption: &encryption, lock: &self.lock })?;
        }

        let mut providers = BTreeSet::new();
        for workspace in target.backend().workspaces()? {
            let state = Session::peek(target.store(&workspace)?, encryption.state());
            // Other workspaces may have other keys, or be closed to this role.
            let is_optional =
                matches!(target, Target::Remote(_)) && workspace != storage::current_workspace()?;
            let state = if is_optional { state.unwrap_or_default() } else { state? };
            providers.extend(state.iter().flat_map(used_by).cloned());
        }
        directory.note(&setup, &target)?;
        if !setup.is_implied() {
            ui.say(format_args!(
                "- backend: {} ({})",
                setup.kind,
                target.location(&Workspace::default())
            ));
        }
        Ok(Some(providers))
    }

    fn intent(&self) -> Intent {
        match self {
            Self { reconfigure: true, .. } => Intent::Forget,
            Self { force_copy: true, .. } => Intent::Overwrite,
            Self { migrate_state: true, .. } => Intent::Migrate,
            _ => Intent::Unstated,
        }
    }
}

struct Migrating<'a> {
    ui: &'a Ui,
    encryption: &'a Encryption,
    lock: &'a LockOptions,
}

impl Operator for Migrating<'_> {
    fn agrees(&self, question: &str, option: &str) -> Result<bool, Diagnostics> {
        Ok(self.ui.may_ask() && self.ui.confirm(question, option)?)
    }

    fn tell(&self, line: &str) {
        self.ui.say(format_args!("- {line}"));
    }

    fn cipher(&self) -> Option<Arc<dyn Cipher>> {
        self.encryption.state()
    }

    fn open(&self, store: Box<dyn Store>) -> Result<Session, Diagnostics> {
        Ok(session::open(self.ui, store, self.lock.locking("migration"), self.cipher())?)
    }
}
