use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use futures::FutureExt;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::blobs::Storage;
use crate::db::Database;
use crate::http::{self, Registry};
use crate::token::Secret;

/// How long requests in progress get to finish after a signal.
const GRACE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
#[command(after_help = "\
The first start writes an admin token to DIR/admin.token.

Example:
  wardian-registry serve --data /var/lib/wardian --listen 127.0.0.1:8420")]
pub struct Args {
    /// The directory for the database and the archives
    #[arg(long, value_name = "DIR", env = "WARDIAN_REGISTRY_DATA")]
    data: PathBuf,
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8420")]
    listen: String,
    #[command(flatten)]
    storage: Storage,
}

pub async fn run(Args { data, listen, storage }: Args) -> Result<()> {
    let stop = stop_signal()?.shared();
    let listener = TcpListener::bind(&listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {listen}"))?;
    let address = listener.local_addr()?;

    let created = DirBuilder::new().recursive(true).mode(0o700).create(&data);
    created.with_context(|| format!("cannot create {}", data.display()))?;
    let database = Database::open(&data).await?;
    database.create_first_token(|secret| save_admin_token(&data, secret)).await?;
    let registry = Arc::new(Registry::new(database, storage.open(Some(&data))?, data));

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

fn save_admin_token(dir: &Path, secret: &Secret) -> Result<()> {
    let path = dir.join("admin.token");
    // A temporary file is born with mode 0600.
    let saved = tempfile::NamedTempFile::new_in(dir).and_then(|mut file| {
        writeln!(file, "{}", secret.reveal())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(dir)?.sync_all()
    });
    saved.with_context(|| format!("cannot write {}", path.display()))?;
    tracing::info!("wrote the admin token to {}", path.display());
    Ok(())
}
