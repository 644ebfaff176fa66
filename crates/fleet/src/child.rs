//! Runs a process that hears of an interrupt exactly once, and is then waited for.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use rustix::process::{Pid, Signal, kill_process};

const POLL: Duration = Duration::from_millis(50);
/// Output waits this long for more, so that a plan comes out in one piece.
const GATHERING: Duration = Duration::from_secs(2);
const PROMPT: &str = "\n\n  Enter a value: ";

/// Both streams of a process that has ended.
pub struct Captured {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Who is told what a process prints.
pub trait Listener {
    /// Whole lines.
    fn show(&self, text: &str);

    /// Answers the question that was just shown. `None` means that there is no more input.
    fn answer(&self, question: &str) -> Option<String>;
}

pub fn capture(mut command: Command, stop: &AtomicBool) -> io::Result<Captured> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = start(command)?;
    let stdout = child.stdout.take().map(|it| Box::new(it) as Stream);
    let stderr = child.stderr.take().map(|it| Box::new(it) as Stream);
    let mut heard = [Vec::new(), Vec::new()];
    let code = follow(child, stdout.into_iter().chain(stderr), stop, |piece| {
        piece.into_iter().for_each(|(stream, bytes)| heard[stream].extend(bytes));
    })?;
    let [stdout, stderr] = heard;
    Ok(Captured { code, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
}

/// Passes on both streams of a `wardian` as they come, and its questions. Gives its exit code.
pub fn relay(
    mut command: Command,
    stop: &AtomicBool,
    listener: &dyn Listener,
) -> io::Result<Option<i32>> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
    let mut child = start(command)?;
    let mut input = child.stdin.take();
    let (mut pending, mut due) = (Vec::new(), Instant::now() + GATHERING);
    let code = follow(child, [Box::new(reader) as Stream], stop, |piece| {
        let is_quiet = piece.is_none();
        pending.extend(piece.map(|(_, bytes)| bytes).unwrap_or_default());
        if let Some(question) = pending.strip_suffix(PROMPT.as_bytes()) {
            let question = String::from_utf8_lossy(question).into_owned();
            pending.clear();
            listener.show(&question);
            let sent = listener.answer(&question).zip(input.as_mut());
            if sent.is_none_or(|(answer, input)| writeln!(input, "{answer}").is_err()) {
                input = None;
            }
        } else if Instant::now() >= due + if is_quiet { Duration::ZERO } else { GATHERING }
            && let Some(end) = pending.iter().rposition(|byte| *byte == b'\n')
        {
            listener.show(&String::from_utf8_lossy(pending.drain(..=end).as_slice()));
            due = Instant::now() + GATHERING;
        }
    })?;
    listener.show(&String::from_utf8_lossy(&pending));
    Ok(code)
}

type Stream = Box<dyn Read + Send>;

/// In a group of its own, since a terminal's Ctrl-C and ours would make two, and the second ends
/// an apply before it has saved. Dropping the command closes our copies of its pipes.
fn start(mut command: Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

/// `hear` gets each piece with the index of its stream, and `None` after each quiet moment.
fn follow(
    mut child: Child,
    streams: impl IntoIterator<Item = Stream>,
    stop: &AtomicBool,
    mut hear: impl FnMut(Option<(usize, Vec<u8>)>),
) -> io::Result<Option<i32>> {
    let (sender, pieces) = mpsc::sync_channel(16);
    for (index, mut stream) in streams.into_iter().enumerate() {
        let sender = sender.clone();
        thread::spawn(move || {
            let mut buffer = [0; 16 << 10];
            while let Ok(length @ 1..) = stream.read(&mut buffer) {
                _ = sender.send((index, buffer[..length].to_vec()));
            }
        });
    }
    drop(sender);
    let mut was_told = false;
    loop {
        if stop.load(Ordering::Relaxed) && !mem::replace(&mut was_told, true) {
            // It can only fail if the process has ended.
            _ = kill_process(Pid::from_child(&child), Signal::TERM);
        }
        match pieces.recv_timeout(POLL) {
            Ok(piece) => hear(Some(piece)),
            // Something that it started may keep a pipe open for ever.
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_some() => {
                let last = Instant::now() + GATHERING;
                let left = || last.saturating_duration_since(Instant::now());
                while let Ok(piece) = pieces.recv_timeout(left()) {
                    hear(Some(piece));
                }
                break;
            }
            Err(RecvTimeoutError::Timeout) => hear(None),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Ok(child.wait()?.code())
}
