//! Which keys may sign for a namespace: those in `[signers]`, or else those in the lock, and the
//! keys that they have endorsed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use wardian_package::api::KeyList;
use wardian_package::{Keyring, Namespace, PackageAddr, PublicKey, Version};
use wardian_syntax::Diagnostic;

use crate::client::printable;
use crate::store::Store;
use crate::{Fingerprint, Lock, Pin, Project, Result};

pub(crate) struct Trust<'a> {
    project: &'a Project,
    pinned: BTreeMap<Namespace, BTreeSet<PublicKey>>,
    /// Namespaces that this run met for the first time, and the keys that it pinned for each.
    pub(crate) first_seen: BTreeMap<Namespace, BTreeSet<PublicKey>>,
}

/// Why a release is believed.
#[derive(Clone, Copy)]
pub(crate) struct Voucher {
    pub(crate) signer: PublicKey,
    /// The trusted key that leads to the signer, unless that is trusted itself.
    pub(crate) endorsed_by: Option<PublicKey>,
}

impl<'a> Trust<'a> {
    pub(crate) fn new(project: &'a Project) -> Self {
        Self { project, pinned: project.lock.anchors(), first_seen: BTreeMap::new() }
    }

    /// Picks a trusted key from among a release's `signers`. `pins` are its entries in the lock.
    pub(crate) fn accept(
        &mut self,
        (package, version): (&PackageAddr, &Version),
        pins: &[&Pin],
        signers: &[PublicKey],
        keyring: &Keyring,
    ) -> Result<Voucher> {
        let (project, namespace) = (self.project, package.namespace());
        let (listed, pinned) = (listed(project, &namespace)?, self.pinned.get(&namespace));
        let is_first_use = listed.is_none() && pinned.is_none();
        let (trusted, authority): (Vec<_>, _) = match (listed, pinned) {
            (Some(keys), _) => (Vec::from_iter(keys), listing_file(project, &namespace)),
            (None, Some(keys)) => (keys.iter().copied().collect(), Lock::FILE_NAME.to_owned()),
            (None, None) => (self.first_keys(&namespace, signers, keyring), "this run".to_owned()),
        };
        // The lock's own reasons are kept while they hold, so that a new signature or endorsement
        // does not change it.
        let kept = pins.iter().find(|pin| {
            let holds_from = |key| {
                trusted.contains(&key) && keyring.valid_from(&[key]).contains_key(&pin.signer)
            };
            signers.contains(&pin.signer) && (holds_from(pin.anchor()) || holds_from(pin.signer))
        });
        let kept = kept.map(|pin| Voucher { signer: pin.signer, endorsed_by: pin.endorsed_by });
        let Some(voucher) = kept.or_else(|| vouch(&trusted, signers, keyring)) else {
            let was_valid =
                |key| keyring.compromised().contains(key) || keyring.standings().contains_key(key);
            return Err(match vouch(keyring.roots(), signers, keyring) {
                None if !keyring.compromised().is_empty() && signers.iter().any(was_valid) => {
                    compromised(package, version, signers, keyring)
                }
                offered => {
                    let usable = trusted.iter().filter(|key| !keyring.compromised().contains(key));
                    let offered = offered.map(Voucher::anchor).or(signers.first().copied());
                    untrusted((package, version), signers, (authority, usable), offered)
                }
            });
        };
        if is_first_use {
            self.first_seen.entry(namespace).or_default().insert(voucher.anchor());
        }
        Ok(voucher)
    }

    /// First use pins a root rather than the signer, so that the pin outlives a change of signer.
    fn first_keys(
        &self,
        namespace: &Namespace,
        signers: &[PublicKey],
        keyring: &Keyring,
    ) -> Vec<PublicKey> {
        match (keyring.roots(), self.first_seen.get(namespace)) {
            ([], Some(met)) => met.iter().copied().collect(),
            ([], None) => signers.iter().copied().take(1).collect(),
            (roots, _) => roots.to_vec(),
        }
    }
}

impl Voucher {
    fn anchor(self) -> PublicKey {
        self.endorsed_by.unwrap_or(self.signer)
    }
}

fn vouch(trusted: &[PublicKey], signers: &[PublicKey], keyring: &Keyring) -> Option<Voucher> {
    trusted.iter().find_map(|anchor| {
        let valid = keyring.valid_from(&[*anchor]);
        let signer = *signers.iter().find(|signer| valid.contains_key(signer))?;
        Some(Voucher { signer, endorsed_by: (signer != *anchor).then_some(*anchor) })
    })
}

