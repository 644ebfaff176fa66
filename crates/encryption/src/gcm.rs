//! AES-GCM. A message is a random nonce, the ciphertext and the tag.

use aes_gcm::aead::consts::U12;
use aes_gcm::aes::Aes192;
use aes_gcm::{AeadInOut, AesGcm, KeyInit};
use ring::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

pub(crate) const KEY_LENGTHS: [usize; 3] = [16, 24, 32];
const TAG_LEN: usize = 16;

enum Cipher {
    Ring(Box<LessSafeKey>),
    /// The one key length that ring lacks.
    Aes192(Box<AesGcm<Aes192, U12>>),
}

impl Cipher {
    fn new(key: &[u8]) -> Option<Self> {
        let algorithm = match key.len() {
            16 => &AES_128_GCM,
            24 => return Some(Self::Aes192(Box::new(AesGcm::new_from_slice(key).ok()?))),
            _ => &AES_256_GCM,
        };
        Some(Self::Ring(Box::new(LessSafeKey::new(UnboundKey::new(algorithm, key).ok()?))))
    }
}

pub(crate) fn seal(key: &[u8], aad: &[u8], plain: &[u8]) -> Result<Vec<u8>, String> {
    let cipher = Cipher::new(key).ok_or("the key is not 16, 24 or 32 bytes long")?;
    let mut nonce = [0; NONCE_LEN];
    getrandom::fill(&mut nonce).map_err(|error| format!("there is no randomness: {error}"))?;
    let mut message = Vec::with_capacity(NONCE_LEN + plain.len() + TAG_LEN);
    message.extend_from_slice(&nonce);
    message.extend_from_slice(plain);
    let text = &mut message[NONCE_LEN..];
    let tag = match cipher {
        Cipher::Ring(key) => key
            .seal_in_place_separate_tag(Nonce::assume_unique_for_key(nonce), Aad::from(aad), text)
            .ok()
            .map(|tag| tag.as_ref().to_vec()),
        Cipher::Aes192(key) => {
            key.encrypt_inout_detached(&nonce.into(), aad, text.into()).ok().map(|tag| tag.to_vec())
        }
    };
    message.extend(tag.ok_or("the file is too large for AES-GCM")?);
    Ok(message)
}

/// `None` unless this key and `aad` sealed this very message.
pub(crate) fn open(key: &[u8], aad: &[u8], message: &[u8]) -> Option<Vec<u8>> {
    let (nonce, rest) = message.split_first_chunk::<NONCE_LEN>()?;
    let (text, tag) = rest.split_last_chunk::<TAG_LEN>()?;
    let mut plain = text.to_vec();
    match Cipher::new(key)? {
        Cipher::Ring(key) => {
            let (nonce, aad) = (Nonce::assume_unique_for_key(*nonce), Aad::from(aad));
            key.open_in_place_separate_tag(nonce, aad, (*tag).into(), &mut plain, 0..).ok()?;
        }
        Cipher::Aes192(key) => {
            let text = plain.as_mut_slice().into();
            key.decrypt_inout_detached(&(*nonce).into(), aad, text, &(*tag).into()).ok()?;
        }
    }
    Some(plain)
}
