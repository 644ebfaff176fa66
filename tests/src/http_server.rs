//! An HTTP/1.1 server on loopback, whose answers a test decides.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(it, _)| it == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    fn read(stream: &mut impl BufRead) -> Option<Self> {
        let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let (method, rest) = first.split_once(' ')?;
        let headers = lines.filter_map(|line| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()))
        });
        let (method, target) = (method.into(), rest.split(' ').next()?.into());
        let mut request = Self { method, target, headers: headers.collect(), body: Vec::new() };
        request.body.resize(request.header("content-length").unwrap_or("0").parse().ok()?, 0);
        stream.read_exact(&mut request.body).ok()?;
        let mut has_more = request.header("transfer-encoding") == Some("chunked");
        while has_more {
            let size = usize::from_str_radix(&stream.lines().next()?.ok()?, 16).ok()?;
            let mut chunk = vec![0; size + "\r\n".len()];
            stream.read_exact(&mut chunk).ok()?;
            request.body.extend(&chunk[..size]);
            has_more = size > 0;
        }
        Some(request)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
    manner: Manner,
}

#[derive(Clone, Copy, Debug, Default)]
enum Manner {
    #[default]
    Whole,
    HangUp,
    Never,
    Endless,
}

impl Reply {
    pub fn new(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    /// Closes the connection without a word.
    pub fn hang_up() -> Self {
        Self { manner: Manner::HangUp, ..Self::default() }
    }

    /// Says nothing until the client gives up.
    pub fn never() -> Self {
        Self { manner: Manner::Never, ..Self::default() }
    }

    /// A body that goes on until the client gives up.
    pub fn endless() -> Self {
        Self { manner: Manner::Endless, ..Self::default() }
    }

    pub fn header(mut self, name: &str, value: impl AsRef<str>) -> Self {
        self.headers += &format!("{name}: {}\r\n", value.as_ref());
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Fails if the connection is of no more use.
    fn send(&self, stream: &mut (impl Read + Write), with_body: bool) -> io::Result<()> {
        let Self { status, headers, body, manner } = self;
        match manner {
            Manner::Whole => {
                let length = format!("content-length: {}\r\n", body.len());
                let length = if *status == 204 { "" } else { &length };
                let head = format!("HTTP/1.1 {status} \r\n{headers}{length}\r\n");
                stream
                    .write_all(&[head.as_bytes(), if with_body { body } else { &[] }].concat())?;
                return stream.flush();
            }
            Manner::HangUp => 0,
            Manner::Never => io::copy(stream, &mut io::sink())?,
            Manner::Endless => {
                io::copy(&mut b"HTTP/1.1 200 \r\n\r\n".chain(io::repeat(b'x')), stream)?
            }
        };
        Err(io::ErrorKind::ConnectionAborted.into())
    }
}

/// A certificate authority that exists for one test.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Default for Authority {
    fn default() -> Self {
        Self::new()
    }
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate for loopback, and its key, as PEM. It suits a server or a client.
    pub fn issue(&self) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["127.0.0.1".into(), "localhost".into()]).unwrap();
        (params.signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem())
    }

    fn server_config(&self, clients: ClientAuth) -> ServerConfig {
        #[allow(deprecated, reason = "the alternative, aws-lc, is a far larger C build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let verifier = match clients {
            ClientAuth::None => WebPkiClientVerifier::no_client_auth(),
            ClientAuth::Required => {
                (WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()))
                    .build()
                    .unwrap()
            }
        };
        let (certificate, key) = self.issue();
        let chain = vec![PemObject::from_pem_slice(certificate.as_bytes()).unwrap()];
        (ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions())
            .unwrap()
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap())
            .unwrap()
    }
}

/// Whether a client must show a certificate from the server's authority.
#[derive(Clone, Copy, Debug)]
pub enum ClientAuth {
    None,
    Required,
}

/// Each connection has its own thread, so a handler may sleep. It stops listening on drop.
pub struct HttpServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

type Handler = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

struct Shared {
    handler: Handler,
    tls: Option<Arc<ServerConfig>>,
    requests: Mutex<Vec<Request>>,
    connections: AtomicUsize,
    stopped: AtomicBool,
}

impl HttpServer {
    pub fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(None, Box::new(handler))
    }

    pub fn start_tls(
        authority: &Authority,
        clients: ClientAuth,
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::listen(Some(authority.server_config(clients).into()), Box::new(handler))
    }

    fn listen(tls: Option<Arc<ServerConfig>>, handler: Handler) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (requests, connections, stopped) = Default::default();
        let shared = Arc::new(Shared { handler, tls, requests, connections, stopped });
        let server = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            let incoming = listener.incoming().flatten();
            for stream in incoming.take_while(|_| !shared.stopped.load(Ordering::SeqCst)) {
                shared.connections.fetch_add(1, Ordering::SeqCst);
                let shared = shared.clone();
                thread::spawn(move || shared.accept(stream));
            }
        });
        server
    }

    /// Such as `http://127.0.0.1:4711`.
    pub fn url(&self) -> String {
        let scheme = if self.shared.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.address)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Every request so far, answered or not.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::SeqCst)
    }

    /// Returns once all that was sent by clients which have since gone has been handled.
    pub fn settle(&self) {
        // Connections are accepted in order, so this one is the last.
        let mut last = TcpStream::connect(self.address).unwrap();
        last.shutdown(Shutdown::Write).unwrap();
        last.read_to_end(&mut Vec::new()).unwrap();
        // Each connection has a reference, as do this value and the listening thread.
        while Arc::strong_count(&self.shared) > 2 {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the listening thread.
        drop(TcpStream::connect(self.address));
    }
}

impl Shared {
    fn accept(&self, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let Some(config) = self.tls.clone() else { return self.serve(stream) };
        self.serve(StreamOwned::new(ServerConnection::new(config).unwrap(), stream))
    }

    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        while let Some(request) = Request::read(&mut stream) {
            self.requests.lock().unwrap().push(request.clone());
            (self.handler)(&request).send(stream.get_mut(), request.method != "HEAD")?;
        }
        Ok(())
    }
}
