//! `wardian version`

use std::env::consts::{ARCH, OS};
use std::process::ExitCode;

use crate::failure::Failure;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian version -json")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    ui.say(format_args!("Wardian v{}\non {OS}_{ARCH} {}", env!("CARGO_PKG_VERSION"), args.json));
    Ok(ExitCode::SUCCESS)
}
