//! Obtains verified releases, from the store when it can and from a registry when it must.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::io::Seek;
use std::sync::Arc;

use wardian_package::api::{Lifecycle, Release};
use wardian_package::{Keyring, Namespace, PackageAddr, PublicKey, SignatureError, Version};
use wardian_syntax::{Diagnostic, Diagnostics};

use crate::client::printable;
use crate::contents::Contents;
use crate::files::{self, Readers, cannot};
use crate::registries::{Registries, unless_down};
use crate::store::{Expected, Store};
use crate::trust::{Trust, Voucher, verified_keyring};
use crate::{Lock, Pin, Project, Result};

pub(crate) type Versions = BTreeMap<Version, Lifecycle>;

/// A release whose signature, signer and contents have all been checked, and that is in the store.
#[derive(Clone)]
pub(crate) struct Fetched {
    pub(crate) pin: Pin,
    pub(crate) expected: Expected,
    pub(crate) contents: Arc<Contents>,
}

pub(crate) struct Fetcher<'a> {
    project: &'a Project,
    store: Store,
    offline: bool,
    pub(crate) registries: Registries<'a>,
    versions: HashMap<PackageAddr, Versions>,
    keyrings: HashMap<Namespace, Keyring>,
    fetched: HashMap<(PackageAddr, Version), Fetched>,
    pub(crate) trust: Trust<'a>,
    pub(crate) warnings: Diagnostics,
}

impl<'a> Fetcher<'a> {
    pub(crate) fn new(project: &'a Project, offline: bool) -> Self {
        Self {
            project,
            store: Store::new(&project.home),
            offline,
            registries: Registries::new(&project.home),
            keyrings: HashMap::new(),
            versions: HashMap::new(),
            fetched: HashMap::new(),
            trust: Trust::new(project),
            warnings: Diagnostics::default(),
        }
    }

    /// The versions that exist. Offline, those are the ones in the store.
    pub(crate) fn versions(&mut self, package: &PackageAddr) -> Result<&Versions> {
        if !self.versions.contains_key(package) {
            let versions: Versions = if self.offline {
                let stored = self.store.versions(package).into_iter();
                stored.map(|version| (version, Lifecycle::default())).collect()
            } else {
                let listed = self.registries.ask(&package.host, |r| r.versions(&package.name))?;
                listed.into_iter().map(|listed| (listed.version, listed.lifecycle)).collect()
            };
            if self.offline && versions.is_empty() {
                return Err(not_stored(package));
            }
            self.versions.insert(package.clone(), versions);
        }
        Ok(&self.versions[package])
    }

    /// The registry's own list, if it can be asked.
    pub(crate) fn current_versions(&mut self, package: &PackageAddr) -> Result<Option<&Versions>> {
        if self.offline { Ok(None) } else { unless_down(self.versions(package)) }
    }

    /// The keys known to be compromised, in the namespaces that this run has met.
    pub(crate) fn compromised(&self) -> BTreeMap<Namespace, BTreeSet<PublicKey>> {
        let keyrings = self.keyrings.iter().filter(|(_, keys)| !keys.compromised().is_empty());
        keyrings.map(|(namespace, keys)| (namespace.clone(), keys.compromised().clone())).collect()
    }

    fn load_keyring(&mut self, namespace: &Namespace) -> Result<()> {
        if self.keyrings.contains_key(namespace) {
            return Ok(());
        }
        let current = match self.offline {
            true => None,
            false => {
                unless_down(self.registries.ask(namespace.host(), |r| r.keys(namespace.name())))?
            }
        };
        let mut keyring = match current {
            Some(list) => {
                let keyring = verified_keyring(list.clone(), namespace)?;
                self.store.put_keys(namespace, &list).map(|()| keyring)?
            }
            None => verified_keyring(self.store.keys(namespace), namespace).unwrap_or_default(),
        };
        let remembered = self.project.lock.compromised.get(namespace);
        keyring.add_compromised(remembered.into_iter().flatten().copied());
        self.keyrings.insert(namespace.clone(), keyring);
        Ok(())
    }

    pub(crate) fn fetch(&mut self, package: &PackageAddr, version: &Version) -> Result<Fetched> {
        let key = (package.clone(), version.clone());
        if let Some(fetched) = self.fetched.get(&key) {
            return Ok(fetched.clone());
        }
        self.load_keyring(&package.namespace())?;
        let fetched = match self.stored(package, version)? {
            Some(fetched) => fetched,
            None if self.offline => return Err(not_stored(format_args!("{package} {version}"))),
            None => self.download(package, version)?,
        };
        self.fetched.insert(key, fetched.clone());
        Ok(fetched)
    }

