//! Issuing a certificate.

use der::asn1::{BitString, ObjectIdentifier, OctetString, Uint};
use der::{Any, Encode, Tag};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use rsa::pkcs8::spki::SubjectPublicKeyInfoOwned;
use sha1::{Digest, Sha1};
use wardian_sdk::validators::one_of;
use wardian_sdk::{Problem, Result, clock, random};

use crate::key::Key;
use crate::name::{AlternativeNames, Name};
use crate::pem;
use crate::x509::oid::{self, oid};
use crate::x509::{self, BasicConstraints, Certificate, Extension, Validity, context_tag};

/// In the order of their bits.
const KEY_USAGES: [&str; 9] = [
    "digital_signature",
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "cert_signing",
    "crl_signing",
    "encipher_only",
    "decipher_only",
];

const EXTENDED_USAGES: [(&str, ObjectIdentifier); 14] = [
    ("any_extended", oid("2.5.29.37.0")),
    ("server_auth", oid("1.3.6.1.5.5.7.3.1")),
    ("client_auth", oid("1.3.6.1.5.5.7.3.2")),
    ("code_signing", oid("1.3.6.1.5.5.7.3.3")),
    ("email_protection", oid("1.3.6.1.5.5.7.3.4")),
    ("ipsec_end_system", oid("1.3.6.1.5.5.7.3.5")),
    ("ipsec_tunnel", oid("1.3.6.1.5.5.7.3.6")),
    ("ipsec_user", oid("1.3.6.1.5.5.7.3.7")),
    ("timestamping", oid("1.3.6.1.5.5.7.3.8")),
    ("ocsp_signing", oid("1.3.6.1.5.5.7.3.9")),
    ("microsoft_server_gated_crypto", oid("1.3.6.1.4.1.311.10.3.3")),
    ("netscape_server_gated_crypto", oid("2.16.840.1.113730.4.1")),
    ("microsoft_commercial_code_signing", oid("1.3.6.1.4.1.311.2.1.22")),
    ("microsoft_kernel_code_signing", oid("1.3.6.1.4.1.311.61.1.1")),
];

pub fn are_known_uses(uses: &impl AsRef<[String]>) -> Result {
    let known: Vec<_> =
        KEY_USAGES.into_iter().chain(EXTENDED_USAGES.map(|(name, _)| name)).collect();
    uses.as_ref().iter().try_for_each(one_of(&known))
}

pub struct Holder {
    pub name: Name,
    pub alternative_names: AlternativeNames,
    pub public_key: SubjectPublicKeyInfoOwned,
}

pub enum Issuer<'a> {
    Holder { set_authority_key_id: bool },
    Authority(&'a Certificate),
}

pub struct Terms<'a> {
    pub hours: i64,
    pub uses: &'a [String],
    pub is_ca: bool,
    pub max_path_length: Option<i64>,
    pub set_subject_key_id: bool,
}

pub struct Issued {
    pub serial: u128,
    pub pem: String,
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Terms<'_> {
    pub fn issue(&self, holder: Holder, issuer: Issuer, key: &Key) -> Result<Issued> {
        if self.is_ca && holder.name.is_empty() {
            let detail = "An authority needs a name. Set at least one part of the subject.";
            return Err(Problem::error("Invalid certificate subject", detail));
        }
        let subject = holder.name.encode()?;
        let wants_key_id = self.is_ca || self.set_subject_key_id;
        let key_id = wants_key_id.then(|| key_id(&holder.public_key)).transpose()?;
        let (issuer, authority_key_id) = match issuer {
            Issuer::Holder { set_authority_key_id: true } if key_id.is_none() => {
                let detail = "set_authority_key_id needs set_subject_key_id as well.";
                return Err(Problem::error("Missing subject key identifier", detail));
            }
            Issuer::Holder { set_authority_key_id } => {
                (subject.clone(), key_id.clone().filter(|_| set_authority_key_id))
            }
            Issuer::Authority(authority) => {
                let key_id = authority.extension(oid::SUBJECT_KEY_ID)?;
                (authority.subject.clone(), key_id.filter(|_| authority.subject != subject))
            }
        };

        let mut extensions = self.usage_extensions()?;
        extensions.push(Extension::new(oid::BASIC_CONSTRAINTS, true, &self.constraints()?)?);
        if let Some(id) = key_id {
            extensions.push(Extension::new(oid::SUBJECT_KEY_ID, false, &id)?);
        }
        if let Some(id) = authority_key_id {
            let id = vec![Any::new(context_tag(0, false), id.as_bytes())?];
            extensions.push(Extension::new(oid::AUTHORITY_KEY_ID, false, &id)?);
        }
        // Without a subject, these are the only names, so a reader must understand them.
        extensions.extend(holder.alternative_names.extension(holder.name.is_empty())?);

        let serial = u128::from_be_bytes(random::bytes());
        let start = now()?;
        let end = hours_after(start, self.hours).ok_or_else(|| {
            Problem::error(
                "Invalid validity period",
                "A certificate must end before the year 10000.",
            )
        })?;
        let certificate = Certificate {
            version: 2,
            serial: Uint::new(&serial.to_be_bytes())?,
            algorithm: key.signature_algorithm(),
            issuer,
            validity: Validity { not_before: encode_time(start)?, not_after: encode_time(end)? },
            subject,
            public_key: holder.public_key,
            issuer_unique_id: None,
            subject_unique_id: None,
            extensions: Some(extensions),
        };
        let pem = pem::encode(pem::CERTIFICATE, &x509::sign(&certificate, key)?);
        Ok(Issued { serial, pem, start, end })
    }

