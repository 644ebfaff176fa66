//! Puts the engine's requests on a module's behalf to the project's grants.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use wardian_addr::{Origin, ResourceInstance};
use wardian_backends::directory::remote_state;
use wardian_encryption::Encryption;
use wardian_engine::RemoteStates;
use wardian_grants::{Act, Actor, Rights};
use wardian_provider::Guard;
use wardian_state::{Session, Workspace};
use wardian_value::{Str, Value};

use crate::storage;

pub struct Gate {
    pub rights: Arc<Rights>,
    pub encryption: OnceLock<Encryption>,
}

impl Guard for Gate {
    fn may_read(&self, origin: &Origin, path: &Path) -> Result<(), String> {
        self.rights.may_read(origin, path).map_err(|refusal| refusal.to_string())
    }

    fn may_execute(&self, origin: &Origin) -> Result<(), String> {
        // The command line itself may hold secrets.
        let (actor, act) = (Actor::Module(origin), Act::Command { program: "local-exec" });
        Ok(self.rights.recorded(actor, act, self.rights.may_execute(actor))?)
    }

    fn could_execute(&self, origin: &Origin) -> Result<(), String> {
        // A refusal goes to the audit file now, and a permission when it is used.
        self.rights.may_execute(Actor::Module(origin)).or_else(|_| self.may_execute(origin))
    }
}

impl RemoteStates for Gate {
    fn outputs(
        &self,
        origin: &Origin,
        source: &ResourceInstance,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<BTreeMap<Str, Value>, String> {
        let decision = self.rights.may_read_remote_state(origin);
        self.rights.recorded(Actor::Module(origin), Act::RemoteState, decision)?;
        let cipher = self.encryption.get().and_then(|encryption| encryption.remote(source));
        let target = remote_state(backend, config, &storage::data_dir())?;
        let workspace = workspace.parse::<Workspace>().map_err(|error| error.to_string())?;
        let state = target.store(&workspace).and_then(|store| Session::peek(store, cipher));
        match state.map_err(|error| error.to_string())? {
            Some(state) => Ok(state.outputs),
            None => Err(format!("There is no state at {}.", target.location(&workspace))),
        }
    }
}
