//! Data keys from AWS KMS. A file holds its data key, encrypted by a key that never leaves KMS.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wardian_cloud::{Given, Settings, aws};
use wardian_value::Value;

use super::{Key, key};
use crate::envelope::Base64;

/// The longest ciphertext that KMS accepts.
const MAX_BLOB_BYTES: usize = 6144;

type Context = BTreeMap<String, String>;

pub(crate) struct Kms {
    pub key_length: usize,
    key_id: String,
    context: Context,
    session: aws::Session,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    ciphertext_blob: Base64,
    #[serde(default, skip_serializing_if = "Context::is_empty")]
    encryption_context: Context,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    plaintext: Base64,
    #[serde(default)]
    ciphertext_blob: Base64,
}

impl Kms {
    /// `client` is an object of the settings that every AWS client has.
    pub fn new(
        key_id: String,
        key_length: usize,
        context: Context,
        client: &Value,
    ) -> Result<Self, String> {
        let mut text = Vec::new();
        wardian_value::json::write_plain(client, &mut text);
        let given: Given = serde_json::from_slice(&text).map_err(|error| error.to_string())?;
        let session = Settings::new(&[aws::SETTINGS], &given)
            .and_then(|settings| aws::Session::new(&settings))
            .map_err(|error| format!("In this block, {error}."))?;
        Ok(Self { key_length, key_id, context, session })
    }

    pub(super) fn generate(&self) -> Result<(Key, Vec<u8>), String> {
        let spec = format!("AES_{}", self.key_length * 8);
        let reply = self.call("GenerateDataKey", json!({ "KeySpec": spec }), &self.context)?;
        // Nothing written with such a key could be read again.
        if reply.plaintext.0.len() != self.key_length || reply.ciphertext_blob.0.is_empty() {
            return Err("KMS did not answer with a data key".to_owned());
        }
        let entry = Entry {
            ciphertext_blob: reply.ciphertext_blob,
            encryption_context: self.context.clone(),
        };
        let entry = serde_json::to_vec(&entry).map_err(|error| error.to_string())?;
        Ok((key(reply.plaintext.0), entry))
    }

    pub(super) fn recover(&self, entry: &[u8]) -> Result<Key, String> {
        let entry = serde_json::from_slice::<Entry>(entry)
            .ok()
            .filter(|entry| entry.ciphertext_blob.0.len() <= MAX_BLOB_BYTES)
            .ok_or("the file's KMS metadata is damaged, or is another kind of provider's")?;
        let input = json!({ "CiphertextBlob": entry.ciphertext_blob });
        Ok(key(self.call("Decrypt", input, &entry.encryption_context)?.plaintext.0))
    }

    fn call(
        &self,
        action: &str,
        mut input: serde_json::Value,
        context: &Context,
    ) -> Result<Reply, String> {
        // Naming the key keeps a file from choosing another that these credentials can use.
        input["KeyId"] = json!(self.key_id);
        if !context.is_empty() {
            input["EncryptionContext"] = json!(context);
        }
        let reply = (self.session.call(aws::KMS, &format!("TrentService.{action}"), &input))
            .map_err(|error| {
                format!("kms:{action} with the key {} failed: {error}", self.key_id)
            })?;
        serde_json::from_value(reply).map_err(|_| format!("the answer to kms:{action} has no key"))
    }
}
