//! `wardian-registry serve`

mod connection;
mod front;
mod log;
mod rate;
mod tls;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::http::HeaderName;
use clap::value_parser;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use self::connection::Connection;
use self::front::Front;
use self::rate::RateLimit;
use crate::admin;
use crate::blobs::Storage;
use crate::db::Location;
use crate::http::{self, Links, Origin, Registry, Uploads};
use crate::mirror::{self, Mirror};
use crate::outbound::{self, Outbound};
use crate::webhooks::{self, Courier};

/// How many connections may wait to be accepted.
const BACKLOG: u32 = 4096;
/// For saving the download counts, once the requests have finished or had their time.
const LONGEST_CLOSE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = "\
The first start writes an admin token to DIR/admin.token.

Examples:
  wardian-registry serve --data /var/lib/wardian --listen 127.0.0.1:8420
  wardian-registry serve --database postgres://db/wardian --storage s3://archives \\
    --listen 0.0.0.0:443 --tls-cert chain.pem --tls-key key.pem")]
pub struct Args {
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    first_token: admin::FirstToken,
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8420")]
    #[arg(env = "WARDIAN_REGISTRY_LISTEN")]
    listen: String,
    /// How clients reach the registry, such as https://registry.example.com [default: the host
    /// that each request names]
    #[arg(long, value_name = "URL", value_parser = origin, env = "WARDIAN_REGISTRY_PUBLIC_URL")]
    public_url: Option<String>,
    /// The header in which your proxy names the client, such as X-Forwarded-For
    #[arg(long, value_name = "NAME", env = "WARDIAN_REGISTRY_CLIENT_HEADER")]
    client_header: Option<HeaderName>,
    /// Do not log each request
    #[arg(long, env = "WARDIAN_REGISTRY_NO_REQUEST_LOG")]
    no_request_log: bool,
    #[command(flatten)]
    tls: tls::Tls,
    #[command(flatten)]
    identity: crate::identity::Args,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten, next_help_heading = "Webhooks and the mirror")]
    outbound: outbound::Options,
    #[command(flatten)]
    webhooks: webhooks::Options,
    #[command(flatten)]
    mirror: mirror::Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// Requests a second from one address; 0 for no limit [default: 2000, but none for loopback]
    #[arg(long, value_name = "N", env = "WARDIAN_REGISTRY_RATE_LIMIT")]
    rate_limit: Option<u32>,
    /// Open connections; more wait their turn
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = value_parser!(u32).range(1..))]
    #[arg(env = "WARDIAN_REGISTRY_MAX_CONNECTIONS")]
    max_connections: u32,
    /// The longest that a client may take over its headers, pause in a transfer, or sit idle
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    #[arg(env = "WARDIAN_REGISTRY_CLIENT_TIMEOUT")]
    client_timeout: Duration,
    /// How long a download link works
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    #[arg(env = "WARDIAN_REGISTRY_LINK_LIFETIME")]
    link_lifetime: Duration,
    /// How long requests in progress get to finish after SIGINT or SIGTERM
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = seconds)]
    #[arg(env = "WARDIAN_REGISTRY_SHUTDOWN_TIMEOUT")]
    shutdown_timeout: Duration,
}

