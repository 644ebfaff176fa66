//! Private keys: making, reading, writing and signing.

use std::convert::Infallible;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use der::{Any, Decode};
use ed25519_dalek::Signer;
use ed25519_dalek::pkcs8::KeypairBytes;
use md5::Md5;
use p256::ecdsa::signature::hazmat::PrehashSigner;
use p256::elliptic_curve::Generate;
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey};
use rsa::pkcs8::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};
use rsa::pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey};
use rsa::rand_core::{TryCryptoRng, TryRng};
use sha2::{Digest, Sha256, Sha384, Sha512};
use ssh_key::private::{EcdsaKeypair, KeypairData};
use wardian_sdk::{Problem, Result, random};

use crate::x509::oid;
use crate::{object_id, pem};

pub const ALGORITHMS: &[&str] = &["RSA", "ECDSA", "ED25519"];
pub const CURVES: &[&str] = &["P224", "P256", "P384", "P521"];

const PKCS1: &str = "RSA PRIVATE KEY";
const SEC1: &str = "EC PRIVATE KEY";
const PKCS8: &str = "PRIVATE KEY";
const OPENSSH: &str = "OPENSSH PRIVATE KEY";

pub enum Key {
    Rsa(rsa::PrivateKey),
    P224(p224::SecretKey),
    P256(p256::SecretKey),
    P384(p384::SecretKey),
    P521(p521::SecretKey),
    Ed25519(ed25519_dalek::SigningKey),
}

/// The SSH forms are empty for P-224, which SSH does not have.
pub struct PublicForms {
    pub id: String,
    pub pem: String,
    pub openssh: String,
    pub fingerprint_md5: String,
    pub fingerprint_sha256: String,
}

impl Key {
    pub fn generate(algorithm: &str, rsa_bits: i64, curve: &str) -> Result<Self> {
        let random = &mut HostRandom;
        Ok(match (algorithm, curve) {
            ("RSA", _) => {
                let (min, max) = (rsa::PublicKey::MIN_SIZE, rsa::PublicKey::MAX_SIZE);
                let bits = usize::try_from(rsa_bits).ok().filter(|bits| (min..=max).contains(bits));
                let detail = || format!("rsa_bits must be from {min} to {max}.");
                let bits = bits.ok_or_else(|| Problem::error("Invalid key size", detail()))?;
                Self::Rsa(rsa::PrivateKey::new(random, bits)?)
            }
            ("ECDSA", "P224") => Self::P224(Generate::generate_from_rng(random)),
            ("ECDSA", "P256") => Self::P256(Generate::generate_from_rng(random)),
            ("ECDSA", "P384") => Self::P384(Generate::generate_from_rng(random)),
            ("ECDSA", "P521") => Self::P521(Generate::generate_from_rng(random)),
            ("ED25519", _) => Self::Ed25519(random::bytes().into()),
            _ => return Err(Problem::invalid("must name a known algorithm and curve")),
        })
    }

    pub fn from_pem(text: &str) -> Result<Self> {
        let (label, der) = pem::decode(text)?;
        let key = match label {
            PKCS1 => rsa::PrivateKey::from_pkcs1_der(&der).ok().map(Self::Rsa),
            SEC1 => Self::from_sec1(&der),
            PKCS8 => Self::from_pkcs8(&der),
            OPENSSH => Self::from_openssh(&der),
            _ => None,
        };
        key.ok_or_else(|| {
            Problem::invalid(
                "must start with an RSA, ECDSA or ED25519 private key that is not encrypted",
            )
        })
    }

    /// Each curve's reader refuses a key that names another curve.
    fn from_sec1(der: &[u8]) -> Option<Self> {
        (p224::SecretKey::from_sec1_der(der).ok().map(Self::P224))
            .or_else(|| p256::SecretKey::from_sec1_der(der).ok().map(Self::P256))
            .or_else(|| p384::SecretKey::from_sec1_der(der).ok().map(Self::P384))
            .or_else(|| p521::SecretKey::from_sec1_der(der).ok().map(Self::P521))
    }

    fn from_pkcs8(der: &[u8]) -> Option<Self> {
        fn read<K: DecodePrivateKey>(der: &[u8], wrap: fn(K) -> Key) -> Option<Key> {
            K::from_pkcs8_der(der).ok().map(wrap)
        }
        read(der, Self::Rsa)
            .or_else(|| read(der, Self::P224))
            .or_else(|| read(der, Self::P256))
            .or_else(|| read(der, Self::P384))
            .or_else(|| read(der, Self::P521))
            .or_else(|| read(der, Self::Ed25519))
    }

    fn from_openssh(bytes: &[u8]) -> Option<Self> {
        Some(match ssh_key::PrivateKey::from_bytes(bytes).ok()?.key_data() {
            KeypairData::Rsa(pair) => Self::Rsa(pair.try_into().ok()?),
            KeypairData::Ed25519(pair) => Self::Ed25519(pair.try_into().ok()?),
            KeypairData::Ecdsa(pair) => {
                let secret = pair.private_key_bytes();
                match pair {
                    EcdsaKeypair::NistP256 { .. } => {
                        Self::P256(p256::SecretKey::from_slice(secret).ok()?)
                    }
                    EcdsaKeypair::NistP384 { .. } => {
                        Self::P384(p384::SecretKey::from_slice(secret).ok()?)
                    }
                    EcdsaKeypair::NistP521 { .. } => {
                        Self::P521(p521::SecretKey::from_slice(secret).ok()?)
                    }
                }
            }
            _ => return None,
        })
    }

    pub fn algorithm(&self) -> String {
        match self {
            Self::Rsa(_) => "RSA",
            Self::Ed25519(_) => "ED25519",
            _ => "ECDSA",
        }
        .into()
    }

