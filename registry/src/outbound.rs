//! The registry's own requests, for webhooks and the mirror. Other people choose those URLs, so
//! each must fit the operator's [rules](rules), and so must the address that is then dialled.

mod rules;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::LOCATION;
use reqwest::{Client, Method, RequestBuilder, Response, redirect};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use url::Url;
use wardian_net::origin;

use self::rules::{Rule, Rules};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const REDIRECTS: usize = 10;

#[derive(clap::Args)]
#[group(id = "outbound")]
pub struct Options {
    /// Where webhooks and the mirror may connect: HOST[:PORT], *.DOMAIN, * or a network such as
    /// 10.1.0.0/16; may be repeated [default: nowhere]
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    #[arg(env = "WARDIAN_REGISTRY_ALLOW_OUTBOUND")]
    allow_outbound: Vec<Rule>,
}

/// Cheap to clone. Its errors name only an origin, since the rest of a URL can be a secret.
#[derive(Clone)]
pub struct Outbound {
    rules: Arc<Rules>,
    client: Client,
}

impl Outbound {
    pub fn new(Options { allow_outbound }: &Options) -> Result<Self> {
        wardian_net::choose_crypto();
        let rules = Arc::new(Rules::new(allow_outbound.clone()));
        let mut builder = Client::builder()
            .user_agent(concat!("wardian-registry/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            // A proxy would resolve names out of our sight.
            .no_proxy()
            .dns_resolver(Resolver(rules.clone()))
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(LONGEST_SILENCE);
        if !rules.need_tls() {
            // Reading the system's authorities takes time, and a small image may have none.
            builder = builder.tls_certs_only([]);
        }
        Ok(Self { rules, client: builder.build().context("cannot prepare outbound requests")? })
    }

    pub fn check(&self, url: &Url) -> Result<()> {
        let origin = origin(url);
        ensure!(
            self.rules.allow_url(url),
            "the registry may not connect to {origin}; its operator can allow that with \
             --allow-outbound"
        );
        Ok(())
    }

    /// Follows no redirect. Every status is an answer.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        prepare: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response> {
        self.check(url)?;
        let sent = prepare(self.client.request(method, url.clone())).send().await;
        sent.map_err(|error| failure(url, error))
    }

    /// A GET that follows redirects. `token_for` is asked at each step.
    pub async fn follow<'t>(
        &self,
        url: &Url,
        token_for: impl Fn(&Url) -> Option<&'t str>,
    ) -> Result<Response> {
        let mut step = url.clone();
        for _ in 0..=REDIRECTS {
            let token = token_for(&step);
            let authorize = |request| token.into_iter().fold(request, RequestBuilder::bearer_auth);
            let response = self.send(Method::GET, &step, authorize).await?;
            let location = response.headers().get(LOCATION);
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return Ok(response);
            };
            match location.to_str().ok().and_then(|location| step.join(location).ok()) {
                Some(next) if wardian_net::may_redirect(&step, &next) => step = next,
                _ => break,
            }
        }
        bail!(wardian_net::Error::BadRedirect { origin: origin(url) })
    }
}

/// Passes a body on as it arrives, unless it is longer than `limit` bytes.
pub async fn copy_body(
    mut response: Response,
    limit: u64,
    to: &mut (impl AsyncWrite + Unpin),
) -> Result<()> {
    let (url, mut length) = (response.url().clone(), 0);
    while let Some(chunk) = response.chunk().await.map_err(|error| failure(&url, error))? {
        length += chunk.len() as u64;
        ensure!(length <= limit, wardian_net::Error::TooLarge { origin: origin(&url), limit });
        to.write_all(&chunk).await?;
    }
    Ok(to.flush().await?)
}

pub async fn read_body(response: Response, limit: u64) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    copy_body(response, limit, &mut body).await.map(|()| body)
}

fn failure(url: &Url, error: reqwest::Error) -> anyhow::Error {
    anyhow!(wardian_net::Error::of(Some(url), error))
}

/// The connection is made to what this returns, so a name cannot change between check and use.
struct Resolver(Arc<Rules>);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let rules = self.0.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<SocketAddr> =
                found.filter(|it| rules.allow_address(it.ip())).collect();
            if allowed.is_empty() {
                return Err("its address is not public, and is in no network that the registry's \
                            operator has allowed with --allow-outbound"
                    .into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}
