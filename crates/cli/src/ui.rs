//! The terminal: buffered output, colour, prompts and diagnostics.

use std::env;
use std::fmt::Display;
use std::io::{self, BufRead, IsTerminal, Write};
use std::process::ExitCode;

use clap::ArgAction;
use parking_lot::Mutex;
use rustix::termios::{self, LocalModes, OptionalActions};

use crate::failure::{Failure, OrFail};
use crate::flags;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
#[group(id = "ui")]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// Print no colours
    #[arg(long, global = true)]
    no_color: bool,
    /// With false, fail instead of asking a question
    #[arg(long, global = true, action = ArgAction::Set, value_name = "BOOL")]
    input: Option<bool>,
    /// Print only the summaries of warnings, unless there are errors too
    #[arg(long, global = true)]
    compact_warnings: bool,
}

pub struct Ui {
    stdout: Mutex<Buffer>,
    color: bool,
    input: bool,
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    /// The first write that failed. Later output is dropped, so that work in progress goes on.
    error: Option<io::Error>,
}

impl Buffer {
    fn flush(&mut self) {
        if self.error.is_none() && !self.bytes.is_empty() {
            let mut stdout = io::stdout().lock();
            self.error = stdout.write_all(&self.bytes).and_then(|()| stdout.flush()).err();
        }
        self.bytes.clear();
    }
}

/// Standard output. Writing never fails; [`Ui::finish`] reports what went wrong.
pub struct Out<'a>(&'a Mutex<Buffer>);

impl Write for Out<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut buffer = self.0.lock();
        if buffer.bytes.len() + bytes.len() > BUFFER_BYTES {
            buffer.flush();
        }
        buffer.bytes.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.lock().flush();
        Ok(())
    }
}

impl Ui {
    pub fn new(options: &Options) -> Self {
        let no_color = options.no_color || env::var_os("NO_COLOR").is_some_and(|v| !v.is_empty());
        let from_environment = || flags::boolean(&env::var_os("TF_INPUT")?);
        Self {
            stdout: Mutex::default(),
            color: !no_color && io::stdout().is_terminal(),
            input: options.input.or_else(from_environment).unwrap_or(true),
        }
    }

    pub fn out(&self) -> Out<'_> {
        Out(&self.stdout)
    }

    /// Prints a line on standard output.
    pub fn say(&self, line: impl Display) {
        // `Out` keeps its errors for `finish`.
        let _ = writeln!(self.out(), "{line}");
    }

    /// Prints a line on standard error, after what is waiting for standard output.
    pub fn note(&self, line: impl Display) {
        self.flush();
        // With standard error closed there is nowhere left to complain.
        let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }

    pub fn flush(&self) {
        self.stdout.lock().flush();
    }

    pub fn warn(&self, summary: impl Display, detail: impl Display) {
        self.note(format_args!("\nWarning: {summary}\n\n{detail}"));
    }

    pub fn failure(&self, failure: &Failure) {
        self.note(format_args!("\nError: {}\n\n{}", failure.summary, failure.detail));
    }

    /// Whether questions are allowed.
    pub fn may_ask(&self) -> bool {
        self.input
    }

    /// Asks for a line. `None` means that there is no more input.
    pub fn ask(&self, question: impl Display) -> Result<Option<String>, Failure> {
        let _ = write!(self.out(), "{question}\n\n  Enter a value: ");
        self.flush();
        let answer = io::stdin().lock().lines().next().transpose();
        self.say("");
        answer.or_fail("Cannot read the answer")
    }

    /// Like [`ask`](Self::ask), but a terminal does not show what is typed.
    pub fn ask_secret(&self, question: impl Display) -> Result<Option<String>, Failure> {
        let Ok(normal) = termios::tcgetattr(io::stdin()) else { return self.ask(question) };
        let set = |modes| {
            termios::tcsetattr(io::stdin(), OptionalActions::Now, modes)
                .or_fail("Cannot set up the terminal")
        };
        let mut silent = normal.clone();
        silent.local_modes.remove(LocalModes::ECHO);
        set(&silent)?;
        let answer = self.ask(question);
        set(&normal)?;
        answer
    }

    /// Flushes, and fails the command if its output was lost. A reader that left is no failure.
    pub fn finish(&self, code: ExitCode) -> ExitCode {
        self.flush();
        let error = self.stdout.lock().error.take();
        match error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            None => code,
            Some(error) => {
                self.note(format_args!("Error: cannot write to standard output: {error}"));
                ExitCode::FAILURE
            }
        }
    }
}
