//! How tests ended.

use std::time::Duration;

use wardian_syntax::Diagnostics;
use wardian_value::Str;

/// Ordered so that the status of several tests is the greatest of theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Skip,
    #[default]
    Pass,
    /// An assertion was false.
    Fail,
    /// The run could not be carried out, so the rest of its file is skipped.
    Error,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Skip => "skip",
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }
}

pub struct RunResult {
    pub name: Str,
    pub status: Status,
    pub diagnostics: Diagnostics,
    pub elapsed: Duration,
}

pub struct FileResult {
    pub path: String,
    pub runs: Vec<RunResult>,
    /// Empty unless something could not be destroyed.
    pub cleanup: Diagnostics,
}

impl FileResult {
    pub fn status(&self) -> Status {
        let cleanup = self.cleanup.has_errors().then_some(Status::Error);
        self.runs.iter().map(|run| run.status).chain(cleanup).max().unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Summary {
    pub status: Status,
    pub passed: usize,
    pub failed: usize,
    pub errored: usize,
    pub skipped: usize,
}

impl Summary {
    pub fn of(files: &[FileResult]) -> Self {
        let runs = || files.iter().flat_map(|file| &file.runs);
        let count = |status| runs().filter(|run| run.status == status).count();
        Self {
            status: files.iter().map(FileResult::status).max().unwrap_or_default(),
            passed: count(Status::Pass),
            failed: count(Status::Fail),
            errored: count(Status::Error),
            skipped: count(Status::Skip),
        }
    }

    /// Runs are only skipped after an error or an interrupt.
    pub fn is_success(&self) -> bool {
        self.status == Status::Pass && self.skipped == 0
    }
}
