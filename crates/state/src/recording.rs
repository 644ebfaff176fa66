//! A session during an apply.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wardian_value::{Str, Value};

use crate::journal::{self, Journal, Position};
use crate::keeper::Keeper;
use crate::session::{InStore, new_id};
use crate::unfinished::{InFlight, by_address};
use crate::{CheckResult, Entry, Error, Recorder, Session, State, Unfinished, Unresolved};

pub const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(3);
/// Waiting this many times as long as a checkpoint took keeps their total cost linear.
const CHECKPOINT_SPACING: u32 = 8;

pub struct Recording<'a> {
    keeper: Arc<Keeper>,
    inner: Mutex<Inner<'a>>,
    /// When the last checkpoint ended, and how long it took.
    last_checkpoint: Mutex<(Instant, Duration)>,
}

struct Inner<'a> {
    session: &'a mut Session,
    /// Started by the first record, so that an apply with nothing to do writes nothing.
    journal: Option<Journal>,
    /// A result that a power cut would turn back into an operation in flight. Nothing waits for
    /// it: the next intent takes it to the disk, or else the next look at the checkpoints.
    unsynced: Option<Position>,
    /// Announced to a remote store, and not yet begun.
    intended: InFlight,
    /// Why the state can no longer be stored. From then on no operation may begin.
    failure: Option<String>,
}

impl Session {
    /// Refuses while an earlier create is unresolved.
    pub fn check_may_apply(&self) -> Result<(), Error> {
        let blocking: Vec<_> = self.unresolved().filter(|op| op.blocks_apply()).cloned().collect();
        match blocking.is_empty() {
            true => Ok(()),
            false => Err(Error::Unresolved(Unresolved::advice(&blocking, &self.state))),
        }
    }

    /// Whether an apply has to [announce](Recording::announce) what it will do.
    pub fn is_remote(&self) -> bool {
        self.keeper.is_remote
    }

    /// Begins an apply from `prior`: this state after a plan's moves, imports and refreshes.
    pub fn record(&mut self, prior: &State) -> Result<Recording<'_>, Error> {
        self.check_may_apply()?;
        if self.unsaved {
            self.flush()?;
        }
        // The plan was made knowing about the others, and does again whatever is still needed.
        self.unresolved.clear();
        self.run = new_id();
        if self.stored.serial.is_none() {
            self.ensure_lineage();
        }
        let steps = self.state.steps_to(prior);
        let keeper = self.keeper.clone();
        let mut inner = Inner {
            session: self,
            journal: None,
            unsynced: None,
            intended: InFlight::new(),
            failure: None,
        };
        if !steps.is_empty() {
            inner.journal = Some(inner.session.start_journal(&steps)?);
            steps.into_iter().for_each(|step| inner.take_step(step));
        }
        let last_checkpoint = Mutex::new((Instant::now(), Duration::ZERO));
        Ok(Recording { keeper, inner: Mutex::new(inner), last_checkpoint })
    }
}

impl Inner<'_> {
    fn record(&mut self, entries: Vec<Entry>) -> Result<Position, Error> {
        let written = self.journal().and_then(|journal| journal.append(&entries));
        for entry in entries {
            // The engine makes no call whose intent could not be recorded.
            if written.is_ok() || !matches!(entry, Entry::Intent { .. }) {
                self.take_step(entry);
            }
        }
        written
    }

    fn take_step(&mut self, entry: Entry) {
        if let Entry::Intent { addr, operation, .. } = &entry
            && self.intended.get(addr).is_some_and(|it| it.operation == *operation)
        {
            self.intended.remove(addr);
        }
        let Session { state, unresolved, unsaved, .. } = &mut *self.session;
        *unsaved |= journal::take_step(entry, state, unresolved);
    }

    fn journal(&mut self) -> Result<&mut Journal, Error> {
        Ok(match &mut self.journal {
            Some(journal) => journal,
            none => none.insert(self.session.start_journal(&[])?),
        })
    }

    fn covered(&self) -> usize {
        self.journal.as_ref().map_or(0, Journal::length)
    }

    fn settles_what_cannot_be_repeated(&self, entry: &Entry) -> bool {
        let Entry::Settled(addr) = entry else { return false };
        self.session.unresolved.get(addr).is_some_and(|op| !op.repeatable)
    }
}

