//! `wardian account`

use std::process::ExitCode;

use wardian_package::Host;
use wardian_package::api::{AccountChange, NewAccount};

use super::{account_name, connect, say_row};
use crate::failure::Failure;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian account create registry.example.com ada")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make an account for a person or a service
    #[command(after_help = "Example:\n  wardian account create registry.example.com ada")]
    Create {
        #[command(flatten)]
        account: Account,
        /// Let it manage the whole registry
        #[arg(long)]
        admin: bool,
    },
    /// List the accounts
    #[command(after_help = "Example:\n  wardian account list registry.example.com")]
    List {
        /// The registry
        host: Host,
    },
    /// Revoke an account's tokens and end its memberships
    #[command(after_help = "Example:\n  wardian account disable registry.example.com ada")]
    Disable(Account),
    /// Let a disabled account have new tokens and memberships
    #[command(after_help = "Example:\n  wardian account enable registry.example.com ada")]
    Enable(Account),
    /// Make an account an admin
    #[command(after_help = "Example:\n  wardian account promote registry.example.com ada")]
    Promote(Account),
    /// Make an admin an ordinary account
    #[command(after_help = "Example:\n  wardian account demote registry.example.com ada")]
    Demote(Account),
}

#[derive(clap::Args)]
struct Account {
    /// The registry
    host: Host,
    /// The account
    #[arg(value_parser = account_name)]
    name: String,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let change = |Account { host, name }, admin, disabled, done: &str| {
        connect(&host, ui)?.change_account(&name, &AccountChange { admin, disabled })?;
        ui.say(format_args!("{done} {name}."));
        Ok::<_, Failure>(())
    };
    match args.command {
        Command::Create { account: Account { host, name }, admin } => {
            connect(&host, ui)?.create_account(&NewAccount { name: name.clone(), admin })?;
            ui.say(format_args!("Created {name}."));
        }
        Command::List { host } => {
            for account in connect(&host, ui)?.accounts()?.accounts {
                say_row(ui, &[&account.name, account.standing()]);
            }
        }
        Command::Disable(account) => change(account, None, Some(true), "Disabled")?,
        Command::Enable(account) => change(account, None, Some(false), "Enabled")?,
        Command::Promote(account) => change(account, Some(true), None, "Promoted")?,
        Command::Demote(account) => change(account, Some(false), None, "Demoted")?,
    }
    Ok(ExitCode::SUCCESS)
}
