//! Signed statements, in DSSE (Dead Simple Signing Envelope) form.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use semver::Version;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Digest, NotedRelease, PackageName, PublicKey, SigningKey};

const MAX_SIGNATURES: usize = 16;

/// A claim that can be signed. Its type is signed with it, so one kind cannot pass for another.
pub trait Statement: Serialize + DeserializeOwned {
    const PAYLOAD_TYPE: &'static str;
}

/// "This version of this package has these contents."
///
/// The host is left out, so that signatures outlive a registry's change of name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReleaseStatement {
    pub package: PackageName,
    pub version: Version,
    pub digest: Digest,
}

impl Statement for ReleaseStatement {
    const PAYLOAD_TYPE: &'static str = "application/vnd.wardian.release.v1+json";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Signature {
    keyid: PublicKey,
    sig: String,
}

/// A statement and the keys that really signed it. Whether to trust them is the caller's business.
#[derive(Clone, Debug)]
pub struct Verified<T> {
    pub statement: T,
    /// Never empty.
    pub signers: Vec<PublicKey>,
}

#[derive(Debug, thiserror::Error)]
pub enum SignatureError {
    #[error("the statement must carry 1 to {MAX_SIGNATURES} signatures")]
    Count,
    #[error("the signature of {0} does not match the statement")]
    Invalid(PublicKey),
    #[error("the statement is of type {0:?}, which was not expected")]
    PayloadType(String),
    #[error("the signed statement is malformed: {0}")]
    Malformed(String),
    #[error("the signature is for {0} {1}")]
    OtherRelease(PackageName, Version),
    #[error("the endorsement is for the namespace {0:?}")]
    OtherNamespace(String),
    #[error("the signature is of another statement")]
    OtherStatement,
}

impl Envelope {
    pub fn sign<T: Statement>(statement: &T, key: &SigningKey) -> Self {
        let payload = serde_json::to_vec(statement).expect("statements have only string keys");
        Self::sign_bytes(T::PAYLOAD_TYPE, &payload, key)
    }

    /// The very same statement, with this key's signature alone.
    pub fn signed_instead_by(&self, key: &SigningKey) -> Result<Self, SignatureError> {
        let payload = STANDARD.decode(&self.payload).map_err(malformed)?;
        Ok(Self::sign_bytes(&self.payload_type, &payload, key))
    }

    /// Takes the other's signatures of the same statement, and says whether any was new.
    pub fn absorb(&mut self, other: Self) -> Result<bool, SignatureError> {
        if (&self.payload_type, &self.payload) != (&other.payload_type, &other.payload) {
            return Err(SignatureError::OtherStatement);
        }
        let before = self.signatures.len();
        for signature in other.signatures {
            if self.signers().all(|known| known != signature.keyid) {
                self.signatures.push(signature);
            }
        }
        if self.signatures.len() > MAX_SIGNATURES {
            self.signatures.truncate(before);
            return Err(SignatureError::Count);
        }
        Ok(self.signatures.len() > before)
    }

    /// The keys that it names. Only [`verify`](Self::verify) shows that they signed.
    pub fn signers(&self) -> impl Iterator<Item = PublicKey> {
        self.signatures.iter().map(|signature| signature.keyid)
    }

    fn sign_bytes(payload_type: &str, payload: &[u8], key: &SigningKey) -> Self {
        let sig = STANDARD.encode(key.sign(&signed_bytes(payload_type, payload)));
        Self {
            payload_type: payload_type.to_owned(),
            payload: STANDARD.encode(payload),
            signatures: vec![Signature { keyid: key.public(), sig }],
        }
    }

