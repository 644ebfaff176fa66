//! A session during an apply.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wardian_value::{Str, Value};

use crate::format::Encoder;
use crate::journal::{self, Journal, Position};
use crate::{CheckResult, Entry, Error, Recorder, Session, State};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(5);
/// Waiting this many times as long as a checkpoint took keeps their total cost linear.
const CHECKPOINT_SPACING: u32 = 20;

pub struct Recording<'a>(Mutex<Inner<'a>>);

struct Inner<'a> {
    session: &'a mut Session,
    /// Started by the first record, so that an apply with nothing to do writes nothing.
    journal: Option<Journal>,
    encoder: Encoder,
    next_checkpoint: Instant,
}

impl Session {
    /// Refuses while an earlier create is unresolved.
    pub fn check_may_apply(&self) -> Result<(), Error> {
        let blocking: Vec<_> = self.unresolved().filter(|op| op.blocks_apply()).cloned().collect();
        if blocking.is_empty() { Ok(()) } else { Err(Error::Unresolved(blocking)) }
    }

    /// Begins an apply from `prior`: this state after a plan's moves, imports and refreshes.
    pub fn record(&mut self, prior: &State) -> Result<Recording<'_>, Error> {
        self.check_may_apply()?;
        // The plan was made knowing about the others, and does again whatever is still needed.
        self.unresolved.clear();
        self.write_state()?;
        let steps = self.state.steps_to(prior);
        let mut inner = Inner {
            session: self,
            journal: None,
            encoder: Encoder::default(),
            next_checkpoint: Instant::now() + CHECKPOINT_INTERVAL,
        };
        if !steps.is_empty() {
            inner.record(steps)?;
        }
        Ok(Recording(Mutex::new(inner)))
    }
}

impl Inner<'_> {
    fn record(&mut self, entries: Vec<Entry>) -> Result<Position, Error> {
        let written = self.append(&entries);
        let Session { state, unresolved, unsaved, .. } = &mut *self.session;
        for entry in entries {
            // The engine makes no call whose intent could not be recorded.
            if written.is_ok() || !matches!(entry, Entry::Intent { .. }) {
                *unsaved |= journal::take_step(entry, state, unresolved);
            }
        }
        written
    }

    fn append(&mut self, entries: &[Entry]) -> Result<Position, Error> {
        let journal = match &mut self.journal {
            Some(journal) => journal,
            none => none.insert(self.session.start_journal()?),
        };
        self.encoder.out.clear();
        journal::encode_record(entries, &mut self.encoder);
        journal.append(&self.encoder.out).map_err(Error::io("write", self.session.journal_path()))
    }

    fn must_be_durable(&self, entry: &Entry) -> bool {
        match entry {
            Entry::Intent { repeatable, .. } => !repeatable,
            Entry::Settled(addr) => {
                self.session.unresolved.get(addr).is_some_and(|op| !op.repeatable)
            }
            Entry::Put(..) | Entry::Remove(_) => false,
        }
    }
}

impl Recorder for Recording<'_> {
    fn record(&self, entries: Vec<Entry>) -> io::Result<()> {
        let mut inner = self.0.lock();
        let durable = entries.iter().any(|entry| inner.must_be_durable(entry));
        let position = inner.record(entries).map_err(io::Error::other)?;
        drop(inner);
        if durable { position.sync() } else { Ok(()) }
    }
}

impl Recording<'_> {
    /// Call this regularly. It stores the whole state now and then, for readers that know nothing
    /// of the journal. After an error the journal still holds everything.
    pub fn checkpoint_if_due(&self) -> Result<(), Error> {
        if Instant::now() < self.0.lock().next_checkpoint { Ok(()) } else { self.checkpoint() }
    }

    pub(crate) fn checkpoint(&self) -> Result<(), Error> {
        let mut inner = self.0.lock();
        if !inner.session.unsaved {
            return Ok(());
        }
        let start = Instant::now();
        let result = inner.session.write_state().and_then(|()| {
            // The old journal no longer extends the stored state, so nothing more may go into it.
            inner.journal = None;
            inner.journal = Some(inner.session.start_journal()?);
            Ok(())
        });
        inner.next_checkpoint =
            Instant::now() + CHECKPOINT_INTERVAL.max(start.elapsed() * CHECKPOINT_SPACING);
        result
    }

    /// Stores the state. If that fails, the session still holds it.
    pub fn finish(
        self,
        outputs: BTreeMap<Str, Value>,
        mut deprecations: BTreeMap<Str, String>,
        checks: Vec<CheckResult>,
    ) -> Result<(), Error> {
        let session = self.0.into_inner().session;
        deprecations.retain(|name, _| outputs.contains_key(name));
        let results = State { outputs, deprecations, checks, ..State::default() };
        session.unsaved |= !session.exists() || !session.state.same_results(&results);
        let objects = std::mem::take(&mut session.state.objects);
        session.adopt(State { objects, ..results });
        session.flush()
    }
}
