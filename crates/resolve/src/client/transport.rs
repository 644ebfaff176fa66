//! How requests reach one registry: over HTTPS, or for a loopback host over plain HTTP until the
//! registry answers that it has TLS turned on.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder, Request, RequestBuilder, Response};
use reqwest::{Method, StatusCode, redirect};
use wardian_package::Host;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For an answer to begin, and then for each part of it.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

const LONGEST_PAUSE: Duration = Duration::from_secs(10);
pub(crate) const RETRIES: u32 = 3;

pub(super) struct Transport {
    is_loopback: bool,
    first: Client,
    /// Made only when needed, since reading the trusted certificates takes time.
    upgraded: OnceLock<Client>,
}

impl Transport {
    pub(super) fn new(host: &Host) -> reqwest::Result<Self> {
        // This fails only when a provider is installed already, which serves as well.
        #[allow(deprecated, reason = "the alternative, aws-lc, is a far larger C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let is_loopback = host.is_loopback();
        let first =
            if is_loopback { loopback().tls_certs_only([]) } else { any().https_only(true) };
        Ok(Self { is_loopback, first: first.build()?, upgraded: OnceLock::new() })
    }

    pub(super) fn request(&self, method: Method, url: String) -> RequestBuilder {
        self.first.request(method, url)
    }

    /// Repeats a GET after a failure that may pass. A registry that is simply absent is not waited
    /// for, since a locked install can do without it.
    pub(super) fn send_patiently(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let request = request.build()?;
        for retried in 0..RETRIES {
            let Some(copy) = request.try_clone().filter(|it| it.method() == Method::GET) else {
                break;
            };
            let outcome = self.send(copy);
            let pause = wardian_net::backoff(retried, outcome.as_ref().ok().map(Response::headers));
            let may_pass = match &outcome {
                Ok(response) => matches!(response.status().as_u16(), 429 | 500 | 502..=504),
                Err(error) => !error.is_connect() && !error.is_timeout(),
            };
            if !may_pass || pause > LONGEST_PAUSE {
                return outcome;
            }
            thread::sleep(pause);
        }
        self.send(request)
    }

    fn send(&self, request: Request) -> reqwest::Result<Response> {
        if let Some(upgraded) = self.upgraded.get() {
            return upgraded.execute(secure(request));
        }
        let again = self.is_loopback.then(|| request.try_clone()).flatten();
        match (self.first.execute(request)?, again) {
            (response, Some(again)) if response.status() == StatusCode::UPGRADE_REQUIRED => {
                let upgraded = loopback().build()?;
                self.upgraded.get_or_init(|| upgraded).execute(secure(again))
            }
            (response, _) => Ok(response),
        }
    }
}

fn any() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("wardian/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(ANSWER_TIMEOUT)
}

/// Plain text must not pass through a proxy, or go wherever DNS says "localhost" is.
fn loopback() -> ClientBuilder {
    let local = [(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()];
    any().no_proxy().resolve_to_addrs("localhost", &local)
}

fn secure(mut request: Request) -> Request {
    request.url_mut().set_scheme("https").expect("an http URL can become an https one");
    request
}
