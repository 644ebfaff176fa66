//! The commands and the options that they all share.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::failure::Failure;
use crate::ui::{self, Ui};
use crate::{commands, flags};

const EXAMPLES: &str = "\
Options take one dash or two.

Examples:
  wardian init
  wardian plan -out=changes.plan
  wardian -chdir=envs/prod apply";

/// Plans and applies Terraform configurations with locked modules and sandboxed providers.
#[derive(clap::Parser)]
#[command(name = "wardian", after_help = EXAMPLES, args_override_self = true)]
pub struct Cli {
    /// Switch to this directory before running the command
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    #[command(flatten)]
    pub ui: ui::Options,
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    /// Reads the process's arguments, and those in `TF_CLI_ARGS` and `TF_CLI_ARGS_<command>`.
    pub fn from_environment() -> Result<Self, clap::Error> {
        let mut definition = Self::command();
        let given = std::env::args_os().skip(1).collect();
        let words = flags::translate(&mut definition, given, |name| std::env::var(name).ok())?;
        Self::from_arg_matches_mut(
            &mut definition.no_binary_name(true).try_get_matches_from(words)?,
        )
    }
}

// Deferring means that only the chosen command's options are ever built.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the version of Wardian
    Version(commands::version::Args),
}

impl Command {
    pub fn run(self, ui: &Ui) -> Result<ExitCode, Failure> {
        match self {
            Self::Version(args) => commands::version::run(args, ui),
        }
    }
}
