//! Who a certificate is for: distinguished names, and alternative ones.

use std::net::IpAddr;

use der::asn1::ObjectIdentifier;
use der::{Any, Encode, Tag, Tagged};
use wardian_sdk::validators::require;
use wardian_sdk::{Problem, Result, Schema};

use crate::x509::oid::{self, oid};
use crate::x509::{Attribute, Extension, context_tag, members, set};

/// The usual parts of a name and their abbreviations, in the order in which they are encoded.
const USUAL_PARTS: [(ObjectIdentifier, &str); 9] = [
    (oid("2.5.4.6"), "C"),
    (oid("2.5.4.8"), "ST"),
    (oid("2.5.4.7"), "L"),
    (oid("2.5.4.9"), "STREET"),
    (oid("2.5.4.17"), "POSTALCODE"),
    (oid("2.5.4.10"), "O"),
    (oid("2.5.4.11"), "OU"),
    (oid("2.5.4.3"), "CN"),
    (oid("2.5.4.5"), "SERIALNUMBER"),
];

/// From this index on, a part has one value at most, which is not empty.
const FIRST_SINGLE_PART: usize = 7;

const EMAIL_ADDRESS: ObjectIdentifier = oid("1.2.840.113549.1.9.1");

const DNS_NAME: Tag = context_tag(2, false);
const URI: Tag = context_tag(6, false);
const IP_ADDRESS: Tag = context_tag(7, false);

/// The distinguished name of the key's holder.
#[derive(Schema)]
pub struct Subject {
    /// `C`
    #[wardian(replace)]
    country: Option<String>,
    /// `ST`
    #[wardian(replace)]
    province: Option<String>,
    /// `L`
    #[wardian(replace)]
    locality: Option<String>,
    /// `STREET`
    #[wardian(replace)]
    street_address: Option<Vec<String>>,
    /// `POSTALCODE`
    #[wardian(replace)]
    postal_code: Option<String>,
    /// `O`
    #[wardian(replace)]
    organization: Option<String>,
    /// `OU`
    #[wardian(replace)]
    organizational_unit: Option<String>,
    /// `CN`
    #[wardian(replace)]
    common_name: Option<String>,
    /// `SERIALNUMBER`
    #[wardian(replace)]
    serial_number: Option<String>,
    /// `emailAddress`
    #[wardian(replace, validate = is_ascii)]
    email_address: Option<String>,
}

#[derive(Default)]
pub struct Name {
    /// The values of each of [`USUAL_PARTS`].
    usual: [Vec<String>; 9],
    other: Vec<Attribute>,
}

impl Name {
    pub fn of(subject: &[Subject]) -> Result<Self> {
        let mut name = Self::default();
        let Some(subject) = subject.first() else { return Ok(name) };
        let parts = [
            subject.country.as_slice(),
            subject.province.as_slice(),
            subject.locality.as_slice(),
            subject.street_address.as_deref().unwrap_or_default(),
            subject.postal_code.as_slice(),
            subject.organization.as_slice(),
            subject.organizational_unit.as_slice(),
            subject.common_name.as_slice(),
            subject.serial_number.as_slice(),
        ];
        for (index, values) in parts.into_iter().enumerate() {
            values.iter().for_each(|value| name.add(index, value.clone()));
        }
        if let Some(address) = &subject.email_address {
            let value = Any::new(Tag::Ia5String, address.as_bytes())?;
            name.other.push(Attribute { id: EMAIL_ADDRESS, value });
        }
        Ok(name)
    }

    pub fn decode(encoded: &Any) -> der::Result<Self> {
        let mut name = Self::default();
        for group in members::<Any>(encoded)? {
            for part in members::<Attribute>(&group)? {
                match USUAL_PARTS.iter().position(|(id, _)| *id == part.id) {
                    Some(index) => name.add(index, decode_text(&part.value)),
                    None => name.other.push(part),
                }
            }
        }
        Ok(name)
    }

    fn add(&mut self, index: usize, value: String) {
        if index < FIRST_SINGLE_PART {
            self.usual[index].push(value);
        } else {
            self.usual[index] = Vec::from_iter((!value.is_empty()).then_some(value));
        }
    }

