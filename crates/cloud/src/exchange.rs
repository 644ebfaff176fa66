//! Requests and answers held in memory, so that they can be signed and sent again.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;
use wardian_net::{Http, Patience, Repeat};

use crate::Error;

const DEFAULT_LIMIT: u64 = 1 << 30;
const SLOWEST_UPLOAD_BYTES_PER_SECOND: u64 = 20_000;
const UPLOAD_ALLOWANCE: Duration = Duration::from_secs(30);
const LONGEST_MESSAGE: usize = 400;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// For one segment of a path, or a value in a query.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn escape_path(path: &str) -> String {
    path.split('/').map(escape).collect::<Vec<_>>().join("/")
}

/// `base` with an escaped path after its own.
pub(crate) fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    limit: u64,
    repeat: Repeat,
    /// A header that could not be added, which stops the request from being sent.
    bad_header: Option<String>,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        let (headers, body) = Default::default();
        Self {
            method,
            url,
            headers,
            body,
            limit: DEFAULT_LIMIT,
            repeat: Repeat::Freely,
            bad_header: None,
        }
    }

    pub fn header(mut self, name: &str, value: impl AsRef<str>) -> Self {
        match (HeaderName::try_from(name), HeaderValue::try_from(value.as_ref())) {
            (Ok(name), Ok(value)) => drop(self.headers.insert(name, value)),
            _ => self.bad_header = Some(name.into()),
        }
        self
    }

    pub fn headers<N: AsRef<str>, V: AsRef<str>>(self, headers: &[(N, V)]) -> Self {
        headers.iter().fold(self, |request, (name, value)| request.header(name.as_ref(), value))
    }

    /// A space is written `%20`, which every signature scheme reads in the same way.
    pub fn query(mut self, name: &str, value: impl AsRef<str>) -> Self {
        let before = self.url.query().map(|query| format!("{query}&")).unwrap_or_default();
        self.url.set_query(Some(&format!("{before}{name}={}", escape(value.as_ref()))));
        self
    }

    pub fn query_if(self, name: &str, value: Option<impl AsRef<str>>) -> Self {
        value.into_iter().fold(self, |request, value| request.query(name, value))
    }

    pub fn body(mut self, content_type: &str, body: impl Into<Bytes>) -> Self {
        self.body = body.into();
        self.header("content-type", content_type)
    }

    /// For a request that must not be repeated if the server may have acted on it.
    pub fn once(self) -> Self {
        Self { repeat: Repeat::IfUnheard, ..self }
    }

    /// The longest answer to accept, in bytes.
    pub fn limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }
}

/// Connections, and how long to keep trying. Endpoints are the user's own choice, so plain HTTP is
/// allowed, as stock clients allow it.
#[derive(Clone)]
pub struct Transport {
    http: Arc<Http>,
    pub patience: Patience,
    /// For a whole exchange.
    pub timeout: Option<Duration>,
}

impl Default for Transport {
    fn default() -> Self {
        Self::new(Http::default())
    }
}

impl Transport {
    pub fn new(http: Http) -> Self {
        Self {
            http: Arc::new(http.allowing_plain_http()),
            patience: Patience::default(),
            timeout: None,
        }
    }

    /// For metadata servers, which no proxy can reach, and which are absent more often than slow.
    pub(crate) fn direct() -> Self {
        let http =
            Http::adjusted(|builder| builder.no_proxy().connect_timeout(Duration::from_secs(2)));
        Self { patience: Patience { retries: 0, ..Patience::default() }, ..Self::new(http) }
    }