    fn constraints(&self) -> Result<BasicConstraints> {
        let max_path_length = self.max_path_length.filter(|length| *length > 0);
        if max_path_length.is_some() && !self.is_ca {
            let detail = "Only an authority can have max_path_length. Set is_ca_certificate too.";
            return Err(Problem::error("Invalid path length", detail));
        }
        if self.max_path_length == Some(0) && self.is_ca {
            let detail = "As with the stock provider, max_path_length = 0 sets no limit at all. \
                          The strictest limit is 1.";
            Problem::warning("Path length is not limited", detail).report();
        }
        Ok(BasicConstraints { is_ca: self.is_ca, max_path_length })
    }

    fn usage_extensions(&self) -> der::Result<Vec<Extension>> {
        let mut extensions = Vec::new();
        let bit = |name: &String| KEY_USAGES.iter().position(|known| known == name);
        let bits = self.uses.iter().filter_map(bit).fold(0_u16, |bits, bit| bits | 0x8000 >> bit);
        if bits != 0 {
            // DER leaves out the zero bits at the end.
            let unused = bits.trailing_zeros() as usize;
            let bits = BitString::new(unused as u8 % 8, &bits.to_be_bytes()[..2 - unused / 8])?;
            extensions.push(Extension::new(oid::KEY_USAGE, true, &bits)?);
        }
        let id = |name: &String| EXTENDED_USAGES.iter().find(|(known, _)| known == name);
        let ids: Vec<_> = self.uses.iter().filter_map(id).map(|(_, id)| *id).collect();
        if !ids.is_empty() {
            extensions.push(Extension::new(oid::EXTENDED_KEY_USAGE, false, &ids)?);
        }
        Ok(extensions)
    }
}

/// A renewed authority must keep its identifier, so this follows the stock provider, which hashes
/// an ED25519 key with a DER header and any other without.
fn key_id(key: &SubjectPublicKeyInfoOwned) -> der::Result<OctetString> {
    let mut bytes = key.subject_public_key.raw_bytes().to_vec();
    if key.algorithm.oid == oid::ED25519 {
        bytes = OctetString::new(bytes)?.to_der()?;
    }
    OctetString::new(Sha1::digest(bytes).to_vec())
}

pub fn now() -> Result<Timestamp> {
    Ok(Timestamp::UNIX_EPOCH.checked_add(clock::now())?)
}

pub fn hours_after(time: Timestamp, hours: i64) -> Option<Timestamp> {
    time.checked_add(SignedDuration::from_secs(hours.checked_mul(3600)?)).ok()
}

fn encode_time(time: Timestamp) -> der::Result<Any> {
    let time = Offset::UTC.to_datetime(time);
    let rest = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
    let text = format!("{:04}{}Z", time.year(), rest.map(|part| format!("{part:02}")).concat());
    if time.year() < 2050 {
        Any::new(Tag::UtcTime, &text.as_bytes()[2..])
    } else {
        Any::new(Tag::GeneralizedTime, text.as_bytes())
    }
}