impl Recorder for Recording<'_> {
    fn record(&self, entries: Vec<Entry>) -> io::Result<()> {
        let mut inner = self.inner.lock();
        if matches!(entries[..], [Entry::Intent { .. }]) {
            self.keeper.check_lock().map_err(io::Error::other)?;
            inner.failure.clone().map_or(Ok(()), |failure| Err(io::Error::other(failure)))?;
        }
        let is_intent =
            entries.iter().any(|it| matches!(it, Entry::Intent { repeatable: false, .. }));
        let is_result = entries.iter().any(|it| inner.settles_what_cannot_be_repeated(it));
        let position = inner.record(entries).map_err(io::Error::other)?;
        if is_intent {
            inner.unsynced = None;
            drop(inner);
            return position.sync();
        } else if is_result {
            inner.unsynced = Some(position);
        }
        Ok(())
    }
}

impl Recording<'_> {
    /// Stores the operations that are about to run, for a reader that will not have the journal.
    /// None may begin unless this succeeds.
    pub fn announce(&self, intended: Vec<Unresolved>) -> Result<(), Error> {
        if intended.is_empty() {
            return Ok(());
        }
        let mut inner = self.inner.lock();
        // With a journal, this machine can tell later which of them never began.
        inner.journal()?;
        inner.intended = by_address(intended);
        drop(inner);
        self.checkpoint()
    }

    /// Call this regularly. It stores the whole state now and then, for readers that do not have
    /// the journal. It fails at most once, after which no operation may begin.
    pub fn checkpoint_if_due(&self, interval: Duration) -> Result<(), Error> {
        let (ended, took) = *self.last_checkpoint.lock();
        let mut inner = self.inner.lock();
        if inner.failure.is_some() {
            return Ok(());
        }
        let is_due =
            inner.session.unsaved && ended.elapsed() >= interval.max(took * CHECKPOINT_SPACING);
        let unsynced = inner.unsynced.take();
        drop(inner);
        let result = (unsynced.map_or(Ok(()), Position::sync))
            .map_err(Error::io("write", &self.keeper.journal_path))
            .and_then(|()| if is_due { self.checkpoint() } else { self.keeper.check_lock() });
        result.inspect_err(|error| self.inner.lock().failure = Some(error.to_string()))
    }

    /// Holds up the apply only to copy the state's pointers, not to encode or send it.
    pub(crate) fn checkpoint(&self) -> Result<(), Error> {
        let (start, mut inner) = (Instant::now(), self.inner.lock());
        inner.session.advance();
        inner.session.unsaved = false;
        let Session { state, run, unresolved, .. } = &*inner.session;
        let note = Unfinished::new(run, inner.covered(), unresolved, &inner.intended);
        let mut state = state.clone();
        drop(inner);

        let (run, stored) = (note.run.clone(), InStore::of(Some(&state), Some(&note)));
        let result = self.keeper.write(&mut state, Some(note), &run);
        let mut inner = self.inner.lock();
        match result {
            Ok(()) => inner.session.stored = stored,
            // The write may have arrived even so, and its serial must not mean two things.
            Err(_) => inner.session.state.serial = state.serial.saturating_add(1),
        }
        // Whatever happens next, the last write takes the note out again.
        inner.session.outdated = true;
        inner.session.unsaved |= result.is_err();
        *self.last_checkpoint.lock() = (Instant::now(), start.elapsed());
        result
    }

    /// Stores the state. If that fails, the session still holds it.
    pub fn finish(
        self,
        outputs: BTreeMap<Str, Value>,
        mut deprecations: BTreeMap<Str, String>,
        checks: Vec<CheckResult>,
    ) -> Result<(), Error> {
        let inner = self.inner.into_inner();
        let (covered, session) = (inner.covered(), inner.session);
        deprecations.retain(|name, _| outputs.contains_key(name));
        let results = State { outputs, deprecations, checks, ..State::default() };
        session.unsaved |=
            !session.exists() || session.outdated || !session.state.same_results(&results);
        let objects = std::mem::take(&mut session.state.objects);
        session.adopt(State { objects, ..results });
        let run = session.run.clone();
        session.flush_as(&run, covered)
    }
}
