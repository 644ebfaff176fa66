//! Stands in for `hashicorp/http`.

mod retry;

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wardian_sdk::http::{self, Request, Response, Tls};
use wardian_sdk::validators::{at_least, one_of};
use wardian_sdk::{Catalog, Context, DataSource, Draft, Problem, Provider, Result, Schema};

use crate::retry::Retry;

/// The stock provider gives up at the tenth.
const REDIRECTS: u32 = 9;

#[derive(Schema)]
struct Http;

impl Provider for Http {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog.data_source::<Exchange>().request_host("*");
    }
}

wardian_sdk::export!(Http);

/// Sends a request and gives the response. A status of 429, or of 500 and up other than 501, is
/// an error.
#[derive(Schema)]
struct Exchange {
    /// An `http` or `https` URL.
    url: String,
    /// `GET` (the default), `HEAD` or `POST`. It is sent during plan, so it should change nothing.
    #[wardian(validate = one_of(&["GET", "POST", "HEAD"]))]
    method: Option<String>,
    /// Headers to send.
    request_headers: Option<BTreeMap<String, String>>,
    /// The body to send.
    request_body: Option<String>,
    /// How long each attempt may take.
    #[wardian(validate = at_least(1))]
    request_timeout_ms: Option<u64>,
    /// When to try again. Without it there is one attempt.
    #[wardian(block)]
    retry: Option<Retry>,
    /// Authorities to trust in place of the system's, as PEM.
    ca_cert_pem: Option<String>,
    /// A certificate to show to the server, as PEM.
    client_cert_pem: Option<String>,
    /// The key of that certificate, as PEM.
    client_key_pem: Option<String>,
    /// Accepts any certificate from the server.
    insecure: Option<bool>,
    /// The same as `url`.
    #[wardian(computed)]
    id: Option<String>,
    /// The status of the response.
    #[wardian(computed)]
    status_code: Option<u16>,
    /// The headers of the response. The values of a repeated one are joined by ", ".
    #[wardian(computed)]
    response_headers: Option<BTreeMap<String, String>>,
    /// The body of the response, as text.
    #[wardian(computed)]
    response_body: Option<String>,
    /// The body of the response, exactly, in Base64.
    #[wardian(computed)]
    response_body_base64: Option<String>,
    /// Use `response_body`.
    #[wardian(computed, deprecated)]
    body: Option<String>,
}

impl DataSource for Exchange {
    type Provider = Http;
    const TYPE_NAME: &str = "http";

    fn validate(config: &Draft<Self>) -> Result {
        let (certificate, key) = (Self::CLIENT_CERT_PEM, Self::CLIENT_KEY_PEM);
        for (given, missing) in [(certificate, key), (key, certificate)] {
            if config.get(given).is_some() && config.value(missing).is_null() {
                let detail = "Set both \"client_cert_pem\" and \"client_key_pem\", or neither.";
                return Err(Problem::error("Missing required argument", detail).at(given));
            }
        }
        if let Some(retry) = config.get(Self::RETRY) {
            retry.validate().map_err(|problem| problem.at(Self::RETRY))?;
        }
        config.at_most_one_of(&[&Self::INSECURE, &Self::CA_CERT_PEM])
    }

    fn read(&mut self, _: &mut Context<Http>) -> Result {
        let response = self.retry.unwrap_or_default().send(&self.request())?;
        if matches!(response.status, 301..=303 | 307 | 308) && response.header("location").is_some()
        {
            return Err(failed(format!("The server redirected more than {REDIRECTS} times.")));
        }
        self.id = Some(self.url.clone());
        self.status_code = Some(response.status);
        self.response_headers = Some(headers(&response));
        self.response_body = Some(text(&response.body));
        self.response_body_base64 = Some(BASE64_STANDARD.encode(&response.body));
        self.body = self.response_body.clone();
        Ok(())
    }
}

impl Exchange {
    fn request(&self) -> Request {
        let (url, login) = without_login(&self.url);
        let mut request = Request::new(self.method.as_deref().unwrap_or("GET"), url)
            .body(self.request_body.clone().unwrap_or_default())
            .retries(0)
            .redirects(REDIRECTS)
            .tls(Tls {
                ca_pem: self.ca_cert_pem.clone(),
                insecure: self.insecure == Some(true),
                client_cert_pem: self.client_cert_pem.clone(),
                client_key_pem: self.client_key_pem.clone(),
            });
        if let Some(milliseconds) = self.request_timeout_ms {
            request = request.timeout(Duration::from_millis(milliseconds));
        }
        let mut authorization = login.map(|it| format!("Basic {}", BASE64_STANDARD.encode(it)));
        for (name, value) in self.request_headers.iter().flatten() {
            match name.to_ascii_lowercase().as_str() {
                "authorization" => authorization = Some(value.clone()),
                "content-length" => {}
                _ => request = request.header(name, value),
            }
        }
        authorization.into_iter().fold(request, |it, value| it.header("authorization", value))
    }
}

fn failed(detail: String) -> Problem {
    Problem::error("Error making request", detail).at(Exchange::URL)
}

/// Takes `user:password@` out of a URL.
fn without_login(url: &str) -> (String, Option<String>) {
    let parts = url.split_once("://").and_then(|(scheme, rest)| {
        let at = rest.split(['/', '?', '#']).next()?.rfind('@')?;
        let (user, password) = rest[..at].split_once(':').unwrap_or((&rest[..at], ""));
        let login = http::decode(&format!("{user}:{password}"));
        Some((format!("{scheme}://{}", &rest[at + 1..]), Some(login)))
    });
    parts.unwrap_or_else(|| (url.into(), None))
}

/// Names are capitalized word by word, as in `Content-Type`.
fn headers(response: &Response) -> BTreeMap<String, String> {
    let mut headers = BTreeMap::<String, String>::new();
    for (name, value) in &response.headers {
        let capitalized = ("-".chars().chain(name.chars()).zip(name.chars()))
            .map(|(before, it)| if before == '-' { it.to_ascii_uppercase() } else { it });
        (headers.entry(capitalized.collect()))
            .and_modify(|joined| joined.extend([", ", value]))
            .or_insert_with(|| value.clone());
    }
    headers
}

fn text(body: &[u8]) -> String {
    if str::from_utf8(body).is_err() {
        let detail = "\"response_body\" has lost some bytes. Use \"response_body_base64\".";
        Problem::warning("Response body is not recognized as UTF-8", detail).report();
    }
    plugin_common::lossy(body)
}
