//! A server that a binding leads to, with the way to log in to it.

use std::process::Command;
use std::time::SystemTime;

pub use crate::{Error, Identity};

/// A guest learns the URL and nothing else.
pub struct Endpoint {
    pub url: String,
    /// Authorities to trust in place of the system's.
    pub ca_pem: Option<Vec<u8>>,
    pub insecure: bool,
    /// The name to expect in the server's certificate, if not the URL's.
    pub server_name: Option<String>,
    /// A proxy's URL, in place of what the proxy variables say.
    pub proxy: Option<String>,
    pub login: Box<dyn Login>,
}

pub trait Login: Send + Sync {
    /// Called on first use, when the last credentials are about to expire, and after a 401.
    ///
    /// `run` runs a command under the caller's `exec` grant, and gives its output if it succeeds.
    fn credentials(
        &self,
        run: &mut dyn FnMut(Command) -> Result<Vec<u8>, Error>,
    ) -> Result<Credentials, Error>;
}

#[derive(Clone, Default)]
pub struct Credentials {
    /// The whole value of the `Authorization` header.
    pub authorization: Option<String>,
    pub identity: Option<Identity>,
    pub expires: Option<SystemTime>,
}

impl Login for Credentials {
    fn credentials(
        &self,
        _: &mut dyn FnMut(Command) -> Result<Vec<u8>, Error>,
    ) -> Result<Credentials, Error> {
        Ok(self.clone())
    }
}
