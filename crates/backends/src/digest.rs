use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use ring::digest::{SHA256, digest};
use wardian_cloud::Error;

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

/// An AES-256 key that the server is sent with each request, and does not keep.
pub fn customer_key(setting: &str, text: &str) -> Result<Vec<u8>, Error> {
    let key = STANDARD.decode(text.trim()).ok().filter(|key| key.len() == 32);
    key.ok_or_else(|| Error::setting(setting, "must be 32 bytes in base64"))
}
