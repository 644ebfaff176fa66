//! `wardian force-unlock`

use std::process::ExitCode;

use crate::failure::Failure;
use crate::options::{StateFile, UnusedVariables};
use crate::storage::Storage;
use crate::ui::Ui;

const HELP: &str = "\
Releases the lock of a run that has died; the error about the lock gives its ID. A Wardian run that
is still alive stops once it notices. Afterwards, `wardian plan` names what was left in flight.

A local lock ends with its process, so only its description is cleared.

Example:
  wardian force-unlock -force 6f1c2a9e-3b7d-4c55-9a10-52e8d0c4b7aa";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    lock_id: String,
    /// Do not ask first
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    file: StateFile,
    #[command(flatten)]
    _variables: UnusedVariables,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let storage = Storage::find(ui)?.reading(&args.file);
    if !args.force && !ui.confirm("Do you really want to force-unlock?", "-force")? {
        ui.say("force-unlock cancelled.");
        return Ok(ExitCode::FAILURE);
    }
    storage.store()?.force_unlock(&args.lock_id)?;
    ui.say("The state is unlocked.");
    Ok(ExitCode::SUCCESS)
}
