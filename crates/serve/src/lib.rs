//! Serves a provider to `tofu` or `terraform`, as the plugin process that they have started.

mod routes;
mod service;
mod tls;

use std::convert::Infallible;
use std::env;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use wardian_provider::{Plugin, Problem};
use wardian_wire::{COOKIE, Handshake, Protocol, SOCKET_DIR_VARIABLE, VERSIONS_VARIABLE};

use crate::service::Service;
use crate::tls::MutualTls;

/// Holds the certificate that the client will show, unless it has TLS turned off.
const CERTIFICATE_VARIABLE: &str = "PLUGIN_CLIENT_CERT";
/// Room for the deepest values.
const STACK_BYTES: usize = 16 << 20;
const PARENT_CHECK: Duration = Duration::from_millis(500);
/// For the answer to `Shutdown` to leave.
const FAREWELL: Duration = Duration::from_millis(5);

/// Serves until the client says to stop, or dies. A provider that could not be loaded is served
/// too, as its problem: that is the only way to have a client show it.
pub fn serve(plugin: Result<Arc<dyn Plugin>, Problem>) -> io::Result<()> {
    if env::var(COOKIE.0).as_deref() != Ok(COOKIE.1) {
        return Err(io::Error::other("this command is for tofu or terraform to start"));
    }
    if env::var(VERSIONS_VARIABLE).is_ok_and(|all| !all.split(',').any(|it| it.trim() == "6")) {
        return Err(io::Error::other("the client does not speak plugin protocol 6"));
    }
    let client = env::var(CERTIFICATE_VARIABLE).ok().filter(|pem| !pem.is_empty());
    let tls = client.map(|pem| MutualTls::with(&pem)).transpose()?;
    let dir = tempfile::Builder::new()
        .prefix("wardian")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(env::var_os(SOCKET_DIR_VARIABLE).map_or_else(env::temp_dir, Into::into))?;

    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().thread_stack_size(STACK_BYTES).build()?;
    let service = Arc::new(Service::new(plugin));
    let served = runtime.block_on(listen(&dir.path().join("socket"), tls, &service));
    service.stop();
    runtime.shutdown_background();
    served
}

async fn listen(socket: &Path, tls: Option<MutualTls>, service: &Arc<Service>) -> io::Result<()> {
    let listener = UnixListener::bind(socket)?;
    // Ctrl-C reaches the client too, which then asks for an orderly stop.
    let _ignored = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let (parent, mut parent_check) =
        (rustix::process::getppid(), tokio::time::interval(PARENT_CHECK));
    let certificate = tls.as_ref().map(|tls| tls.certificate.clone()).unwrap_or_default();
    let handshake = Handshake { protocol: Protocol::V6, socket: socket.into(), certificate };
    writeln!(io::stdout(), "{handshake}")?;
    loop {
        let (stream, _) = tokio::select! {
            accepted = listener.accept() => accepted?,
            _ = parent_check.tick() => match rustix::process::getppid() == parent {
                true => continue,
                false => return Ok(()),
            },
            _ = terminate.recv() => return Ok(()),
            () = service.ended.notified() => break,
        };
        let (acceptor, service) = (tls.as_ref().map(|tls| tls.acceptor.clone()), service.clone());
        tokio::spawn(async move {
            match acceptor {
                Some(acceptor) => converse(acceptor.accept(stream).await.ok()?, service).await,
                None => converse(stream, service).await,
            }
        });
    }
    tokio::time::sleep(FAREWELL).await;
    Ok(())
}

/// How a connection ends is for the client to report.
async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    service: Arc<Service>,
) -> Option<()> {
    let answer = service_fn(move |request| {
        let service = service.clone();
        async move { Ok::<_, Infallible>(routes::answer(service, request).await) }
    });
    let connection = http2::Builder::new(TokioExecutor::new());
    connection.serve_connection(TokioIo::new(stream), answer).await.ok()
}
