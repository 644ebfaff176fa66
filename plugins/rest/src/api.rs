//! The provider's settings, and one exchange with the API.

use std::collections::BTreeMap;
use std::time::Duration;

use wardian_sdk::http::{self, Request, Response};
use wardian_sdk::validators::{at_least, require};
use wardian_sdk::{Catalog, Problem, Provider, Result, Schema, Step, Value};

use crate::document;
use crate::list::List;
use crate::lookup::Lookup;
use crate::object::Object;

const CREDENTIAL_HEADERS: [&str; 4] =
    ["authorization", "cookie", "proxy-authorization", "x-api-key"];
const USE_A_SECRET: &str = "put it under \"secrets\" in wardian.toml, and Wardian adds it";
const QUOTED_CHARACTERS: usize = 500;

pub type Headers = Option<BTreeMap<String, String>>;

#[derive(Schema)]
pub struct Api {
    /// What every path is appended to, such as `https://api.example.com/v1`.
    #[wardian(validate = base_url)]
    url: String,
    /// Headers for every request. Credentials go in `wardian.toml` instead.
    #[wardian(validate = no_credentials)]
    headers: Headers,
    /// How long a request may take, with its retries.
    #[wardian(validate = at_least(1))]
    timeout_seconds: Option<u64>,
}

impl Provider for Api {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog.resource::<Object>().data_source::<Lookup>().data_source::<List>();
        catalog.request_host("*");
    }
}

fn base_url(url: &impl AsRef<str>) -> Result {
    let url = url.as_ref();
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
    let rest = rest.ok_or_else(|| Problem::invalid("must start with https:// or http://"))?;
    let has_login = rest.split('/').next().is_some_and(|authority| authority.contains('@'));
    require(!has_login, || format!("must not hold a login: {USE_A_SECRET}"))?;
    require(!url.contains(['?', '#']), || "must not have a query or a fragment")
}

pub fn no_credentials(headers: &BTreeMap<String, String>) -> Result {
    headers.keys().try_for_each(|name| {
        let is_credential = CREDENTIAL_HEADERS.iter().any(|it| name.eq_ignore_ascii_case(it));
        require(!is_credential, || format!("must not be a credential: {USE_A_SECRET}"))
            .map_err(|problem| problem.inside(Step::Key(name.clone())))
    })
}

impl Api {
    /// These headers win over the provider's.
    pub fn client(&self, headers: &Headers) -> Client<'_> {
        let all = [&self.headers, headers].into_iter().flatten().flatten();
        let headers = all.map(|(name, value)| (name.to_ascii_lowercase(), value.clone()));
        Client { api: self, headers: headers.collect() }
    }
}

pub struct Client<'a> {
    api: &'a Api,
    headers: BTreeMap<String, String>,
}

pub struct Body {
    pub content_type: &'static str,
    pub value: Value,
}

impl Body {
    pub fn json(value: Value) -> Self {
        Self { content_type: "application/json", value }
    }
}

impl Client<'_> {
    pub fn url(&self, path: &str) -> String {
        [self.api.url.trim_end_matches('/'), path].concat()
    }

    /// Follows no redirect, which could turn a write into a GET that seems to succeed.
    pub fn send(&self, method: &str, url: String, body: Option<Body>) -> Result<Answer> {
        self.exchange(method, url, body, 0)
    }

    pub fn read(&self, method: &str, url: String, body: Option<Body>) -> Result<Answer> {
        self.exchange(method, url, body, 5)
    }

    fn exchange(
        &self,
        method: &str,
        url: String,
        body: Option<Body>,
        redirects: u32,
    ) -> Result<Answer> {
        let mut request = Request::new(method, &url).redirects(redirects);
        let mut headers = BTreeMap::from([("accept", "application/json")]);
        if let Some(Body { content_type, value }) = body {
            headers.insert("content-type", content_type);
            request = request.body(plugin_json::text(&value));
        }
        headers.extend(self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        request = headers.into_iter().fold(request, |it, (name, value)| it.header(name, value));
        if let Some(seconds) = self.api.timeout_seconds {
            request = request.timeout(Duration::from_secs(seconds));
        }
        Ok(Answer { response: request.send()?, method: method.into(), url })
    }
}

/// A response, with enough of its request to explain it.
pub struct Answer {
    method: String,
    pub url: String,
    pub response: Response,
}

impl Answer {
    pub fn is_gone(&self) -> bool {
        matches!(self.response.status, 404 | 410)
    }

    /// The server has only begun the work.
    pub fn is_accepted(&self) -> bool {
        self.response.status == 202
    }

    /// A header that holds a URL, made absolute.
    pub fn link(&self, header: &str) -> Option<String> {
        self.response.header(header).map(|reference| http::join(&self.url, reference))
    }

    pub fn succeeded(self) -> Result<Self> {
        let advice = match self.response.status {
            200..=299 => return Ok(self),
            300..=399 => " Use the URL that it redirects to.",
            401 | 403 => " Check this origin's entry under \"secrets\" in wardian.toml.",
            _ => "",
        };
        Err(self.quoted("The API refused the request", advice))
    }

    /// The JSON at a field of the body, or all of it.
    pub fn json(&self, field: Option<&str>) -> Result<Value> {
        let body = plugin_json::parse(&self.response.body)
            .map_err(|error| self.unexpected(&format!("Its body is not JSON: {error}.")))?;
        let Some(field) = field else { return Ok(body) };
        (document::get(&body, field).cloned())
            .ok_or_else(|| self.unexpected(&format!("Its body has no field {field:?}.")))
    }

    /// Does not quote the body, which after a success may hold secrets.
    pub fn unexpected(&self, detail: &str) -> Problem {
        Problem::error("Unexpected answer from the API", format!("{} {detail}", self.outline()))
    }

    /// An error with the start of the body, where a server says what went wrong.
    pub fn quoted(&self, summary: &str, advice: &str) -> Problem {
        let body: String = self.response.text().trim().chars().take(QUOTED_CHARACTERS).collect();
        Problem::error(summary, format!("{}{advice}\n\n{body}", self.outline()).trim_end())
    }

    fn outline(&self) -> String {
        let url = self.url.split('?').next().unwrap_or_default();
        format!("{} {url} answered {}.", self.method, self.response.status)
    }
}
