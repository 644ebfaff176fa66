//! Runs git without a terminal.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use wardian_syntax::Diagnostic;
use wardian_text::{indented, one_line};

/// Git sets these for a hook, and they would turn a command to the hook's repository.
const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
];

/// For the repository that `dir` is in, and no other.
pub fn command_in(dir: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir).stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0");
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    git
}

/// What git prints, without the space at its end.
pub fn output(git: &mut Command) -> Result<String, Diagnostic> {
    whole_output(git).map(|text| text.trim_end().to_owned())
}

pub fn whole_output(git: &mut Command) -> Result<String, Diagnostic> {
    let output = git.output().map_err(|error| failed(format!("Cannot start git: {error}.")))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let is_verb =
        |word: &&OsStr| word.to_str().is_some_and(|it| !it.starts_with('-') && !it.contains('='));
    let verb = git.get_args().find(is_verb).unwrap_or_default().display();
    let said = String::from_utf8_lossy(&output.stderr);
    Err(failed(format!("`git {verb}` said:\n{}", indented(said.lines().map(one_line)))))
}

pub fn failed(detail: String) -> Diagnostic {
    Diagnostic::error("Git failed", detail)
}
