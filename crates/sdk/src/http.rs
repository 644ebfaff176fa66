//! HTTP requests, to granted hosts.
//!
//! The host adds secrets, unpacks gzip, keeps to rate limits and retries what is safe to retry.

mod url;
#[cfg_attr(not(target_family = "wasm"), expect(dead_code, reason = "tests pretend instead"))]
mod wire;

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

pub use self::url::{decode, encode, join};
#[cfg(target_family = "wasm")]
use self::wire::exchange;
use crate::FailureKind;
use crate::bindings::wardian::provider::network;
#[cfg(not(target_family = "wasm"))]
use crate::testing::pretend::exchange;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    tls: Tls,
    timeout: Option<Duration>,
    retries: Option<u32>,
    redirects: u32,
}

/// Trust for one request. The host refuses it for an origin to which it adds a secret.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tls {
    /// Authorities to trust in place of the system's.
    pub ca_pem: Option<String>,
    /// Accepts any certificate.
    pub insecure: bool,
    pub client_cert_pem: Option<String>,
    pub client_key_pem: Option<String>,
}

impl Request {
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        Self {
            method: method.into(),
            url: url.into(),
            headers: Vec::new(),
            body: Vec::new(),
            tls: Tls::default(),
            timeout: None,
            retries: None,
            redirects: 0,
        }
    }

    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// Adds a header. The host sets `Content-Length`, and refuses a `Host` that is not the URL's.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn tls(self, tls: Tls) -> Self {
        Self { tls, ..self }
    }

    /// Limits the whole exchange, retries included.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Lowers the number of times that the host tries again.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries: Some(retries), ..self }
    }

    /// Follows this many redirects, each as a new request that needs its own grant. Past that,
    /// the redirect is the response.
    pub fn redirects(self, redirects: u32) -> Self {
        Self { redirects, ..self }
    }

    /// Sends the request and reads the whole response. No status is an error.
    pub fn send(&self) -> Result<Response, Error> {
        let mut request = Cow::Borrowed(self);
        loop {
            let response = exchange(&request)?;
            match request.redirected(&response) {
                Some(next) => request = Cow::Owned(next),
                None => return Ok(response),
            }
        }
    }

    fn redirected(&self, response: &Response) -> Option<Self> {
        let redirects = self.redirects.checked_sub(1)?;
        let keeps_method = match response.status {
            301..=303 => self.method == "HEAD",
            307 | 308 => true,
            _ => return None,
        };
        let url = join(&self.url, response.header("location")?);
        let mut next = Self { url, redirects, ..self.clone() };
        if !keeps_method {
            (next.method, next.body) = ("GET".into(), Vec::new());
            next.remove_headers(&["content-type", "content-encoding"]);
        }
        if url::origin(&next.url) != url::origin(&self.url) {
            next.remove_headers(&["authorization", "cookie", "host"]);
        }
        Some(next)
    }

    fn remove_headers(&mut self, names: &[&str]) {
        self.headers.retain(|(name, _)| !names.iter().any(|it| name.eq_ignore_ascii_case(it)));
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    /// Names are in lower case, and may repeat.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The first header of that name.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(it, _)| it.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The body, with U+FFFD for whatever is not UTF-8.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }
}

/// Why a request got no response.
#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The sandbox refused. The host tells the user why, and what to grant.
    Refused,
    /// The server did not get the request.
    NotSent,
    /// The server may have acted on the request. A create that fails after this, with no object,
    /// is recorded as unresolved.
    MaybeReceived,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The URL of the server that the `kubeconfig` binding of this name leads to. The host adds the
/// binding's credentials to requests for that server.
pub fn endpoint(name: &str) -> Result<String, Error> {
    network::endpoint(name).map_err(unsent)
}

/// The certificates that the server at an `https` URL shows, as DER, its own first. With `verify`,
/// the system's authorities must vouch for them.
pub fn certificates(url: &str, verify: bool) -> Result<Vec<Vec<u8>>, Error> {
    network::certificates(url, verify).map_err(unsent)
}

fn unsent(failure: network::Failure) -> Error {
    let is_refusal = failure.kind == FailureKind::Refused;
    let kind = if is_refusal { ErrorKind::Refused } else { ErrorKind::NotSent };
    Error { kind, message: failure.message }
}
