//! Stands in for `hashicorp/tls`.

mod certificate;
mod inspect;
mod issue;
mod key;
mod key_resources;
mod name;
mod pem;
mod request;
mod x509;

use wardian_sdk::validators::require;
use wardian_sdk::{Catalog, Provider, Result, Schema};

/// Makes keys and certificates.
#[derive(Schema)]
pub struct Tls {
    /// The proxy for `tls_certificate`. Only `from_env` is supported.
    #[wardian(block, validate = at_most_one)]
    proxy: Vec<Proxy>,
}

#[derive(Schema)]
struct Proxy {
    /// The proxy's address.
    url: Option<String>,
    /// Whether to take the proxy from the environment.
    from_env: Option<bool>,
    /// The name to log in to the proxy with.
    username: Option<String>,
    /// The password to log in to the proxy with.
    #[wardian(sensitive)]
    password: Option<String>,
}

impl Provider for Tls {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog
            .resource::<request::CertRequest>()
            .resource::<certificate::LocallySigned>()
            .resource::<key_resources::PrivateKey>()
            .resource::<certificate::SelfSigned>()
            .data_source::<inspect::Inspection>()
            .data_source::<key_resources::PublicKey>()
            .ephemeral::<key_resources::EphemeralKey>()
            .ephemeral::<key_resources::PublicKey>();
    }
}

wardian_sdk::export!(Tls);

/// The stock schemas have no `max_items`, and check this in code.
fn at_most_one<T>(blocks: &impl std::ops::Deref<Target = [T]>) -> Result {
    require(blocks.len() <= 1, || "must be given in one block at most")
}

/// The ID of a key or a request. The stock provider first trims the bytes as if they were text.
fn object_id(mut der: &[u8]) -> String {
    let is_space = |end: &[u8]| str::from_utf8(end).is_ok_and(|end| end.trim().is_empty());
    while let Some(cut) = (der.len().saturating_sub(3)..der.len()).find(|at| is_space(&der[*at..]))
    {
        der = &der[..cut];
    }
    sha1_hex(der)
}

fn sha1_hex(bytes: &[u8]) -> String {
    hex::encode(<sha1::Sha1 as sha1::Digest>::digest(bytes))
}