    /// Checks every signature, and only then parses the payload.
    pub fn verify<T: Statement>(&self) -> Result<Verified<T>, SignatureError> {
        if self.payload_type != T::PAYLOAD_TYPE {
            return Err(SignatureError::PayloadType(self.payload_type.clone()));
        }
        if !(1..=MAX_SIGNATURES).contains(&self.signatures.len()) {
            return Err(SignatureError::Count);
        }
        let payload = STANDARD.decode(&self.payload).map_err(malformed)?;
        let message = signed_bytes(&self.payload_type, &payload);
        for Signature { keyid, sig } in &self.signatures {
            if !STANDARD.decode(sig).is_ok_and(|sig| keyid.has_signed(&message, &sig)) {
                return Err(SignatureError::Invalid(*keyid));
            }
        }
        Ok(Verified {
            statement: serde_json::from_slice(&payload).map_err(malformed)?,
            signers: self.signers().collect(),
        })
    }

    /// Verifies a release's statement, and that it is about this very release.
    pub fn verify_release(
        &self,
        package: &PackageName,
        version: &Version,
    ) -> Result<Verified<NotedRelease>, SignatureError> {
        let verified = self.verify::<NotedRelease>()?;
        let signed = &verified.statement.release;
        if signed.package != *package || signed.version != *version {
            let ReleaseStatement { package, version, .. } = verified.statement.release;
            return Err(SignatureError::OtherRelease(package, version));
        }
        Ok(verified)
    }

    /// One line of ASCII JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an envelope has only string keys")
    }

    pub fn from_json(json: &[u8]) -> Result<Self, SignatureError> {
        serde_json::from_slice(json).map_err(malformed)
    }
}

fn malformed(error: impl ToString) -> SignatureError {
    SignatureError::Malformed(error.to_string())
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    let header = format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len());
    [header.as_bytes(), payload].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statement(contents: &str) -> ReleaseStatement {
        let package = "acme/vpc/aws".parse().unwrap();
        ReleaseStatement { package, version: Version::new(1, 0, 0), digest: Digest::of(contents) }
    }

    #[test]
    fn the_signed_bytes_follow_dsse() {
        let expected = b"DSSEv1 29 http://example.com/HelloWorld 11 hello world";
        assert_eq!(signed_bytes("http://example.com/HelloWorld", b"hello world"), expected);
    }

    #[test]
    fn a_signed_statement_verifies_only_for_its_release() {
        let (key, signed) = (SigningKey::generate().unwrap(), statement("a"));
        let envelope = Envelope::from_json(Envelope::sign(&signed, &key).to_json().as_bytes());
        let envelope = envelope.unwrap();
        let verified = envelope.verify_release(&signed.package, &signed.version).unwrap();
        assert_eq!((&verified.statement.release, verified.signers), (&signed, vec![key.public()]));
        assert!(envelope.verify_release(&signed.package, &Version::new(2, 0, 0)).is_err());
        assert!(envelope.verify_release(&"acme/vpc".parse().unwrap(), &signed.version).is_err());
    }

    #[test]
    fn a_countersignature_joins_only_its_own_statement() {
        let (key, other_key) = (SigningKey::generate().unwrap(), SigningKey::generate().unwrap());
        let mut envelope = Envelope::sign(&statement("a"), &key);
        let counter = envelope.signed_instead_by(&other_key).unwrap();
        assert!(envelope.absorb(Envelope::sign(&statement("b"), &other_key)).is_err());
        assert!(envelope.absorb(counter.clone()).unwrap());
        assert!(!envelope.absorb(counter).unwrap());
        let signers = envelope.verify::<ReleaseStatement>().unwrap().signers;
        assert_eq!(signers, [key.public(), other_key.public()]);
    }

    #[test]
    fn any_change_to_an_envelope_is_noticed() {
        let (key, other_key) = (SigningKey::generate().unwrap(), SigningKey::generate().unwrap());
        let good = Envelope::sign(&statement("a"), &key);
        let claimed = Signature { keyid: other_key.public(), ..good.signatures[0].clone() };
        for changed in [
            Envelope { payload: Envelope::sign(&statement("b"), &key).payload, ..good.clone() },
            Envelope { payload_type: "text/plain".into(), ..good.clone() },
            Envelope { signatures: Vec::new(), ..good.clone() },
            Envelope { signatures: vec![good.signatures[0].clone(), claimed], ..good.clone() },
        ] {
            assert!(changed.verify::<ReleaseStatement>().is_err(), "{changed:?}");
        }
    }
}
