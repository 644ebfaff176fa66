//! gRPC over a provider's socket, for callers that block.

use std::io;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use http::uri::PathAndQuery;
use prost::Message;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};
use tonic_prost::ProstCodec;
use wardian_wire::proto::{Empty, StdioData};
use wardian_wire::{MAX_MESSAGE_BYTES, STDIO_PATH};

/// Large enough that a schema arrives without waiting for acknowledgements.
const WINDOW_BYTES: u32 = 16 << 20;

pub struct Connection {
    client: Grpc<Channel>,
    /// It has no thread of its own. Whichever caller is waiting does the work of all.
    runtime: Runtime,
}

impl Connection {
    pub fn open(socket: &Path) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let endpoint = Endpoint::from_static("http://localhost")
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES);
        // Tonic would dial again after a failure, wherever the path leads by then.
        let mut stream = Some(std::os::unix::net::UnixStream::connect(socket)?);
        let once = tower::service_fn(move |_| {
            let stream = stream.take();
            async {
                let stream = stream.ok_or(io::ErrorKind::NotConnected)?;
                stream.set_nonblocking(true)?;
                tokio::net::UnixStream::from_std(stream).map(hyper_util::rt::TokioIo::new)
            }
        });
        let channel = runtime.block_on(endpoint.connect_with_connector(once));
        let client = Grpc::new(channel.map_err(io::Error::other)?)
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        Ok(Self { client, runtime })
    }

    /// Asks `keep_waiting` every second that there is no answer, and gives `None` if it says no.
    pub fn call<R: Message + Default + 'static>(
        &self,
        path: &'static str,
        request: impl Message + 'static,
        mut keep_waiting: impl FnMut() -> bool,
    ) -> Option<Result<R, Status>> {
        let mut call = pin!(unary(self.client.clone(), path, request));
        self.runtime.block_on(async {
            loop {
                let answer = timeout(Duration::from_secs(1), &mut call).await.ok();
                if answer.is_some() || !keep_waiting() {
                    return answer;
                }
            }
        })
    }

    /// Sends a request beside the calls that are running, and ignores the answer.
    pub fn tell(&self, path: &'static str) {
        self.runtime.spawn(unary::<Empty>(self.client.clone(), path, Empty {}));
    }

    /// A Go provider's standard streams end in pipes that it offers here. It stalls when one is full.
    pub fn follow_output(&self, mut sink: impl FnMut(&[u8]) + Send + 'static) {
        let mut client = self.client.clone();
        self.runtime.spawn(async move {
            client.ready().await.ok()?;
            let (path, codec) = (PathAndQuery::from_static(STDIO_PATH), ProstCodec::default());
            let response = client.server_streaming(Request::new(Empty {}), path, codec).await;
            let mut chunks = response.ok()?.into_inner();
            while let Ok(Some(StdioData { data })) = chunks.message().await {
                sink(&data);
            }
            Some(())
        });
    }
}

async fn unary<R: Message + Default + 'static>(
    mut client: Grpc<Channel>,
    path: &'static str,
    request: impl Message + 'static,
) -> Result<R, Status> {
    client.ready().await.map_err(|error| Status::from_error(error.into()))?;
    let path = PathAndQuery::from_static(path);
    Ok(client.unary(Request::new(request), path, ProstCodec::default()).await?.into_inner())
}
