//! The registry's HTTP API. Nothing that comes back is trusted here: `fetch` verifies it.

pub(crate) mod access;
pub(crate) mod browser;
pub(crate) mod job;
mod stewardship;
mod transport;
pub(crate) mod usage;
mod versions;
mod webhooks;

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use reqwest::blocking::{RequestBuilder, Response};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use wardian_net::root_cause;
use wardian_package::api::{self, GuardOverride, Identity, Problem, Release};
use wardian_package::{
    Digest, Envelope, Host, Launcher, OpenPgp, PackageName, PlatformZip, Version, limits,
};
use wardian_syntax::Diagnostic;

use self::transport::Transport;
use crate::credentials::{Credential, not_logged_in};
use crate::{Result, transfer};

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(900);
const DOCUMENT_BYTES: u64 = 8 * limits::MIB;
const MESSAGE_CHARS: usize = 2000;
const UNREACHABLE: &str = "Cannot reach the registry";
const FAILED: &str = "The registry failed";
const BUSY: &str = "The registry is busy";

/// What came of publishing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upload {
    Created,
    /// The registry already had this version, with the same contents.
    Repeated,
}

/// One registry. Every URL is built here from the credential's own host, and no redirect is
/// followed, so the token has no way to reach another.
pub(crate) struct Registry {
    credential: Credential,
    http: Transport,
}

impl Registry {
    pub(crate) fn new(credential: Credential) -> Result<Self> {
        let http = Transport::new(&origin(credential.host())).map_err(unreachable)?;
        Ok(Self { credential, http })
    }

    pub(crate) fn identity(&self) -> Result<Identity> {
        let mut identity: Identity = self.get("whoami")?;
        identity.name = printable(&identity.name);
        Ok(identity)
    }

    pub(crate) fn guard_overrides(&self, package: &PackageName) -> Result<Vec<GuardOverride>> {
        let path = format!("{}/overrides", package_path(package));
        Ok(self.get_if_present(&path)?.unwrap_or_default())
    }

    pub(crate) fn release(&self, package: &PackageName, version: &Version) -> Result<Release> {
        self.get(&format!("{}/{version}", package_path(package)))
    }

    /// Stops one byte past the size limit, which leaves the refusal to the archive reader.
    pub(crate) fn download(&self, package: &PackageName, version: &Version) -> Result<Vec<u8>> {
        let path = format!("{}/{version}/archive", package_path(package));
        let read = |response: Response| {
            let mut archive = Vec::new();
            response.take(limits::ARCHIVE_BYTES + 1).read_to_end(&mut archive).map(|_| archive)
        };
        let archive = transfer::whole(|| self.send(self.request(Method::GET, &path)), read)?;
        archive.map_err(|error| self.download_failed((package, version), &error))
    }

    /// Stops one byte past the signed size, which leaves the refusal to the check of its hash.
    pub(crate) fn download_zip(
        &self,
        (package, version): (&PackageName, &Version),
        zip: &PlatformZip,
        to: &mut File,
    ) -> Result<()> {
        let path = format!("{}/{version}/zips/{}", package_path(package), zip.digest);
        let get = || self.send(self.request(Method::GET, &path));
        let saved = transfer::save(get, (format!("{package} {version}"), zip.size), to)?;
        saved.map(drop).map_err(|error| self.download_failed((package, version), &error))
    }

    fn download_failed(
        &self,
        (package, version): (&PackageName, &Version),
        error: &io::Error,
    ) -> Diagnostic {
        let detail = format!("{}/{package} {version}: {}.", self.host(), root_cause(error));
        Diagnostic::error("Download failed", detail)
    }

    pub(crate) fn publish(
        &self,
        package: &PackageName,
        version: &Version,
        (envelope, launcher): (&Envelope, Option<OpenPgp>),
        archive: Vec<u8>,
    ) -> Result<Upload> {
        let request = self
            .request(Method::PUT, &format!("{}/{version}", package_path(package)))
            .header(api::ENVELOPE_HEADER, envelope.to_json())
            .timeout(UPLOAD_TIMEOUT)
            .body(archive);
        let launcher = launcher.iter().map(|signature| serde_json::json!(signature).to_string());
        let request = launcher.fold(request, |request, it| request.header(Launcher::HEADER, it));
        let response = self.send(request)?;
        let created = response.status() == StatusCode::CREATED;
        self.document::<Release>(response)?;
        Ok(if created { Upload::Created } else { Upload::Repeated })
    }

