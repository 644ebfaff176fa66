//! Which keys speak for a namespace. The registry and its clients apply the same rules, the
//! registry starting from its root keys and a client from the keys that it has pinned.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::api::KeyList;
use crate::{Envelope, PublicKey, SignatureError, Statement};

/// "This key may sign releases in this namespace."
///
/// An unknown field is refused, since it could be a restriction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Endorsement {
    /// Without its host, as in a release's statement.
    pub namespace: String,
    pub key: PublicKey,
    /// Whose key it is, for people to read.
    pub name: String,
    /// Whether the key may endorse others.
    pub owner: bool,
}

impl Statement for Endorsement {
    const PAYLOAD_TYPE: &'static str = "application/vnd.wardian.endorsement.v1+json";
}

impl Endorsement {
    /// Verifies an endorsement for this very namespace, and returns it with its endorser.
    pub fn open(envelope: &Envelope, namespace: &str) -> Result<(PublicKey, Self), SignatureError> {
        let verified = envelope.verify::<Self>()?;
        match verified.signers[..] {
            _ if verified.statement.namespace != namespace => {
                Err(SignatureError::OtherNamespace(verified.statement.namespace))
            }
            [endorser] => Ok((endorser, verified.statement)),
            _ => Err(SignatureError::Malformed("an endorsement has one signature".into())),
        }
    }
}

/// What a key may do from now on, in the registry's view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Signs releases and endorses keys.
    Owner,
    /// Signs releases.
    Signer,
    /// Signs no more. What it has signed stays valid.
    Retired,
    /// Nothing that it has signed counts.
    Compromised,
    /// No valid key has endorsed it.
    Unendorsed,
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Owner => "owner",
            Self::Signer => "signer",
            Self::Retired => "retired",
            Self::Compromised => "compromised",
            Self::Unendorsed => "unendorsed",
        })
    }
}

/// A [`KeyList`] whose endorsements have been verified.
#[derive(Clone, Debug, Default)]
pub struct Keyring {
    roots: Vec<PublicKey>,
    /// By endorser.
    endorsements: BTreeMap<PublicKey, Vec<Endorsement>>,
    retired: BTreeSet<PublicKey>,
    compromised: BTreeSet<PublicKey>,
}

impl Keyring {
    pub fn verify(list: KeyList, namespace: &str) -> Result<Self, SignatureError> {
        let KeyList { roots, retired, compromised, .. } = list;
        let mut endorsements = BTreeMap::<_, Vec<_>>::new();
        for envelope in &list.endorsements {
            let (endorser, endorsement) = Endorsement::open(envelope, namespace)?;
            endorsements.entry(endorser).or_default().push(endorsement);
        }
        Ok(Self { roots, endorsements, retired, compromised })
    }

    /// Newest first.
    pub fn roots(&self) -> &[PublicKey] {
        &self.roots
    }

    /// Each with its endorser.
    pub fn endorsements(&self) -> impl Iterator<Item = (PublicKey, &Endorsement)> {
        self.endorsements.iter().flat_map(|(by, all)| all.iter().map(move |each| (*by, each)))
    }

    pub fn compromised(&self) -> &BTreeSet<PublicKey> {
        &self.compromised
    }

    pub fn add_compromised(&mut self, keys: impl IntoIterator<Item = PublicKey>) {
        self.compromised.extend(keys);
    }

    /// The keys whose signatures count for somebody who trusts `anchors`, and whether each may
    /// endorse. Trust flows only from an endorser, and never through a compromised key.
    pub fn valid_from(&self, anchors: &[PublicKey]) -> BTreeMap<PublicKey, bool> {
        let mut valid = BTreeMap::new();
        let mut pending: Vec<_> = anchors.iter().map(|key| (*key, true)).collect();
        while let Some((key, is_owner)) = pending.pop() {
            if self.compromised.contains(&key) || valid.get(&key) >= Some(&is_owner) {
                continue;
            }
            valid.insert(key, is_owner);
            if is_owner {
                let endorsed = self.endorsements.get(&key).into_iter().flatten();
                pending.extend(endorsed.map(|endorsement| (endorsement.key, endorsement.owner)));
            }
        }
        valid
    }

    /// Every key that the namespace has had.
    pub fn standings(&self) -> BTreeMap<PublicKey, Standing> {
        let valid = self.valid_from(&self.roots);
        let standing = |key| match valid.get(&key) {
            _ if self.compromised.contains(&key) => Standing::Compromised,
            _ if self.retired.contains(&key) => Standing::Retired,
            Some(true) => Standing::Owner,
            Some(false) => Standing::Signer,
            None => Standing::Unendorsed,
        };
        let endorsed = self.endorsements().map(|(_, endorsement)| endorsement.key);
        self.roots.iter().copied().chain(endorsed).map(|key| (key, standing(key))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SigningKey;

    fn keys<const N: usize>() -> [SigningKey; N] {
        std::array::from_fn(|_| SigningKey::generate().unwrap())
    }

    fn endorse(by: &SigningKey, key: &SigningKey, owner: bool) -> Envelope {
        let (namespace, name) = ("acme".into(), "a key".into());
        Envelope::sign(&Endorsement { namespace, key: key.public(), name, owner }, by)
    }

    fn keyring(root: &SigningKey, endorsements: Vec<Envelope>) -> Keyring {
        let list = KeyList { roots: vec![root.public()], endorsements, ..KeyList::default() };
        Keyring::verify(list, "acme").unwrap()
    }

    #[test]
    fn trust_flows_down_through_owners_only() {
        let [root, deputy, ci, friend, usurper] = keys();
        let endorsements = vec![
            endorse(&root, &deputy, true),
            endorse(&root, &deputy, false),
            endorse(&deputy, &root, true),
            endorse(&deputy, &ci, false),
            endorse(&ci, &friend, true),
            endorse(&usurper, &root, true),
        ];
        let expected = [(root.public(), true), (deputy.public(), true), (ci.public(), false)];
        assert_eq!(keyring(&usurper, endorsements).valid_from(&[root.public()]), expected.into());
    }

    #[test]
    fn a_retired_key_keeps_its_endorsements_and_a_compromised_one_loses_them() {
        let [root, deputy, ci] = keys();
        let chain = vec![endorse(&root, &deputy, true), endorse(&deputy, &ci, false)];
        let mut keyring = keyring(&root, chain);
        let standings =
            |keyring: &Keyring| [&deputy, &ci].map(|k| keyring.standings()[&k.public()]);
        keyring.retired.insert(deputy.public());
        assert_eq!(standings(&keyring), [Standing::Retired, Standing::Signer]);
        keyring.add_compromised([deputy.public()]);
        assert_eq!(standings(&keyring), [Standing::Compromised, Standing::Unendorsed]);
        assert!(keyring.valid_from(&[deputy.public()]).is_empty());
    }

    #[test]
    fn an_endorsement_holds_for_one_namespace() {
        let [root, ci] = keys();
        let error = Endorsement::open(&endorse(&root, &ci, false), "other").unwrap_err();
        assert!(matches!(error, SignatureError::OtherNamespace(name) if name == "acme"));
    }
}
