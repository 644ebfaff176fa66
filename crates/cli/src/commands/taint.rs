//! `wardian taint` and `wardian untaint`

use std::process::ExitCode;

use wardian_addr::ResourceInstance;
use wardian_state::{Backup, edit};

use crate::failure::Failure;
use crate::gates::approvals::{ASK_THE_OPERATOR, refuse_unplanned};
use crate::options::{UnusedVariables, WriteOptions};
use crate::storage::Storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  wardian taint 'random_pet.name[0]'\n  wardian untaint 'random_pet.name[0]'"
)]
pub struct Args {
    address: ResourceInstance,
    /// Succeed even if the state has no such resource
    #[arg(long)]
    allow_missing: bool,
    #[command(flatten)]
    write: WriteOptions,
    #[command(flatten)]
    _variables: UnusedVariables,
}

pub fn run(args: Args, tainted: bool, ui: &Ui) -> Result<ExitCode, Failure> {
    let address = &args.address;
    let storage = Storage::find(ui)?.writing(&args.write, Backup::Beside);
    let operation = if tainted { "taint" } else { "untaint" };
    let advice = if tainted { "Use `wardian plan -replace`." } else { ASK_THE_OPERATOR };
    refuse_unplanned(ui, operation, advice)?;
    let mut session = storage.open(ui, args.write.lock.locking(operation))?;
    let mut state = session.state().clone();
    if args.allow_missing && !state.objects.contains_key(&address.clone().into()) {
        ui.warn("No such resource instance", format_args!("The state has nothing at {address}."));
        return Ok(ExitCode::SUCCESS);
    }
    edit::set_tainted(&mut state, address, tainted)?;
    session.save(state)?;
    let outcome = if tainted { "marked as tainted" } else { "successfully untainted" };
    ui.say(format_args!("Resource instance {address} has been {outcome}."));
    Ok(ExitCode::SUCCESS)
}
