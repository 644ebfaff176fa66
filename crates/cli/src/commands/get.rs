//! `wardian get`

use std::process::ExitCode;

use wardian_lang::Config;
use wardian_resolve::Source;

use crate::failure::Failure;
use crate::packages::{self, Installing};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  wardian get --locked && tofu init && wardian verify && tofu plan"
)]
pub struct Args {
    #[command(flatten)]
    installing: Installing,
}

pub fn run(Args { installing }: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let project = installing.open(ui)?;
    let mut resolver = installing.resolver(&project)?;
    let config = installing.load(ui, &mut resolver, true)?;
    let resolution = resolver.finish_modules()?;
    warn_of_versions_on_git(&config, ui);
    packages::install(&resolution, ui)?;
    resolution.write_module_list()?;
    packages::summarize(&resolution, ui);
    ui.say("\nThe modules are ready for tofu or terraform.");
    Ok(ExitCode::SUCCESS)
}

pub fn warn_of_versions_on_git(config: &Config, ui: &Ui) {
    for Config { path, module, .. } in config.walk() {
        for call in module.calls.values().filter(|call| call.version.is_some()) {
            if Source::parse(&call.source).is_ok_and(|source| source.git().is_some()) {
                let path = path.child(call.name.clone());
                let detail = format!("{path} has a `version` for a git source. Write ?ref=TAG.");
                ui.warn("Stock clients will refuse this call", detail);
            }
        }
    }
}
