//! Random bytes, as a public identifier or as a secret.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use plugin_common::{Triggers, triggered};
use wardian_sdk::validators::at_least;
use wardian_sdk::{Context, Ephemeral, Resource, Result, Schema, random};

use crate::{Random, bad_import};

/// Random bytes to tell one thing from another, in several encodings. They are not secret.
#[derive(Schema)]
pub struct Id {
    /// Any change to these makes a new value.
    #[wardian(replace_if = triggered)]
    keepers: Triggers,
    /// How many bytes to make.
    #[wardian(replace)]
    byte_length: u32,
    /// Goes in front of every encoding but `id`.
    #[wardian(replace)]
    prefix: Option<String>,
    /// The bytes in standard Base64.
    #[wardian(computed, stable)]
    b64_std: String,
    /// The bytes in URL-safe Base64, without padding.
    #[wardian(computed, stable)]
    b64_url: String,
    /// The bytes as one decimal number.
    #[wardian(computed, stable)]
    dec: String,
    /// The bytes in hexadecimal.
    #[wardian(computed, stable)]
    hex: String,
    /// The same as `b64_url`, without the prefix.
    #[wardian(computed, stable)]
    id: String,
}

impl Id {
    fn encode(&mut self, bytes: &[u8]) {
        let prefixed = |text: &str| [self.prefix.as_deref().unwrap_or_default(), text].concat();
        self.byte_length = bytes.len() as u32;
        self.id = BASE64_URL_SAFE_NO_PAD.encode(bytes);
        self.b64_url = prefixed(&self.id);
        self.b64_std = prefixed(&BASE64_STANDARD.encode(bytes));
        self.dec = prefixed(&decimal(bytes));
        self.hex = prefixed(&hex::encode(bytes));
    }
}

impl Resource for Id {
    type Provider = Random;
    const TYPE_NAME: &str = "random_id";
    const STATE_ONLY: bool = true;

    fn create(&mut self, _: &mut Context<Random>) -> Result {
        self.encode(&draw(self.byte_length));
        Ok(())
    }

    fn import(id: &str, _: &mut Context<Random>) -> Result<Self> {
        let (prefix, encoded) = id.rsplit_once(',').unwrap_or(("", id));
        let bytes = (BASE64_URL_SAFE_NO_PAD.decode(encoded))
            .map_err(|_| bad_import("[PREFIX,]BYTES, in URL-safe Base64 without padding"))?;
        let prefix = (!prefix.is_empty()).then(|| prefix.into());
        let mut imported = Self { prefix, ..Self::with_defaults()? };
        imported.encode(&bytes);
        Ok(imported)
    }
}

/// Random bytes to use as a secret.
#[derive(Schema)]
pub struct Bytes {
    /// Any change to these makes a new value.
    #[wardian(replace_if = triggered)]
    keepers: Triggers,
    /// How many bytes to make.
    #[wardian(replace, validate = at_least(1))]
    length: u32,
    /// The bytes in standard Base64.
    #[wardian(computed, stable, sensitive)]
    base64: String,
    /// The bytes in hexadecimal.
    #[wardian(computed, stable, sensitive)]
    hex: String,
}

impl Resource for Bytes {
    type Provider = Random;
    const TYPE_NAME: &str = "random_bytes";
    const STATE_ONLY: bool = true;

    fn create(&mut self, _: &mut Context<Random>) -> Result {
        (self.base64, self.hex) = encodings(&draw(self.length));
        Ok(())
    }

    fn import(id: &str, _: &mut Context<Random>) -> Result<Self> {
        let bytes = BASE64_STANDARD.decode(id).map_err(|_| bad_import("the bytes in Base64"))?;
        let (base64, hex) = encodings(&bytes);
        Ok(Self { keepers: None, length: bytes.len() as u32, base64, hex })
    }
}

/// Random bytes that are new in every run, and never stored.
#[derive(Schema)]
pub struct EphemeralBytes {
    /// How many bytes to make.
    #[wardian(validate = at_least(1))]
    length: u32,
    /// The bytes in standard Base64.
    #[wardian(computed, sensitive)]
    base64: String,
    /// The bytes in hexadecimal.
    #[wardian(computed, sensitive)]
    hex: String,
}

impl Ephemeral for EphemeralBytes {
    type Provider = Random;
    const TYPE_NAME: &str = "random_bytes";

    fn open(&mut self, _: &mut Context<Random>) -> Result {
        (self.base64, self.hex) = encodings(&draw(self.length));
        Ok(())
    }
}

fn draw(count: u32) -> Vec<u8> {
    let mut bytes = vec![0; count as usize];
    random::fill(&mut bytes);
    bytes
}

fn encodings(bytes: &[u8]) -> (String, String) {
    (BASE64_STANDARD.encode(bytes), hex::encode(bytes))
}

/// Reads the bytes as one big-endian number.
fn decimal(bytes: &[u8]) -> String {
    const BASE: u64 = 10u64.pow(16);
    // The number in groups of sixteen digits, least significant first.
    let mut groups = vec![0];
    for byte in bytes {
        let mut carry = u64::from(*byte);
        for group in &mut groups {
            let sum = *group * 256 + carry;
            (*group, carry) = (sum % BASE, sum / BASE);
        }
        groups.extend((carry > 0).then_some(carry));
    }
    let first = groups.pop().unwrap_or_default().to_string();
    groups.iter().rev().fold(first, |digits, group| digits + &format!("{group:016}"))
}
