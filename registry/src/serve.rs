use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use futures::FutureExt;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::admin;
use crate::blobs::Storage;
use crate::db::Location;
use crate::http::{self, Registry};

/// How long requests in progress get to finish after a signal.
const GRACE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
#[command(after_help = "\
The first start writes an admin token to DIR/admin.token.

Example:
  wardian-registry serve --data /var/lib/wardian --listen 127.0.0.1:8420")]
pub struct Args {
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    first_token: admin::FirstToken,
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8420")]
    listen: String,
    #[command(flatten)]
    storage: Storage,
}

pub async fn run(Args { location, first_token, listen, storage }: Args) -> Result<()> {
    let stop = stop_signal()?.shared();
    let listener = TcpListener::bind(&listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {listen}"))?;
    let address = listener.local_addr()?;

    let database = location.open().await?;
    let blobs = storage.open(location.data.as_deref())?;
    admin::first_token(&database, &location, &first_token).await?;
    let spool = location.data.unwrap_or_else(std::env::temp_dir);
    let registry = Arc::new(Registry::new(database, blobs, spool));

    if !address.ip().is_loopback() {
        tracing::warn!("{address} serves plain HTTP; clients need a TLS proxy in front of it");
    }
    writeln!(io::stdout(), "Listening on http://{address}")?;
    // Without this, a small body can wait 40 ms behind its headers. Failing costs only that.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let server = axum::serve(listener, http::router(registry.clone()));
    tokio::select! {
        served = server.with_graceful_shutdown(stop.clone()) => {
            served?;
            registry.database.close().await;
        }
        () = stop.then(|()| tokio::time::sleep(GRACE)) => {
            tracing::warn!("gave up waiting for requests in progress");
        }
    }
    tracing::info!("stopped");
    Ok(())
}

fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
