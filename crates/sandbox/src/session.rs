//! The host's side of one instance: who it is, what the current call may do, and what it has used.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::time::{ClockId, clock_gettime};
use tokio_util::sync::CancellationToken;
use wardian_addr::{Origin, ProviderAddr};
use wardian_egress::Gate;
use wardian_grants::{Act, Actor, Capabilities, Limits, Refusal, Rights};
use wardian_provider::Problem;
use wasmtime::{ResourceLimiter, UpdateDeadline};

use crate::http::Network;
use crate::wasi::{MAX_HANDLES, Wasi};

/// What a table's element costs the host.
const TABLE_ELEMENT_BYTES: usize = 16;
const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Makes a flood of empty messages count.
const MESSAGE_OVERHEAD: usize = 256;
const MAX_PROBLEMS: usize = 100;

/// Who a component is, which decides what it may do.
pub struct Principal {
    /// Absent for a component that is only being described.
    pub holder: Option<(ProviderAddr, Arc<Rights>)>,
    is_builtin: bool,
    /// Set once the component has described itself.
    pub requested: OnceLock<Capabilities>,
    pub limits: Limits,
    pub gate: Arc<Gate>,
}

impl Principal {
    pub fn anonymous() -> Self {
        Self {
            holder: None,
            is_builtin: false,
            requested: OnceLock::new(),
            limits: Limits::default(),
            gate: Arc::default(),
        }
    }

    pub fn third_party(address: &ProviderAddr, rights: &Arc<Rights>) -> Self {
        let limits = rights.settings().limits(address);
        Self { holder: Some((address.clone(), rights.clone())), limits, ..Self::anonymous() }
    }

    pub fn builtin(address: &ProviderAddr, rights: &Arc<Rights>) -> Self {
        Self { is_builtin: true, ..Self::third_party(address, rights) }
    }

    /// How to raise a limit, as a sentence to append.
    pub fn advice(&self, setting: &str) -> String {
        self.holder.as_ref().map_or_else(String::new, |(address, _)| {
            format!(
                " If it needs more, raise `{setting}` under [providers.\"{address}\".limits] in \
                 wardian.toml."
            )
        })
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.holder {
            Some((address, _)) => write!(f, "Provider {address}"),
            None => f.write_str("The file"),
        }
    }
}

/// How much a call may do. Each allows what the ones before it do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Starting and describing: nothing.
    #[default]
    Start,
    /// Validation and functions: reading files.
    Evaluate,
    /// Anything else that a plan does: commands too.
    Plan,
    /// Create, update and delete: writing files too.
    Apply,
}

/// A limit that a guest has gone past. It ends the call and the instance.
#[derive(Clone, Copy, Debug)]
pub enum Exceeded {
    Memory,
    Cpu,
    Wait,
    Answer,
    Messages,
    Handles,
}

impl Exceeded {
    /// A sentence that continues the provider's name.
    pub fn explain(self, principal: &Principal) -> String {
        let Limits { memory, answer, cpu, wait, .. } = principal.limits;
        let (limit, setting) = match self {
            Self::Memory => (format!("memory limit of {} MB", memory >> 20), "memory_mb"),
            Self::Cpu => (format!("CPU time limit of {cpu:?}"), "cpu_seconds"),
            Self::Wait => (format!("waiting time limit of {wait:?}"), "wait_seconds"),
            Self::Answer => (format!("answer size limit of {} MB", answer >> 20), "answer_mb"),
            Self::Handles => return format!("went past the limit of {MAX_HANDLES} open handles."),
            Self::Messages => {
                let megabytes = MAX_MESSAGE_BYTES >> 20;
                return format!("went past the limit of {megabytes} MB of logs and messages.");
            }
        };
        format!("went past its {limit}.{}", principal.advice(setting))
    }
}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "limit exceeded: {self:?}")
    }
}

impl std::error::Error for Exceeded {}

/// Set once, when the user interrupts the run.
#[derive(Default)]
pub struct Stop {
    stopped: Mutex<bool>,
    changed: Condvar,
    token: CancellationToken,
}

impl Stop {
    pub fn set(&self) {
        *self.stopped.lock() = true;
        self.changed.notify_all();
        self.token.cancel();
    }

    /// The same signal, for futures.
    pub fn token(&self) -> CancellationToken {
        self.token.clone()
    }

    pub fn is_set(&self) -> bool {
        *self.stopped.lock()
    }

    /// Sleeps until the time is up or the run stops, and says whether it stopped.
    pub fn sleep(&self, duration: Duration) -> bool {
        let mut stopped = self.stopped.lock();
        self.changed.wait_while_for(&mut stopped, |stopped| !*stopped, duration);
        *stopped
    }
}

