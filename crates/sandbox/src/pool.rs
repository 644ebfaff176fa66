//! Instances of one component, reused from call to call and dropped when they trap.

use std::sync::Arc;

use parking_lot::Mutex;
use wardian_addr::Origin;
use wardian_provider::{Answer, Problem, Severity};
use wardian_value::PathError;
use wasmtime::Trap;
use wasmtime::component::ResourceTableError;

use crate::imports::REFUSED;
use crate::runtime::STACK_BYTES;
use crate::session::{Call, Exceeded, Phase, Principal, Session, Stop};
use crate::wit::lifecycle::Guest;
use crate::wit::values::Value as Wire;
use crate::{text, wit};

pub type Store = wasmtime::Store<Session>;

struct Instance {
    store: Store,
    exports: wit::Provider,
}

pub struct Pool {
    component: wit::ProviderPre<Session>,
    pub principal: Arc<Principal>,
    pub stop: Arc<Stop>,
    /// What each new instance is configured with, if anything.
    config: Option<Wire>,
    #[expect(clippy::vec_box, reason = "an instance is large, and moves twice for every call")]
    idle: Mutex<Vec<Box<Instance>>>,
}

/// How a call ended.
pub struct Outcome<T> {
    /// Absent if the guest did not return.
    pub returned: Option<T>,
    pub problems: Vec<Problem>,
    /// The guest began the call and did not finish it.
    pub trapped: bool,
    /// A request that may have changed something was never answered.
    pub in_doubt: bool,
}

impl Pool {
    pub fn new(component: wit::ProviderPre<Session>, principal: Arc<Principal>) -> Self {
        Self { component, principal, stop: Arc::default(), config: None, idle: Mutex::default() }
    }

    /// A pool of configured instances. Making its first shows whether the configuration is good.
    pub fn configured(&self, config: Wire) -> Answer<Self> {
        let mut pool = Self::new(self.component.clone(), self.principal.clone());
        pool.config = Some(config);
        let Answer { value: instance, problems } = pool.instantiate();
        let works = instance.is_some();
        pool.idle.lock().extend(instance);
        Answer { value: works.then_some(pool), problems }
    }

    /// Makes one call. `failed` says whether what the guest returned is a failure.
    pub fn call<T>(
        &self,
        phase: Phase,
        origin: Option<&Origin>,
        call: impl FnOnce(&Guest, &mut Store) -> wasmtime::Result<T>,
        failed: impl FnOnce(&T) -> bool,
    ) -> Outcome<T> {
        let idle = self.idle.lock().pop();
        let mut instance = match idle.map_or_else(|| self.instantiate(), Answer::ok) {
            Answer { value: Some(instance), .. } => instance,
            Answer { problems, .. } => {
                return Outcome { returned: None, problems, trapped: false, in_doubt: false };
            }
        };
        let Instance { store, exports } = &mut *instance;
        let guest = exports.wardian_provider_lifecycle();
        let outcome = self.run(store, phase, origin, |store| call(guest, store), failed);
        if !outcome.trapped {
            self.idle.lock().push(instance);
        }
        outcome
    }

    /// Makes a call that gives a result, and converts that.
    pub fn ask<W, T>(
        &self,
        phase: Phase,
        origin: Option<&Origin>,
        call: impl FnOnce(&Guest, &mut Store) -> wasmtime::Result<Result<W, ()>>,
        convert: impl FnOnce(W) -> Result<T, PathError>,
    ) -> Answer<T> {
        let Outcome { returned, mut problems, .. } = self.call(phase, origin, call, Result::is_err);
        let answer = returned.and_then(Result::ok).filter(|_| !has_error(&problems));
        let value = answer.and_then(|answer| {
            convert(answer).map_err(|error| problems.push(self.malformed(&error))).ok()
        });
        Answer { value, problems }
    }

    /// Makes a call that gives nothing but problems.
    pub fn check(
        &self,
        phase: Phase,
        origin: Option<&Origin>,
        call: impl FnOnce(&Guest, &mut Store) -> wasmtime::Result<()>,
    ) -> Vec<Problem> {
        self.call(phase, origin, call, |()| false).problems
    }

    pub fn malformed(&self, error: &PathError) -> Problem {
        let (who, reason) = (&self.principal, text::clean(&error.to_string()));
        let detail = format!("{who} gave a malformed value: {reason}. {REPORT_IT}");
        Problem::error("Provider gave an invalid answer", detail)
    }

