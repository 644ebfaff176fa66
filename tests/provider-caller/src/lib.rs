//! A provider for tests. `caller_request` sends a request: as a resource when it is created, and
//! as a data source during plan.

mod raw;

use std::collections::BTreeMap;
use std::time::Duration;

use wardian_sdk::http::{self, Tls};
use wardian_sdk::{Catalog, Context, DataSource, Problem, Provider, Resource, Result, Schema};

#[derive(Schema)]
struct Caller {}

impl Provider for Caller {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog.resource::<Request>().data_source::<Request>().request_host("*");
    }
}

wardian_sdk::export!(Caller);

#[derive(Schema)]
struct Request {
    url: String,
    #[wardian(default = "GET")]
    method: String,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    /// Sends the body this many times over.
    repeat: Option<u32>,
    redirects: Option<u32>,
    retries: Option<u32>,
    timeout_ms: Option<u32>,
    ca_pem: Option<String>,
    insecure: Option<bool>,
    client_cert_pem: Option<String>,
    client_key_pem: Option<String>,
    /// Something to do with bare `wasi:http`, in place of the SDK's client.
    raw: Option<String>,
    /// The status, the headers, the length of the body, and its start.
    #[wardian(computed)]
    response: String,
}

impl Request {
    fn send(&mut self) -> Result {
        if let Some(act) = &self.raw {
            return raw::perform(act, &self.url);
        }
        let body = self.body.as_deref().unwrap_or_default().repeat(self.repeat.unwrap_or(1) as _);
        let mut request = http::Request::new(&self.method, &self.url)
            .body(body)
            .redirects(self.redirects.unwrap_or(0))
            .retries(self.retries.unwrap_or(u32::MAX))
            .tls(Tls {
                ca_pem: self.ca_pem.clone(),
                insecure: self.insecure == Some(true),
                client_cert_pem: self.client_cert_pem.clone(),
                client_key_pem: self.client_key_pem.clone(),
            });
        for (name, value) in self.headers.iter().flatten() {
            request = request.header(name, value);
        }
        if let Some(timeout) = self.timeout_ms {
            request = request.timeout(Duration::from_millis(timeout.into()));
        }
        let failed =
            |error: http::Error| Problem::error(format!("{:?}", error.kind), error.message);
        let http::Response { status, headers, body } = request.send().map_err(failed)?;
        let start = String::from_utf8_lossy(&body[..body.len().min(2000)]);
        self.response = format!("{status} {headers:?} {} bytes: {start}", body.len());
        match status {
            500.. => Err(Problem::error("Server error", &self.response)),
            _ => Ok(()),
        }
    }
}

impl Resource for Request {
    type Provider = Caller;
    const TYPE_NAME: &str = "caller_request";
    const STATE_ONLY: bool = true;
    const REPEATABLE_CREATE: bool = false;

    fn create(&mut self, _: &mut Context<Caller>) -> Result {
        self.send()
    }
}

impl DataSource for Request {
    type Provider = Caller;
    const TYPE_NAME: &str = "caller_request";

    fn read(&mut self, _: &mut Context<Caller>) -> Result {
        self.send()
    }
}
