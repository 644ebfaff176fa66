//! A `login` command that is waiting for the browser.

use std::fs;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;
use url::Url;

use crate::Run;

pub struct Login {
    process: Option<Child>,
    printed: NamedTempFile,
    /// The page that it asks to have opened.
    pub page: Url,
}

impl Login {
    /// Says yes if it asks, and keeps it from starting a real browser.
    pub fn start(mut command: Command) -> Self {
        let printed = NamedTempFile::new().unwrap();
        command.env("BROWSER", "true").stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.stdout(printed.reopen().unwrap()).spawn().unwrap();
        process.stdin.take().unwrap().write_all(b"yes\n").unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let text = fs::read_to_string(&printed).unwrap();
            if let Some(page) = text.split_whitespace().find(|it| it.contains("code_challenge=")) {
                return Self { page: page.parse().unwrap(), process: Some(process), printed };
            }
            if process.try_wait().unwrap().is_some() || Instant::now() > deadline {
                process.kill().unwrap();
                panic!("{command:?} showed no page: {text} {:?}", process.wait_with_output());
            }
            thread::sleep(Duration::from_millis(50));
        }
    }

    pub fn finish(mut self) -> Run {
        let mut output = self.process.take().unwrap().wait_with_output().unwrap();
        output.stdout = fs::read(&self.printed).unwrap();
        output.into()
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}
