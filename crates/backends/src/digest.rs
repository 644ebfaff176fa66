use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use ring::digest::{SHA256, digest};
use wardian_cloud::Error;

use crate::objects::Headers;

/// A short name for some text, which does not give the text away.
pub fn fingerprint(text: impl AsRef<[u8]>) -> String {
    hex::encode(&digest(&SHA256, text.as_ref()).as_ref()[..12])
}

pub fn md5_hex(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

pub fn md5_base64(bytes: &[u8]) -> String {
    STANDARD.encode(Md5::digest(bytes))
}

pub fn sha256_base64(bytes: &[u8]) -> String {
    STANDARD.encode(digest(&SHA256, bytes))
}

/// For an AES-256 key that the server is sent with each request, and does not keep. `names` are
/// the headers for the algorithm, the key and its digest.
pub fn key_headers(
    setting: &str,
    text: Option<&str>,
    names: [&'static str; 3],
    digest: fn(&[u8]) -> String,
) -> Result<Headers, Error> {
    let Some(text) = text else { return Ok(Headers::new()) };
    let key = STANDARD.decode(text.trim()).ok().filter(|key| key.len() == 32);
    let key = key.ok_or_else(|| Error::setting(setting, "must be 32 bytes in base64"))?;
    Ok(names.into_iter().zip(["AES256".into(), STANDARD.encode(&key), digest(&key)]).collect())
}
