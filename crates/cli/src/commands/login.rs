//! `wardian login` and `logout`

use std::env;
use std::io::{self, IsTerminal, Read};
use std::process::{Command, ExitCode, Stdio};

use wardian_package::Host;

use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

/// Far more than any token, so that a wrong file on standard input is not read whole.
const TOKEN_BYTES: u64 = 16 << 10;
const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian login registry.example.com
  wardian login 127.0.0.1:8420 --token-stdin < data/admin.token")]
pub struct Args {
    /// The registry, as HOST, HOST:PORT or its URL
    host: String,
    /// Read a token from standard input instead of opening a browser
    #[arg(long)]
    token_stdin: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian logout registry.example.com")]
pub struct LogoutArgs {
    /// The registry, as HOST, HOST:PORT or its URL
    host: String,
}

/// A URL is what the registry prints when it starts, and what a browser shows. Its scheme decides
/// nothing: only loopback is ever spoken to without TLS.
fn host(text: &str) -> Result<Host, Failure> {
    let bare = ["https://", "http://"].iter().find_map(|scheme| text.strip_prefix(scheme));
    bare.unwrap_or(text).trim_end_matches('/').parse().or_fail("Invalid host")
}

pub fn logout(args: LogoutArgs, ui: &Ui) -> Result<ExitCode, Failure> {
    let host = host(&args.host)?;
    ui.say(match wardian_resolve::logout(ui.home()?, &host)? {
        true => format!("Logged out of {host}. The token is valid until it expires or is revoked."),
        false => format!("`wardian login` has saved no token for {host}."),
    });
    Ok(ExitCode::SUCCESS)
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let host = host(&args.host)?;
    let missing = || Failure::new("No token was given", "Pass it with --token-stdin.");
    let identity = if args.token_stdin {
        wardian_resolve::login(ui.home()?, &host, &read_token(&host, ui)?.ok_or_else(missing)?)?
    } else if ui.may_ask() {
        wardian_resolve::login_in_browser(ui.home()?, &host, |page| open(page.as_str(), ui))?
    } else {
        return Err(missing());
    };
    ui.say(format_args!(
        "Logged in to {host} as {} (role: {}).",
        wardian_text::one_line(&identity.name),
        identity.role
    ));
    Ok(ExitCode::SUCCESS)
}

fn read_token(host: &Host, ui: &Ui) -> Result<Option<String>, Failure> {
    if io::stdin().is_terminal() {
        return ui.ask_secret(format_args!("Token for {host}"));
    }
    io::read_to_string(io::stdin().take(TOKEN_BYTES)).map(Some).or_fail("Cannot read the token")
}

fn open(page: &str, ui: &Ui) {
    ui.say(format_args!(
        "Allow the login on this page, in a browser on this computer:\n\n  {page}\n"
    ));
    ui.say("Waiting for it. Where there is no browser, use --token-stdin.");
    ui.flush();
    let mut browser = Command::new(env::var_os("BROWSER").unwrap_or_else(|| OPENER.into()));
    browser.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // If it does not start, the address above serves.
    let _ = browser.spawn();
}
