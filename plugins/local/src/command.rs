//! Running a program for its output.

use plugin_common::lossy;
use wardian_sdk::exec::Command;
use wardian_sdk::{Context, DataSource, Ephemeral, Problem, Result, Schema};

use crate::Local;

/// Runs a program and gives its output. It runs during every plan, so it should change nothing.
#[derive(Schema)]
pub struct LocalCommand {
    /// A path, or a name to look for in `PATH`.
    command: String,
    /// Its arguments. Nulls are left out.
    arguments: Option<Vec<Option<String>>>,
    /// What it reads from standard input.
    stdin: Option<String>,
    /// Where it runs. The default is the root module's directory.
    working_directory: Option<String>,
    /// Whether an exit code other than zero is a result, and not an error.
    allow_non_zero_exit_code: Option<bool>,
    /// Its exit code, or -1 if a signal ended it.
    #[wardian(computed)]
    exit_code: i32,
    /// What it wrote to standard output, or null for nothing.
    #[wardian(computed)]
    stdout: Option<String>,
    /// What it wrote to standard error, or null for nothing.
    #[wardian(computed)]
    stderr: Option<String>,
}

impl LocalCommand {
    fn run(&mut self) -> Result {
        let output = Command {
            directory: self.working_directory.clone(),
            stdin: self.stdin.clone().unwrap_or_default().into(),
            ..Command::new(&self.command, self.arguments.iter().flatten().flatten())
        }
        .run()
        .map_err(|failure| failed(failure.message))?;

        let text = |bytes: Vec<u8>| (!bytes.is_empty()).then(|| lossy(&bytes));
        (self.stdout, self.stderr) = (text(output.stdout), text(output.stderr));
        self.exit_code = output.exit_code.unwrap_or(-1);
        if self.exit_code == 0 || self.allow_non_zero_exit_code == Some(true) {
            return Ok(());
        }
        let stderr = self.stderr.as_deref().unwrap_or_default();
        let detail = format!("{} exited with code {}.\n\n{stderr}", self.command, self.exit_code);
        Err(failed(detail.trim_end().into()))
    }
}

fn failed(detail: String) -> Problem {
    Problem::error("Command failed", detail).at(LocalCommand::COMMAND)
}

impl DataSource for LocalCommand {
    type Provider = Local;
    const TYPE_NAME: &str = "local_command";

    fn read(&mut self, _: &mut Context<Local>) -> Result {
        self.run()
    }
}

impl Ephemeral for LocalCommand {
    type Provider = Local;
    const TYPE_NAME: &str = "local_command";

    fn open(&mut self, _: &mut Context<Local>) -> Result {
        self.run()
    }
}
