//! Whom a connection trusts, and who it says it is.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[allow(deprecated, reason = "the alternative, aws-lc, is a far larger C build")]
static CRYPTO: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| crypto::ring::default_provider().into());

/// Reading the system's roots takes milliseconds, so it waits for a handshake that needs them.
static SYSTEM: LazyLock<Result<rustls_platform_verifier::Verifier, Error>> =
    LazyLock::new(|| rustls_platform_verifier::Verifier::new(CRYPTO.clone()));

/// The default trusts the system's authorities and shows no certificate.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Trust {
    /// Authorities to trust in place of the system's.
    pub ca_pem: Option<Vec<u8>>,
    pub insecure: bool,
    /// The name to expect in the server's certificate, if not the URL's.
    pub server_name: Option<String>,
    pub identity: Option<Identity>,
}

/// A client certificate.
#[derive(Clone, PartialEq, Eq)]
pub struct Identity {
    pub cert_pem: Vec<u8>,
    pub key_pem: Vec<u8>,
}

impl Trust {
    fn verifier(&self) -> Result<Verifier, &'static str> {
        let authorities = match &self.ca_pem {
            _ if self.insecure => Authorities::Any,
            Some(pem) => {
                let listed = certificates(pem).ok_or("the CA holds no PEM certificate")?;
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(listed.iter().cloned());
                Authorities::Listed(roots, listed)
            }
            None => Authorities::System,
        };
        let name = self.server_name.clone().map(ServerName::try_from).transpose();
        let name = name.map_err(|_| "the TLS server name is not a host name")?;
        Ok(Verifier { authorities, name, witness: None })
    }

    pub(crate) fn config(&self, witness: Option<Arc<Witness>>) -> Result<ClientConfig, String> {
        let builder = ClientConfig::builder_with_provider(CRYPTO.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { witness, ..self.verifier()? }));
        let Some(Identity { cert_pem, key_pem }) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let chain = certificates(cert_pem).ok_or("the client certificate is not PEM")?;
        let key = PrivateKeyDer::from_pem_slice(key_pem)
            .map_err(|_| "the client key is not an unencrypted PEM key")?;
        (builder.with_client_auth_cert(chain, key))
            .map_err(|error| format!("the client certificate and key cannot be used: {error}"))
    }
}

fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    parsed.ok().filter(|certificates| !certificates.is_empty())
}

#[derive(Debug)]
enum Authorities {
    System,
    Listed(RootCertStore, Vec<CertificateDer<'static>>),
    Any,
}

#[derive(Debug)]
struct Verifier {
    authorities: Authorities,
    name: Option<ServerName<'static>>,
    witness: Option<Arc<Witness>>,
}

/// Keeps a server's certificates, and ends the handshake once it has proved that they are its own.
#[derive(Debug, Default)]
pub(crate) struct Witness {
    shown: OnceLock<Vec<Vec<u8>>>,
    is_proven: AtomicBool,
}

impl Witness {
    pub(crate) fn proven_chain(&self) -> Option<Vec<Vec<u8>>> {
        self.shown.get().filter(|_| self.is_proven.load(Ordering::Relaxed)).cloned()
    }
}

impl Verifier {
    fn proceed(&self, proof: HandshakeSignatureValid) -> Result<HandshakeSignatureValid, Error> {
        let Some(witness) = &self.witness else { return Ok(proof) };
        witness.is_proven.store(true, Ordering::Relaxed);
        Err(Error::General("only the certificates were wanted".into()))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        dialled: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(witness) = &self.witness {
            witness
                .shown
                .get_or_init(|| [leaf].into_iter().chain(chain).map(|it| it.to_vec()).collect());
        }
        let name = self.name.as_ref().unwrap_or(dialled);
        let (roots, listed) = match &self.authorities {
            Authorities::Any => return Ok(ServerCertVerified::assertion()),
            Authorities::System => {
                let system = SYSTEM.as_ref().map_err(Error::clone)?;
                return system.verify_server_cert(leaf, chain, name, ocsp, now);
            }
            Authorities::Listed(roots, listed) => (roots, listed),
        };
        let parsed = ParsedCertificate::try_from(leaf)?;
        let algorithms = CRYPTO.signature_verification_algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, algorithms) {
            // `openssl req -x509` makes a server's certificate an authority too. That is checked
            // after its dates, and rustls has no public type for the error.
            Err(error)
                if listed.contains(leaf) && format!("{error:?}").contains("CaUsedAsEndEntity") => {}
            verdict => verdict?,
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &CRYPTO.signature_verification_algorithms;
        self.proceed(crypto::verify_tls12_signature(message, certificate, signed, algorithms)?)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &CRYPTO.signature_verification_algorithms;
        self.proceed(crypto::verify_tls13_signature(message, certificate, signed, algorithms)?)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        CRYPTO.signature_verification_algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, Certificate, CertificateParams, IsCa, KeyPair};

    use super::*;

    fn self_signed(last_year: i32) -> Certificate {
        let mut params = CertificateParams::new(["a.test".into()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        params.self_signed(&KeyPair::generate().unwrap()).unwrap()
    }

    #[test]
    fn an_authority_may_serve_as_itself_with_its_own_name_and_dates() {
        let accepts = |trusted: &Certificate, shown: &Certificate, name: &str| {
            let (ca_pem, server_name) = (Some(trusted.pem().into()), Some(name.into()));
            let verifier = Trust { ca_pem, server_name, ..Trust::default() }.verifier().unwrap();
            let dialled = "dialled.test".try_into().unwrap();
            verifier.verify_server_cert(shown.der(), &[], &dialled, &[], UnixTime::now()).is_ok()
        };
        let (good, expired) = (self_signed(4000), self_signed(2000));
        assert!(accepts(&good, &good, "a.test"));
        assert!(!accepts(&good, &good, "b.test"));
        assert!(!accepts(&good, &self_signed(4000), "a.test"));
        assert!(!accepts(&expired, &expired, "a.test"));
    }
}
