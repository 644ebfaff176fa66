//! Obtains verified releases, from the store when it can and from a registry when it must.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;
use wardian_package::api::Release;
use wardian_package::{
    Keyring, Kind, Namespace, NotedRelease, PackageAddr, PublicKey, ReleaseNotes, SignatureError,
    Version,
};
use wardian_syntax::Diagnostic;

use crate::catalogue::{Listing, Versions, not_stored};
use crate::client::printable;
use crate::contents::Contents;
use crate::parallel::Memo;
use crate::registries::unless_down;
use crate::store::{Expected, Store};
use crate::trust::{self, Trust, Voucher, verified_keyring};
use crate::warnings::Warnings;
use crate::{Catalogue, Lock, Pin, Project, Result, Source, source};

/// A release whose signature, signer and contents have all been checked, and that is in the store.
#[derive(Clone)]
pub(crate) struct Fetched {
    pub(crate) pin: Pin,
    pub(crate) notes: ReleaseNotes,
    pub(crate) expected: Expected,
    pub(crate) contents: Arc<Contents>,
}

/// Holds what the catalogue offers to one project's lock and keys.
pub(crate) struct Fetcher<'a> {
    project: &'a Project,
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) store: Store,
    offline: bool,
    /// The lock's entries, under whatever calls.
    pins: HashMap<&'a PackageAddr, Vec<&'a Pin>>,
    keyrings: Memo<Namespace, Result<Arc<Keyring>>>,
    fetched: Memo<(PackageAddr, Version), Result<Fetched>>,
    pub(crate) trust: Mutex<Trust<'a>>,
    pub(crate) warnings: Warnings,
}

impl<'a> Fetcher<'a> {
    pub(crate) fn new(project: &'a Project, catalogue: Arc<Catalogue>) -> Self {
        let mut pins = HashMap::<_, Vec<_>>::new();
        project.lock.pins().for_each(|pin| pins.entry(&pin.source).or_default().push(pin));
        Self {
            project,
            pins,
            store: Store::of(project),
            offline: catalogue.offline,
            catalogue,
            keyrings: Memo::default(),
            fetched: Memo::default(),
            trust: Trust::new(project).into(),
            warnings: Warnings::default(),
        }
    }

