//! Looks after a namespace once it has releases: their marks, its keys, and countersignatures.

use std::fs;
use std::path::Path;

use wardian_package::api::{KeyEnd, Mark, Notice, Reason, Unvouched};
use wardian_package::{
    Digest, Endorsement, Envelope, Keyring, Namespace, PackageName, PublicKey, SigningKey, Version,
};
use wardian_syntax::Diagnostic;

use crate::client::{Registry, printable};
use crate::credentials::Credential;
use crate::fetch::bad_signature;
use crate::files::cannot;
use crate::trust::verified_keyring;
use crate::{Home, Result};

pub struct Steward {
    registry: Registry,
    namespace: Namespace,
}

impl Steward {
    pub fn new(home: &Home, namespace: Namespace) -> Result<Self> {
        Ok(Self { registry: Registry::new(Credential::load(home, namespace.host())?)?, namespace })
    }

    /// Sets a mark on a version, or with `None` lifts it.
    pub fn mark(
        &self,
        release: (&PackageName, &Version),
        mark: Mark,
        notice: Option<&Notice>,
    ) -> Result<()> {
        self.registry.mark(release, mark, notice)
    }

    pub fn keyring(&self) -> Result<Keyring> {
        verified_keyring(self.registry.keys(self.namespace.name())?, &self.namespace)
    }

    /// The releases that need countersigning.
    pub fn unvouched(&self) -> Result<Vec<Unvouched>> {
        self.registry.unvouched(self.namespace.name())
    }

    /// Makes a key a root of the namespace.
    pub fn register(&self, key: PublicKey) -> Result<()> {
        self.registry.register_key(self.namespace.name(), key)
    }

    pub fn submit(&self, endorsement: &Envelope) -> Result<()> {
        self.registry.endorse(self.namespace.name(), endorsement)
    }

    /// Submits an endorsement that was made elsewhere, and returns what it says.
    pub fn submit_file(&self, path: &Path) -> Result<Endorsement> {
        let text = fs::read_to_string(path).map_err(cannot("read", path))?;
        let invalid = |error: wardian_package::SignatureError| {
            let detail = format!(
                "{}: {}. It must be what `wardian key endorse {} KEY --out FILE` wrote.",
                path.display(),
                printable(&error.to_string()),
                self.namespace,
            );
            Diagnostic::error("Invalid endorsement", detail)
        };
        let json = text.trim_start_matches('\u{feff}').as_bytes();
        let envelope = Envelope::from_json(json).map_err(invalid)?;
        let (_, endorsement) =
            Endorsement::open(&envelope, self.namespace.name()).map_err(invalid)?;
        self.submit(&envelope).map(|()| endorsement)
    }

    pub fn end_key(&self, key: PublicKey, end: KeyEnd, reason: String) -> Result<()> {
        self.registry.end_key((self.namespace.name(), key), end, &Reason { reason })
    }

    /// Adds a signature to a release. `digest` must come from somewhere other than the registry,
    /// or the signature would vouch for whatever a thief had published.
    pub fn countersign(
        &self,
        (package, version): (&PackageName, &Version),
        digest: Digest,
        key: &SigningKey,
    ) -> Result<()> {
        let envelope = self.registry.release(package, version)?.envelope;
        let bad = |error| bad_signature(package, version, &error);
        if envelope.verify_release(package, version).map_err(bad)?.statement.release.digest
            != digest
        {
            let detail = format!(
                "The registry's {package} {version} does not have the digest\n  {digest}\n\n\
                 Nothing was signed. If that digest is right, the release is not yours: run \
                 `wardian revoke`."
            );
            return Err(Diagnostic::error("The release has other contents", detail));
        }
        self.registry
            .countersign((package, version), &envelope.signed_instead_by(key).map_err(bad)?)
    }
}