    pub(crate) fn put_zip(&self, package: &PackageName, digest: Digest, zip: File) -> Result<()> {
        let request =
            self.request(Method::PUT, &format!("{}/zips/{digest}", package_path(package)));
        self.send(request.timeout(UPLOAD_TIMEOUT).body(zip)).map(drop)
    }

    fn host(&self) -> &Host {
        self.credential.host()
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}/api/v1/{path}", origin(self.host()));
        let request = self.http.request(method, url);
        self.credential.token().into_iter().fold(request, RequestBuilder::bearer_auth)
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.document(self.send(self.request(Method::GET, path))?)
    }

    fn get_if_present<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match self.exchange(self.request(Method::GET, path))? {
            response if response.status() == StatusCode::NOT_FOUND => Ok(None),
            response => self.document(self.accept(response)?).map(Some),
        }
    }

    fn send(&self, request: RequestBuilder) -> Result<Response> {
        self.accept(self.exchange(request)?)
    }

    fn exchange(&self, request: RequestBuilder) -> Result<Response> {
        match self.credential.token() {
            Some(_) => self.transmit(request),
            None => self.exchange_without_token(request),
        }
    }

    fn transmit(&self, request: RequestBuilder) -> Result<Response> {
        self.http.send_patiently(request).map_err(unreachable)
    }

    /// Turns a refusal into an error.
    fn accept(&self, response: Response) -> Result<Response> {
        let (host, status) = (self.host(), response.status());
        if status.is_success() {
            return Ok(response);
        }
        let reason = match self.document::<Problem>(response) {
            Ok(problem) => printable(&self.credential.redact(problem.errors.join("; "))),
            Err(_) if status.is_redirection() => {
                "Wardian follows no redirect, so use the registry's own address".to_owned()
            }
            Err(_) => "check that it is a Wardian registry and that it is running".to_owned(),
        };
        let detail = format!("{host} answered {status}: {reason}.");
        Err(match status {
            StatusCode::UNAUTHORIZED if self.credential.token().is_none() => not_logged_in(host),
            StatusCode::UNAUTHORIZED => Diagnostic::error(
                "The registry refused the token",
                format!("{detail} Run `wardian login {host}` with a valid token."),
            ),
            StatusCode::NOT_FOUND => Diagnostic::error("Not found in the registry", detail),
            StatusCode::TOO_MANY_REQUESTS => Diagnostic::error(BUSY, detail),
            _ if status.is_client_error() => {
                Diagnostic::error("The registry refused the request", detail)
            }
            _ => Diagnostic::error(FAILED, detail),
        })
    }

    fn document<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let body = io::BufReader::new(response.take(DOCUMENT_BYTES));
        serde_json::from_reader(body).map_err(|error| {
            let (host, error) = (self.host(), printable(&error.to_string()));
            let detail = format!("{host} did not answer as a Wardian registry does: {error}.");
            Diagnostic::error("Unexpected answer from the registry", detail)
        })
    }
}

fn origin(host: &Host) -> String {
    format!("{}://{host}", if host.is_loopback() { "http" } else { "https" })
}

fn package_path(package: &PackageName) -> String {
    format!("{}s/{package}", package.kind())
}

fn unreachable(error: wardian_net::Error) -> Diagnostic {
    Diagnostic::error(UNREACHABLE, format!("The request failed: {error}."))
}

/// Whether the registry could not answer, as opposed to refusing.
pub(crate) fn is_outage(error: &Diagnostic) -> bool {
    [UNREACHABLE, FAILED, BUSY].contains(&&*error.summary)
}

/// Makes another party's text safe for a terminal, and short.
pub(crate) fn printable(text: &str) -> String {
    wardian_text::excerpt(text, MESSAGE_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_gets_plain_http() {
        let origin_of = |host: &str| origin(&host.parse().unwrap());
        assert_eq!(origin_of("127.0.0.1:8420"), "http://127.0.0.1:8420");
        assert_eq!(origin_of("example.com:80"), "https://example.com:80");
        assert_eq!(origin_of("localhost.example.com"), "https://localhost.example.com");
    }
}