pub(crate) fn verified_keyring(list: KeyList, namespace: &Namespace) -> Result<Keyring> {
    Keyring::verify(list, namespace.name()).map_err(|error| {
        let detail = format!(
            "The keys of {namespace} include a bad endorsement: {}.\n\nIt was altered in the \
             registry or on the way here. Tell the registry's operator.",
            printable(&error.to_string())
        );
        Diagnostic::error("Endorsement failed verification", detail)
    })
}

/// Holds a lock's entry to `[signers]`. The lock trusts its own keys, so nothing else can refuse.
pub(crate) fn check_pin(project: &Project, pin: &Pin) -> Result<()> {
    match listed(project, &pin.source.namespace())? {
        Some(keys) if !keys.contains(&pin.signer) && !keys.contains(&pin.anchor()) => {
            let authority = (listing_file(project, &pin.source.namespace()), &keys);
            let release = (&pin.source, &pin.version);
            let mut error = untrusted(release, &[pin.signer], authority, Some(pin.anchor()));
            error.detail += "\nIf a listed key has endorsed the signer, run `wardian init`.";
            Err(error)
        }
        _ => Ok(()),
    }
}

/// Whether the project knows this package's registry to sign, whatever that may claim now.
pub(crate) fn expects_signatures(project: &Project, package: &PackageAddr) -> bool {
    let namespace = package.namespace();
    project.settings.signers(&namespace.to_string()).is_some()
        || project.lock.compromised.contains_key(&namespace)
        || project.lock.pins().any(|pin| pin.source.host == package.host)
}

fn untrusted<'k>(
    (package, version): (&PackageAddr, &Version),
    signers: &[PublicKey],
    (authority, trusted): (impl Display, impl IntoIterator<Item = &'k PublicKey>),
    offered: Option<PublicKey>,
) -> Diagnostic {
    let namespace = package.namespace();
    let detail = format!(
        "{package} {version} is signed by\n  {}\nbut for {namespace}, {authority} trusts only \
         these keys and those that they endorse:\n  {}\n\nIf the publisher confirms the new key \
         by some way other than the registry, run:\n  wardian trust {namespace} {}",
        lines(signers),
        lines(trusted),
        lines(&offered),
    );
    Diagnostic::error("Untrusted signer", detail)
}

fn compromised(
    package: &PackageAddr,
    version: &Version,
    signers: &[PublicKey],
    keyring: &Keyring,
) -> Diagnostic {
    let detail = format!(
        "{package} {version} is signed only by\n  {}\nand nothing counts that rests on these \
         compromised keys:\n  {}\n\nIf the release is genuine, its publisher can vouch for it \
         with `wardian countersign`. Until then, use another version.",
        lines(signers),
        lines(keyring.compromised()),
    );
    Diagnostic::error("Compromised signer", detail)
}

/// Adds a key to `[signers]`, and returns all that are trusted now.
///
/// An entry there overrides the lock, so a new entry starts with the lock's keys that are sound.
pub fn trust(
    project: &mut Project,
    namespace: &Namespace,
    key: PublicKey,
) -> Result<BTreeSet<PublicKey>> {
    let mut keys = listed(project, namespace)?.unwrap_or_else(|| {
        // An `init` that a compromise stopped has left the news in the store, not in the lock.
        let mut compromised = Store::new(&project.home).keys(namespace).compromised;
        compromised.extend(project.lock.compromised.get(namespace).into_iter().flatten());
        &project.lock.anchors().remove(namespace).unwrap_or_default() - &compromised
    });
    keys.insert(key);
    for key in &keys {
        let saved = project.settings.trust(&namespace.to_string(), &key.to_string());
        saved.map_err(|error| Diagnostic::error("Cannot record the signer", error.to_string()))?;
    }
    Ok(keys)
}

fn listed(project: &Project, namespace: &Namespace) -> Result<Option<BTreeSet<PublicKey>>> {
    let Some(keys) = project.settings.signers(&namespace.to_string()) else { return Ok(None) };
    let keys = keys.iter().filter(|key| key.parse::<Fingerprint>().is_err());
    let keys = keys.map(|key| key.parse()).collect::<Result<_, _>>();
    keys.map(Some).map_err(|error| {
        let file = listing_file(project, namespace);
        Diagnostic::error("Invalid signer", format!("{file}, signers for {namespace}: {error}."))
    })
}

fn listing_file(project: &Project, namespace: &Namespace) -> String {
    project.settings.signers_path(&namespace.to_string()).display().to_string()
}

fn lines<'a>(keys: impl IntoIterator<Item = &'a PublicKey>) -> String {
    let keys: Vec<String> = keys.into_iter().map(PublicKey::to_string).collect();
    if keys.is_empty() { "(no key)".to_owned() } else { keys.join("\n  ") }
}