    /// The source's package, if it must be signed. The host is asked only by a project that has
    /// no keys for it, so a registry cannot talk its way out of signing.
    pub(crate) fn signed_package<'s>(&self, source: &'s Source) -> Result<Option<&'s PackageAddr>> {
        let Some(package) = source.package() else { return Ok(None) };
        let is_signed = match self.offline {
            _ if trust::expects_signatures(self.project, package) => true,
            _ if source::is_public(package) => false,
            true => !self.store.versions(package).is_empty(),
            false => !self.catalogue.is_stock(package)?,
        };
        Ok(is_signed.then_some(package))
    }

    /// The versions that exist. Offline, those are the ones in the store.
    pub(crate) fn versions(&self, package: &PackageAddr) -> Result<Arc<Versions>> {
        if !self.offline {
            return self.catalogue.signed_versions(package);
        }
        let stored = self.store.versions(package).into_iter();
        let versions: Versions = stored.map(|version| (version, Listing::default())).collect();
        if versions.is_empty() { Err(not_stored(package)) } else { Ok(versions.into()) }
    }

    /// The registry's own list, if it can be asked.
    pub(crate) fn current_versions(&self, package: &PackageAddr) -> Result<Option<Arc<Versions>>> {
        if self.offline { Ok(None) } else { unless_down(self.versions(package)) }
    }

    /// The keys known to be compromised, in the namespaces that this run has met.
    pub(crate) fn compromised(&self) -> BTreeMap<Namespace, BTreeSet<PublicKey>> {
        let known = self.keyrings.known().into_iter();
        let keys = known.filter_map(|(at, keys)| Some((at, keys.ok()?.compromised().clone())));
        keys.filter(|(_, keys)| !keys.is_empty()).collect()
    }

    fn keyring(&self, namespace: &Namespace) -> Result<Arc<Keyring>> {
        self.keyrings.get(namespace, || {
            let current =
                if self.offline { None } else { unless_down(self.catalogue.keys(namespace))? };
            let mut keyring = match current {
                Some(list) => {
                    let keyring = verified_keyring(list.clone(), namespace)?;
                    self.store.put_keys(namespace, &list).map(|()| keyring)?
                }
                None => verified_keyring(self.store.keys(namespace), namespace).unwrap_or_default(),
            };
            let remembered = self.project.lock.compromised.get(namespace);
            keyring.add_compromised(remembered.into_iter().flatten().copied());
            Ok(keyring.into())
        })
    }

    pub(crate) fn fetch(&self, package: &PackageAddr, version: &Version) -> Result<Fetched> {
        self.fetched.get(&(package.clone(), version.clone()), || {
            self.keyring(&package.namespace())?;
            match self.stored(package, version)? {
                Some(fetched) => Ok(fetched),
                None if self.offline => Err(not_stored(format_args!("{package} {version}"))),
                None => self.download(package, version),
            }
        })
    }

    fn pins_of(&self, package: &PackageAddr, version: &Version) -> Vec<&'a Pin> {
        let pins = self.pins.get(package).into_iter().flatten().copied();
        pins.filter(|pin| pin.version == *version).collect()
    }

    /// The store answers for what is locked. For anything else the registry has the last word.
    fn stored(&self, package: &PackageAddr, version: &Version) -> Result<Option<Fetched>> {
        let is_locked = !self.pins_of(package, version).is_empty();
        let release = (is_locked || self.offline).then(|| self.store.release(package, version));
        let Some(release) = release.flatten() else { return Ok(None) };
        let (pin, notes, expected) = match self.verify(package, version, &release) {
            Ok(verified) => verified,
            Err(error) if self.offline => return Err(error),
            // The registry may have a countersignature that the store has not.
            Err(_) => return Ok(None),
        };
        let contents =
            self.read_stored(&format!("{package} {version}"), package.kind(), expected)?;
        Ok(contents.map(|contents| Fetched { pin, notes, expected, contents }))
    }

    /// `None` for an entry that has to be fetched: one that is missing, or damaged.
    pub(crate) fn read_stored(
        &self,
        name: &str,
        kind: Kind,
        expected: Expected,
    ) -> Result<Option<Arc<Contents>>> {
        let (mut contents, path) = (Contents::new(kind), self.store.find(expected));
        let reason = match self.store.read(expected, |entry| contents.keep(entry)) {
            Ok(_) => return Ok(Some(contents.into())),
            Err(_) if !path.exists() => return Ok(None),
            Err(reason) => reason,
        };
        let summary = "Stored package failed verification";
        let detail = format!("{name}, in {}: {reason}.", path.display());
        if self.offline {
            let advice = " Run `wardian init` without --offline to fetch it again.";
            return Err(Diagnostic::error(summary, detail + advice));
        }
        self.warnings.add(summary, detail + " It is fetched again.");
        Ok(None)
    }

    fn download(&self, package: &PackageAddr, version: &Version) -> Result<Fetched> {
        let release = self.catalogue.release(package, version)?;
        let (pin, notes, expected) = self.verify(package, version, &release)?;
        let mut contents = Contents::new(package.kind());
        if self.store.read(expected, |entry| contents.keep(entry)).is_err() {
            contents = Contents::new(package.kind());
            let registries = &self.catalogue.registries;
            let archive = registries.ask(&package.host, |r| r.download(&package.name, version))?;
            expected.read(&archive[..], |entry| contents.keep(entry)).map_err(|reason| {
                let problem = format!("does not match its signed digest {}: {reason}", pin.digest);
                tampered(package, version, problem)
            })?;
            self.store.put_archive(expected, &archive)?;
        }
        self.store.put_release(package, version, &release)?;
        Ok(Fetched { pin, notes, expected, contents: contents.into() })
    }

    /// Checks the signature, the signer, and that the digest is the one that was locked.
    fn verify(
        &self,
        package: &PackageAddr,
        version: &Version,
        release: &Release,
    ) -> Result<(Pin, ReleaseNotes, Expected)> {
        let verified = release.envelope.verify_release(&package.name, version);
        let verified = verified.map_err(|error| bad_signature(package, version, &error))?;
        let keyring = &self.keyring(&package.namespace())?;
        let pins = self.pins_of(package, version);
        let Voucher { signer, endorsed_by } =
            self.trust.lock().accept((package, version), &pins, &verified.signers, keyring)?;
        let NotedRelease { release: signed, notes } = verified.statement;
        let digest = signed.digest;
        if let Some(pin) = pins.iter().find(|pin| pin.digest != digest) {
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
        Ok((pin, notes, Expected { archive: Some(release.archive), tree: digest }))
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
