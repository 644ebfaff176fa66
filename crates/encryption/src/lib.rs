//! Encryption of states, plans and journals, in the form that OpenTofu reads and writes.
//!
//! The `encryption` block names *key providers*, *methods* that use their keys, and for each kind
//! of file a *chain* of methods: the first writes, and all may read. A file is stored in an
//! envelope, with what each key provider needs to find its key again.

mod chain;
mod config;
mod envelope;
mod gcm;
mod keys;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use config::{Declared, ENVIRONMENT_VARIABLE};
pub use envelope::Label;
use wardian_addr::ResourceInstance;
use wardian_state::Cipher;

use crate::chain::Chain;

/// An evaluated `encryption` block. No key is made or fetched until a file needs it.
#[derive(Clone, Default)]
pub struct Encryption {
    state: Option<Arc<Chain>>,
    plan: Option<Arc<Chain>>,
    remote_default: Option<Arc<Chain>>,
    remotes: BTreeMap<String, Arc<Chain>>,
}

impl Encryption {
    /// For the state, its backups and its journal.
    pub fn state(&self) -> Option<Arc<dyn Cipher>> {
        Some(self.state.clone()?)
    }

    pub fn encrypts_state(&self) -> bool {
        self.state.as_deref().is_some_and(Chain::encrypts)
    }

    /// For a state file that the user names. It may be plain, as `state pull` prints it.
    pub fn named_state(&self) -> Option<Arc<dyn Cipher>> {
        let methods = self.state.as_ref()?.methods.iter().cloned().chain([None]).collect();
        Some(Arc::new(Chain { methods }))
    }

    pub fn plan(&self) -> Option<Arc<dyn Cipher>> {
        Some(self.plan.clone()?)
    }

    /// For the state that this `terraform_remote_state` reads.
    pub fn remote(&self, source: &ResourceInstance) -> Option<Arc<dyn Cipher>> {
        // OpenTofu knows `module.a.data.terraform_remote_state.b[0]` as `a.b[0]`.
        let name = source.to_string().replacen("data.terraform_remote_state.", "", 1);
        let name = name.strip_prefix("module.").unwrap_or(&name);
        Some(self.remotes.get(name).or(self.remote_default.as_ref())?.clone())
    }
}
