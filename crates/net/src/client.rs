//! Connections, and which addresses may be spoken to without TLS.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use reqwest::header::LOCATION;
use reqwest::{Method, redirect};
use url::{Host, Url};

use crate::error::origin;
use crate::{Error, Repeat, send};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For an answer to begin, and then for each part of it. A request can set its own.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const REDIRECTS: usize = 10;

type Adjust = Box<dyn Fn(ClientBuilder) -> ClientBuilder + Send + Sync>;

/// A pool of connections. It starts nothing until its first request, and follows no redirect
/// unless asked to.
#[derive(Default)]
pub struct Http {
    /// By loopback or not, and TLS or not: reading the trusted certificates takes time.
    clients: [[OnceLock<Result<Client, Error>>; 2]; 2],
    adjust: Option<Adjust>,
    allows_plain_http: bool,
}

impl Http {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Http> = LazyLock::new(Http::default);
        &SHARED
    }

    /// For settings of its own, such as a CA or a client certificate.
    pub fn adjusted(
        adjust: impl Fn(ClientBuilder) -> ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        Self { adjust: Some(Box::new(adjust)), ..Self::default() }
    }

    /// For an address that the user chose and that stock clients accept, such as an S3 server on
    /// their own network.
    pub fn allowing_plain_http(self) -> Self {
        Self { allows_plain_http: true, ..self }
    }

    pub fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, Error> {
        Ok(self.client(url)?.request(method, url.clone()))
    }

    /// The client for the origin of this URL.
    pub fn client(&self, url: &Url) -> Result<&Client, Error> {
        let is_local = is_loopback(url);
        let has_tls = match url.scheme() {
            "https" => true,
            "http" if is_local || self.allows_plain_http => false,
            _ => return Err(Error::Insecure { origin: origin(url) }),
        };
        let client = self.clients[usize::from(is_local)][usize::from(has_tls)].get_or_init(|| {
            self.builder(is_local, has_tls).build().map_err(|error| Error::of(Some(url), error))
        });
        client.as_ref().map_err(Error::clone)
    }

    /// A GET that follows redirects. `authorize` is asked at each step, so that credentials go
    /// only to the host that they are for.
    pub fn follow(
        &self,
        url: &Url,
        authorize: impl Fn(&Url, RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Error> {
        let bad_redirect = || Error::BadRedirect { origin: origin(url) };
        let mut step = url.clone();
        for _ in 0..=REDIRECTS {
            let response =
                send(authorize(&step, self.request(Method::GET, &step)?), Repeat::Freely)?;
            let location = response.headers().get(LOCATION);
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return Ok(response);
            };
            let next = location.to_str().ok().and_then(|location| step.join(location).ok());
            step = next.filter(|next| may_redirect(&step, next)).ok_or_else(bad_redirect)?;
        }
        Err(bad_redirect())
    }

    fn builder(&self, is_local: bool, has_tls: bool) -> ClientBuilder {
        choose_crypto();
        let mut builder = Client::builder()
            .user_agent(concat!("wardian/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(ANSWER_TIMEOUT);
        if let Some(adjust) = &self.adjust {
            builder = adjust(builder);
        }
        if is_local {
            // Plain text must not pass through a proxy, or go wherever DNS says "localhost" is.
            let local = [(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()];
            builder = builder.no_proxy().resolve_to_addrs("localhost", &local);
        }
        if is_local && !has_tls { builder.tls_certs_only([]) } else { builder }
    }
}

/// A server elsewhere may not send a request to this machine, or take its TLS away.
pub fn may_redirect(from: &Url, to: &Url) -> bool {
    match is_loopback(to) {
        true => is_loopback(from),
        false => from.scheme() != "https" || to.scheme() == "https",
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Tells rustls what to use, for libraries that make their own connections.
pub fn choose_crypto() {
    // This fails only when a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "the alternative, aws-lc, is a far larger C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn plain_http_is_for_loopback_and_the_refusal_keeps_secrets() {
        let prepare = |text| Http::shared().request(Method::GET, &url(text)).map(drop);
        assert!(prepare("http://127.0.0.1:1/").is_ok() && prepare("http://[::1]:1/").is_ok());
        for text in ["http://u:secret@localhost.test/secret?secret", "file:///secret"] {
            let refusal = prepare(text).unwrap_err().to_string();
            assert!(refusal.contains("https://") && !refusal.contains("secret"), "{refusal}");
        }
    }

    #[test]
    fn a_redirect_neither_drops_tls_nor_turns_to_this_machine() {
        let allowed = |from, to| may_redirect(&url(from), &url(to));
        assert!(allowed("https://a.test", "https://b.test"));
        assert!(allowed("https://localhost", "http://127.0.0.1:1"));
        assert!(!allowed("https://a.test", "http://b.test"));
        assert!(!allowed("https://a.test", "https://127.0.0.1"));
    }
}
