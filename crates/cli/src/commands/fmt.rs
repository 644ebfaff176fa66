//! `wardian fmt`

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use clap::ArgAction;
use similar::TextDiff;
use wardian_syntax::{Diagnostics, format_file};

use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

const SUFFIXES: [&str; 7] =
    [".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl", ".tfquery.hcl"];

/// After this long, a diff settles for being longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(2);

const EXIT_ERROR: u8 = 2;
const EXIT_UNFORMATTED: u8 = 3;

#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 2 if a file cannot be formatted, and 3 if -check finds one to change.

Examples:
  wardian fmt -recursive
  wardian fmt -check -diff modules/network
  wardian fmt - < main.tf")]
pub struct Args {
    /// Files and directories, or - to format standard input
    #[arg(value_name = "TARGET", default_value = ".")]
    targets: Vec<PathBuf>,
    /// Change nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
    /// Print the changes
    #[arg(long)]
    diff: bool,
    /// Print the names of the files that differ
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    list: bool,
    /// Rewrite the files that differ
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    write: bool,
    /// Enter subdirectories too
    #[arg(long)]
    recursive: bool,
}

pub fn run(mut args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let from_stdin = args.targets == [Path::new("-")];
    args.list &= !from_stdin;
    args.write &= !from_stdin && !args.check;

    let mut run = Run { args: &args, ui, differs: false, errors: Diagnostics::default() };
    if from_stdin {
        run.attempt(Run::stdin);
    } else {
        let here = env::current_dir().or_fail("Cannot find the working directory")?;
        for target in &args.targets {
            run.attempt(|run| run.target(target.strip_prefix(&here).unwrap_or(target)));
        }
    }

    ui.report(&run.errors);
    Ok(if run.errors.has_errors() {
        EXIT_ERROR.into()
    } else if args.check && run.differs {
        EXIT_UNFORMATTED.into()
    } else {
        ExitCode::SUCCESS
    })
}

struct Run<'a> {
    args: &'a Args,
    ui: &'a Ui,
    differs: bool,
    errors: Diagnostics,
}

impl Run<'_> {
    /// One bad file does not keep the others from being formatted.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<(), Failure>) {
        if let Err(Failure(errors)) = step(self) {
            self.errors.extend(errors);
        }
    }

    fn stdin(&mut self) -> Result<(), Failure> {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).or_fail("Cannot read standard input")?;
        self.format("<stdin>", &bytes).map(drop)
    }

    fn target(&mut self, path: &Path) -> Result<(), Failure> {
        let path = Path::new(".").join(path);
        if fs::metadata(&path).or_fail(cannot("read", &path))?.is_dir() {
            self.directory(&path)
        } else if has_known_suffix(&path) {
            self.file(&path)
        } else {
            let detail =
                format!("The name of a file to format must end in one of {}.", SUFFIXES.join(", "));
            Err(Failure::new(cannot("format", &path), detail))
        }
    }

    /// Leaves out hidden names, and follows no link to a directory.
    fn directory(&mut self, dir: &Path) -> Result<(), Failure> {
        let entries = fs::read_dir(dir).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut entries = entries.or_fail(cannot("read", dir))?;
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            let is_dir = entry.file_type().or_fail(cannot("read", &path))?.is_dir();
            if is_dir && self.args.recursive {
                self.attempt(|run| run.directory(&path));
            } else if !is_dir && has_known_suffix(&path) {
                self.attempt(|run| run.file(&path));
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path) -> Result<(), Failure> {
        let bytes = wardian_lang::read_file(path).or_fail(cannot("read", path))?;
        match self.format(&shown(path), &bytes)? {
            Some(formatted) if self.args.write => {
                wardian_files::rewrite(path, formatted.as_bytes()).or_fail(cannot("write", path))
            }
            _ => Ok(()),
        }
    }

    /// Prints what was asked for. Returns the formatted text if it differs.
    fn format(&mut self, name: &str, bytes: &[u8]) -> Result<Option<String>, Failure> {
        let Args { check, diff, list, write, .. } = *self.args;
        let formatted = format_file(self.ui.sources(), name, bytes)?;
        let differs = formatted.as_bytes() != bytes;
        self.differs |= differs;

        let mut out = self.ui.out();
        if differs && list {
            writeln!(out, "{name}")?;
        }
        // A check without a list answers by its exit status alone.
        if differs && diff && (list || !check) {
            let original = String::from_utf8_lossy(bytes);
            let changes =
                TextDiff::configure().timeout(DIFF_TIME).diff_lines(&*original, &formatted);
            write!(
                out,
                "{}",
                changes.unified_diff().header(&format!("old/{name}"), &format!("new/{name}"))
            )?;
        }
        if !(check || diff || list || write) {
            out.write_all(formatted.as_bytes())?;
        }
        Ok(differs.then_some(formatted))
    }
}

fn has_known_suffix(path: &Path) -> bool {
    SUFFIXES.iter().any(|suffix| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()))
}

fn shown(path: &Path) -> String {
    let inside = path.strip_prefix(".").ok().filter(|inside| !inside.as_os_str().is_empty());
    inside.unwrap_or(path).components().collect::<PathBuf>().display().to_string()
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("Cannot {verb} {}", shown(path))
}
