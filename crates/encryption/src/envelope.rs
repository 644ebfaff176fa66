//! The JSON document that holds an encrypted file.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub(crate) const VERSION: &str = "v0";

/// What each key provider stored, by its address or its `encrypted_metadata_alias`. Each is JSON.
pub(crate) type Metadata = BTreeMap<String, Base64>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope {
    /// A state's serial and lineage stay readable, since some backends check them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage: Option<String>,
    pub meta: Option<Metadata>,
    pub encrypted_data: Base64,
    pub encryption_version: String,
}

/// What a state says of itself, whether it is encrypted or not.
#[derive(Default, Deserialize)]
pub struct Label {
    pub serial: Option<u64>,
    pub lineage: Option<String>,
    pub encryption_version: Option<String>,
}

impl Label {
    /// Fails for anything but a whole JSON object.
    pub fn of(file: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(without_mark(file))
    }
}

pub(crate) fn without_mark(file: &[u8]) -> &[u8] {
    file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file)
}

/// Bytes, as Go writes them in JSON.
#[derive(Clone, Default)]
pub(crate) struct Base64(pub Vec<u8>);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64_STANDARD.decode(text).map(Self).map_err(|_| de::Error::custom("invalid base64"))
    }
}