pub async fn run(args: Args) -> Result<()> {
    let _log = log::Log::start()?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let Args { listen, limits, .. } = &args;
    let mut tls = args.tls.load()?;
    let listener = bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?;
    let address = listener.local_addr()?;

    let registry = Arc::new(open(&args, address, tls.is_some()).await?);
    let news = tokio::spawn(registry.changes.clone().follow(registry.database.clone()));
    let saving = tokio::spawn(registry.downloads.clone().keep_saving(registry.database.clone()));
    let front = Arc::new(Front {
        router: TowerToHyperService::new(http::router(registry.clone())),
        registry: registry.clone(),
        rate_limit: RateLimit::new(limits.rate_limit),
        client_header: args.client_header.clone(),
        logs_requests: !args.no_request_log,
        started: Instant::now(),
    });
    if tls.is_none() && args.public_url.is_none() && !address.ip().is_loopback() {
        tracing::warn!("{address} serves plain HTTP; give --tls-cert, or put a TLS proxy in front");
    }
    let scheme = if tls.is_some() { "https" } else { "http" };
    writeln!(io::stdout(), "Listening on {scheme}://{address}")?;

    let (stop, mut connections) = (CancellationToken::new(), JoinSet::new());
    let (database, outbound) = (registry.database.clone(), registry.outbound.clone());
    let courier = Courier { database, outbound, options: args.webhooks };
    let courier = tokio::spawn(courier.run(stop.child_token()));
    loop {
        registry.metrics.connections.set(connections.len() as i64);
        let has_room = connections.len() < limits.max_connections as usize;
        tokio::select! {
            accepted = listener.accept(), if has_room => match accepted {
                Ok((stream, peer)) => {
                    let (front, patience) = (front.clone(), limits.client_timeout);
                    let (peer, stop) = (peer.ip(), stop.child_token());
                    let connection = Connection { front, peer, patience, stop };
                    connections.spawn(connection.run(stream, tls.clone()));
                }
                Err(error) => {
                    tracing::error!("cannot accept a connection: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            },
            // A connection's errors are its client's doing.
            Some(_) = connections.join_next() => {}
            _ = hangup.recv() => match args.tls.load() {
                Ok(None) => {}
                Ok(renewed) => {
                    tls = renewed;
                    tracing::info!("read the certificate again");
                }
                Err(error) => tracing::error!("keeping the old certificate: {error:#}"),
            },
            _ = interrupt.recv() => break,
            _ = terminate.recv() => break,
        }
    }

    drop(listener);
    stop.cancel();
    let finish = async {
        connections.join_all().await;
        drop(courier.await);
    };
    if timeout(limits.shutdown_timeout, finish).await.is_err() {
        tracing::warn!("gave up waiting for requests in progress");
    }
    news.abort();
    saving.abort();
    let close = async {
        registry.downloads.save(&registry.database).await;
        registry.database.close().await;
    };
    if timeout(LONGEST_CLOSE, close).await.is_err() {
        tracing::warn!("gave up waiting for the database");
    }
    tracing::info!("stopped");
    Ok(())
}

async fn open(args: &Args, address: SocketAddr, is_tls: bool) -> Result<Registry> {
    let identities = args.identity.open(args.public_url.as_deref(), (address, is_tls))?;
    let Args { location, storage, first_token, limits, .. } = args;
    let outbound = Outbound::new(&args.outbound)?;
    let mirror = Mirror::new(&args.mirror, &outbound)?;
    let database = location.open().await?;
    let blobs = storage.open(location.data.as_deref())?;
    blobs.ping().await.context("cannot reach the storage")?;
    let spool = location.data.clone().unwrap_or_else(std::env::temp_dir);
    let uploads = Uploads::new(spool, limits.client_timeout)?;
    admin::first_token(&database, location, first_token).await?;
    let origin = args.public_url.clone().map_or(Origin::Requested { is_tls }, Origin::Fixed);
    let links = Links::new(&database.secret("links").await?, limits.link_lifetime, origin)?;
    Ok(Registry::new(database, blobs, uploads, links, identities, (outbound, mirror)))
}

async fn bind(address: &str) -> Result<TcpListener> {
    // The usual 1,024 open files would run out long before the connections do. Where the system
    // refuses, that limit stays, and the log says so if it is ever reached.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    let address = lookup_host(address).await?.next().context("the name has no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket.listen(BACKLOG)?)
}

fn origin(text: &str) -> Result<String> {
    let shape = "write https://HOST or https://HOST:PORT; clients look for a registry at the root";
    let url = Url::parse(text).context(shape)?;
    let origin = url.origin().ascii_serialization();
    ensure!(url.scheme().starts_with("http") && url.as_str() == format!("{origin}/"), shape);
    Ok(origin)
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds = text.parse().ok().filter(|seconds| (1..=86_400).contains(seconds));
    seconds.map(Duration::from_secs).context("write a whole number from 1 to 86400")
}