    fn instantiate(&self) -> Answer<Box<Instance>> {
        let session = Session::new(self.principal.clone(), self.stop.clone());
        let mut store = Store::new(self.component.engine(), session);
        store.limiter(|session| session);
        store.set_hostcall_fuel(self.principal.limits.answer);
        store.epoch_deadline_callback(|mut store| store.data_mut().check_cpu());

        let start = |store: &mut Store| {
            let exports = self.component.instantiate(&mut *store)?;
            if let Some(config) = &self.config {
                let call = &mut store.data_mut().call;
                (call.phase, call.network) = (Phase::Plan, None);
                exports.wardian_provider_lifecycle().call_configure(store, config)?;
            }
            Ok(exports)
        };
        let Outcome { returned, problems, .. } =
            self.run(&mut store, Phase::Start, None, start, |_| false);
        let exports = returned.filter(|_| !has_error(&problems));
        Answer { value: exports.map(|exports| Box::new(Instance { store, exports })), problems }
    }

    fn run<T>(
        &self,
        store: &mut Store,
        phase: Phase,
        origin: Option<&Origin>,
        call: impl FnOnce(&mut Store) -> wasmtime::Result<T>,
        failed: impl FnOnce(&T) -> bool,
    ) -> Outcome<T> {
        store.data_mut().begin(phase, origin);
        store.set_epoch_deadline(1);
        let result = call(store);
        let Call { mut problems, refusal, last_words, network, .. } =
            std::mem::take(&mut store.data_mut().call);
        let aftermath = network.map(|network| network.finish()).unwrap_or_default();
        let returned = result.map_err(|error| problems.push(self.trapped(&error, last_words))).ok();
        let failed = has_error(&problems) || returned.as_ref().is_none_or(failed);

        problems.extend(aftermath.unexplained.filter(|_| failed));
        if let Some(refusal) = refusal.or(aftermath.refusal) {
            // The refusal says more than a guest that merely passes it on.
            problems.retain(|problem| !(problem.is_error() && problem.detail == REFUSED));
            let severity = if failed { Severity::Error } else { Severity::Warning };
            problems.insert(
                0,
                Problem { severity, ..Problem::error("Refused by the sandbox", refusal) },
            );
        }
        if failed && !has_error(&problems) {
            let detail = format!("{} failed without saying why. {REPORT_IT}", self.principal);
            problems.push(Problem::error("Provider failed", detail));
        }
        Outcome { trapped: returned.is_none(), in_doubt: aftermath.in_doubt, returned, problems }
    }

    fn trapped(&self, error: &wasmtime::Error, last_words: Option<String>) -> Problem {
        let (who, cause) = (&self.principal, error.root_cause().to_string());
        // Wasmtime has no public type for this error.
        let is_too_large = cause.contains("fuel allocated for hostcalls");
        let exceeded = error.downcast_ref().copied().or(is_too_large.then_some(Exceeded::Answer));
        let is_full = matches!(error.downcast_ref(), Some(ResourceTableError::Full));
        let exceeded = exceeded.or(is_full.then_some(Exceeded::Handles));
        let limit = exceeded.map(|exceeded| exceeded.explain(who)).or_else(|| {
            let overflowed = matches!(error.downcast_ref(), Some(Trap::StackOverflow));
            overflowed.then(|| format!("went past its stack limit of {} kB.", STACK_BYTES >> 10))
        });
        if let Some(limit) = limit {
            return Problem::error("Provider exceeded a limit", format!("{who} {limit}"));
        }
        let cause = text::clean(&last_words.unwrap_or(cause)).replace('\n', " ");
        Problem::error("Provider crashed", format!("{who} crashed: {cause}. {REPORT_IT}"))
    }
}

impl Drop for Pool {
    /// Unmapping many instances takes milliseconds, which saving the state need not wait for.
    fn drop(&mut self) {
        const FEW: usize = 16;
        if self.idle.get_mut().len() > FEW {
            let instances = std::mem::take(self.idle.get_mut());
            // Without a thread, they are dropped here.
            let _ = std::thread::Builder::new().spawn(move || drop(instances));
        }
    }
}

const REPORT_IT: &str = "This is a bug in the provider. Report it to its authors.";

fn has_error(problems: &[Problem]) -> bool {
    problems.iter().any(Problem::is_error)
}
