use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::Run;

/// A running command, held at a known point. It is killed on drop.
pub struct Paused(Option<Child>);

impl Paused {
    /// Starts the command, and returns once it has printed `text`.
    #[track_caller]
    pub fn at(command: &mut Command, text: &str) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut paused = Self(Some(command.spawn().unwrap()));
        paused.wait_for(text);
        paused
    }

    /// An apply that waits for approval, with the state locked.
    #[track_caller]
    pub fn at_prompt(command: &mut Command) -> Self {
        Self::at(command, "Enter a value:")
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        let stdout = self.0.as_mut().unwrap().stdout.as_mut().unwrap();
        let (mut seen, mut byte) = (Vec::new(), [0]);
        while !seen.ends_with(text.as_bytes()) {
            let ended = stdout.read(&mut byte).unwrap() == 0;
            assert!(!ended, "expected {text:?} after:\n{}", String::from_utf8_lossy(&seen));
            seen.extend(byte);
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), signal).unwrap();
    }

    pub fn answer(mut self, line: &str) -> Run {
        writeln!(self.0.as_mut().unwrap().stdin.as_mut().unwrap(), "{line}").unwrap();
        self.finish()
    }

    /// Waits for the end, with its input still open.
    pub fn finish(mut self) -> Run {
        let mut child = self.0.take().unwrap();
        let _input = child.stdin.take();
        child.wait_with_output().unwrap().into()
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
