//! The registries that one `init` talks to, and which of them are down.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use wardian_package::Host;
use wardian_syntax::Diagnostic;

use crate::client::{Registry, is_outage};
use crate::credentials::Credential;
use crate::{Home, Result};

pub(crate) struct Registries<'a> {
    home: &'a Home,
    /// Made on first use, so a run that needs no network sets none up.
    clients: HashMap<Host, Registry>,
    /// A registry that has failed once is not waited for again. So a run cannot download from one
    /// that it could not ask about revocations and keys.
    outages: BTreeMap<Host, Diagnostic>,
}

impl<'a> Registries<'a> {
    pub(crate) fn new(home: &'a Home) -> Self {
        Self { home, clients: HashMap::new(), outages: BTreeMap::new() }
    }

    pub(crate) fn ask<T>(
        &mut self,
        host: &Host,
        question: impl FnOnce(&Registry) -> Result<T>,
    ) -> Result<T> {
        if let Some(outage) = self.outages.get(host) {
            return Err(outage.clone());
        }
        let registry = match self.clients.entry(host.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Registry::new(Credential::load(self.home, host)?)?),
        };
        question(registry).inspect_err(|error| {
            if is_outage(error) {
                self.outages.insert(host.clone(), error.clone());
            }
        })
    }

    /// What to tell a user whose `init` succeeded all the same.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.outages.iter().map(|(host, outage)| {
            let detail = format!(
                "{}\n\nThe locked packages of {host} came from the store, and were verified. \
                 Whether a version has been revoked or a key compromised since is not known.",
                outage.detail
            );
            Diagnostic::warning("Cannot check for revocations", detail)
        })
    }
}

/// Turns an outage into `None`. A refusal stays an error, or an expired token would hide every
/// revocation.
pub(crate) fn unless_down<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if is_outage(&error) => Ok(None),
        other => other.map(Some),
    }
}
