//! What the commands for many roots share.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{self, PathBuf};
use std::sync::atomic::AtomicBool;

use wardian_fleet::{Console, Launcher};
use wardian_grants::CEILING_VARIABLE;
use wardian_lang::VarFlag;

use crate::failure::{Failure, OrFail};
use crate::options::Variables;
use crate::storage;
use crate::ui::Ui;

/// These may hold paths that are relative to where the user is, which a child process is not.
const PATH_VARIABLES: [&str; 4] =
    [CEILING_VARIABLE, "WARDIAN_HOME", "WARDIAN_COMPILE_CACHE", "TF_CLI_CONFIG_FILE"];

pub fn absolute_variables(ui: &Ui) -> Vec<(&'static str, OsString)> {
    let absolute = |name| {
        let path = env::var_os(name).filter(|path| !path.is_empty())?;
        Some((name, ui.launch_dir().join(path).into_os_string()))
    };
    PATH_VARIABLES.into_iter().filter_map(absolute).collect()
}

#[derive(clap::Args)]
#[group(id = "fleet")]
pub struct Options {
    /// Leave out the roots in this directory and below it; can be repeated
    #[arg(long, value_name = "DIR")]
    skip: Vec<PathBuf>,
    /// Work on at most this many roots at once [default: the number of cores, and at least 4]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub variables: Variables,
}

impl Options {
    pub fn launcher<'a>(&self, ui: &'a Ui) -> Result<Launcher<'a>, Failure> {
        let flag = |flag: &VarFlag| match flag {
            VarFlag::Var(text) => format!("--var={text}").into(),
            VarFlag::File(path) => OsString::from_iter(["--var-file=".as_ref(), path.as_os_str()]),
        };
        let mut options = Vec::from_iter(self.variables.0.iter().map(flag));
        if let Some(file) = ui.audit_file() {
            options.extend(["--audit".into(), path::absolute(file).unwrap_or_default().into()]);
        }
        ui.catch_interrupts()?;
        Ok(Launcher {
            console: ui,
            program: env::current_exe().or_fail("Cannot find this program")?,
            options,
            environment: absolute_variables(ui),
            data_dir: storage::data_dir(),
            skip: self.skip.clone(),
            jobs: self.jobs,
        })
    }
}

impl Console for Ui {
    fn print(&self, lines: &str) {
        // `Out` keeps its errors for the end.
        _ = self.out().write_all(lines.as_bytes());
        self.flush();
    }

    fn answer(&self, root: &str, question: &str) -> Option<String> {
        let prompt = format_args!("\nFor {root}:");
        // Any other question is for a variable, which may be a secret.
        let is_approval = question.ends_with("to approve.");
        if is_approval { self.ask(prompt) } else { self.ask_secret(prompt) }.ok().flatten()
    }

    fn interrupt(&self) -> &AtomicBool {
        self.interrupt_flag()
    }
}
