//! Obtains verified releases, from the store when it can and from a registry when it must.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Display;
use std::io::Seek;
use std::sync::Arc;

use wardian_package::api::Release;
use wardian_package::{Host, PackageAddr, Version};
use wardian_syntax::{Diagnostic, Diagnostics};

use crate::client::{Registry, printable};
use crate::contents::Contents;
use crate::credentials::Credential;
use crate::files::{self, Readers, cannot};
use crate::store::{Expected, Store};
use crate::trust::Trust;
use crate::{Lock, Pin, Project, Result};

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
    /// Made on first use, so a run that needs no network sets none up.
    registries: HashMap<Host, Registry>,
    versions: HashMap<PackageAddr, Vec<Version>>,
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
            registries: HashMap::new(),
            versions: HashMap::new(),
            fetched: HashMap::new(),
            trust: Trust::new(project),
            warnings: Diagnostics::default(),
        }
    }

    /// The versions to choose from, lowest first. Offline, those are the ones in the store.
    pub(crate) fn versions(&mut self, package: &PackageAddr) -> Result<&[Version]> {
        if !self.versions.contains_key(package) {
            let mut versions = if self.offline {
                self.store.versions(package)
            } else {
                self.registry(&package.host)?.versions(&package.name)?
            };
            if self.offline && versions.is_empty() {
                return Err(not_stored(package));
            }
            versions.sort();
            self.versions.insert(package.clone(), versions);
        }
        Ok(&self.versions[package])
    }

    pub(crate) fn fetch(&mut self, package: &PackageAddr, version: &Version) -> Result<Fetched> {
        let key = (package.clone(), version.clone());
        if let Some(fetched) = self.fetched.get(&key) {
            return Ok(fetched.clone());
        }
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
        let is_locked = locked(&self.project.lock, package, version).next().is_some();
        let Some(release) = self.store.release(package, version) else { return Ok(None) };
        if !is_locked && !self.offline {
            return Ok(None);
        }
        let (pin, expected) = match self.verify(package, version, &release) {
            Ok(verified) => verified,
            Err(error) if self.offline => return Err(error),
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
        let release = self.registry(&package.host)?.release(&package.name, version)?;
        let (pin, expected) = self.verify(package, version, &release)?;
        let mut contents = Contents::new(package.kind());
        if self.store.read(expected, |entry| contents.keep(entry)).is_err() {
            contents = Contents::new(package.kind());
            let path = self.store.archive_path(expected.archive);
            let unwritable = cannot("write", &path);
            let mut file = files::beside(&path, Readers::Owner).map_err(&unwritable)?;
            self.registry(&package.host)?.download(&package.name, version, &mut file)?;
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
        let verified =
            release.envelope.verify_release(&package.name, version).map_err(|error| {
                let problem = format!("has a bad signature: {}", printable(&error.to_string()));
                tampered(package, version, problem)
            })?;
        let signer = self.trust.accept(package, version, &verified.signers)?;
        let digest = verified.statement.digest;
        let mut pins = locked(&self.project.lock, package, version);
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
        let pin = Pin { source: package.clone(), version: version.clone(), digest, signer };
        Ok((pin, Expected { archive: release.archive, tree: digest }))
    }

    fn registry(&mut self, host: &Host) -> Result<&Registry> {
        Ok(match self.registries.entry(host.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(Registry::new(Credential::load_if_any(&self.project.home, host)?)?)
            }
        })
    }
}

/// Every entry for this release, under whatever call.
fn locked<'a>(
    lock: &'a Lock,
    package: &'a PackageAddr,
    version: &'a Version,
) -> impl Iterator<Item = &'a Pin> {
    lock.pins().filter(move |pin| pin.version == *version && pin.source == *package)
}

fn tampered(package: &PackageAddr, version: &Version, problem: String) -> Diagnostic {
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
