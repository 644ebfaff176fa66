//! Connections: the proxy, the addresses that may be dialled, and reuse.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Proxy, redirect};
use rustls::ClientConfig;
use url::Url;
use wardian_grants::Refusal;

use crate::address;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Many servers close an idle connection after five seconds. A request that met that close could
/// not be told from one that was received.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

static PROXY_VARIABLES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

/// Decides a guarded address that a name has resolved to.
pub type Guard = Arc<dyn Fn(IpAddr) -> Result<(), Refusal> + Send + Sync>;

/// The proxy for an origin. `chosen` takes the place of the proxy variables.
pub fn proxy(origin: &Url, chosen: Option<&str>) -> Result<Option<Proxy>, String> {
    let Some((url, intercept)) = intercept(origin, chosen)? else { return Ok(None) };
    let proxy = Proxy::all(url).map_err(|error| error.to_string())?;
    Ok(Some(match intercept.basic_auth() {
        Some(credentials) => proxy.custom_http_auth(credentials.clone()),
        None => proxy,
    }))
}

pub fn intercept(origin: &Url, chosen: Option<&str>) -> Result<Option<(Url, Intercept)>, String> {
    let Ok(uri) = origin.as_str().parse() else { return Ok(None) };
    let intercept = match chosen {
        Some(url) => {
            let matcher = Matcher::builder().all(url).build_strict();
            matcher.map_err(|_| "the proxy's URL is not valid")?.intercept(&uri)
        }
        None => PROXY_VARIABLES.intercept(&uri),
    };
    let Some(intercept) = intercept else { return Ok(None) };
    let url = Url::parse(&intercept.uri().to_string()).map_err(|error| error.to_string())?;
    // To a proxy elsewhere, loopback is another machine.
    if address::is_loopback(origin) && !address::is_loopback(&url) {
        return Ok(None);
    } else if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("a {} proxy is not supported; use an HTTP proxy", url.scheme()));
    }
    Ok(Some((url, intercept)))
}

/// A client keeps every connection that it has opened, so it has one for each caller at a time.
pub fn build(tls: ClientConfig, proxy: Option<&Proxy>, guard: &Guard) -> Result<Client, String> {
    let builder = Client::builder()
        .tls_backend_preconfigured(tls)
        .http1_only()
        .user_agent(concat!("wardian/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .no_proxy();
    let builder = match proxy {
        Some(proxy) => builder.proxy(proxy.clone()),
        None => builder.dns_resolver(Resolver(guard.clone())),
    };
    builder.build().map_err(|error| error.to_string())
}

/// Checks the very addresses that are then dialled, so a name cannot change in between.
struct Resolver(Guard);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.0.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            Ok(Box::new(usable(name.as_str(), found, &guard)?.into_iter()) as Addrs)
        })
    }
}

fn usable(
    name: &str,
    mut found: Vec<SocketAddr>,
    guard: &Guard,
) -> Result<Vec<SocketAddr>, Refusal> {
    // Secrets go to `localhost` in the clear.
    found.retain(|it| name != "localhost" || it.ip().is_loopback());
    let mut refusal = None;
    found.retain(|it| {
        !address::is_guarded(it.ip()) || guard(it.ip()).map_err(|why| refusal = Some(why)).is_ok()
    });
    refusal.filter(|_| found.is_empty()).map_or(Ok(found), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_lead_to_a_guarded_address_that_is_not_named() {
        let guard: Guard = Arc::new(|address| match address.to_string().as_str() {
            "169.254.0.7" => Ok(()),
            _ => Err(Refusal::new("It", "go there", "no")),
        });
        let kept = |name, found: &[&str]| {
            let found = found.iter().map(|it| SocketAddr::new(it.parse().unwrap(), 0)).collect();
            let kept = usable(name, found, &guard).ok()?;
            Some(kept.iter().map(|it| it.ip().to_string()).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(kept("a", &["169.254.169.254", "::ffff:169.254.169.254"]), None);
        assert_eq!(
            kept("a", &["fe80::1", "10.0.0.1", "169.254.0.7"]).unwrap(),
            "10.0.0.1 169.254.0.7"
        );
        assert_eq!(kept("localhost", &["10.0.0.1", "::1"]).unwrap(), "::1");
    }

    #[test]
    fn loopback_never_goes_through_a_proxy_on_another_machine() {
        let proxied =
            |origin: &str, url| proxy(&origin.parse().unwrap(), Some(url)).unwrap().is_some();
        assert!(proxied("https://a.test", "http://proxy.test"));
        assert!(!proxied("https://localhost", "http://proxy.test"));
        assert!(proxied("https://localhost", "http://127.0.0.1:1"));
    }
}
