//! The way to one origin for one grantee, and the attempts that a request makes along it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;
use parking_lot::Mutex;
use reqwest::{Client, Proxy};
use tokio::time::sleep;
use url::{Position, Url};
use wardian_grants::http::{SecretKey, Source, WebOrigin};

use crate::client::{self, Guard};
use crate::endpoint::Endpoint;
use crate::flight::Flight;
use crate::pace::Pace;
use crate::rules::Outgoing;
use crate::secret::{self, Badge, Keeper};
use crate::{Caller, Error, Identity, Options, Response, Trust, address, exchange, retry};

/// Bounds what a guest can make the host keep, by varying its TLS options.
const MAX_CLIENTS: usize = 16;

/// How long an unsafe request has for its answer once the run is stopping, so that what it did
/// can still be recorded.
const GRACE: Duration = Duration::from_secs(3);

pub struct Route {
    trust: Trust,
    keeper: Option<Keeper>,
    proxy: Option<Proxy>,
    guard: Guard,
    paces: Vec<Pace>,
    clients: Mutex<Vec<(Trust, Client)>>,
}

/// How a request is to be sent.
struct Manner<'a> {
    /// Sending it twice does no harm.
    is_safe: bool,
    unpacks: bool,
    options: &'a Options,
}

impl Route {
    /// With the secret that the settings bind to the origin, if any.
    pub fn new(caller: &Caller, url: &Url) -> Result<Self, String> {
        let key = origin_of(url).map(SecretKey::Origin);
        match key.and_then(|key| caller.settings().secrets.get(&key)) {
            Some(secret) => {
                let keeper = Keeper::new(secret, caller)?;
                Ok(Self { keeper, ..Self::for_tokens(caller, url)? })
            }
            None => Self::plain(caller, url, client::proxy(url, None)?),
        }
    }

    /// For requests that hold a secret of their own.
    pub fn for_tokens(caller: &Caller, url: &Url) -> Result<Self, String> {
        // A proxy could read plain HTTP.
        let proxy = if url.scheme() == "https" { client::proxy(url, None)? } else { None };
        Self::plain(caller, url, proxy)
    }

    pub fn to_endpoint(caller: &Caller, url: &Url, endpoint: Endpoint) -> Result<Self, String> {
        let Endpoint { ca_pem, insecure, server_name, proxy, login, .. } = endpoint;
        let proxy = match url.scheme() {
            "https" => client::proxy(url, proxy.as_deref())?,
            "http" if address::is_loopback(url) => None,
            _ => return Err("its credentials would travel in the clear; use https".into()),
        };
        let route = Self::plain(caller, url, proxy)?;
        let Trust { ca_pem: configured, identity, .. } = route.trust;
        let trust = Trust { ca_pem: configured.or(ca_pem), insecure, server_name, identity };
        Ok(Self { trust, keeper: Some(Keeper::with_login(login)), ..route })
    }

    fn plain(caller: &Caller, url: &Url, proxy: Option<Proxy>) -> Result<Self, String> {
        let origin = origin_of(url);
        let mut trust = Trust::default();
        if let Some(tls) = origin.as_ref().and_then(|origin| caller.settings().tls.get(origin)) {
            let read = |source: &Option<Source>| {
                let read = |source| secret::read(source, caller.rights.root()).map(Vec::from);
                source.as_ref().map(read).transpose()
            };
            let pair = read(&tls.client_cert)?.zip(read(&tls.client_key)?);
            trust.identity = pair.map(|(cert_pem, key_pem)| Identity { cert_pem, key_pem });
            trust.ca_pem = read(&tls.ca)?;
        }
        let rates = origin.iter().flat_map(|origin| caller.rates(origin));
        let paces = rates.map(|rate| Pace::new(rate, Instant::now())).collect();
        let (guard, clients) = (caller.guard(url), Mutex::default());
        Ok(Self { trust, keeper: None, proxy, guard, paces, clients })
    }

    /// Whether the host adds something that the guest does not have.
    pub fn has_secret(&self) -> bool {
        self.keeper.is_some() || self.trust.identity.is_some()
    }

    /// Whether forgetting it would lose only connections.
    pub fn is_plain(&self) -> bool {
        !self.has_secret() && self.paces.is_empty()
    }