    /// In the form that is usual for the algorithm.
    pub fn to_pem(&self) -> Result<String> {
        Ok(match self {
            Self::Rsa(key) => pem::encode(PKCS1, key.to_pkcs1_der()?.as_bytes()),
            Self::P224(key) => pem::encode(SEC1, &key.to_sec1_der()?),
            Self::P256(key) => pem::encode(SEC1, &key.to_sec1_der()?),
            Self::P384(key) => pem::encode(SEC1, &key.to_sec1_der()?),
            Self::P521(key) => pem::encode(SEC1, &key.to_sec1_der()?),
            Self::Ed25519(_) => self.to_pkcs8()?,
        })
    }

    pub fn to_pkcs8(&self) -> Result<String> {
        let document = match self {
            Self::Rsa(key) => key.to_pkcs8_der(),
            Self::P224(key) => key.to_pkcs8_der(),
            Self::P256(key) => key.to_pkcs8_der(),
            Self::P384(key) => key.to_pkcs8_der(),
            Self::P521(key) => key.to_pkcs8_der(),
            // With the public key this would be version 2, which many readers refuse.
            Self::Ed25519(key) => {
                KeypairBytes { secret_key: key.to_bytes(), public_key: None }.to_pkcs8_der()
            }
        };
        Ok(pem::encode(PKCS8, document?.as_bytes()))
    }

    pub fn to_openssh(&self) -> Result<String> {
        let Some(key) = self.ssh()? else { return Ok(String::new()) };
        Ok(pem::encode(OPENSSH, &key.to_bytes()?))
    }

    fn ssh(&self) -> Result<Option<ssh_key::PrivateKey>> {
        macro_rules! ecdsa {
            ($curve:ident, $key:expr) => {
                EcdsaKeypair::$curve {
                    public: $key.public_key().into(),
                    private: $key.clone().into(),
                }
            };
        }
        let pair = match self {
            Self::Rsa(key) => KeypairData::Rsa(key.try_into()?),
            Self::P224(_) => return Ok(None),
            Self::P256(key) => KeypairData::Ecdsa(ecdsa!(NistP256, key)),
            Self::P384(key) => KeypairData::Ecdsa(ecdsa!(NistP384, key)),
            Self::P521(key) => KeypairData::Ecdsa(ecdsa!(NistP521, key)),
            Self::Ed25519(key) => KeypairData::Ed25519(key.into()),
        };
        Ok(Some(ssh_key::PrivateKey::new(pair, "")?))
    }

    fn public_der(&self) -> Result<Vec<u8>> {
        let document = match self {
            Self::Rsa(key) => key.to_public_key().to_public_key_der(),
            Self::P224(key) => key.public_key().to_public_key_der(),
            Self::P256(key) => key.public_key().to_public_key_der(),
            Self::P384(key) => key.public_key().to_public_key_der(),
            Self::P521(key) => key.public_key().to_public_key_der(),
            Self::Ed25519(key) => key.verifying_key().to_public_key_der(),
        };
        Ok(document?.into_vec())
    }

    pub fn public(&self) -> Result<SubjectPublicKeyInfoOwned> {
        Ok(SubjectPublicKeyInfoOwned::from_der(&self.public_der()?)?)
    }

    pub fn public_forms(&self) -> Result<PublicForms> {
        let der = self.public_der()?;
        let [mut openssh, mut fingerprint_md5, mut fingerprint_sha256] = Default::default();
        if let Some(key) = self.ssh()? {
            let wire = key.public_key().to_bytes()?;
            openssh = format!("{} {}\n", key.algorithm(), BASE64_STANDARD.encode(&wire));
            let pairs: Vec<_> =
                Md5::digest(&wire).iter().map(|byte| hex::encode([*byte])).collect();
            fingerprint_md5 = pairs.join(":");
            fingerprint_sha256 =
                format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(Sha256::digest(&wire)));
        }
        let (id, pem) = (object_id(&der), pem::encode("PUBLIC KEY", &der));
        Ok(PublicForms { id, pem, openssh, fingerprint_md5, fingerprint_sha256 })
    }

    pub fn signature_algorithm(&self) -> AlgorithmIdentifierOwned {
        let oid = match self {
            Self::Rsa(_) => oid::SHA256_RSA,
            Self::P224(_) | Self::P256(_) => oid::ECDSA_SHA256,
            Self::P384(_) => oid::ECDSA_SHA384,
            Self::P521(_) => oid::ECDSA_SHA512,
            Self::Ed25519(_) => oid::ED25519,
        };
        AlgorithmIdentifierOwned { oid, parameters: matches!(self, Self::Rsa(_)).then(Any::null) }
    }

    pub fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        macro_rules! ecdsa {
            ($curve:ident, $hash:ident, $key:expr) => {{
                let signer = $curve::ecdsa::SigningKey::from($key);
                let signature: $curve::ecdsa::Signature =
                    signer.sign_prehash(&$hash::digest(message))?;
                signature.to_der().as_bytes().to_vec()
            }};
        }
        Ok(match self {
            Self::Rsa(key) => key.pkcs1v15_sign_with_rng::<Sha256, _>(&mut HostRandom, message)?,
            Self::P224(key) => ecdsa!(p224, Sha256, key),
            Self::P256(key) => ecdsa!(p256, Sha256, key),
            Self::P384(key) => ecdsa!(p384, Sha384, key),
            Self::P521(key) => ecdsa!(p521, Sha512, key),
            Self::Ed25519(key) => key.try_sign(message)?.to_vec(),
        })
    }
}

struct HostRandom;

impl TryRng for HostRandom {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes(random::bytes()))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes(random::bytes()))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        random::fill(bytes);
        Ok(())
    }
}

impl TryCryptoRng for HostRandom {}
