//! `wasi:http` and the `network` interface, which lead to the egress gate.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::HeaderName;
use http::header::HOST;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use wardian_egress::{Caller, Error, Fate, Gate, Holder, Identity, Options, Response, Trust};
use wardian_grants::{Actor, Refusal};
use wardian_provider::Problem;
use wasmtime::Result;
use wasmtime_wasi::runtime::in_tokio;
use wasmtime_wasi_http::{
    DEFAULT_FORBIDDEN_HEADERS, Error as Code, ForbiddenHeaderFilter, RequestOptions, WasiBody,
    WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

use crate::imports::REFUSED;
use crate::session::{Phase, Session, Stop};
use crate::wasi::Wasi;
use crate::wit::host::{Failure, FailureKind};
use crate::wit::network;
use crate::{exec, text};

/// How many requests of one call are under way at a time. The rest wait their turn.
const LANES: usize = 4;
const BODY_CHUNK_BYTES: usize = 32 << 10;
const BODY_CHUNKS: usize = 7;
const ENDED: &str = "The call that made the request has ended.";

type Pending<T> = Box<dyn Future<Output = Result<T, Code>> + Send>;

/// One call's use of the network. No request outlives the call.
pub struct Network {
    line: Result<Arc<Line>, Refusal>,
    prepared: Options,
    outcome: Arc<Mutex<Failures>>,
}

/// What a call's requests share.
struct Line {
    gate: Arc<Gate>,
    caller: Arc<Caller>,
    lanes: Semaphore,
    /// Bytes of responses that the guest may leave unread.
    room: Arc<Semaphore>,
    ended: CancellationToken,
}

#[derive(Default)]
struct Failures {
    refusal: Option<Refusal>,
    /// Why the last request failed, until the guest asks.
    last: Option<String>,
}

/// What is left to tell when a call ends.
#[derive(Default)]
pub struct Aftermath {
    pub refusal: Option<Refusal>,
    /// A failure for which the guest has only had an error code.
    pub unexplained: Option<Problem>,
    /// A request that may have changed something was never answered.
    pub in_doubt: bool,
}

impl Network {
    fn new(session: &Session) -> Self {
        Self { line: Line::new(session), prepared: Options::default(), outcome: Arc::default() }
    }

    pub fn finish(self) -> Aftermath {
        let Failures { refusal, last } = std::mem::take(&mut *self.outcome.lock());
        let in_doubt = self.line.is_ok_and(|line| {
            line.ended.cancel();
            line.caller.doubts.close()
        });
        let unexplained = last.filter(|message| message != REFUSED);
        let unexplained = unexplained.map(|message| Problem::error("Request failed", message));
        Aftermath { refusal, unexplained, in_doubt }
    }
}

impl Failures {
    /// Keeps an error, and gives the code that tells a guest whether the request was sent.
    fn note(&mut self, error: Error) -> Code {
        let (code, message) = match error {
            Error::Refused(refusal) => {
                self.refusal.get_or_insert(refusal);
                (Code::HttpRequestDenied, REFUSED.into())
            }
            Error::Failed(Fate::Unsendable, message) => (Code::ConfigurationError, message),
            Error::Failed(Fate::Unreachable, message) => (Code::ConnectionRefused, message),
            Error::Failed(Fate::Broken, message) => (Code::ConnectionTerminated, message),
            Error::Failed(Fate::Abandoned, message) => (Code::HttpResponseIncomplete, message),
        };
        self.last = Some(text::clean(&message));
        code
    }
}

impl Line {
    fn new(session: &Session) -> Result<Arc<Self>, Refusal> {
        let (_, actor) = session.authority(Phase::Plan, &|| "use the network".into())?;
        let holder = match actor {
            Actor::Provider { requested, .. } => Holder::Provider { requested: requested.clone() },
            Actor::Module(origin) => Holder::Module(origin.clone()),
            Actor::Stock { .. } => {
                return Err(Refusal::new(actor, "use the network", "it is not a component"));
            }
        };
        let (principal, stop) = (&session.principal, session.stop.clone());
        let Some((provider, rights)) = principal.holder.clone() else {
            return Err(Refusal::new(principal, "use the network", "it has no rights"));
        };
        let limits = principal.limits;
        let caller = Caller {
            rights,
            provider,
            holder,
            limits,
            is_planning: session.call.phase < Phase::Apply,
            stop: stop.token(),
            commands: Box::new(move |command| run_helper(command, limits.request, &stop)),
            doubts: Default::default(),
        };
        Ok(Arc::new(Self {
            gate: principal.gate.clone(),
            caller: caller.into(),
            lanes: Semaphore::new(LANES),
            room: Semaphore::new(limits.memory).into(),
            ended: CancellationToken::new(),
        }))
    }

    async fn send(
        &self,
        request: http::Request<WasiBody>,
        options: Options,
    ) -> Result<Response, Error> {
        let _lane = self.lanes.acquire().await;
        let (caller, (head, body)) = (&self.caller, request.into_parts());
        let body = Limited::new(body, caller.limits.answer).collect().await.map_err(|error| {
            let limit = format!("size limit of {} MB", caller.limits.answer >> 20);
            Error::unsent(match error.is::<LengthLimitError>() {
                true => caller.past_limit("A request", &limit, "answer_mb"),
                false => "The provider did not finish the body of its request.".into(),
            })
        })?;
        let request = http::Request::from_parts(head, body.to_bytes());
        let (head, body) = self.gate.send(caller, request, &options).await?.into_parts();
        let length = u32::try_from(body.len()).unwrap_or(u32::MAX);
        let room = self.room.clone().try_acquire_many_owned(length).map_err(|_| {
            let limit = format!("memory limit of {} MB", caller.limits.memory >> 20);
            let message = caller.past_limit("The size of unread responses", &limit, "memory_mb");
            Error::Failed(Fate::Abandoned, message)
        })?;
        Ok(Response::from_parts(head, Bytes::from_owner(Unread { body, _room: room })))
    }
}

struct Unread {
    body: Bytes,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

/// What a credential helper says on its standard error goes to the user, and not to the guest.
fn run_helper(mut command: Command, allowed: Duration, stop: &Stop) -> Result<Vec<u8>, Error> {
    const MAX_OUTPUT_BYTES: usize = 1 << 20;
    let program = format!("The credential helper {:?}", command.get_program());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::inherit());
    match exec::run_to_end(&mut command, Vec::new(), MAX_OUTPUT_BYTES, allowed, stop) {
        Ok(output) if output.exit_code == Some(0) => Ok(output.stdout),
        Ok(_) => Err(Error::unsent(format!("{program} failed."))),
        Err(error) => Err(Error::unsent(format!("{program} could not be run: {error}."))),
    }
}

impl WasiHttpHooks for Network {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        standard: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let mut options = std::mem::take(&mut self.prepared);
        options.timeout = options.timeout.or(standard.and_then(|it| it.first_byte_timeout));
        let (line, outcome) = (self.line.clone(), self.outcome.clone());
        outcome.lock().last = None;
        Box::new(async move {
            let send = async {
                let line = line?;
                let sent = line.ended.run_until_cancelled(line.send(request, options)).await;
                sent.unwrap_or_else(|| Err(Error::Failed(Fate::Abandoned, ENDED.into())))
            };
            let response = send.await.map_err(|error| outcome.lock().note(error))?;
            let response = response.map(|body| Full::new(body).map_err(Code::from).boxed_unsync());
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }

    /// `Host` gets as far as the gate, which says what is wrong with a forged one.
    fn forbidden_header_filter(&mut self) -> ForbiddenHeaderFilter {
        Arc::new(|name: &HeaderName| name != HOST && DEFAULT_FORBIDDEN_HEADERS.contains(name))
    }

    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_buffer_chunks(&mut self) -> usize {
        BODY_CHUNKS
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK_BYTES
    }
}

impl Session {
    /// The call's network, which is made when it is first needed.
    fn network(&mut self) -> (&mut Network, &mut Option<Box<Wasi>>) {
        let network = self.call.network.take().unwrap_or_else(|| Network::new(self).into());
        (self.call.network.insert(network), &mut self.wasi)
    }

    fn on_line<T>(&mut self, ask: impl FnOnce(&Line) -> Result<T, Error>) -> Result<T, Failure> {
        let line = self.network().0.line.clone().map_err(Error::from);
        line.and_then(|line| ask(&line)).map_err(|error| match error {
            Error::Refused(refusal) => self.refuse(refusal),
            Error::Failed(_, message) => Failure { kind: FailureKind::Other, message },
        })
    }
}

impl WasiHttpView for Session {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let (hooks, wasi) = self.network();
        let Wasi { table, http: ctx, .. } = &mut **wasi.get_or_insert_default();
        WasiHttpCtxView { hooks, table, ctx }
    }
}

impl network::Host for Session {
    fn prepare(&mut self, options: network::Options) -> Result<()> {
        let trust = options.tls.map(|tls| {
            let pem = |text: Option<String>| text.unwrap_or_default().into_bytes();
            let shows_one = tls.client_cert_pem.is_some() || tls.client_key_pem.is_some();
            let identity = shows_one.then(|| Identity {
                cert_pem: pem(tls.client_cert_pem),
                key_pem: pem(tls.client_key_pem),
            });
            let ca_pem = tls.ca_pem.map(String::into_bytes);
            Trust { ca_pem, insecure: tls.insecure, server_name: None, identity }
        });
        let timeout = options.timeout_nanoseconds.map(Duration::from_nanos);
        self.network().0.prepared = Options { trust, timeout, retries: options.retries };
        Ok(())
    }

    fn last_failure(&mut self) -> Result<Option<String>> {
        Ok(self.network().0.outcome.lock().last.take())
    }

    fn endpoint(&mut self, name: String) -> Result<Result<String, Failure>> {
        Ok(self.on_line(|line| line.gate.endpoint(&line.caller, &name)))
    }

    fn certificates(&mut self, url: String, verify: bool) -> Result<Result<Vec<Vec<u8>>, Failure>> {
        Ok(self.on_line(|line| in_tokio(wardian_egress::certificates(&line.caller, &url, verify))))
    }
}
