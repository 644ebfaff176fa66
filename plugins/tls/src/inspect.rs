//! `tls_certificate`

use der::asn1::ObjectIdentifier;
use der::{Any, Tag, Tagged};
use rsa::BoxedUint;
use rsa::pkcs8::spki::AlgorithmIdentifierOwned;
use wardian_sdk::{Context, DataSource, Draft, Problem, Result, Schema, http};

use crate::name::Name;
use crate::x509::oid::{self, oid};
use crate::x509::{BasicConstraints, Certificate, members};
use crate::{Tls, pem, sha1_hex};

/// The stock provider's names for algorithms of keys and of signatures.
const ALGORITHMS: [(ObjectIdentifier, &str); 16] = [
    (oid("1.2.840.113549.1.1.1"), "RSA"),
    (oid("1.2.840.10040.4.1"), "DSA"),
    (oid("1.2.840.10045.2.1"), "ECDSA"),
    (oid::ED25519, "Ed25519"),
    (oid("1.2.840.113549.1.1.4"), "MD5-RSA"),
    (oid("1.2.840.113549.1.1.5"), "SHA1-RSA"),
    (oid("1.3.14.3.2.29"), "SHA1-RSA"),
    (oid::SHA256_RSA, "SHA256-RSA"),
    (oid("1.2.840.113549.1.1.12"), "SHA384-RSA"),
    (oid("1.2.840.113549.1.1.13"), "SHA512-RSA"),
    (oid("1.2.840.10040.4.3"), "DSA-SHA1"),
    (oid("2.16.840.1.101.3.4.3.2"), "DSA-SHA256"),
    (oid("1.2.840.10045.4.1"), "ECDSA-SHA1"),
    (oid::ECDSA_SHA256, "ECDSA-SHA256"),
    (oid::ECDSA_SHA384, "ECDSA-SHA384"),
    (oid::ECDSA_SHA512, "ECDSA-SHA512"),
];

/// A signature of this kind names its hash in its parameters.
const RSA_PSS: ObjectIdentifier = oid("1.2.840.113549.1.1.10");

const PSS_HASHES: [(ObjectIdentifier, &str); 3] = [
    (oid("2.16.840.1.101.3.4.2.1"), "SHA256-RSAPSS"),
    (oid("2.16.840.1.101.3.4.2.2"), "SHA384-RSAPSS"),
    (oid("2.16.840.1.101.3.4.2.3"), "SHA512-RSAPSS"),
];

/// What a certificate says.
#[derive(Schema)]
pub struct Inspection {
    /// A certificate in PEM form. Of several, only the first is read.
    content: Option<String>,
    /// An `https://` site, or a `tls://` host and port, to fetch certificates from.
    url: Option<String>,
    /// Whether to verify the chain that `url` serves. The default is true.
    verify_chain: Option<bool>,
    /// The certificates, with the one nearest to the root first.
    #[wardian(computed)]
    certificates: Vec<Summary>,
    /// A hash of `certificates`.
    #[wardian(computed)]
    id: String,
}

#[derive(Schema)]
struct Summary {
    signature_algorithm: String,
    public_key_algorithm: String,
    serial_number: String,
    is_ca: bool,
    max_path_length: i64,
    version: i64,
    issuer: String,
    subject: String,
    not_before: String,
    not_after: String,
    sha1_fingerprint: String,
    cert_pem: String,
}

impl DataSource for Inspection {
    type Provider = Tls;
    const TYPE_NAME: &str = "tls_certificate";

    fn validate(config: &Draft<Self>) -> Result {
        config.exactly_one_of(&[&Self::CONTENT, &Self::URL])?;
        config.at_most_one_of(&[&Self::CONTENT, &Self::VERIFY_CHAIN])
    }

