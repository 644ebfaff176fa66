use std::fmt;
use std::io::{Seek, Write};
use std::process::{Command, Output};

/// A finished command. Its checks can be chained, and show both streams when they fail.
pub struct Run {
    line: String,
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
        let line = format!("{} {}", command.get_program().display(), words.join(" "));
        let output = command.output().unwrap_or_else(|error| panic!("{line}: {error}"));
        Self { line, ..output.into() }
    }

    pub fn with_input(command: &mut Command, input: &str) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        Self::of(command.stdin(file))
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Either stream has the text, however its lines were wrapped.
    #[track_caller]
    pub fn says(self, text: impl AsRef<str>) -> Self {
        assert!(self.has(text.as_ref()), "expected {:?} from {self}", text.as_ref());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: impl AsRef<str>) -> Self {
        assert!(!self.has(text.as_ref()), "did not expect {:?} from {self}", text.as_ref());
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self}"))
    }

    fn has(&self, text: &str) -> bool {
        let flat = |text: &str| {
            let words = text.split_whitespace().filter(|word| *word != "│");
            words.collect::<Vec<_>>().join(" ")
        };
        [&self.stdout, &self.stderr].iter().any(|stream| flat(stream).contains(&flat(text)))
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            line: "a command".to_owned(),
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, code, stdout, stderr } = self;
        write!(f, "{line} (status {code:?})\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}
