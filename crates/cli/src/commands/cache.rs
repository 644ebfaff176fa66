//! `wardian cache`

use std::process::ExitCode;
use std::time::Duration;

use indicatif::HumanBytes;
use wardian_resolve::{Pruned, prune};

use crate::failure::Failure;
use crate::ui::Ui;

const EXAMPLES: &str = "Examples:\n  wardian cache prune\n  wardian cache prune --all";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Delete packages that have not been used for a while, and what killed runs left
    #[command(after_help = EXAMPLES)]
    Prune {
        /// Keep what was used within this many days
        #[arg(long, value_name = "DAYS", default_value_t = 30)]
        unused_for: u32,
        /// Delete every package
        #[arg(long, conflicts_with = "unused_for")]
        all: bool,
        /// Only say how much would go
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let Command::Prune { unused_for, all, dry_run } = args.command;
    let Pruned { entries, bytes } =
        prune(ui.home()?, DAY * if all { 0 } else { unused_for }, dry_run)?;
    let verb = if dry_run { "Would remove" } else { "Removed" };
    ui.say(format_args!("{verb} {entries} entries ({}).", HumanBytes(bytes)));
    Ok(ExitCode::SUCCESS)
}
