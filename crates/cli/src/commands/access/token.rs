//! `wardian token`

use std::process::ExitCode;

use wardian_package::Host;
use wardian_package::api::{NewToken, Role, Token, handle};

use super::{account_name, connect, say_row, time};
use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

const EXAMPLE: &str = "Example:\n  wardian token create example.com ci --role publisher --namespace acme --expires 30d";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a token and print it; it cannot be shown again
    #[command(after_help = EXAMPLE)]
    Create {
        #[command(flatten)]
        token: Named,
        /// The most that it may do: reader, publisher, owner or admin
        #[arg(long, default_value = "reader")]
        role: Role,
        /// Confine it to this namespace; may be repeated
        #[arg(long = "namespace", value_name = "NAME")]
        namespaces: Vec<String>,
        /// How long it lasts, such as 12h or 30d [default: 90d]
        #[arg(long, value_name = "DURATION", value_parser = lifetime)]
        expires: Option<u32>,
    },
    /// List your working tokens, or as an admin everybody's
    #[command(after_help = "Example:\n  wardian token list example.com")]
    List {
        /// The registry
        host: Host,
    },
    /// Stop a token from working, and those that were made with it
    #[command(after_help = "Example:\n  wardian token revoke example.com ci")]
    Revoke(Named),
}

#[derive(clap::Args)]
struct Named {
    /// The registry
    host: Host,
    /// The token's name
    name: String,
    /// Whose token it is, as an admin [default: yours]
    #[arg(long, value_parser = account_name)]
    account: Option<String>,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    match args.command {
        Command::Create { token: Named { host, name, account }, role, namespaces, expires } => {
            let (name, namespaces) = (token_name(&name)?, namespaces.into_iter().collect());
            let new = NewToken { name, account, role, namespaces, lifetime: expires };
            let issued = connect(&host, ui)?.create_token(&new)?;
            say_row(ui, &[&issued.secret]);
            ui.note(format_args!("It cannot be shown again, and {}.", expiry(&issued.token)));
        }
        Command::List { host } => {
            for token in connect(&host, ui)?.tokens()?.tokens {
                let (role, reach, expiry) = (token.role.as_str(), token.reach(), expiry(&token));
                say_row(ui, &[&token.account, &token.name, role, &reach, &expiry]);
            }
        }
        Command::Revoke(Named { host, name, account }) => {
            let (name, registry) = (token_name(&name)?, connect(&host, ui)?);
            let account = match account {
                Some(account) => account,
                None => account_name(&registry.identity()?.name).or_fail("Unexpected answer")?,
            };
            registry.revoke_token(&account, &name)?;
            ui.say(format_args!("Revoked {account}/{name}."));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn token_name(text: &str) -> Result<String, Failure> {
    // The secret is an easy thing to give here by mistake, and an error would repeat it.
    if text.len() > 64 {
        let advice = "Give the name that `wardian token list` shows, and not the token itself.";
        return Err(Failure::new("The name is too long", advice));
    }
    handle(text, "a token's name").or_fail("Invalid name")
}

fn lifetime(text: &str) -> Result<u32, &'static str> {
    wardian_text::duration(text)?.as_secs().try_into().map_err(|_| "that is too long")
}

fn expiry(token: &Token) -> String {
    token.expires_at.map_or("never expires".to_owned(), |end| format!("expires {}", time(end)))
}