    /// The store answers for what is locked. For anything else the registry has the last word.
    fn stored(&mut self, package: &PackageAddr, version: &Version) -> Result<Option<Fetched>> {
        let is_locked = self.project.lock.pins_of(package, version).next().is_some();
        let Some(release) = self.store.release(package, version) else { return Ok(None) };
        if !is_locked && !self.offline {
            return Ok(None);
        }
        let (pin, expected) = match self.verify(package, version, &release) {
            Ok(verified) => verified,
            Err(error) if self.offline => return Err(error),
            // The registry may have a countersignature that the store has not.
            Err(_) => return Ok(None),
        };
        let mut contents = Contents::new(package.kind());
        match self.store.read(expected, |entry| contents.keep(entry)) {
            Ok(_) => Ok(Some(Fetched { pin, expected, contents: contents.into() })),
            Err(reason) => {
                let path = self.store.archive_path(expected.archive);
                let summary = "Stored package failed verification";
                let detail = format!("{package} {version}, in {}: {reason}.", path.display());
                if self.offline {
                    let advice = " Run `wardian init` without --offline to fetch it again.";
                    return Err(Diagnostic::error(summary, detail + advice));
                }
                self.warnings.push(Diagnostic::warning(summary, detail + " It is fetched again."));
                Ok(None)
            }
        }
    }

    fn download(&mut self, package: &PackageAddr, version: &Version) -> Result<Fetched> {
        let release = self.registries.ask(&package.host, |r| r.release(&package.name, version))?;
        let (pin, expected) = self.verify(package, version, &release)?;
        let mut contents = Contents::new(package.kind());
        if self.store.read(expected, |entry| contents.keep(entry)).is_err() {
            contents = Contents::new(package.kind());
            let path = self.store.archive_path(expected.archive);
            let unwritable = cannot("write", &path);
            let mut file = files::beside(&path, Readers::Owner).map_err(&unwritable)?;
            self.registries
                .ask(&package.host, |r| r.download(&package.name, version, &mut file))?;
            file.rewind().map_err(&unwritable)?;
            expected.read(&mut file, |entry| contents.keep(entry)).map_err(|reason| {
                let problem = format!("does not match its signed digest {}: {reason}", pin.digest);
                tampered(package, version, problem)
            })?;
            file.persist(&path).map_err(|error| unwritable(error.into()))?;
        }
        self.store.put_release(package, version, &release)?;
        Ok(Fetched { pin, expected, contents: contents.into() })
    }

    /// Checks the signature, the signer, and that the digest is the one that was locked.
    fn verify(
        &mut self,
        package: &PackageAddr,
        version: &Version,
        release: &Release,
    ) -> Result<(Pin, Expected)> {
        let verified = release.envelope.verify_release(&package.name, version);
        let verified = verified.map_err(|error| bad_signature(package, version, &error))?;
        let keyring = &self.keyrings[&package.namespace()];
        let Voucher { signer, endorsed_by } =
            self.trust.accept((package, version), &verified.signers, keyring)?;
        let digest = verified.statement.digest;
        let mut pins = self.project.lock.pins_of(package, version);
        if let Some(pin) = pins.find(|pin| pin.digest != digest) {
            let detail = format!(
                "{} has {package} {version} with the digest\n  {}\nbut the release is signed \
                 with the digest\n  {digest}\n\nA version never changes, so either the lock or the \
                 registry has been altered. Nothing was installed.",
                Lock::FILE_NAME,
                pin.digest,
            );
            return Err(Diagnostic::error("Package does not match the lock", detail));
        }
        let (source, version) = (package.clone(), version.clone());
        let pin = Pin { source, version, digest, signer, endorsed_by };
        Ok((pin, Expected { archive: release.archive, tree: digest }))
    }
}

pub(crate) fn bad_signature(
    package: impl Display,
    version: &Version,
    error: &SignatureError,
) -> Diagnostic {
    tampered(package, version, format!("has a bad signature: {}", printable(&error.to_string())))
}

fn tampered(package: impl Display, version: &Version, problem: String) -> Diagnostic {
    let detail = format!(
        "{package} {version} {problem}.\n\nIt was altered in the registry or on the way here. \
         Nothing was installed. Tell the registry's operator."
    );
    Diagnostic::error("Package failed verification", detail)
}

fn not_stored(what: impl Display) -> Diagnostic {
    let detail = format!("{what} is not in the store. Run `wardian init` without --offline.");
    Diagnostic::error("Package not available offline", detail)
}
