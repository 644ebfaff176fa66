//! `wardian key`

use std::process::ExitCode;

use wardian_resolve::{generate_signing_key, signing_key};

use crate::failure::Failure;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian key generate")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a signing key, and print its public half
    #[command(after_help = "Example:\n  wardian key generate")]
    Generate,
    /// Print the public half of the key that `publish` signs with
    #[command(after_help = "Example:\n  wardian key show")]
    Show,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let home = ui.home()?;
    match args.command {
        Command::Generate => {
            ui.say(generate_signing_key(home)?);
            ui.note(format_args!(
                "The secret key is in {}. Back it up. In CI, put its contents in \
                 WARDIAN_SIGNING_KEY.",
                home.signing_key_file().display()
            ));
        }
        Command::Show => ui.say(signing_key(home)?.public()),
    }
    Ok(ExitCode::SUCCESS)
}
