//! `wardian login`

use std::io::{self, Read};
use std::process::ExitCode;

use wardian_package::Host;

use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

/// Far more than any token, so that a wrong file on standard input is not read whole.
const TOKEN_BYTES: u64 = 16 << 10;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian login registry.example.com
  wardian login 127.0.0.1:8420 --token-stdin < data/admin.token")]
pub struct Args {
    /// The registry, as HOST or HOST:PORT
    host: String,
    /// Read the token from standard input instead of asking for it
    #[arg(long)]
    token_stdin: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let host: Host = args.host.parse().or_fail("Invalid host")?;
    let token = if args.token_stdin {
        Some(io::read_to_string(io::stdin().take(TOKEN_BYTES)).or_fail("Cannot read the token")?)
    } else if ui.may_ask() {
        ui.ask_secret(format_args!("Token for {host}"))?
    } else {
        None
    };
    let missing = || Failure::new("No token was given", "Pass it with --token-stdin.");
    let identity = wardian_resolve::login(ui.home()?, &host, &token.ok_or_else(missing)?)?;
    ui.say(format_args!("Logged in to {host} as {} (role: {}).", identity.name, identity.role));
    Ok(ExitCode::SUCCESS)
}