    pub async fn send(
        &self,
        caller: &Arc<Caller>,
        request: &mut Outgoing,
        options: &Options,
    ) -> Result<Response, Error> {
        // A guest that names its own encodings gets them, unless they could hide a secret.
        let unpacks = self.keeper.is_some() || !request.headers.contains_key("accept-encoding");
        if unpacks {
            exchange::ask_for_gzip(request);
        }
        let manner = Manner { is_safe: retry::is_safe(&request.method), unpacks, options };
        let Some(keeper) = &self.keeper else {
            return self.persist(caller, request, &manner, &Badge::default()).await;
        };
        let badge = caller.unless_stopped(keeper.badge(caller, None)).await?;
        let response = self.persist(caller, request, &manner, &badge).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let renewed = caller.unless_stopped(keeper.badge(caller, Some(&badge))).await?;
            if !renewed.is_same(&badge) {
                return self.persist(caller, request, &manner, &renewed).await;
            }
        }
        Ok(response)
    }

    pub async fn fetch_token(
        &self,
        caller: &Caller,
        request: &Outgoing,
    ) -> Result<Response, Error> {
        let manner = Manner { is_safe: true, unpacks: true, options: &Options::default() };
        self.persist(caller, request, &manner, &Badge::default()).await
    }

    /// Makes attempts until one settles the matter.
    async fn persist(
        &self,
        caller: &Caller,
        request: &Outgoing,
        manner: &Manner<'_>,
        badge: &Badge,
    ) -> Result<Response, Error> {
        let client = self.client(manner.options.trust.as_ref(), badge).map_err(|why| {
            Error::unsent(format!("{} could not be sent: {why}.", request.describe()))
        })?;
        let (start, mut retried) = (Instant::now(), 0);
        loop {
            let turns = self.paces.iter().map(|pace| pace.reserve(Instant::now()));
            rest(caller, turns.max().unwrap_or_default()).await?;
            let outcome = self.attempt(caller, &client, request, manner, badge).await;
            let Options { retries, timeout, .. } = manner.options;
            let pause = retry::pause(manner.is_safe, retried, &outcome)
                .filter(|_| retries.is_none_or(|most| retried < most))
                .filter(|pause| timeout.is_none_or(|limit| start.elapsed() + *pause < limit));
            let Some(pause) = pause else { return outcome };
            tracing::debug!("{} is tried again in {pause:?}", request.describe());
            rest(caller, pause).await?;
            retried += 1;
        }
    }

    async fn attempt(
        &self,
        caller: &Caller,
        client: &Client,
        request: &Outgoing,
        manner: &Manner<'_>,
        badge: &Badge,
    ) -> Result<Response, Error> {
        let headers = match &self.keeper {
            Some(keeper) => keeper.headers(badge, request)?,
            None => request.headers.clone(),
        };
        let exchange = async {
            let mut response = exchange::run(caller, client, request, headers.clone()).await?;
            let is_plain = manner.unpacks && exchange::unpack(caller, request, &mut response)?;
            match &self.keeper {
                Some(keeper) if is_plain => keeper.redact(&headers, &mut response),
                Some(_) => {
                    return Err(Error::abandoned(format!(
                        "The response to {} is in an encoding that cannot be checked for secrets.",
                        request.describe()
                    )));
                }
                None => {}
            }
            Ok(response)
        };
        let interrupted = async {
            caller.stop.cancelled().await;
            sleep(if manner.is_safe { Duration::ZERO } else { GRACE }).await;
        };
        let (flight, limit) =
            (Flight::depart(caller, request, manner.is_safe)?, caller.limits.request);
        let outcome = tokio::select! {
            outcome = exchange => outcome,
            () = sleep(limit) => {
                let what = format!("The wait for an answer to {}", request.describe());
                let limit = format!("limit of {limit:?}");
                Err(Error::abandoned(caller.past_limit(&what, &limit, "request_seconds")))
            }
            () = interrupted => Err(Error::abandoned(format!(
                "The run was interrupted before {} was answered.",
                request.describe()
            ))),
        };
        flight.land(outcome)
    }

    fn client(&self, guests: Option<&Trust>, badge: &Badge) -> Result<Client, String> {
        let mut trust = guests.unwrap_or(&self.trust).clone();
        trust.ca_pem = trust.ca_pem.or_else(|| self.trust.ca_pem.clone());
        trust.identity = badge.identity.clone().or(trust.identity);
        let mut clients = self.clients.lock();
        if let Some((_, client)) = clients.iter().find(|(it, _)| *it == trust) {
            return Ok(client.clone());
        }
        let client = client::build(trust.config(None)?, self.proxy.as_ref(), &self.guard)?;
        clients.truncate(MAX_CLIENTS - 1);
        clients.insert(0, (trust, client.clone()));
        Ok(client)
    }
}

fn origin_of(url: &Url) -> Option<WebOrigin> {
    url[..Position::BeforePath].to_owned().try_into().ok()
}

async fn rest(caller: &Caller, pause: Duration) -> Result<(), Error> {
    if pause.is_zero() {
        return Ok(());
    }
    let slept = async {
        sleep(pause).await;
        Ok(())
    };
    caller.unless_stopped(slept).await
}
