//! The user's side of a command: output, colour, diagnostics, prompts and interrupts.

mod input;
mod out;

use std::env;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ArgAction;
pub use out::Out;
use wardian_lang::{Inputs, Module, VarFlag};
use wardian_report::{Progress, Style, stream, text};
use wardian_resolve::Home;
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use crate::encryption::Keys;
use crate::failure::Failure;
use crate::{flags, project};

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
    /// Append each request, file access and command to this file, as JSON lines
    #[arg(long, global = true, value_name = "FILE")]
    audit: Option<PathBuf>,
}

pub struct Ui {
    out: Out,
    sources: Sources,
    color: bool,
    input: bool,
    compact_warnings: bool,
    streaming: AtomicBool,
    catching: AtomicBool,
    interrupted: Arc<AtomicBool>,
    home: Result<Home, Diagnostic>,
    launch_dir: PathBuf,
    audit: Option<PathBuf>,
    variables: Vec<VarFlag>,
    pub keys: Keys,
}

impl Ui {
    /// Call this before changing directory.
    pub fn new(options: &Options, variables: Vec<VarFlag>) -> Self {
        let no_color = options.no_color || env::var_os("NO_COLOR").is_some_and(|v| !v.is_empty());
        let from_environment = || flags::boolean(&env::var_os("TF_INPUT")?);
        Self {
            out: Out::default(),
            sources: Sources::default(),
            color: !no_color,
            input: options.input.or_else(from_environment).unwrap_or(true),
            compact_warnings: options.compact_warnings,
            streaming: AtomicBool::new(false),
            catching: AtomicBool::new(false),
            interrupted: Arc::default(),
            home: Home::locate(),
            launch_dir: env::current_dir().unwrap_or_default(),
            audit: options.audit.clone(),
            variables,
            keys: Keys::default(),
        }
    }

    /// The values of variables, for a command that does not load the whole configuration.
    pub fn inputs(&self, root: &Module) -> Result<Inputs, Failure> {
        let (inputs, diagnostics) = project::collect(self, root, &self.variables);
        if diagnostics.has_errors() { Err(diagnostics.into()) } else { Ok(inputs) }
    }

    /// Every file that the command parses goes here, so that diagnostics can quote it.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn home(&self) -> Result<&Home, Failure> {
        self.home.as_ref().map_err(|error| error.clone().into())
    }

    /// The working directory before `-chdir`.
    pub fn launch_dir(&self) -> &Path {
        &self.launch_dir
    }

    pub fn audit_file(&self) -> Option<&Path> {
        self.audit.as_deref()
    }

    pub fn out(&self) -> Out {
        self.out.clone()
    }

    /// The style for standard output.
    pub fn style(&self) -> Style {
        self.style_of(io::stdout())
    }

    fn style_of(&self, stream: impl AsFd + IsTerminal) -> Style {
        let columns = rustix::termios::tcgetwinsize(&stream).map_or(0, |size| size.ws_col);
        Style {
            color: self.color && stream.is_terminal(),
            width: (columns > 0).then_some(columns.into()),
        }
    }

    /// From now on standard output holds only the events of `-json`, diagnostics included.
    pub fn start_streaming(&self) -> Result<(), Failure> {
        self.streaming.store(true, Ordering::Relaxed);
        Ok(stream::version(&mut self.out())?)
    }

    pub fn is_streaming(&self) -> bool {
        self.streaming.load(Ordering::Relaxed)
    }

    /// An observer that prints the engine's work as it happens.
    pub fn progress(&self) -> Progress {
        self.flush();
        match self.is_streaming() {
            true => Progress::stream(self.out()),
            false => Progress::text(self.out(), self.style()),
        }
    }

    /// Prints a line on standard output.
    pub fn say(&self, line: impl Display) {
        // `Out` keeps its errors for `finish`.
        let _ = match self.is_streaming() {
            true => stream::log(&mut self.out(), line.to_string().trim()),
            false => writeln!(self.out(), "{line}"),
        };
    }

    /// Prints a line on standard error, after what is waiting for standard output.
    pub fn note(&self, line: impl Display) {
        self.flush();
        // With standard error closed there is nowhere left to complain.
        let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }

    pub fn flush(&self) {
        self.out.send();
    }

    pub fn warn(&self, summary: impl Display, detail: impl Display) {
        self.report(&Diagnostic::warning(summary.to_string(), detail.to_string()).into());
    }

    /// Prints warnings, or fails if there are errors among them.
    pub fn check(&self, diagnostics: Diagnostics) -> Result<(), Failure> {
        if diagnostics.has_errors() {
            return Err(diagnostics.into());
        }
        self.report(&diagnostics);
        Ok(())
    }

    pub fn report(&self, diagnostics: &Diagnostics) {
        if diagnostics.is_empty() {
            return;
        }
        // `Out` keeps its errors, and without standard error there is nowhere left to complain.
        if self.is_streaming() {
            let _ = stream::diagnostics(&mut self.out(), diagnostics, &self.sources);
        } else if self.compact_warnings && !diagnostics.has_errors() {
            self.note(format_args!("\nWarnings:\n\n{}", self.summaries(diagnostics)));
        } else {
            self.flush();
            let style = self.style_of(io::stderr());
            let _ = text::diagnostics(&mut io::stderr(), diagnostics, &self.sources, style);
        }
    }

    fn summaries(&self, warnings: &Diagnostics) -> String {
        let line = |warning: &Diagnostic| {
            let place = warning.span.map(|span| {
                let line = self.sources.position(span.file, span.start).line;
                format!(" (on {} line {line})", self.sources.name(span.file))
            });
            format!("- {}{}\n", text::printable(&warning.summary), place.unwrap_or_default())
        };
        warnings.iter().map(line).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// Flushes, and fails the command if its output was lost.
    pub fn finish(&self, code: ExitCode) -> ExitCode {
        self.flush();
        let Some(error) = self.out.take_error() else { return code };
        self.note(format_args!("Error: cannot write to standard output: {error}"));
        ExitCode::FAILURE
    }
}
