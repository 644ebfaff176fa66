//! Reports the engine's work as it happens.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use wardian_plan::{Activity, Event, Observer};
use wardian_state::ObjectAddr;
use wardian_value::{Str, Value};

use crate::json::writer::Json;
use crate::text::page::Page;
use crate::{CHUNK, Style, Tally, is_secret, stream, text};

/// The longest that a line waits in the buffer.
const FLUSH_EVERY: Duration = Duration::from_millis(50);
const REMIND_EVERY: Duration = Duration::from_secs(10);

/// An [`Observer`] that prints. Lines are written in batches, so call [`flush`](Self::flush) or
/// drop it before printing anything else.
pub struct Progress {
    shared: Arc<Shared>,
    ticker: Option<JoinHandle<()>>,
}

struct Shared {
    log: Mutex<Log>,
    closing: Condvar,
}

struct Log {
    out: Box<dyn Write + Send>,
    lines: Lines,
    running: BTreeMap<ObjectAddr, Running>,
    tally: Tally,
    /// Output that cannot be written must not stop an apply, so the error waits for `flush`.
    failure: Option<io::Error>,
    closed: bool,
}

enum Lines {
    Text(Page),
    Stream(Json),
}

struct Running {
    activity: Activity,
    id: Option<Id>,
    since: Instant,
    reminders: u32,
}

/// The attribute that best tells an object from others, if it is safe to show.
#[derive(Clone)]
pub(crate) struct Id {
    pub key: &'static str,
    pub value: Str,
}

impl Id {
    fn of(object: &Value) -> Option<Self> {
        let shown = |key, value: &Value| {
            let text = value.as_str().filter(|_| !is_secret(object.marks() | value.marks()))?;
            Some(Self { key, value: text.into() })
        };
        shown("id", object)
            .or_else(|| ["id", "name"].into_iter().find_map(|key| shown(key, object.get(key)?)))
    }
}

/// On one line, so that an id cannot pass for another event.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = self.value.split('\n');
        write!(f, "{}={}", self.key, lines.next().unwrap_or_default())?;
        lines.try_for_each(|line| write!(f, "\\n{line}"))
    }
}

