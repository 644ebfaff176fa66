use std::fmt;
use std::io;
use std::str::FromStr;

use ed25519_dalek::{Signature, Signer, VerifyingKey};

use crate::ParseError;
use crate::digest::prefixed_hex;

/// An ed25519 public key, written `ed25519:HEX`. It is short enough to be its own fingerprint.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &Signature::from_slice(signature)?))
            .is_ok()
    }
}

impl FromStr for PublicKey {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (shown, reason) = match prefixed_hex(text, "ed25519:") {
            Some(bytes) => return Ok(Self(bytes)),
            None if text.contains(SigningKey::PREFIX) => (
                SigningKey::PREFIX,
                "this is a secret key; `wardian key show` prints its public half",
            ),
            None => (text, "write ed25519: and 64 hex digits"),
        };
        Err(ParseError::new(shown, "a public key", reason))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ed25519:{}", hex::encode(self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A publisher's secret key. It has neither `Display` nor `Debug`, so it cannot slip into a log.
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// How the text form begins, so that a leaked key is easy to spot.
    pub const PREFIX: &str = "wardian-secret-key-1:";

    pub fn generate() -> io::Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(io::Error::other)?;
        Ok(Self(ed25519_dalek::SigningKey::from_bytes(&seed)))
    }

    /// Reads what [`to_secret_text`](Self::to_secret_text) wrote.
    pub fn from_secret_text(text: &str) -> Option<Self> {
        let seed = prefixed_hex(text.trim_start_matches('\u{feff}').trim(), SigningKey::PREFIX)?;
        Some(Self(ed25519_dalek::SigningKey::from_bytes(&seed)))
    }

    /// Whether the text begins as a key does, but for the number of its format.
    pub fn is_of_another_format(text: &str) -> bool {
        text.contains(Self::PREFIX.trim_end_matches("1:")) && !text.contains(Self::PREFIX)
    }

    pub fn to_secret_text(&self) -> String {
        format!("{}{}\n", Self::PREFIX, hex::encode(self.0.as_bytes()))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_survive_their_text_forms() {
        let key = SigningKey::generate().unwrap();
        let read = SigningKey::from_secret_text(&key.to_secret_text().replace('\n', "\r\n"));
        assert_eq!(read.unwrap().public(), key.public().to_string().parse().unwrap());
    }

    #[test]
    fn a_secret_given_for_a_public_key_is_not_echoed() {
        let secret = SigningKey::generate().unwrap().to_secret_text();
        let message = secret.parse::<PublicKey>().unwrap_err().to_string();
        assert!(!message.contains(secret[SigningKey::PREFIX.len()..].trim()), "{message}");
    }
}
