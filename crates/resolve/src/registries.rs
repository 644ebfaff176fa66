//! The Wardian registries that one run talks to, and which of them are down.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use wardian_package::Host;
use wardian_syntax::Diagnostic;

use crate::client::{Registry, is_outage};
use crate::credentials::Credential;
use crate::parallel::Memo;
use crate::{Home, Result};

pub(crate) struct Registries {
    home: Home,
    clients: Memo<Host, Result<Arc<Registry>>>,
    outages: Mutex<BTreeMap<Host, Diagnostic>>,
}

impl Registries {
    pub(crate) fn new(home: &Home) -> Self {
        Self { home: home.clone(), clients: Memo::default(), outages: Mutex::default() }
    }

    /// A registry that has failed once is not waited for again.
    pub(crate) fn ask<T>(
        &self,
        host: &Host,
        question: impl FnOnce(&Registry) -> Result<T>,
    ) -> Result<T> {
        if let Some(outage) = self.outages.lock().get(host) {
            return Err(outage.clone());
        }
        let connect = || Registry::new(Credential::load(&self.home, host)?).map(Arc::new);
        question(&*self.clients.get(host, connect)?).inspect_err(|error| {
            if is_outage(error) {
                self.outages.lock().insert(host.clone(), error.clone());
            }
        })
    }

    /// What to tell a user whose `init` succeeded all the same.
    pub(crate) fn warnings(&self) -> Vec<Diagnostic> {
        let warning = |(host, outage): (&Host, &Diagnostic)| {
            let detail = format!(
                "{}\n\nThe locked packages of {host} came from the store, and were verified. \
                 Whether a version has been revoked or a key compromised since is not known.",
                outage.detail
            );
            Diagnostic::warning("Cannot check for revocations", detail)
        };
        self.outages.lock().iter().map(warning).collect()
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
