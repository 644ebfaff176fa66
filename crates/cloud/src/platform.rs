//! What reqsign needs of its host. Its futures are run one at a time, so these simply block.

use std::process::{Command, Stdio};
use std::time::Duration;

use bytes::Bytes;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, FileRead, HttpSend, OsEnv, Result, Signer,
    SigningCredential, Sleep,
};
use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::{RSA_PKCS1_SHA256, RSA_PSS_SHA256, RsaEncoding, RsaKeyPair};
use ring::{digest, hmac};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

use crate::{Error, Request, Transport};

pub fn context(transport: &Transport) -> Context {
    Context::new()
        .with_env(OsEnv)
        .with_file_read(Host)
        .with_command_execute(Host)
        .with_sleep(Host)
        .with_crypto(Host)
        .with_http_send(Relay::new(transport))
}

pub fn sign<K: SigningCredential>(
    cloud: &'static str,
    signer: &Signer<K>,
    mut request: Request,
) -> std::result::Result<Request, Error> {
    let failed = |error: &dyn std::error::Error| Error::credentials(cloud, error);
    let (mut parts, ()) = http::Request::new(()).into_parts();
    parts.uri = request.url.as_str().parse().map_err(|error| failed(&error))?;
    (parts.method, parts.headers) = (request.method.clone(), request.headers);
    futures::executor::block_on(signer.sign(&mut parts, None)).map_err(|error| failed(&error))?;
    request.url = parts.uri.to_string().parse().map_err(|error| failed(&error))?;
    request.headers = parts.headers;
    Ok(request)
}

/// Carries an SDK's requests for credentials.
#[derive(Clone)]
pub struct Relay {
    pub secure: Transport,
    /// Only metadata servers are spoken to without TLS.
    pub plain: Transport,
}

impl Relay {
    pub fn new(transport: &Transport) -> Self {
        Self { secure: transport.clone(), plain: Transport::direct() }
    }

    pub fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> std::result::Result<http::Response<Bytes>, Error> {
        let is_plain = request.uri().scheme_str() == Some("http");
        if is_plain { self.plain.relay(request) } else { self.secure.relay(request) }
    }
}

impl std::fmt::Debug for Relay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Relay")
    }
}

impl HttpSend for Relay {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        self.send(request).map_err(unexpected)
    }
}

#[derive(Debug)]
struct Host;

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        std::fs::read(path)
            .map_err(|error| unexpected(format_args!("cannot read {path}")).with_source(error))
    }
}

impl CommandExecute for Host {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        args: &'a [&'a str],
    ) -> Result<CommandOutput> {
        let output = Command::new(program).args(args).stdin(Stdio::null()).output();
        let output =
            output.map_err(|error| unexpected(format_args!("cannot run {program}: {error}")))?;
        Ok(CommandOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}

impl Sleep for Host {
    async fn sleep(&self, duration: Duration) -> Result<()> {
        std::thread::sleep(duration);
        Ok(())
    }
}

impl CryptoProvider for Host {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        array(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }

    fn rsa_pkcs1v15_sha256_sign(&self, pem: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        rsa_sign(&RSA_PKCS1_SHA256, pem, message)
    }

    fn rsa_pss_sha256_sign(&self, pem: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        rsa_sign(&RSA_PSS_SHA256, pem, message)
    }

    fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        SystemRandom::new().fill(bytes).map_err(unexpected)
    }
}

fn rsa_sign(padding: &'static dyn RsaEncoding, pem: &[u8], message: &[u8]) -> Result<Vec<u8>> {
    let key = match PrivateKeyDer::from_pem_slice(pem) {
        Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
        Ok(key) => RsaKeyPair::from_pkcs8(key.secret_der()).ok(),
        Err(_) => None,
    };
    let key = key.ok_or_else(|| unexpected("the private key is not an RSA key in PEM form"))?;
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(padding, &SystemRandom::new(), message, &mut signature).map_err(unexpected)?;
    Ok(signature)
}

fn array<const N: usize>(bytes: impl AsRef<[u8]>) -> Result<[u8; N]> {
    bytes.as_ref().try_into().map_err(unexpected)
}

fn unexpected(error: impl ToString) -> reqsign_core::Error {
    reqsign_core::Error::unexpected(error.to_string())
}