/// What one call has done so far.
#[derive(Default)]
pub struct Call {
    pub phase: Phase,
    pub problems: Vec<Problem>,
    /// The first thing that the sandbox refused.
    pub refusal: Option<Refusal>,
    /// The last error that the guest logged, which is a panic's message if it then traps.
    pub last_words: Option<String>,
    pub network: Option<Box<Network>>,
    message_bytes: usize,
    waited: Duration,
    /// The thread's CPU time at the first tick. Most calls end before one, and so never ask.
    cpu_start: Option<Duration>,
}

pub struct Session {
    pub principal: Arc<Principal>,
    pub stop: Arc<Stop>,
    pub call: Call,
    pub wasi: Option<Box<Wasi>>,
    origin: Option<Origin>,
    memory: usize,
}

impl Session {
    pub fn new(principal: Arc<Principal>, stop: Arc<Stop>) -> Self {
        Self { principal, stop, call: Call::default(), wasi: None, origin: None, memory: 0 }
    }

    pub fn begin(&mut self, phase: Phase, origin: Option<&Origin>) {
        self.call = Call { phase, ..Call::default() };
        if self.origin.as_ref() != origin {
            self.origin = origin.cloned();
        }
    }

    /// Whose rights decide `act`, provided that the call has reached the phase that it needs.
    pub fn authority(
        &self,
        needs: Phase,
        act: &dyn Fn() -> String,
    ) -> Result<(&Rights, Actor<'_>), Refusal> {
        let principal = &*self.principal;
        let refuse = |rule| Refusal::new(principal, &act(), rule);
        let too_early = "it has no access to anything while it starts";
        let (Some((address, rights)), Some(requested)) =
            (&principal.holder, principal.requested.get())
        else {
            return Err(refuse(too_early));
        };
        match (needs, &self.origin) {
            _ if self.call.phase == Phase::Start => Err(refuse(too_early)),
            (Phase::Apply, _) if self.call.phase < needs => {
                Err(refuse("nothing may be written outside apply"))
            }
            _ if self.call.phase < needs => Err(refuse("validation and functions may only read")),
            _ if !principal.is_builtin => Ok((rights, Actor::Provider { address, requested })),
            (_, Some(origin)) => Ok((rights, Actor::Module(origin))),
            (_, None) => Err(refuse(too_early)),
        }
    }

    /// Puts an act to [`authority`](Self::authority) and then to `check`, and records the outcome.
    pub fn decide<T>(
        &self,
        needs: Phase,
        act: Act<'_>,
        check: impl FnOnce(&Rights, Actor<'_>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let authority = self.authority(needs, &|| act.to_string());
        let decision = authority.and_then(|(rights, actor)| check(rights, actor));
        let Some((address, rights)) = &self.principal.holder else { return decision };
        let actor = match &self.origin {
            Some(origin) if self.principal.is_builtin => Actor::Module(origin),
            _ => Actor::Provider { address, requested: Capabilities::NONE },
        };
        rights.recorded(actor, act, decision)
    }

    /// Counts a log line or a problem.
    pub fn count_message(&mut self, bytes: usize) -> Result<(), Exceeded> {
        self.call.message_bytes += bytes + MESSAGE_OVERHEAD;
        if self.call.message_bytes > MAX_MESSAGE_BYTES { Err(Exceeded::Messages) } else { Ok(()) }
    }

    /// Whether to keep a problem. The first error always is, so that the call still fails.
    pub fn has_room_for(&self, is_error: bool) -> bool {
        let problems = &self.call.problems;
        problems.len() < MAX_PROBLEMS || (is_error && !problems.iter().any(Problem::is_error))
    }

    /// Runs something that blocks for no longer than the time that it is given.
    pub fn wait<T>(&mut self, block: impl FnOnce(&mut Self, Duration) -> T) -> Result<T, Exceeded> {
        let (limit, start) = (self.principal.limits.wait, Instant::now());
        let result = block(self, limit.saturating_sub(self.call.waited));
        self.call.waited += start.elapsed();
        if self.call.waited >= limit { Err(Exceeded::Wait) } else { Ok(result) }
    }

    /// Runs on every tick of the engine's clock while the guest computes.
    pub fn check_cpu(&mut self) -> wasmtime::Result<UpdateDeadline> {
        let now = Duration::try_from(clock_gettime(ClockId::ThreadCPUTime))?;
        if now.saturating_sub(*self.call.cpu_start.get_or_insert(now)) > self.principal.limits.cpu {
            return Err(Exceeded::Cpu.into());
        }
        Ok(UpdateDeadline::Continue(1))
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(bytes);
        if self.memory > self.principal.limits.memory {
            Err(Exceeded::Memory.into())
        } else {
            Ok(true)
        }
    }
}

/// One budget covers all the memories and tables of an instance.
impl ResourceLimiter for Session {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from).saturating_mul(TABLE_ELEMENT_BYTES))
    }

    fn instances(&self) -> usize {
        200
    }

    fn tables(&self) -> usize {
        200
    }

    /// Each reserves gigabytes of address space.
    fn memories(&self) -> usize {
        8
    }
}