    /// All that the stock provider copies from a request to a certificate.
    pub fn only_usual_parts(self) -> Self {
        Self { other: Vec::new(), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.other.is_empty() && self.usual.iter().all(Vec::is_empty)
    }

    fn usual_parts(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&(ObjectIdentifier, &str), &Vec<String>)> {
        USUAL_PARTS.iter().zip(&self.usual).filter(|(_, values)| !values.is_empty())
    }

    pub fn encode(&self) -> der::Result<Any> {
        let mut groups = Vec::new();
        for (&(id, _), values) in self.usual_parts() {
            let part = |text: &String| Ok(Attribute { id, value: encode_text(text)? });
            groups.push(set(Tag::Set, &values.iter().map(part).collect::<der::Result<Vec<_>>>()?)?);
        }
        for part in &self.other {
            groups.push(set(Tag::Set, std::slice::from_ref(part))?);
        }
        Any::encode_from(&groups)
    }

    /// In the notation of RFC 2253, with the stock provider's order of parts.
    pub fn to_text(&self) -> der::Result<String> {
        let mut groups = Vec::new();
        for ((_, label), values) in self.usual_parts().rev() {
            let parts: Vec<_> =
                values.iter().map(|text| format!("{label}={}", escape(text))).collect();
            groups.push(parts.join("+"));
        }
        for Attribute { id, value } in self.other.iter().rev() {
            groups.push(format!(
                "{id}=#{}",
                hex::encode(encode_text(&decode_text(value))?.to_der()?)
            ));
        }
        Ok(groups.join(","))
    }
}

fn encode_text(text: &str) -> der::Result<Any> {
    let is_printable =
        text.chars().all(|c| c.is_ascii_alphanumeric() || " '()+,-./:=?".contains(c));
    Any::new(if is_printable { Tag::PrintableString } else { Tag::Utf8String }, text.as_bytes())
}

fn decode_text(value: &Any) -> String {
    let bytes = value.value();
    match value.tag() {
        Tag::TeletexString => bytes.iter().copied().map(char::from).collect(),
        Tag::BmpString => {
            let units: Vec<_> =
                bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
            String::from_utf16_lossy(&units)
        }
        _ => String::from_utf8_lossy(bytes).into_owned(),
    }
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let at_an_end = at == 0 || at + 1 == text.len();
        if ",+\"\\<>;".contains(c) || (c == ' ' && at_an_end) || (c == '#' && at == 0) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

pub struct AlternativeNames(Vec<Any>);

impl AlternativeNames {
    pub fn new([dns_names, ip_addresses, uris]: [&Option<Vec<String>>; 3]) -> Result<Self> {
        let mut names = Vec::new();
        let invalid =
            |summary, name: &String, rule| Problem::error(summary, format!("{name:?} {rule}."));
        for name in dns_names.iter().flatten() {
            if !name.is_ascii() {
                return Err(invalid("Invalid DNS name", name, "is not ASCII. Give its xn-- form"));
            }
            names.push(Any::new(DNS_NAME, name.as_bytes())?);
        }
        for address in ip_addresses.iter().flatten() {
            names.push(match address.parse().map(|address: IpAddr| address.to_canonical()) {
                Ok(IpAddr::V4(address)) => Any::new(IP_ADDRESS, address.octets())?,
                Ok(IpAddr::V6(address)) => Any::new(IP_ADDRESS, address.octets())?,
                Err(_) => {
                    return Err(invalid(
                        "Invalid IP address",
                        address,
                        "is not an IPv4 or IPv6 address",
                    ));
                }
            });
        }
        for uri in uris.iter().flatten() {
            if !uri.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(invalid(
                    "Invalid URI",
                    uri,
                    "has characters that need percent-encoding",
                ));
            }
            names.push(Any::new(URI, uri.as_bytes())?);
        }
        Ok(Self(names))
    }

    /// Only the kinds that a configuration could give.
    pub fn requested(extensions: &[Extension]) -> der::Result<Self> {
        let all: Vec<Any> =
            Extension::find(extensions, oid::ALTERNATIVE_NAMES)?.unwrap_or_default();
        let of_kind = |tag| all.iter().filter(move |name| name.tag() == tag).cloned();
        Ok(Self([DNS_NAME, IP_ADDRESS, URI].into_iter().flat_map(of_kind).collect()))
    }

    pub fn extension(&self, critical: bool) -> der::Result<Option<Extension>> {
        let extension = || Extension::new(oid::ALTERNATIVE_NAMES, critical, &self.0);
        (!self.0.is_empty()).then(extension).transpose()
    }
}

fn is_ascii(text: &impl AsRef<str>) -> Result {
    require(text.as_ref().is_ascii(), || "must be ASCII")
}
