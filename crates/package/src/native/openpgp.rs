//! A publisher's ed25519 key and signature, in the OpenPGP packets that stock clients need
//! (RFC 9580, version 4). Packets are only ever written, so none from outside is parsed.
//!
//! OpenPGP signs a bare 32-byte hash, and what DSSE signs is always longer. So one key can serve
//! both, and neither signature can pass for the other.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::{PublicKey, SigningKey};

/// 2020-01-01. With a fixed time a key has one ID, and a repeated publish has the same bytes.
const CREATED: [u8; 4] = 1_577_836_800_u32.to_be_bytes();
const VERSION: u8 = 4;
const EDDSA: u8 = 22;
const SHA256: u8 = 8;
/// The curve's object identifier, after its length.
const ED25519: &[u8] = b"\x09\x2b\x06\x01\x04\x01\xda\x47\x0f\x01";

const SIGNATURE_PACKET: u8 = 2;
const KEY_PACKET: u8 = 6;
const USER_PACKET: u8 = 13;

/// The kinds of signature.
const OF_BYTES: u8 = 0x00;
const OF_USER: u8 = 0x13;

/// A signature of some text, and the signer's public key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenPgp {
    pub key: PublicKey,
    /// The key's signature of its own name, without which OpenPGP does not accept it.
    certification: Signature,
    signature: Signature,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Signature(#[serde(with = "as_hex")] [u8; 64]);

impl OpenPgp {
    pub(super) fn sign(text: &[u8], key: &SigningKey) -> Self {
        let sign = |claim: Claim| Signature(key.sign(&claim.hash));
        let key = key.public();
        let (certification, signature) = (sign(Claim::user(key)), sign(Claim::text(key, text)));
        Self { key, certification, signature }
    }

    pub(super) fn has_signed(&self, text: &[u8]) -> bool {
        self.key.has_signed(&Claim::user(self.key).hash, &self.certification.0)
            && self.key.has_signed(&Claim::text(self.key, text).hash, &self.signature.0)
    }

    /// What stock clients print when they install.
    pub fn key_id(&self) -> String {
        hex::encode_upper(key_id(self.key))
    }

    /// The binary, detached signature of the text that was signed.
    pub fn detached(&self, text: &[u8]) -> Vec<u8> {
        Claim::text(self.key, text).packet(&self.signature)
    }

    pub fn armored_key(&self) -> String {
        let packets = [
            packet(KEY_PACKET, &key_body(self.key)),
            packet(USER_PACKET, user(self.key).as_bytes()),
            Claim::user(self.key).packet(&self.certification),
        ]
        .concat();
        let lines: String = packets.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
        let checksum = STANDARD.encode(&crc24(&packets).to_be_bytes()[1..]);
        format!(
            "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n{lines}={checksum}\n\
             -----END PGP PUBLIC KEY BLOCK-----\n"
        )
    }
}

/// A signature packet, all but the signature.
struct Claim {
    header: Vec<u8>,
    hash: [u8; 32],
}

impl Claim {
    fn text(key: PublicKey, text: &[u8]) -> Self {
        Self::new(key, OF_BYTES, &[], text)
    }

    fn user(key: PublicKey) -> Self {
        let user = user(key);
        let length = (user.len() as u32).to_be_bytes();
        let subject = [&hashed_key(key), &[0xb4][..], &length, user.as_bytes()].concat();
        let may_certify_and_sign = [2, 27, 0b11];
        Self::new(key, OF_USER, &may_certify_and_sign, &subject)
    }

    fn new(key: PublicKey, kind: u8, flags: &[u8], subject: &[u8]) -> Self {
        // A subpacket is its length, its type and its value: here the time, then the issuer.
        let subpackets = [&[5, 2][..], &CREATED, &[9, 16], &key_id(key), flags].concat();
        let header = [&[VERSION, kind, EDDSA, SHA256, 0, subpackets.len() as u8], &*subpackets];
        let header = header.concat();
        let trailer = [VERSION, 0xff, 0, 0, 0, header.len() as u8];
        Self { hash: Sha256::digest([subject, &header, &trailer].concat()).into(), header }
    }

    fn packet(&self, Signature(signature): &Signature) -> Vec<u8> {
        let (r, s) = signature.split_at(32);
        let no_unhashed_subpackets = [0, 0];
        let body = [&*self.header, &no_unhashed_subpackets, &self.hash[..2], &mpi(r), &mpi(s)];
        packet(SIGNATURE_PACKET, &body.concat())
    }
}

fn user(key: PublicKey) -> String {
    format!("Wardian {key}")
}

fn key_body(key: PublicKey) -> Vec<u8> {
    let point = mpi(&[&[0x40], &key.as_bytes()[..]].concat());
    [&[VERSION][..], &CREATED, &[EDDSA], ED25519, &point].concat()
}

fn hashed_key(key: PublicKey) -> Vec<u8> {
    let body = key_body(key);
    [&[0x99, 0, body.len() as u8], &*body].concat()
}

/// The end of the fingerprint.
fn key_id(key: PublicKey) -> Vec<u8> {
    Sha1::digest(hashed_key(key))[12..].to_vec()
}

/// Every body here is under 192 bytes, so its length takes one.
fn packet(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[0xc0 | kind, body.len() as u8], body].concat()
}

/// A number, after its length in bits.
fn mpi(bytes: &[u8]) -> Vec<u8> {
    let bytes = &bytes[bytes.iter().take_while(|byte| **byte == 0).count()..];
    let bits = bytes.len() as u16 * 8 - bytes.first().map_or(0, |byte| byte.leading_zeros() as u16);
    [&bits.to_be_bytes(), bytes].concat()
}

fn crc24(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| if crc & 0x80_0000 == 0 { crc << 1 } else { (crc << 1) ^ 0x186_4cfb };
    bytes.iter().fold(0xb7_04ce, |crc, byte| (0..8).fold(crc ^ (u32::from(*byte) << 16), shift))
}

mod as_hex {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8; 64], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&hex::encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<[u8; 64], D::Error> {
        hex::FromHex::from_hex(String::deserialize(from)?).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_lose_their_leading_zeros() {
        assert_eq!(mpi(&[0, 0, 1, 0xff]), [0, 9, 1, 0xff]);
        assert_eq!(mpi(&[0x80]), [0, 8, 0x80]);
        assert_eq!(mpi(&[0]), [0, 0]);
    }

    #[test]
    fn the_armor_checksum_has_its_check_value() {
        assert_eq!(crc24(b"123456789"), 0x21_cf02);
    }
}
