//! Groups of options that several commands take.
//!
//! The groups have no doc comments, since clap would print one as the command's description.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Command};
use wardian_lang::VarFlag;
use wardian_state::{Backup, Locking};
use wardian_text::duration;

#[derive(clap::Args)]
pub struct LockOptions {
    /// With false, do not lock the state, which is unsafe if others may be using it
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    lock: bool,
    /// Wait this long for the state's lock, such as 30s or 5m
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    lock_timeout: Duration,
}

impl LockOptions {
    pub fn locking<'a>(&self, operation: &'a str) -> Locking<'a> {
        match self.lock {
            true => Locking::Locked { operation, timeout: self.lock_timeout },
            false => Locking::Unlocked,
        }
    }
}

#[derive(clap::Args, Default)]
pub struct StateFile {
    /// Use this state file in place of the workspace's
    #[arg(long, value_name = "PATH")]
    pub state: Option<PathBuf>,
}

// For commands that write the state.
#[derive(clap::Args)]
pub struct WriteOptions {
    #[command(flatten)]
    pub lock: LockOptions,
    #[command(flatten)]
    pub file: StateFile,
    /// Write the state here, and leave the file that was read as it is
    #[arg(long, value_name = "PATH")]
    pub state_out: Option<PathBuf>,
    /// Copy the old state here before replacing it; "-" makes no copy
    #[arg(long, value_name = "PATH")]
    pub backup: Option<PathBuf>,
    /// Only means something to backends that Wardian does not have.
    #[arg(long = "ignore-remote-version", hide = true)]
    _ignore_remote_version: bool,
}

pub fn backup(option: Option<&Path>, default: Backup) -> Backup {
    match option {
        None => default,
        Some(path) if path == Path::new("-") => Backup::Off,
        Some(path) => Backup::At(path.to_owned()),
    }
}

// For commands that need variables only to find or decrypt the state, through `Ui::inputs`.
#[derive(clap::Args)]
pub struct UnusedVariables {
    /// Set a variable that the state's settings need
    #[arg(id = "var", long = "var", value_name = "NAME=VALUE", global = true)]
    _values: Vec<String>,
    /// Set such variables from a file
    #[arg(id = "var-file", long = "var-file", value_name = "PATH", global = true)]
    _files: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct TestDirectory {
    /// Look for test files here, as well as in the root module's directory
    #[arg(long, value_name = "DIR", default_value = wardian_testing::DEFAULT_DIRECTORY)]
    pub test_directory: PathBuf,
}

/// `-var` and `-var-file`, in the order given, since the last to set a variable wins.
#[derive(Default)]
pub struct Variables(pub Vec<VarFlag>);

impl Variables {
    /// Those of the command that was chosen, if it takes any.
    pub fn of_innermost(matches: &ArgMatches) -> Result<Self, clap::Error> {
        match matches.subcommand() {
            Some((_, inner)) => Self::of_innermost(inner),
            None if matches.ids().any(|id| id == "var" || id == "var-file") => {
                clap::FromArgMatches::from_arg_matches(matches)
            }
            None => Ok(Self::default()),
        }
    }
}

impl clap::Args for Variables {
    fn augment_args(command: Command) -> Command {
        let option = |name| Arg::new(name).long(name).action(ArgAction::Append);
        let file = option("var-file").value_name("PATH").value_parser(clap::value_parser!(PathBuf));
        command
            .arg(option("var").value_name("NAME=VALUE").help("Set a variable"))
            .arg(file.help("Set variables from a file"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Variables {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let values = matches.get_many("var").into_iter().flatten().cloned().map(VarFlag::Var);
        let files = matches.get_many("var-file").into_iter().flatten().cloned().map(VarFlag::File);
        let mut flags: Vec<_> =
            places("var").zip(values).chain(places("var-file").zip(files)).collect();
        flags.sort_by_key(|(place, _)| *place);
        Ok(Self(flags.into_iter().map(|(_, flag)| flag).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}
