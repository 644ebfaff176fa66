//! What a request must be like, whoever may reach its host.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST};
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use url::{Position, Url, form_urlencoded};
use wardian_grants::http::PlanRequest;

use crate::{Error, Request};

/// Frameworks let these replace the method or the path.
const OVERRIDES: [&str; 5] = [
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];
const METHOD_FIELD: &str = "_method";

/// A request whose URL has been parsed, once. That form is both checked and sent.
pub struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Outgoing {
    pub fn parse(request: Request) -> Result<Self, Error> {
        let (mut head, body) = request.into_parts();
        let mut url = Url::parse(&head.uri.to_string())
            .map_err(|error| Error::unsent(format!("The URL is not valid: {error}.")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::unsent("The URL must start with http:// or https://."));
        }
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let encoded = STANDARD.encode(Vec::from_iter(percent_decode_str(&pair)));
            if let Ok(value) = HeaderValue::try_from(format!("Basic {encoded}")) {
                head.headers.entry(AUTHORIZATION).or_insert(value);
            }
            // Neither can fail on a URL that has a host.
            let _ = (url.set_username(""), url.set_password(None));
        }
        // A length that lied would let a body pass for a second request.
        head.headers.remove(CONTENT_LENGTH);
        if body.is_empty() && matches!(head.method, Method::POST | Method::PUT | Method::PATCH) {
            head.headers.insert(CONTENT_LENGTH, 0.into());
        }
        Ok(Self { method: head.method, url, headers: head.headers, body })
    }

    /// Such as `https://api.example.com`.
    pub fn origin(&self) -> &str {
        &self.url[..Position::BeforePath]
    }

    /// For messages, and so without the query, which can hold a secret.
    pub fn describe(&self) -> String {
        format!("{} {}", self.method, &self.url[..Position::AfterPath])
    }

    /// The header, if any, that names another host than the one that is dialled.
    pub fn forged_host(&self) -> Option<&'static str> {
        let is_dialled = |value: &HeaderValue| {
            let named = value.to_str().map(|host| format!("{}://{host}", self.url.scheme()));
            let named =
                named.ok().filter(|it| !it.contains('@')).and_then(|it| Url::parse(&it).ok());
            named.is_some_and(|it| it.as_str().strip_suffix('/') == Some(self.origin()))
        };
        let is_forged = |name: &&str| !self.headers.get_all(*name).iter().all(is_dialled);
        [HOST.as_str(), "x-forwarded-host"].into_iter().find(is_forged)
    }

    /// Whether the method asks the server to send the request back.
    pub fn is_echo(&self) -> bool {
        ["TRACE", "TRACK"].iter().any(|echo| self.method.as_str().eq_ignore_ascii_case(echo))
    }

    /// Whether a server might take it for another method or path than the request line's.
    pub fn is_disguised(&self) -> bool {
        let in_header = |name: &str| OVERRIDES.contains(&&*name.replace('_', "-"));
        let in_form = |form: &[u8]| {
            form.split(|byte| *byte == b';').flat_map(form_urlencoded::parse).any(|(name, _)| {
                // PHP reads a leading dot as an underscore.
                let name = name.trim().replace('.', "_").to_ascii_lowercase();
                name == METHOD_FIELD || in_header(&name)
            })
        };
        let is_form = |kind: &HeaderValue| {
            kind.as_bytes().to_ascii_lowercase().starts_with(b"application/x-www-form")
        };
        let mut kinds = self.headers.get_all(CONTENT_TYPE).iter().peekable();
        let has_form = kinds.peek().is_none() || kinds.any(is_form);
        let quoted = format!("\"{METHOD_FIELD}\"");
        self.headers.keys().any(|name| in_header(name.as_str()))
            || in_form(self.url.query().unwrap_or_default().as_bytes())
            || (has_form && in_form(&self.body))
            || memchr::memmem::find(&self.body, quoted.as_bytes()).is_some()
    }

    pub fn only_reads(&self) -> bool {
        matches!(self.method, Method::GET | Method::HEAD)
    }

    pub fn is_listed_in(&self, exceptions: &[PlanRequest]) -> bool {
        let query: Vec<_> = self.url.query_pairs().into_owned().collect();
        let (method, path) = (self.method.as_str(), self.url.path());
        exceptions.iter().any(|exception| exception.covers(method, self.origin(), path, &query))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(url: &str, (name, value): (&str, &str), body: &'static str) -> Outgoing {
        let request = http::Request::post(url).header(name, value).body(body.into());
        Outgoing::parse(request.unwrap()).unwrap()
    }

    #[test]
    fn what_is_checked_is_what_a_server_would_see() {
        let parsed =
            request("https://a.com@B.com:443/x/%2e%2e/y?key=1", ("content-length", "9"), "z");
        assert_eq!(parsed.describe(), "POST https://b.com/y");
        assert!(!parsed.headers.contains_key(CONTENT_LENGTH));
    }

    #[test]
    fn a_host_header_may_only_repeat_the_url() {
        let forged = |host| request("https://a.com/", ("host", host), "").forged_host().is_some();
        assert!(!forged("A.com:443"));
        assert!(["b.com", "a.com:8", "b.com@a.com", "a.com/x", ""].into_iter().all(forged));
    }

    #[test]
    fn overrides_are_found_wherever_frameworks_look() {
        let (url, json) = ("https://a.com/", ("content-type", "application/json"));
        assert!(request(url, ("X_HTTP_Method_Override", "PUT"), "").is_disguised());
        assert!(request("https://a.com/?a=1&%5Fmethod=PUT", json, "").is_disguised());
        assert!(request(url, ("accept", "*/*"), "a=1&_method=PUT").is_disguised());
        assert!(request(url, json, r#"{"_method": "PUT"}"#).is_disguised());
        assert!(!request(url, json, r#"{"payment_method": "a&_method=b"}"#).is_disguised());
    }
}
