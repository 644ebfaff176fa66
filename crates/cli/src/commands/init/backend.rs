//! The part of `wardian init` that sets up the backend.

mod migration;

use std::collections::BTreeSet;

use clap::ArgAction;
use wardian_addr::ProviderAddr;
use wardian_backends::Target;
use wardian_lang::Module;
use wardian_state::{LocalBackend, Session, Workspace};

use self::migration::Migration;
use crate::encryption;
use crate::failure::Failure;
use crate::options::LockOptions;
use crate::providers::used_by;
use crate::storage::{self, Record, Setup};
use crate::ui::Ui;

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
        let record = if self.reconfigure { None } else { Record::load()? };
        let setup = self.setup(ui, root, record.as_ref())?;
        let (target, encryption) = (setup.target()?, encryption::here(ui)?);
        let migration =
            |from| Migration { ui, from, to: &target, encryption: &encryption, options: self };
        match &record {
            Some(record) if record.identity == target.identity() => {}
            Some(record) if self.migrates() => migration(record.target(ui)?).run()?,
            Some(record) if record.kind == "local" => migration(record.target(ui)?).offer()?,
            Some(record) => return Err(storage::changed(&record.location, &target)),
            None if self.reconfigure => {}
            None => migration(Target::Local(LocalBackend::default())).offer()?,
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
        if !setup.is_implied() || storage::is_recorded() {
            Record::save(ui, &setup, &target)?;
        }
        if !setup.is_implied() {
            ui.say(format_args!(
                "- backend: {} ({})",
                setup.kind,
                target.location(&Workspace::default())
            ));
        }
        Ok(Some(providers))
    }

    fn migrates(&self) -> bool {
        self.migrate_state || self.force_copy
    }

    /// Options replace all that an earlier `init` was given.
    fn setup(&self, ui: &Ui, root: &Module, record: Option<&Record>) -> Result<Setup, Failure> {
        let mut setup = Setup::declared(ui, (root, &storage::root_files()?), &|| ui.inputs(root))?;
        if self.backend_config.is_empty() {
            record.iter().try_for_each(|record| record.complete(ui, &mut setup))?;
        } else if setup.is_implied() {
            let detail = "-backend-config completes a backend block, and the configuration has none. \
                          Add one, such as `terraform { backend \"s3\" {} }`.";
            return Err(Failure::new("Missing backend configuration", detail));
        }
        let mut options = self.backend_config.iter().filter(|option| !option.is_empty());
        options.try_for_each(|option| setup.add_option(ui, option)).map(|()| setup)
    }
}
