//! The structures of RFC 5280 and RFC 2986.
//!
//! Names and times stay as they were encoded. An issuer must match its authority's subject byte for
//! byte, and certificates in use break rules that a typed parser would enforce.

use der::asn1::{BitString, ObjectIdentifier, OctetString, Uint};
use der::{Any, Decode, DecodeOwned, Encode, Reader, Sequence, SliceReader, Tag, TagNumber};
use rsa::pkcs8::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};
use wardian_sdk::{Problem, Result};

use crate::key::Key;
use crate::pem;

pub mod oid {
    use der::asn1::ObjectIdentifier;

    /// Only for constants, where a malformed identifier stops the build.
    pub const fn oid(text: &str) -> ObjectIdentifier {
        ObjectIdentifier::new_unwrap(text)
    }

    pub const SHA256_RSA: ObjectIdentifier = oid("1.2.840.113549.1.1.11");
    pub const ECDSA_SHA256: ObjectIdentifier = oid("1.2.840.10045.4.3.2");
    pub const ECDSA_SHA384: ObjectIdentifier = oid("1.2.840.10045.4.3.3");
    pub const ECDSA_SHA512: ObjectIdentifier = oid("1.2.840.10045.4.3.4");
    pub const ED25519: ObjectIdentifier = oid("1.3.101.112");

    pub const EXTENSION_REQUEST: ObjectIdentifier = oid("1.2.840.113549.1.9.14");
    pub const SUBJECT_KEY_ID: ObjectIdentifier = oid("2.5.29.14");
    pub const KEY_USAGE: ObjectIdentifier = oid("2.5.29.15");
    pub const ALTERNATIVE_NAMES: ObjectIdentifier = oid("2.5.29.17");
    pub const BASIC_CONSTRAINTS: ObjectIdentifier = oid("2.5.29.19");
    pub const AUTHORITY_KEY_ID: ObjectIdentifier = oid("2.5.29.35");
    pub const EXTENDED_KEY_USAGE: ObjectIdentifier = oid("2.5.29.37");
}

/// A certificate or a request.
#[derive(Sequence)]
struct Signed {
    body: Any,
    algorithm: AlgorithmIdentifierOwned,
    signature: BitString,
}

/// The part of a certificate that is signed.
#[derive(Sequence)]
pub struct Certificate {
    /// One less than the version's name.
    #[asn1(context_specific = "0", default = "Default::default")]
    pub version: u8,
    pub serial: Uint,
    pub algorithm: AlgorithmIdentifierOwned,
    pub issuer: Any,
    pub validity: Validity,
    pub subject: Any,
    pub public_key: SubjectPublicKeyInfoOwned,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    pub issuer_unique_id: Option<BitString>,
    #[asn1(context_specific = "2", tag_mode = "IMPLICIT", optional = "true")]
    pub subject_unique_id: Option<BitString>,
    #[asn1(context_specific = "3", optional = "true")]
    pub extensions: Option<Vec<Extension>>,
}

#[derive(Sequence)]
pub struct Validity {
    pub not_before: Any,
    pub not_after: Any,
}

/// The part of a certificate request that is signed.
#[derive(Sequence)]
pub struct Request {
    pub version: u8,
    pub subject: Any,
    pub public_key: SubjectPublicKeyInfoOwned,
    /// A set of [`Attribute`]s, tagged `[0]`.
    pub attributes: Any,
}

/// One part of a name, or of a request.
#[derive(Sequence)]
pub struct Attribute {
    pub id: ObjectIdentifier,
    pub value: Any,
}

#[derive(Sequence)]
pub struct Extension {
    id: ObjectIdentifier,
    #[asn1(default = "Default::default")]
    critical: bool,
    value: OctetString,
}

#[derive(Sequence)]
pub struct BasicConstraints {
    #[asn1(default = "Default::default")]
    pub is_ca: bool,
    pub max_path_length: Option<i64>,
}

impl Extension {
    pub fn new(id: ObjectIdentifier, critical: bool, value: &impl Encode) -> der::Result<Self> {
        Ok(Self { id, critical, value: OctetString::new(value.to_der()?)? })
    }

    pub fn find<T>(extensions: &[Self], id: ObjectIdentifier) -> der::Result<Option<T>>
    where
        T: DecodeOwned<Error = der::Error>,
    {
        let found = extensions.iter().find(|extension| extension.id == id);
        found.map(|extension| T::from_der(extension.value.as_bytes())).transpose()
    }
}

impl Certificate {
    pub fn parse(der: &[u8]) -> Result<Self> {
        signed_body(der).map_err(|error| malformed("certificate", error))
    }

    pub fn extension<T>(&self, id: ObjectIdentifier) -> der::Result<Option<T>>
    where
        T: DecodeOwned<Error = der::Error>,
    {
        Extension::find(self.extensions.as_deref().unwrap_or_default(), id)
    }
}

impl Request {
    pub fn from_pem(text: &str) -> Result<Self> {
        let der = pem::decode_as(pem::REQUEST, text)?;
        signed_body(&der).map_err(|error| malformed("certificate request", error))
    }

    pub fn extensions(&self) -> der::Result<Vec<Extension>> {
        let attributes = members::<Attribute>(&self.attributes)?;
        let Some(wanted) = attributes.iter().find(|it| it.id == oid::EXTENSION_REQUEST) else {
            return Ok(Vec::new());
        };
        Ok(members::<Vec<Extension>>(&wanted.value)?.into_iter().flatten().collect())
    }
}

fn signed_body<T: DecodeOwned<Error = der::Error>>(der: &[u8]) -> der::Result<T> {
    T::from_der(&Signed::from_der(der)?.body.to_der()?)
}

fn malformed(kind: &str, error: der::Error) -> Problem {
    Problem::invalid(format!("must be a well-formed {kind} ({error})"))
}

/// The DER of a whole certificate or request.
pub fn sign(body: &impl Encode, key: &Key) -> Result<Vec<u8>> {
    let body = body.to_der()?;
    let signature = BitString::new(0, key.sign(&body)?)?;
    let algorithm = key.signature_algorithm();
    Ok(Signed { body: Any::from_der(&body)?, algorithm, signature }.to_der()?)
}

pub const fn context_tag(number: u32, constructed: bool) -> Tag {
    Tag::ContextSpecific { constructed, number: TagNumber(number) }
}

/// Encodes a set under this tag, in the order that DER asks for.
pub fn set<T: Encode>(tag: Tag, members: &[T]) -> der::Result<Any> {
    let mut members = members.iter().map(T::to_der).collect::<der::Result<Vec<_>>>()?;
    members.sort();
    Any::new(tag, members.concat())
}

/// Decodes the members of a set or a sequence, in whatever order they are.
pub fn members<T: DecodeOwned<Error = der::Error>>(container: &Any) -> der::Result<Vec<T>> {
    let mut reader = SliceReader::new(container.value())?;
    std::iter::from_fn(|| (!reader.is_finished()).then(|| T::decode(&mut reader))).collect()
}