/// An [`Event`] with its values reduced to what may be shown, or a reminder.
#[derive(Clone, Copy)]
pub(crate) enum Line<'a> {
    Started(Activity, Option<&'a Id>),
    Continuing(Activity, Option<&'a Id>, Duration),
    Finished(Activity, Option<&'a Id>, Duration),
    Failed(Activity, Duration),
    ProvisionerStarted(&'a str),
    ProvisionerOutput(&'a str, &'a str),
    ProvisionerFinished { kind: &'a str, succeeded: bool },
}

/// The sentence after the address.
impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = match *self {
            Self::Started(activity, id) => write!(f, "{}...", words(activity).0).map(|()| id),
            Self::Continuing(activity, id, elapsed) => {
                write!(f, "Still {}... [", words(activity).0.to_lowercase())?;
                id.iter().try_for_each(|id| write!(f, "{id}, "))?;
                return write!(f, "{} elapsed]", seconds(elapsed));
            }
            Self::Finished(Activity::Refresh, id, _) => {
                f.write_str("Refresh complete").map(|()| id)
            }
            Self::Finished(activity, id, elapsed) => {
                write!(f, "{} complete after {}", words(activity).1, seconds(elapsed)).map(|()| id)
            }
            Self::Failed(activity, elapsed) => {
                return write!(f, "{} errored after {}", words(activity).1, seconds(elapsed));
            }
            Self::ProvisionerStarted(kind) => return write!(f, "Provisioning with '{kind}'..."),
            Self::ProvisionerOutput(kind, line) => return write!(f, "({kind}): {line}"),
            Self::ProvisionerFinished { kind, succeeded } => {
                let outcome = if succeeded { "complete" } else { "errored" };
                return write!(f, "({kind}) Provisioning {outcome}");
            }
        }?;
        id.iter().try_for_each(|id| write!(f, " [{id}]"))
    }
}

fn words(activity: Activity) -> (&'static str, &'static str) {
    match activity {
        Activity::Refresh => ("Refreshing state", "Refresh"),
        Activity::Read => ("Reading", "Read"),
        Activity::Import => ("Importing", "Import"),
        Activity::Create => ("Creating", "Creation"),
        Activity::Update => ("Modifying", "Modifications"),
        Activity::Delete => ("Destroying", "Destruction"),
        Activity::Forget => ("Forgetting", "Removal from the state"),
        Activity::Open => ("Opening", "Opening"),
        Activity::Renew => ("Renewing", "Renewal"),
        Activity::Close => ("Closing", "Closing"),
    }
}

/// Such as `5s`, `1m0s` or `1h2m3s`.
fn seconds(elapsed: Duration) -> impl fmt::Display {
    fmt::from_fn(move |f| match elapsed.as_secs() {
        s @ ..60 => write!(f, "{s}s"),
        s @ ..3600 => write!(f, "{}m{}s", s / 60, s % 60),
        s => write!(f, "{}h{}m{}s", s / 3600, s / 60 % 60, s % 60),
    })
}

impl Progress {
    /// Lines for people.
    pub fn text(out: impl Write + Send + 'static, style: Style) -> Self {
        Self::start(Box::new(out), Lines::Text(Page::new(style)))
    }

    /// The events of `-json`.
    pub fn stream(out: impl Write + Send + 'static) -> Self {
        Self::start(Box::new(out), Lines::Stream(Json::default()))
    }

    fn start(out: Box<dyn Write + Send>, lines: Lines) -> Self {
        let (running, tally) = Default::default();
        let log = Mutex::new(Log { out, lines, running, tally, failure: None, closed: false });
        let shared = Arc::new(Shared { log, closing: Condvar::new() });
        let ticking = Arc::clone(&shared);
        Self { shared, ticker: Some(thread::spawn(move || ticking.tick())) }
    }

    /// Writes what is waiting, and reports any earlier failure to write.
    pub fn flush(&self) -> io::Result<()> {
        let mut log = self.shared.log.lock();
        log.flush();
        log.failure.take().map_or(Ok(()), Err)
    }

    /// The objects created, updated and deleted so far.
    pub fn tally(&self) -> Tally {
        self.shared.log.lock().tally
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let mut log = self.shared.log.lock();
        log.flush();
        log.closed = true;
        drop(log);
        self.shared.closing.notify_one();
        if let Some(ticker) = self.ticker.take() {
            // A panic there has already been printed.
            let _ = ticker.join();
        }
    }
}

impl Observer for Progress {
    fn observe(&self, addr: &ObjectAddr, event: Event<'_>) {
        let id = match event {
            Event::Finished(Activity::Delete, ..) => None,
            Event::Started(_, object) | Event::Finished(_, object, _) => Id::of(object),
            _ => None,
        };
        let mut log = self.shared.log.lock();
        let line = match event {
            Event::Started(activity, _) => {
                let running =
                    Running { activity, id: id.clone(), since: Instant::now(), reminders: 0 };
                log.running.insert(addr.clone(), running);
                Line::Started(activity, id.as_ref())
            }
            Event::Finished(activity, _, elapsed) => {
                log.running.remove(addr);
                log.tally.add += usize::from(activity == Activity::Create);
                log.tally.change += usize::from(activity == Activity::Update);
                log.tally.remove += usize::from(activity == Activity::Delete);
                Line::Finished(activity, id.as_ref(), elapsed)
            }
            Event::Failed(activity, elapsed) => {
                log.running.remove(addr);
                Line::Failed(activity, elapsed)
            }
            Event::ProvisionerStarted(kind) => Line::ProvisionerStarted(kind),
            Event::ProvisionerOutput(kind, line) => Line::ProvisionerOutput(kind, line),
            Event::ProvisionerFinished { kind, succeeded } => {
                Line::ProvisionerFinished { kind, succeeded }
            }
        };
        log.lines.add(addr, line);
        if log.lines.bytes().len() >= CHUNK {
            log.flush();
        }
    }
}

impl Shared {
    fn tick(&self) {
        let mut log = self.log.lock();
        while !log.closed {
            self.closing.wait_for(&mut log, FLUSH_EVERY);
            log.remind(Instant::now());
            log.flush();
        }
    }
}

impl Log {
    fn remind(&mut self, now: Instant) {
        for (addr, running) in &mut self.running {
            let elapsed = now.saturating_duration_since(running.since);
            let due = elapsed.div_duration_f32(REMIND_EVERY) as u32;
            if due > running.reminders {
                running.reminders = due;
                self.lines
                    .add(addr, Line::Continuing(running.activity, running.id.as_ref(), elapsed));
            }
        }
    }

    fn flush(&mut self) {
        if self.lines.bytes().is_empty() {
            return;
        }
        if let Err(error) = self.out.write_all(self.lines.bytes()).and_then(|()| self.out.flush()) {
            self.failure.get_or_insert(error);
        }
        match &mut self.lines {
            Lines::Text(page) => page.clear(),
            Lines::Stream(json) => json.clear(),
        }
    }
}

impl Lines {
    fn add(&mut self, addr: &ObjectAddr, line: Line<'_>) {
        match self {
            Self::Text(page) => text::heading::progress(page, addr, line),
            Self::Stream(json) => stream::hook(json, addr, line),
        }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(page) => page.as_str().as_bytes(),
            Self::Stream(json) => json.bytes(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Receiver, Sender, channel};

    use wardian_addr::ResourceInstance;
    use wardian_value::{Marks, Path, Step};

    use super::*;
    use crate::testing::object;

    struct Pipe(Sender<String>);

    impl Write for Pipe {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.send(String::from_utf8_lossy(bytes).into()).map_err(io::Error::other)?;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    fn text() -> (Progress, Receiver<String>) {
        let (sender, receiver) = channel();
        (Progress::text(Pipe(sender), Style::default()), receiver)
    }

    fn addr() -> ObjectAddr {
        "a_b.c".parse::<ResourceInstance>().unwrap().into()
    }

    #[test]
    fn slow_work_is_announced_without_a_flush_and_then_recalled() {
        let (progress, lines) = text();
        progress.observe(&addr(), Event::Started(Activity::Update, &object(r#"{"id":"7"}"#)));
        assert_eq!(lines.recv().unwrap(), "a_b.c: Modifying... [id=7]\n");
        let mut log = progress.shared.log.lock();
        let since = log.running[&addr()].since;
        log.remind(since + Duration::from_secs(70));
        drop(log);
        assert_eq!(lines.recv().unwrap(), "a_b.c: Still modifying... [id=7, 1m10s elapsed]\n");
    }

    #[test]
    fn a_secret_id_is_left_out_of_the_stream() {
        let (sender, lines) = channel();
        let progress = Progress::stream(Pipe(sender));
        let id = [Path(vec![Step::Attr("id".into())])];
        let value = object(r#"{"id":"secret"}"#).mark_paths(&id, Marks::CONCEALED);
        progress.observe(&addr(), Event::Finished(Activity::Create, &value, Duration::ZERO));
        let event: serde_json::Value = serde_json::from_str(&lines.recv().unwrap()).unwrap();
        assert_eq!(event["type"], "apply_complete");
        assert!(!event.to_string().contains("secret"));
    }

    #[test]
    fn closed_output_loses_no_counts() {
        let (progress, _) = text();
        progress.observe(&addr(), Event::Finished(Activity::Create, &object("{}"), Duration::ZERO));
        assert!(progress.flush().is_err());
        assert_eq!(progress.tally().add, 1);
    }
}