    /// Tries again after any failure that may pass, unless the request is sent [`Request::once`].
    pub fn send(&self, request: Request) -> Result<Answer, Error> {
        let Request { method, url, headers, body, limit, repeat, bad_header } = request;
        if let Some(name) = bad_header {
            return Err(Error::setting(
                &name,
                "cannot be sent in a header; check it for line breaks",
            ));
        }
        let upload = Duration::from_secs(body.len() as u64 / SLOWEST_UPLOAD_BYTES_PER_SECOND);
        let timeout = self.timeout.or((!upload.is_zero()).then_some(UPLOAD_ALLOWANCE + upload));
        let needs_length = method == Method::PUT || method == Method::POST;
        let mut builder = self.http.request(method, &url)?.headers(headers);
        if !body.is_empty() {
            builder = builder.body(body);
        } else if needs_length {
            builder =
                builder.headers(HeaderMap::from_iter([(http::header::CONTENT_LENGTH, 0.into())]));
        }
        if let Some(timeout) = timeout {
            builder = builder.timeout(timeout);
        }
        let response = wardian_net::send_with(builder, repeat, self.patience)?;
        let (status, headers) = (response.status(), response.headers().clone());
        Ok(Answer { status, headers, body: wardian_net::read(response, limit)? })
    }

    /// For the requests that an SDK makes to get credentials.
    pub(crate) fn relay(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, Error> {
        let (parts, body) = request.into_parts();
        let url =
            parts.uri.to_string().parse().map_err(|error| Error::Garbled(format!("{error}")))?;
        let answer =
            self.send(Request { headers: parts.headers, body, ..Request::new(parts.method, url) })?;
        let mut response = http::Response::new(answer.body.into());
        (*response.status_mut(), *response.headers_mut()) = (answer.status, answer.headers);
        Ok(response)
    }
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Makes every status but success an error, with what the service says about it.
    pub fn ok(self) -> Result<Self, Error> {
        if self.status.is_success() { Ok(self) } else { Err(self.refusal()) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        // The parser's own message could quote a secret.
        serde_json::from_slice(&self.body)
            .map_err(|_| Error::Garbled("it is not the expected JSON".into()))
    }

    pub fn xml<T: DeserializeOwned>(&self) -> Result<T, Error> {
        quick_xml::de::from_reader(self.body.as_slice())
            .map_err(|_| Error::Garbled("it is not the expected XML".into()))
    }

    pub fn refusal(&self) -> Error {
        let mut complaint: Complaint = self.json().or_else(|_| self.xml()).unwrap_or_default();
        if let Some(inner) = complaint.inner.take() {
            complaint = *inner;
        }
        let code = self.header("x-ms-error-code").unwrap_or(&complaint.code);
        let message = match self.header("x-amz-bucket-region") {
            Some(region) if self.status.is_redirection() => {
                format!("the bucket is in the region {region}")
            }
            _ => complaint.message,
        };
        let tidy = |text: &str| -> String {
            let line = text.lines().next().unwrap_or_default().trim_end_matches('.');
            wardian_text::excerpt(line, LONGEST_MESSAGE)
        };
        let code = tidy(code.rsplit('#').next().unwrap_or_default());
        Error::Refused { status: self.status, code, message: tidy(&message) }
    }
}

/// The error documents of all three clouds, in XML and in JSON.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Complaint {
    #[serde(rename = "Code", alias = "__type")]
    code: String,
    #[serde(rename = "Message", alias = "message")]
    message: String,
    #[serde(rename = "Error", alias = "error")]
    inner: Option<Box<Complaint>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clouds_complaint_is_understood() {
        let said = |body: &str| {
            let (status, headers) = (StatusCode::FORBIDDEN, HeaderMap::new());
            let text = Answer { status, headers, body: body.into() }.refusal().to_string();
            text.replace("the server answered 403 Forbidden", "")
        };
        let xml = "<Error><Code>Denied</Code><Message>No.\nRequestId: 1</Message></Error>";
        assert_eq!(said(xml), " (Denied): No");
        assert_eq!(said(&format!("<ErrorResponse>{xml}</ErrorResponse>")), " (Denied): No");
        assert_eq!(said(r#"{"__type": "com.amazon#Denied", "message": "No"}"#), " (Denied): No");
        assert_eq!(said(r#"{"error": {"code": 403, "message": "No"}}"#), ": No");
        assert_eq!(said("<html>"), "");
    }
}
