//! One client's connection, from its first byte to its close. No step can wait for ever.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::http::StatusCode;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::io::Errno;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::front::Front;

/// The most that a request's line and headers take, and that a connection buffers.
const BUFFER_BYTES: usize = 64 * 1024;
/// How long a refused client may go on sending before it is cut off.
const LINGER: Duration = Duration::from_secs(10);
/// How often a write that waits is tried again.
const RETRY: Duration = Duration::from_secs(1);
/// The first byte of every TLS connection.
const TLS_HANDSHAKE: u8 = 0x16;

pub(super) struct Connection {
    pub(super) front: Arc<Front>,
    pub(super) peer: IpAddr,
    /// The longest that the client may keep the registry waiting.
    pub(super) patience: Duration,
    pub(super) stop: CancellationToken,
}

impl Connection {
    pub(super) async fn run(self, stream: TcpStream, tls: Option<TlsAcceptor>) -> io::Result<()> {
        // Without this, a small body can wait 40 ms behind its headers.
        stream.set_nodelay(true)?;
        let stream = Impatient { stream, patience: self.patience, stalled: None };
        match tls {
            None => self.serve(stream).await,
            // Boxed, so that plain connections do not carry room for its large state.
            Some(tls) => Box::pin(self.serve_tls(stream, tls)).await,
        }
    }

    async fn serve_tls(&self, stream: Impatient, tls: TlsAcceptor) -> io::Result<()> {
        let mut first = [TLS_HANDSHAKE];
        let peeked = timeout(self.patience, stream.stream.peek(&mut first));
        self.stop.run_until_cancelled(peeked).await.ok_or(io::ErrorKind::Interrupted)???;
        if first != [TLS_HANDSHAKE] {
            return self
                .refuse(stream, StatusCode::UPGRADE_REQUIRED, "this port needs HTTPS")
                .await;
        }
        self.serve(timeout(self.patience, tls.accept(stream)).await??).await
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let refused_a_body = &AtomicBool::new(false);
        let service = service_fn(|request: hyper::Request<Incoming>| async move {
            let has_body = !request.body().is_end_stream();
            let response = self.front.answer(request, self.peer).await;
            refused_a_body.store(has_body && !response.status().is_success(), Ordering::Relaxed);
            Ok::<_, Infallible>(response)
        });
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.patience)
            .max_buf_size(BUFFER_BYTES)
            // A client that stops sending halfway is still told what went wrong.
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service);
        let served = tokio::select! {
            biased;
            served = &mut connection => served,
            () = self.stop.cancelled() => {
                Pin::new(&mut connection).graceful_shutdown();
                (&mut connection).await
            }
        };
        let http1::Parts { io, read_buf, .. } = connection.into_parts();
        match served {
            Err(error) if error.is_timeout() && !read_buf.is_empty() => {
                let reason = "the request's headers came too slowly";
                self.refuse(io.into_inner(), StatusCode::REQUEST_TIMEOUT, reason).await
            }
            Err(error) if error.is_parse() => linger(io.into_inner()).await,
            _ if refused_a_body.load(Ordering::Relaxed) => linger(io.into_inner()).await,
            _ => Ok(()),
        }
    }

    /// Answers a client whose request never got as far as being one.
    async fn refuse(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        status: StatusCode,
        reason: &str,
    ) -> io::Result<()> {
        tracing::info!(client = %self.peer, status = status.as_u16(), "{reason}");
        let body = format!(r#"{{"errors":["{reason}"]}}"#);
        let answer = format!(
            "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: application/json\r\n\
             content-length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(answer.as_bytes()).await?;
        linger(stream).await
    }
}

/// Closing with input unread resets the connection, which can destroy the answer on its way.
async fn linger(stream: impl AsyncRead + AsyncWrite) -> io::Result<()> {
    let mut stream = pin!(stream);
    stream.shutdown().await?;
    timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await?.map(drop)
}

/// A socket whose writes fail once the client has taken nothing for too long.
struct Impatient {
    stream: TcpStream,
    patience: Duration,
    /// When a write first had to wait, and the time until it is tried again.
    stalled: Option<(Instant, Pin<Box<Sleep>>)>,
}

impl AsyncRead for Impatient {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, patience, stalled } = &mut *self;
        let written = Pin::new(&mut *stream).poll_write_vectored(context, slices);
        if written.is_ready() {
            *stalled = None;
            return written;
        }
        let (since, retry) =
            stalled.get_or_insert_with(|| (Instant::now(), Box::pin(sleep(RETRY))));
        loop {
            ready!(retry.as_mut().poll(context));
            // The kernel reports room only once a third of its buffer is free. That can be a
            // megabyte, so a client that reads slowly would look like one that has stopped.
            match rustix::io::writev(&*stream, slices) {
                Err(Errno::AGAIN) if since.elapsed() < *patience => retry.set(sleep(RETRY)),
                Err(Errno::AGAIN) => return Poll::Ready(Err(io::ErrorKind::TimedOut.into())),
                written => {
                    *stalled = None;
                    return Poll::Ready(Ok(written?));
                }
            }
        }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
