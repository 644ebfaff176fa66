//! The log: one JSON object a line, on standard error.
//!
//! Lines gather in memory and one thread writes them, so a request never waits for the log. If the
//! reader falls far behind, lines are dropped and counted.

use std::io::{self, Write};
use std::net::IpAddr;
use std::sync::mpsc;
use std::time::Duration;
use std::{mem, thread};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;

const BACKLOG_BYTES: usize = 4 << 20;
/// The least time between two writes, which lets a busy registry make few.
const PAUSE: Duration = Duration::from_millis(20);
const LONGEST_LAST_WRITE: Duration = Duration::from_secs(2);

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { lines: Vec::new(), dropped: 0 });
static ARRIVED: Condvar = Condvar::new();

struct Backlog {
    lines: Vec<u8>,
    dropped: u64,
}

/// One request. It has no headers and no query, since tokens and URL signatures travel in those.
#[derive(Serialize)]
pub(super) struct Request<'a> {
    pub(super) client: IpAddr,
    pub(super) method: &'a str,
    pub(super) path: &'a str,
    pub(super) status: u16,
    pub(super) micros: u64,
}

/// Writes what is left when dropped.
pub(super) struct Log;

impl Log {
    pub(super) fn start() -> io::Result<Self> {
        let format = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
        format.with_writer(|| Events).init();
        thread::Builder::new().name("log".into()).spawn(|| {
            let mut spare = Vec::new();
            loop {
                ARRIVED.wait_while(&mut BACKLOG.lock(), |backlog| backlog.lines.is_empty());
                flush(&mut spare);
                thread::sleep(PAUSE);
            }
        })?;
        Ok(Self)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let (done, flushed) = mpsc::channel::<()>();
        // On a thread, so that a reader that has stalled cannot keep the process from ending.
        let _ = thread::Builder::new().spawn(move || {
            flush(&mut Vec::new());
            drop(done);
        });
        let _ = flushed.recv_timeout(LONGEST_LAST_WRITE);
    }
}

impl Request<'_> {
    pub(super) fn log(&self) {
        let mut line = Vec::with_capacity(320);
        let now = jiff::Timestamp::now();
        let start = write!(line, r#"{{"timestamp":"{now:.6}","level":"INFO","message":"request""#);
        let brace = line.len();
        if start.is_ok() && serde_json::to_writer(&mut line, self).is_ok() {
            line[brace] = b',';
            line.push(b'\n');
            append(&line);
        }
    }
}

/// Where `tracing` writes, a whole line at a time.
struct Events;

impl Write for Events {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        append(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn append(line: &[u8]) {
    let mut backlog = BACKLOG.lock();
    if backlog.lines.len() > BACKLOG_BYTES {
        backlog.dropped += 1;
        return;
    }
    backlog.lines.extend_from_slice(line);
    ARRIVED.notify_one();
}

fn flush(spare: &mut Vec<u8>) {
    let mut stderr = io::stderr().lock();
    let dropped = {
        let mut backlog = BACKLOG.lock();
        mem::swap(&mut backlog.lines, spare);
        mem::take(&mut backlog.dropped)
    };
    // A log that cannot be written has nowhere to say so.
    let _ = stderr.write_all(spare);
    spare.clear();
    if dropped > 0 {
        tracing::warn!(dropped, "the log's reader is too slow, so lines were dropped");
    }
}
