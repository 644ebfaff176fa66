//! The OpenPGP signatures of providers' checksums.

use std::fmt;
use std::str::FromStr;

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::{Signature, SignatureType};
use pgp::types::{KeyDetails, Timestamp};
use serde::{Deserialize, Serialize};

/// A primary key, written `openpgp:HEX`. It stays the same when the key is extended or gains
/// subkeys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Fingerprint(String);

impl Fingerprint {
    pub const PREFIX: &str = "openpgp:";
}

impl FromStr for Fingerprint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_whole = |hex: &&str| matches!(hex.len(), 40 | 64) && hex::decode(hex).is_ok();
        let hex = text.strip_prefix(Self::PREFIX).filter(is_whole);
        let hex = hex.ok_or("an OpenPGP key is written openpgp: and its whole fingerprint")?;
        Ok(Self(format!("{}{}", Self::PREFIX, hex.to_uppercase())))
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug)]
pub struct Signed {
    pub by: Fingerprint,
    /// The key had expired by the signature's date. A key that has expired since is no concern:
    /// releases outlive keys.
    pub was_expired: bool,
}

/// Finds the key, among armored `keys`, that made a detached signature of `text`.
pub(crate) fn verify(text: &[u8], signature: &[u8], keys: &[&str]) -> Result<Signed, &'static str> {
    let signature = DetachedSignature::from_bytes(signature);
    let signature = signature.map_err(|_| "its signature is not binary OpenPGP")?.signature;
    if !matches!(signature.typ(), Some(SignatureType::Binary | SignatureType::Text)) {
        return Err("its signature is not one of a document");
    } else if matches!(signature.hash_alg(), Some(HashAlgorithm::Md5)) {
        return Err("its signature rests on MD5");
    }
    let blocks =
        keys.iter().filter_map(|armor| SignedPublicKey::from_string_many(armor.trim()).ok());
    let mut found = Vec::new();
    for key in blocks.flat_map(|(keys, _)| keys.map_while(Result::ok)) {
        let is_signer = |subkey: &&SignedPublicSubKey| {
            subkey.signatures.iter().any(|binding| binding.key_flags().sign())
                && subkey.verify_bindings(&key.primary_key).is_ok()
                && signature.verify(*subkey, text).is_ok()
        };
        let subkey = key.public_subkeys.iter().find(is_signer);
        if subkey.is_none() && signature.verify(&key, text).is_err() {
            continue;
        }
        let revokes = |it: &Signature| it.typ() == Some(SignatureType::SubkeyRevocation);
        if key
            .details
            .revocation_signatures
            .iter()
            .any(|it| it.verify_key(&key.primary_key).is_ok())
            || subkey.is_some_and(|subkey| subkey.signatures.iter().any(revokes))
        {
            return Err("the key that signed it has been revoked");
        }
        let date = signature.created().unwrap_or_else(Timestamp::now);
        let is_own = |it: &&Signature| it.issuer_key_id().contains(&&key.legacy_key_id());
        let own = key.details.users.iter().flat_map(|user| &user.signatures).filter(is_own);
        let was_expired = had_expired(&key, own, date)
            || subkey.is_some_and(|subkey| had_expired(subkey, &subkey.signatures, date));
        let by = Fingerprint(format!("{}{:X}", Fingerprint::PREFIX, key.fingerprint()));
        found.push(Signed { by, was_expired });
    }
    // A registry may list a key both as it was and as it was extended.
    let best = found.into_iter().min_by_key(|signed| signed.was_expired);
    best.ok_or("its checksums are not signed by any of the keys that the registry lists")
}

/// The latest of a key's own signatures says how long it lasts.
fn had_expired<'a>(
    key: &impl KeyDetails,
    signatures: impl IntoIterator<Item = &'a Signature>,
    date: Timestamp,
) -> bool {
    let latest = signatures.into_iter().max_by_key(|it| it.created().map(Timestamp::as_secs));
    let life = latest.and_then(|latest| latest.key_expiration_time()?.as_secs());
    life.is_some_and(|life| key.created_at().as_secs().saturating_add(life) < date.as_secs())
}

/// GnuPG made the keys and signatures. The RSA key signs with a subkey; it was to last through
/// 2020, and was then extended through 2023.
#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &[u8] = b"checksums\n";
    const LAPSED: &str = include_str!("openpgp/rsa-lapsed.asc");
    const EXTENDED: &str = include_str!("openpgp/rsa-extended.asc");
    const ED25519: &str = include_str!("openpgp/ed25519.asc");
    const IN_2020: &[u8] = include_bytes!("openpgp/rsa-early.sig");
    const IN_2022: &[u8] = include_bytes!("openpgp/rsa-late.sig");
    const BY_ED25519: &[u8] = include_bytes!("openpgp/ed25519.sig");

    #[test]
    fn the_signer_is_the_primary_key_among_those_listed() {
        let signer = |signature| verify(TEXT, signature, &["junk", ED25519, LAPSED]).unwrap().by.0;
        assert_eq!(signer(IN_2020), "openpgp:E0C1D924B33BCB8416FC1F2DE2ED9B26253116CC");
        assert_eq!(signer(BY_ED25519), "openpgp:672CF5556CB1F8F1AB972F42FD2BCBFC1E7836F4");
    }

    #[test]
    fn expiry_goes_by_the_date_of_the_signature() {
        let was_expired =
            |signature, keys: &[&str]| verify(TEXT, signature, keys).unwrap().was_expired;
        assert!(!was_expired(IN_2020, &[LAPSED]));
        assert!(was_expired(IN_2022, &[LAPSED]));
        assert!(!was_expired(IN_2022, &[LAPSED, EXTENDED]));
    }

    #[test]
    fn other_text_other_keys_and_revoked_keys_are_refused() {
        assert!(verify(b"other\n", IN_2020, &[LAPSED]).is_err());
        assert!(verify(TEXT, IN_2020, &[ED25519]).is_err());
        assert!(
            (0..BY_ED25519.len()).all(|cut| verify(TEXT, &BY_ED25519[..cut], &[ED25519]).is_err())
        );
        let revoked = include_str!("openpgp/ed25519-revoked.asc");
        assert!(verify(TEXT, BY_ED25519, &[revoked]).unwrap_err().contains("revoked"));
    }
}
