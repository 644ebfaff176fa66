//! `wardian completions`

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Cli;
use crate::failure::Failure;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(wardian completions bash)
  wardian completions fish > ~/.config/fish/completions/wardian.fish")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "wardian", &mut script);
    ui.out().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
