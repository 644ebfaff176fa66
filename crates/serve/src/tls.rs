//! The automatic mutual TLS of stock clients: each side makes a certificate for this one run, tells
//! it to the other outside the socket, and accepts no other.

use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use p521::ecdsa::signature::Verifier;
use p521::ecdsa::{Signature, VerifyingKey};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, PrivateKeyDer,
    SignatureVerificationAlgorithm, UnixTime, alg_id,
};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, ServerConfig,
    SignatureScheme,
};
use tokio_rustls::TlsAcceptor;

const P521_SCHEME: SignatureScheme = SignatureScheme::ECDSA_NISTP521_SHA512;
static P521_ONLY: WebPkiSupportedAlgorithms =
    WebPkiSupportedAlgorithms { all: &[&P521], mapping: &[(P521_SCHEME, &[&P521])] };

pub(crate) struct MutualTls {
    pub(crate) acceptor: TlsAcceptor,
    /// Ours, as the handshake line has it.
    pub(crate) certificate: String,
}

impl MutualTls {
    pub(crate) fn with(client_pem: &str) -> io::Result<Self> {
        let certificate = CertificateDer::from_pem_slice(client_pem.as_bytes());
        let certificate = certificate.map_err(|error| {
            io::Error::other(format!("the client's certificate is invalid: {error}"))
        })?;
        #[allow(deprecated, reason = "the alternative, aws-lc, is a far larger C build")]
        let ring = crypto::ring::default_provider();
        let client = Pinned { certificate, others: ring.signature_verification_algorithms };

        let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]);
        let own = own.map_err(io::Error::other)?;
        let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
        let mut config = ServerConfig::builder_with_provider(ring.into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map(|config| config.with_client_cert_verifier(Arc::new(client)))
            .and_then(|config| config.with_single_cert(vec![own.cert.der().clone()], key))
            .map_err(io::Error::other)?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        let certificate = STANDARD_NO_PAD.encode(own.cert.der());
        Ok(Self { acceptor: Arc::new(config).into(), certificate })
    }
}

#[derive(Debug)]
struct Pinned {
    certificate: CertificateDer<'static>,
    /// For a key that is not P-521.
    others: WebPkiSupportedAlgorithms,
}

impl ClientCertVerifier for Pinned {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let verified = (*shown == self.certificate).then(ClientCertVerified::assertion);
        verified.ok_or(CertificateError::UnknownIssuer.into())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::General("only TLS 1.3 is offered".into()))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = if signed.scheme == P521_SCHEME { &P521_ONLY } else { &self.others };
        crypto::verify_tls13_signature(message, certificate, signed, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        [P521_SCHEME].into_iter().chain(self.others.supported_schemes()).collect()
    }
}

/// The curve of stock clients' keys, which ring lacks.
#[derive(Debug)]
struct P521;

impl SignatureVerificationAlgorithm for P521 {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        der: &[u8],
    ) -> Result<(), InvalidSignature> {
        let verify = |key: VerifyingKey| key.verify(message, &Signature::from_der(der)?);
        VerifyingKey::from_sec1_bytes(key).and_then(verify).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }
}

#[cfg(test)]
mod tests {
    use p521::ecdsa::SigningKey;
    use p521::ecdsa::signature::Signer;
    use rustls::pki_types::ServerName;
    use rustls::{ClientConfig, RootCertStore};

    use super::*;

    #[test]
    fn a_p521_signature_holds_for_its_message_alone() {
        let key = SigningKey::from_slice(&[1; 66]).unwrap();
        let signature: Signature = key.sign(b"one");
        let (public, der) = (key.verifying_key().to_sec1_bytes(), signature.to_der());
        assert!(P521.verify_signature(&public, b"one", der.as_bytes()).is_ok());
        assert!(P521.verify_signature(&public, b"two", der.as_bytes()).is_err());
    }

    #[tokio::test]
    async fn only_the_announced_client_is_accepted() {
        let issue = || rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let (announced, other) = (issue(), issue());
        let tls = MutualTls::with(&announced.cert.pem()).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(STANDARD_NO_PAD.decode(&tls.certificate).unwrap().into()).unwrap();
        for (client, is_accepted) in [(announced, true), (other, false)] {
            let key = PrivateKeyDer::Pkcs8(client.signing_key.serialize_der().into());
            let config = ClientConfig::builder_with_provider(
                tls.acceptor.config().crypto_provider().clone(),
            );
            let config = config.with_safe_default_protocol_versions().unwrap();
            let config = config.with_root_certificates(roots.clone());
            let config =
                config.with_client_auth_cert(vec![client.cert.der().clone()], key).unwrap();
            let (near, far) = tokio::io::duplex(1 << 16);
            let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
            let connected = connector.connect(ServerName::try_from("localhost").unwrap(), near);
            let (_, accepted) = tokio::join!(connected, tls.acceptor.accept(far));
            assert_eq!(accepted.is_ok(), is_accepted);
        }
    }
}
