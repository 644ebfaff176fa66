use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::text_file;

#[derive(clap::Args)]
#[command(next_help_heading = "TLS")]
pub(super) struct Tls {
    /// Serve HTTPS with this PEM certificate chain; SIGHUP reads it again
    #[arg(long, value_name = "FILE", requires = "tls_key", env = "WARDIAN_REGISTRY_TLS_CERT")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert", env = "WARDIAN_REGISTRY_TLS_KEY")]
    tls_key: Option<PathBuf>,
}

impl Tls {
    /// `None` when the registry is to speak plain HTTP.
    pub(super) fn load(&self) -> Result<Option<TlsAcceptor>> {
        let (Some(cert), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        let chain = CertificateDer::pem_slice_iter(text_file::read(cert)?.as_bytes())
            .collect::<Result<_, _>>()
            .with_context(|| format!("cannot read the certificate {}", cert.display()))?;
        // The parser's own error can quote the file.
        let secret = PrivateKeyDer::from_pem_slice(text_file::read(key)?.as_bytes())
            .map_err(|_| anyhow!("{} is not an unencrypted private key in PEM", key.display()))?;
        #[allow(deprecated, reason = "the alternative, aws-lc, is a far larger C build")]
        let provider = rustls::crypto::ring::default_provider();
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, secret)
            .with_context(|| format!("cannot use {} with {}", cert.display(), key.display()))?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Some(Arc::new(config).into()))
    }
}
