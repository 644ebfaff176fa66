//! Where a host keeps its services, and requests to them with that host's token.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use wardian_net::{Error, Http, Method, Repeat, Response, StatusCode, Url};
use wardian_package::{Host, limits};
use wardian_syntax::Diagnostic;

use crate::client::{job, printable};
use crate::credentials::Credential;
use crate::parallel::Memo;
use crate::{Home, Result};

const DOCUMENT: &str = ".well-known/terraform.json";
pub(crate) const NOT_A_REGISTRY: &str = "Not a registry";
const DOCUMENT_BYTES: u64 = 16 * limits::MIB;
/// The service by which a Wardian registry makes itself known.
const WARDIAN: &str = "wardian.v1";

/// Asks each host once, however many threads want to know.
pub(crate) struct Discovery {
    home: Home,
    hosts: Memo<Host, Result<Arc<Services>>>,
}

/// What one host offers.
pub(crate) struct Services {
    credential: Credential,
    urls: BTreeMap<String, Url>,
}

impl Discovery {
    pub(crate) fn new(home: &Home) -> Self {
        Self { home: home.clone(), hosts: Memo::default() }
    }

    pub(crate) fn services(&self, host: &Host) -> Result<Arc<Services>> {
        self.hosts.get(host, || Services::discover(&self.home, host).map(Arc::new))
    }
}

impl Services {
    fn discover(home: &Home, host: &Host) -> Result<Self> {
        let mut services = Self::at(home, host, [])?;
        let (base, listed) = match home.cli_config()?.services(host) {
            Some(listed) => (document_url("https", host)?, listed.clone()),
            None => services.document()?,
        };
        let resolve = |(id, url): (String, String)| {
            Some((id, base.join(&format!("{}/", url.trim_end_matches('/'))).ok()?))
        };
        services.urls = listed.into_iter().filter_map(resolve).collect();
        Ok(services)
    }

    /// For services whose addresses are known already, such as a network mirror.
    pub(crate) fn at(
        home: &Home,
        host: &Host,
        urls: impl IntoIterator<Item = (String, Url)>,
    ) -> Result<Self> {
        Ok(Self { credential: Credential::load(home, host)?, urls: urls.into_iter().collect() })
    }

    fn document(&self) -> Result<(Url, BTreeMap<String, String>)> {
        let response = match self.plain_document()? {
            Some(response) => self.checked(response)?,
            None => self.get(&document_url("https", self.host())?)?,
        };
        let Some(response) = response else {
            let detail = format!("{} has no /{DOCUMENT}. Check the host's name.", self.host());
            return Err(Diagnostic::error(NOT_A_REGISTRY, detail));
        };
        let base = response.url().clone();
        let listed: BTreeMap<String, serde_json::Value> = self.decode(response)?;
        let text = |(id, url): (String, serde_json::Value)| Some((id, url.as_str()?.to_owned()));
        Ok((base, listed.into_iter().filter_map(text).collect()))
    }

    /// A host on this machine may speak plain HTTP. `None` when it does not.
    fn plain_document(&self) -> Result<Option<Response>> {
        if !self.host().is_loopback() {
            return Ok(None);
        }
        let request = Http::shared().request(Method::GET, &document_url("http", self.host())?);
        let sent = request.and_then(|request| {
            let request =
                self.credential.token().into_iter().fold(request, |r, t| r.bearer_auth(t));
            wardian_net::send(request, Repeat::Never)
        });
        match sent {
            Err(error @ Error::Unreachable { .. }) => Err(no_answer(&error)),
            sent => Ok(sent.ok().filter(|it| !matches!(it.status().as_u16(), 300..=400 | 426))),
        }
    }

    fn host(&self) -> &Host {
        self.credential.host()
    }

    pub(crate) fn is_wardian(&self) -> bool {
        self.urls.contains_key(WARDIAN)
    }

    /// `path` within a service, such as `providers.v1`.
    pub(crate) fn url(&self, service: &str, path: &str) -> Result<Url> {
        let url = self.urls.get(service).and_then(|base| base.join(&format!("./{path}")).ok());
        url.ok_or_else(|| {
            let detail = format!("{} does not offer {service}. Check the address.", self.host());
            Diagnostic::error(NOT_A_REGISTRY, detail)
        })
    }

    /// Follows redirects, and gives `None` for 404. The token goes only to the host itself and to
    /// the services that it names, as with stock clients.
    pub(crate) fn get(&self, url: &Url) -> Result<Option<Response>> {
        let own = document_url("https", self.host())?;
        let is_own =
            |to: &Url| self.urls.values().chain([&own]).any(|url| url.origin() == to.origin());
        let get = |token: Option<&str>| {
            let response = Http::shared().follow(url, |to, request| match token {
                Some(token) if is_own(to) => request.bearer_auth(token),
                _ => request,
            });
            response.map_err(|error| no_answer(&error))
        };
        let mut response = get(self.credential.token())?;
        if response.status() == StatusCode::UNAUTHORIZED
            && !url.path().ends_with(DOCUMENT)
            && job::could_trade(&self.credential)
            && self.document().is_ok_and(|(_, listed)| listed.contains_key(WARDIAN))
        {
            response = get(Some(&job::trade_for(&self.credential)?))?;
        }
        self.checked(response)
    }

    /// The document at `url`, with the address that its own links are relative to.
    pub(crate) fn get_json<T: DeserializeOwned>(&self, url: &Url) -> Result<Option<(T, Url)>> {
        let Some(response) = self.get(url)? else { return Ok(None) };
        let base = response.url().clone();
        Ok(Some((self.decode(response)?, base)))
    }

    fn checked(&self, response: Response) -> Result<Option<Response>> {
        let (host, status) = (self.host(), response.status());
        let detail = format!("{host} answered {status}.");
        Err(match status {
            _ if status.is_success() => return Ok(Some(response)),
            StatusCode::NOT_FOUND => return Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => self.credential.refused(&detail),
            StatusCode::TOO_MANY_REQUESTS => Diagnostic::error("The registry is busy", detail),
            _ if status.is_server_error() => Diagnostic::error("The registry failed", detail),
            _ => Diagnostic::error("The registry refused the request", detail),
        })
    }

    fn decode<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let body = wardian_net::read(response, DOCUMENT_BYTES).map_err(|e| no_answer(&e))?;
        serde_json::from_slice(&body).map_err(|error| {
            let error = printable(&self.credential.redact(error.to_string()));
            let detail = format!("{} did not answer as a registry does: {error}.", self.host());
            Diagnostic::error("Unexpected answer from the registry", detail)
        })
    }
}

fn document_url(scheme: &str, host: &Host) -> Result<Url> {
    let url = format!("{scheme}://{host}/{DOCUMENT}").parse();
    url.map_err(|error| Diagnostic::error("Invalid host", format!("{host}: {error}.")))
}

pub(crate) fn no_answer(error: &Error) -> Diagnostic {
    let summary = match error {
        Error::Unreachable { .. } | Error::Broken { .. } => "Cannot reach the registry",
        _ => "Unexpected answer from the registry",
    };
    Diagnostic::error(summary, format!("{}.", printable(&error.to_string())))
}
