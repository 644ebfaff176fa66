//! What comes from the user: answers and interrupts.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::termios::{self, LocalModes, OptionalActions};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::Ui;
use crate::failure::{Failure, OrFail};

const INTERRUPT_CHECK: Duration = Duration::from_millis(50);

impl Ui {
    /// From now on, the first Ctrl-C or SIGTERM only sets the flag, and the second ends the process.
    pub fn catch_interrupts(&self) -> Result<(), Failure> {
        if !self.catching.swap(true, Ordering::Relaxed) {
            for signal in [SIGINT, SIGTERM] {
                flag::register_conditional_shutdown(signal, 1, self.interrupted.clone())
                    .and_then(|_| flag::register(signal, self.interrupted.clone()))
                    .or_fail("Cannot handle interrupts")?;
            }
        }
        Ok(())
    }

    pub fn interrupt_flag(&self) -> &AtomicBool {
        &self.interrupted
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn check_interrupt(&self) -> Result<(), Failure> {
        if self.is_interrupted() {
            return Err(Failure::new("Interrupted", "Wardian stopped before it had finished."));
        }
        Ok(())
    }

    /// Whether questions are allowed.
    pub fn may_ask(&self) -> bool {
        self.input && !self.is_streaming()
    }

    /// Asks for a line. `None` means that there is no more input.
    pub fn ask(&self, question: impl Display) -> Result<Option<String>, Failure> {
        self.catch_interrupts()?;
        write!(self.out(), "{question}\n\n  Enter a value: ")?;
        self.flush();
        // A blocked read cannot be woken, so another thread does it.
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(io::stdin().lines().next().transpose()));
        let answer = loop {
            match receiver.recv_timeout(INTERRUPT_CHECK) {
                Err(RecvTimeoutError::Timeout) => self.check_interrupt()?,
                answer => break answer.unwrap_or(Ok(None)),
            }
        };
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

    /// Only "yes" is consent. `option` is the one that skips the question.
    pub fn confirm(&self, question: impl Display, option: &str) -> Result<bool, Failure> {
        let question = format_args!("{question}\n  Only 'yes' will be accepted to approve.");
        let answer = if self.may_ask() { self.ask(question)? } else { None };
        answer.map(|answer| answer.trim() == "yes").ok_or_else(|| {
            let detail = format!("There is no input to read an answer from. To go ahead without asking, use {option}.");
            Failure::new("Cannot ask for approval", detail)
        })
    }
}
