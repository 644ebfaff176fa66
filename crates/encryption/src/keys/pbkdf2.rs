//! Keys from passphrases.

use std::num::NonZeroU32;

use ring::pbkdf2::{PBKDF2_HMAC_SHA256, PBKDF2_HMAC_SHA512, derive};
use serde::{Deserialize, Serialize};

use super::{Key, key};
use crate::envelope::Base64;

pub(crate) const MAX_KEY_LENGTH: usize = 1024;
pub(crate) const MAX_SALT_LENGTH: usize = 1024;
/// How many rounds a file may ask for, unless the configuration itself asks for more. Nothing
/// vouches for a file's metadata until the key is derived. This is some seconds of work.
const MAX_ROUNDS: u64 = 10_000_000;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Hash {
    Sha256,
    Sha512,
}

/// The settings for new keys. An old key is derived with those in its file.
pub(crate) struct Pbkdf2 {
    pub iterations: NonZeroU32,
    pub hash: Hash,
    pub key_length: usize,
    pub salt_length: usize,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    salt: Base64,
    iterations: NonZeroU32,
    hash_function: Hash,
    key_length: usize,
}

impl Pbkdf2 {
    pub(super) fn generate(&self, passphrase: &[u8]) -> Result<(Key, Vec<u8>), String> {
        let mut salt = vec![0; self.salt_length];
        getrandom::fill(&mut salt).map_err(|error| format!("there is no randomness: {error}"))?;
        let entry = self.entry(salt);
        let text = serde_json::to_vec(&entry).map_err(|error| error.to_string())?;
        Ok((entry.derive(passphrase), text))
    }

    pub(super) fn recover(&self, passphrase: &[u8], entry: &[u8]) -> Result<Key, String> {
        let entry = serde_json::from_slice::<Entry>(entry)
            .ok()
            .filter(|entry| (1..=MAX_KEY_LENGTH).contains(&entry.key_length))
            .filter(|entry| entry.salt.0.len() <= MAX_SALT_LENGTH)
            .ok_or("the file's pbkdf2 metadata is damaged, or is another kind of provider's")?;
        if entry.rounds() > MAX_ROUNDS.max(self.entry(Vec::new()).rounds()) {
            return Err(format!(
                "the file asks for {} iterations and a key of {} bytes, which is over the limit. \
                 If that is right, set the same in the key provider",
                entry.iterations, entry.key_length
            ));
        }
        Ok(entry.derive(passphrase))
    }

    fn entry(&self, salt: Vec<u8>) -> Entry {
        let Self { iterations, hash, key_length, .. } = *self;
        Entry { salt: Base64(salt), iterations, hash_function: hash, key_length }
    }
}

impl Entry {
    /// The iterations are repeated for each hash's worth of key.
    fn rounds(&self) -> u64 {
        let width = match self.hash_function {
            Hash::Sha256 => 32,
            Hash::Sha512 => 64,
        };
        u64::from(self.iterations.get()) * self.key_length.div_ceil(width) as u64
    }

    fn derive(&self, passphrase: &[u8]) -> Key {
        let algorithm = match self.hash_function {
            Hash::Sha256 => PBKDF2_HMAC_SHA256,
            Hash::Sha512 => PBKDF2_HMAC_SHA512,
        };
        let mut bytes = vec![0; self.key_length];
        derive(algorithm, self.iterations, &self.salt.0, passphrase, &mut bytes);
        key(bytes)
    }
}
