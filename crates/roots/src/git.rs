//! Runs git without a terminal.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use wardian_syntax::Diagnostic;

pub fn command_in(dir: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir).stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0");
    git
}

pub fn output(git: &mut Command) -> Result<String, Diagnostic> {
    let output = git.output().map_err(|error| failed(format!("Cannot start git: {error}.")))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned());
    }
    let is_verb = |word: &&OsStr| word.to_str().is_some_and(|it| it != "-c" && !it.contains('='));
    let verb = git.get_args().find(is_verb).unwrap_or_default().display();
    let said = String::from_utf8_lossy(&output.stderr);
    let said = Vec::from_iter(said.lines().map(|line| line.replace(char::is_control, " ")));
    Err(failed(format!("`git {verb}` said:\n  {}", said.join("\n  "))))
}

pub fn failed(detail: String) -> Diagnostic {
    Diagnostic::error("Git failed", detail)
}
