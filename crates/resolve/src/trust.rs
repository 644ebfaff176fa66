//! Which keys may sign for a namespace: those in `[signers]`, or else those in the lock.

use std::collections::{BTreeMap, BTreeSet};

use wardian_package::{Namespace, PackageAddr, PublicKey, Version};
use wardian_syntax::Diagnostic;

use crate::{Lock, Project, Result};

pub(crate) struct Trust<'a> {
    project: &'a Project,
    /// Namespaces that this run met for the first time, and the key that it pinned for each.
    pub(crate) first_seen: BTreeMap<Namespace, PublicKey>,
}

impl<'a> Trust<'a> {
    pub(crate) fn new(project: &'a Project) -> Self {
        Self { project, first_seen: BTreeMap::new() }
    }

    /// Picks a trusted key from among a release's `signers`.
    pub(crate) fn accept(
        &mut self,
        package: &PackageAddr,
        version: &Version,
        signers: &[PublicKey],
    ) -> Result<PublicKey> {
        let namespace = package.namespace();
        let (trusted, authority) = match listed(self.project, &namespace)? {
            Some(keys) => (keys, self.project.settings.path().display().to_string()),
            None => {
                let keys = pinned(&self.project.lock, &namespace);
                match signers.first() {
                    Some(first) if keys.is_empty() => {
                        let key = *self.first_seen.entry(namespace.clone()).or_insert(*first);
                        ([key].into(), "this run, which met another key first,".to_owned())
                    }
                    _ => (keys, Lock::FILE_NAME.to_owned()),
                }
            }
        };
        signers.iter().copied().find(|key| trusted.contains(key)).ok_or_else(|| {
            let detail = format!(
                "{package} {version} is signed by\n  {}\nbut for {namespace}, {authority} trusts \
                 only\n  {}\n\nIf the publisher confirms the new key by some way other than \
                 the registry, run:\n  wardian trust {namespace} {}",
                lines(signers),
                lines(&trusted),
                lines(signers.first()),
            );
            Diagnostic::error("Untrusted signer", detail)
        })
    }
}

/// Adds a key to `[signers]`, and returns all that are trusted now.
///
/// An entry there overrides the lock, so a new entry starts with the keys that the lock has pinned.
pub fn trust(
    project: &mut Project,
    namespace: &Namespace,
    key: PublicKey,
) -> Result<BTreeSet<PublicKey>> {
    let mut keys = listed(project, namespace)?.unwrap_or_else(|| pinned(&project.lock, namespace));
    keys.insert(key);
    for key in &keys {
        let saved = project.settings.trust(&namespace.to_string(), &key.to_string());
        saved.map_err(|error| Diagnostic::error("Cannot record the signer", error.to_string()))?;
    }
    Ok(keys)
}

fn listed(project: &Project, namespace: &Namespace) -> Result<Option<BTreeSet<PublicKey>>> {
    let Some(keys) = project.settings.signers(&namespace.to_string()) else { return Ok(None) };
    let keys = keys.iter().map(|key| key.parse()).collect::<Result<_, _>>();
    keys.map(Some).map_err(|error| {
        let file = project.settings.path().display();
        Diagnostic::error("Invalid signer", format!("{file}, signers for {namespace}: {error}."))
    })
}

fn pinned(lock: &Lock, namespace: &Namespace) -> BTreeSet<PublicKey> {
    lock.pins().filter(|pin| pin.source.namespace() == *namespace).map(|pin| pin.signer).collect()
}

fn lines<'a>(keys: impl IntoIterator<Item = &'a PublicKey>) -> String {
    let keys: Vec<String> = keys.into_iter().map(PublicKey::to_string).collect();
    if keys.is_empty() { "(no key)".to_owned() } else { keys.join("\n  ") }
}
