//! `tls_cert_request`

use der::Tag;
use wardian_sdk::{Context, Resource, Result, Schema};

use crate::key::Key;
use crate::name::{AlternativeNames, Name, Subject};
use crate::x509::{self, Attribute, Request, context_tag, oid, set};
use crate::{Tls, at_most_one, object_id, pem};

/// A request for a certificate, to give to an authority.
#[derive(Schema)]
pub struct CertRequest {
    /// The private key, in PEM form, that the certificate will be for.
    #[wardian(sensitive, replace_if = pem::was_stored)]
    private_key_pem: String,
    /// Who the certificate is for.
    #[wardian(block, replace, validate = at_most_one)]
    subject: Vec<Subject>,
    /// Host names that the certificate should cover.
    #[wardian(replace)]
    dns_names: Option<Vec<String>>,
    /// IP addresses that the certificate should cover.
    #[wardian(replace)]
    ip_addresses: Option<Vec<String>>,
    /// URIs that the certificate should cover.
    #[wardian(replace)]
    uris: Option<Vec<String>>,
    /// The request in PEM form.
    #[wardian(computed, stable)]
    cert_request_pem: String,
    /// The algorithm of the private key.
    #[wardian(computed, stable)]
    key_algorithm: String,
    /// The SHA-1 hash of the request.
    #[wardian(computed, stable)]
    id: String,
}

impl Resource for CertRequest {
    type Provider = Tls;
    const TYPE_NAME: &str = "tls_cert_request";
    const STATE_ONLY: bool = true;

    fn create(&mut self, _: &mut Context<Tls>) -> Result {
        let key = Key::from_pem(&self.private_key_pem);
        let key = key.map_err(|error| error.at(Self::PRIVATE_KEY_PEM))?;
        let names = AlternativeNames::new([&self.dns_names, &self.ip_addresses, &self.uris])?;
        let mut attributes = Vec::new();
        if let Some(extension) = names.extension(false)? {
            let value = set(Tag::Set, &[vec![extension]])?;
            attributes.push(Attribute { id: oid::EXTENSION_REQUEST, value });
        }
        let request = Request {
            version: 0,
            subject: Name::of(&self.subject)?.encode()?,
            public_key: key.public()?,
            attributes: set(context_tag(0, true), &attributes)?,
        };
        let der = x509::sign(&request, &key)?;
        self.cert_request_pem = pem::encode(pem::REQUEST, &der);
        self.key_algorithm = key.algorithm();
        self.id = object_id(&der);
        Ok(())
    }
}
