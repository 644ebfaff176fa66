//! `wardian verify`

use std::process::ExitCode;

use wardian_resolve::Lock;

use crate::failure::Failure;
use crate::options::{TestDirectory, Variables};
use crate::packages;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian verify && tofu apply changes.plan")]
pub struct Args {
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    tests: TestDirectory,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (installed, _) = packages::load_installed(ui, &args.variables, &args.tests)?;
    ui.check(installed.audit())?;
    let count = installed.lock().modules.len();
    ui.say(format_args!("Verified {count} installed modules against {}.", Lock::FILE_NAME));
    if count > 0 && !installed.has_module_list() {
        ui.say("A stock client would not use them. Run `wardian get` for that.");
    }
    Ok(ExitCode::SUCCESS)
}
