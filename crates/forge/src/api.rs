//! What the two APIs share: tokens, pages, rate limits and errors.

use std::thread;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde_json::Value;
use wardian_net::header::{ACCEPT, HeaderMap};
use wardian_net::{Http, Method, Repeat, StatusCode, Url, read, send};

use crate::{Error, Kind, PullRequest, Token};

/// A page has 100 requests, each with a body of up to a megabyte.
const ANSWER_BYTES: u64 = 128 << 20;
const PAGES: u32 = 500;
const MESSAGE_CHARS: usize = 400;
const WAITS: u32 = 3;
const LONGEST_WAIT: u64 = 120;
/// What GitHub asks for when a limit gives no time.
const DEFAULT_WAIT: u64 = 60;

pub(crate) struct Api {
    /// The repository's collection of requests.
    url: Url,
    kind: Kind,
    token: Token,
}

impl Api {
    pub(crate) fn new(url: Url, kind: Kind, token: Token) -> Self {
        Self { url, kind, token }
    }

    /// Pages are asked for by number, so that no link can lead the token elsewhere.
    pub(crate) fn list<T: DeserializeOwned + Into<PullRequest>>(
        &self,
        query: &[(&str, &str)],
    ) -> Result<Vec<PullRequest>, Error> {
        let mut all = Vec::new();
        for page in 1..=PAGES {
            let (mut url, page) = (self.url.clone(), page.to_string());
            let paging = [("per_page", "100"), ("page", &page)];
            url.query_pairs_mut().extend_pairs(query).extend_pairs(paging);
            let (items, headers) = self.call::<Vec<T>>(Method::GET, &url, None)?;
            all.extend(items.into_iter().map(T::into));
            if !header(&headers, "link").is_some_and(|links| links.contains("rel=\"next\"")) {
                return Ok(all);
            }
        }
        let reason = format!("it has more than {PAGES} pages");
        Err(Error::Malformed { request: format!("GET {}", self.url.path()), reason })
    }

    pub(crate) fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        number: Option<u64>,
        fields: &Value,
    ) -> Result<T, Error> {
        let mut url = self.url.clone();
        if let Some(number) = number {
            url.set_path(&format!("{}/{number}", self.url.path()));
        }
        Ok(self.call(method, &url, Some(fields))?.0)
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &Url,
        fields: Option<&Value>,
    ) -> Result<(T, HeaderMap), Error> {
        let request = format!("{method} {}", url.path());
        let repeat = if method == Method::POST { Repeat::IfUnheard } else { Repeat::Freely };
        let mut waits = 0;
        loop {
            let mut prepared = Http::shared().request(method.clone(), url)?;
            if self.kind == Kind::GitHub {
                prepared = prepared.header(ACCEPT, "application/vnd.github+json");
            }
            if let Some(fields) = fields {
                prepared = prepared.json(fields);
            }
            let response = send(prepared.bearer_auth(self.token.expose()), repeat)?;
            let (status, headers) = (response.status(), response.headers().clone());
            let body = read(response, ANSWER_BYTES)?;
            if status.is_success() {
                let malformed = |error: serde_json::Error| Error::Malformed {
                    request,
                    reason: self.token.redact(&error.to_string()),
                };
                return Ok((serde_json::from_slice(&body).map_err(malformed)?, headers));
            }
            let message = self.message(&body);
            match rate_limit(status, &headers, &message) {
                Some(seconds) if seconds <= LONGEST_WAIT && waits < WAITS => {
                    thread::sleep(Duration::from_secs(seconds));
                }
                Some(seconds) => return Err(Error::RateLimited { seconds }),
                None => {
                    return Err(Error::Refused {
                        request,
                        status,
                        message,
                        advice: advice(status),
                    });
                }
            }
            waits += 1;
        }
    }

    fn message(&self, body: &[u8]) -> String {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let fields = ["message", "error", "errors"].into_iter().filter_map(|name| json.get(name));
        let text = |field: &Value| field.as_str().map_or_else(|| field.to_string(), str::to_owned);
        let message = self.token.redact(&fields.map(text).collect::<Vec<_>>().join(" "));
        match message.as_str() {
            "" => "no reason was given".to_owned(),
            text => wardian_text::excerpt(text, MESSAGE_CHARS),
        }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The seconds to wait, if this is a rate limit. GitHub gives those the status 403 as well as 429.
fn rate_limit(status: StatusCode, headers: &HeaderMap, message: &str) -> Option<u64> {
    let number = |name: &str| header(headers, name)?.parse::<u64>().ok();
    let either = |name: &str| number(&format!("x-{name}")).or_else(|| number(name));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let reset = either("ratelimit-reset").filter(|_| either("ratelimit-remaining") == Some(0));
    let stated = number("retry-after").or(reset.map(|at| at.saturating_sub(now).max(1)));
    match status.as_u16() {
        403 if !message.contains("rate limit") => stated,
        403 | 429 => stated.or(Some(DEFAULT_WAIT)),
        _ => None,
    }
}

fn advice(status: StatusCode) -> &'static str {
    match status.as_u16() {
        300..=399 => ". If the repository has moved, update its remote",
        401 => ". Check that the token is current",
        403 | 404 => ". Check the repository's name, and that the token may write pull requests",
        _ => "",
    }
}
