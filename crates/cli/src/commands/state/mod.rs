//! `wardian state`

mod edit;
mod history;
mod inspect;
mod transfer;

use std::process::ExitCode;

pub use transfer::read_state;

use crate::failure::Failure;
use crate::gates::approvals::{ASK_THE_OPERATOR, refuse_unplanned};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian state mv random_pet.old random_pet.new")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the resources in the state
    #[command(alias = "ls")]
    List(inspect::List),
    /// Show one resource
    Show(inspect::Show),
    /// Give a resource or a module another address
    #[command(alias = "move")]
    Mv(edit::Move),
    /// Forget resources, and leave the real objects alone
    #[command(alias = "remove")]
    Rm(edit::Remove),
    /// Hand resources from one provider to another
    ReplaceProvider(edit::ReplaceProvider),
    /// Declare that an unfinished create left no object behind
    Dismiss(edit::Dismiss),
    /// Print the state file
    Pull(transfer::Pull),
    /// Replace the state with a file
    Push(transfer::Push),
    /// List the earlier versions of the state
    History(history::History),
    /// Show how two versions of the state differ
    Diff(history::Diff),
    /// Go back to an earlier version of the state
    Rollback(history::Rollback),
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    match &args.command {
        Command::Mv(_) => refuse_unplanned(ui, "state mv", "Write a `moved` block, and plan it."),
        Command::Rm(_) => refuse_unplanned(ui, "state rm", "Write a `removed` block, and plan it."),
        Command::ReplaceProvider(_) => {
            refuse_unplanned(ui, "state replace-provider", ASK_THE_OPERATOR)
        }
        Command::Push(_) => refuse_unplanned(ui, "state push", ASK_THE_OPERATOR),
        Command::Rollback(_) => refuse_unplanned(ui, "state rollback", ASK_THE_OPERATOR),
        _ => Ok(()),
    }?;
    match args.command {
        Command::List(args) => args.run(ui),
        Command::Show(args) => args.run(ui),
        Command::Mv(args) => args.run(ui),
        Command::Rm(args) => args.run(ui),
        Command::ReplaceProvider(args) => args.run(ui),
        Command::Dismiss(args) => args.run(ui),
        Command::Pull(args) => args.run(ui),
        Command::Push(args) => args.run(ui),
        Command::History(args) => args.run(ui),
        Command::Diff(args) => args.run(ui),
        Command::Rollback(args) => args.run(ui),
    }?;
    Ok(ExitCode::SUCCESS)
}