    fn read(&mut self, context: &mut Context<Tls>) -> Result {
        if self.url.is_some() && context.provider.proxy.iter().any(|proxy| proxy.url.is_some()) {
            let detail = "Wardian chooses the proxy. Remove the provider's `proxy` block, and set \
                          HTTPS_PROXY.";
            return Err(Problem::error("Unsupported proxy", detail).at(Self::URL));
        }
        let verify = *self.verify_chain.get_or_insert(true);
        let chain = match (&self.content, &self.url) {
            (Some(text), _) => pem::decode_as(pem::CERTIFICATE, text).map(|der| vec![der]),
            (None, url) => fetch(url.as_deref().unwrap_or_default(), verify),
        };
        let summaries =
            chain.and_then(|chain| chain.iter().rev().map(|der| Summary::of(der)).collect());
        self.certificates = summaries.map_err(|error| match self.content {
            Some(_) => error.at(Self::CONTENT),
            None => error.at(Self::URL),
        })?;
        let described: Vec<_> = self.certificates.iter().map(Summary::described).collect();
        self.id = sha1_hex(format!("[{}]", described.join(" ")).as_bytes());
        Ok(())
    }
}

fn fetch(url: &str, verify: bool) -> Result<Vec<Vec<u8>>> {
    match url.split_once("://") {
        Some(("https" | "tls", rest)) => {
            Ok(http::certificates(&format!("https://{rest}"), verify)?)
        }
        _ => Err(Problem::invalid("must start with https:// or tls://")),
    }
}

impl Summary {
    fn of(der: &[u8]) -> Result<Self> {
        let certificate = Certificate::parse(der)?;
        let constraints: Option<BasicConstraints> =
            certificate.extension(oid::BASIC_CONSTRAINTS)?;
        let serial = BoxedUint::from_be_slice_vartime(certificate.serial.as_bytes());
        Ok(Self {
            signature_algorithm: algorithm_name(&certificate.algorithm),
            public_key_algorithm: algorithm_name(&certificate.public_key.algorithm),
            serial_number: serial.to_string_radix_vartime(10),
            is_ca: constraints.as_ref().is_some_and(|constraints| constraints.is_ca),
            max_path_length: constraints.map_or(0, |it| it.max_path_length.unwrap_or(-1)),
            version: i64::from(certificate.version) + 1,
            issuer: Name::decode(&certificate.issuer)?.to_text()?,
            subject: Name::decode(&certificate.subject)?.to_text()?,
            not_before: decode_time(&certificate.validity.not_before)?,
            not_after: decode_time(&certificate.validity.not_after)?,
            sha1_fingerprint: sha1_hex(der),
            cert_pem: pem::encode(pem::CERTIFICATE, der),
        })
    }

    /// The stock provider hashes this very text, and an ID that changed would show in plans.
    fn described(&self) -> String {
        let quote = |text: &String| {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
        };
        let first = [&self.signature_algorithm, &self.public_key_algorithm, &self.serial_number];
        let last = [
            &self.issuer,
            &self.subject,
            &self.not_before,
            &self.not_after,
            &self.sha1_fingerprint,
            &self.cert_pem,
        ];
        let (first, last) = (first.map(quote).join(" "), last.map(quote).join(" "));
        let Self { is_ca, max_path_length, version, .. } = self;
        format!("{{{first} {is_ca} {max_path_length} {version} {last}}}")
    }
}

/// "0" for one that the stock provider does not know.
fn algorithm_name(algorithm: &AlgorithmIdentifierOwned) -> String {
    let pss_hash = || {
        let parameters = members::<Any>(algorithm.parameters.as_ref()?).ok()?;
        Some(members::<AlgorithmIdentifierOwned>(parameters.first()?).ok()?.first()?.oid)
    };
    let (names, id) = match algorithm.oid {
        id if id == RSA_PSS => (&PSS_HASHES[..], pss_hash()),
        id => (&ALGORITHMS[..], Some(id)),
    };
    names.iter().find(|(known, _)| Some(*known) == id).map_or("0", |(_, name)| name).into()
}

fn decode_time(time: &Any) -> Result<String> {
    let text = String::from_utf8_lossy(time.value());
    let century = match time.tag() {
        Tag::UtcTime if *text < *"50" => "20",
        Tag::UtcTime => "19",
        _ => "",
    };
    let parsed = format!("{century}{text}")
        .split_at_checked(8)
        .and_then(|(date, time)| format!("{date}T{time}").parse::<jiff::Timestamp>().ok());
    Ok(parsed.ok_or_else(|| Problem::invalid("must have well-formed validity times"))?.to_string())
}
