//! `wardian vendor`

use std::process::ExitCode;

use wardian_resolve::VENDOR_DIR;

use super::providers::stock::Platforms;
use crate::failure::Failure;
use crate::packages::{self, Inspector, Installing};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:
  wardian vendor

Then, where no registry can be reached:
  wardian init --offline
or, with a stock client alone:
  mkdir -p .terraform/modules && cp wardian-vendor/modules/modules.json .terraform/modules/
  tofu init -plugin-dir=wardian-vendor/providers")]
pub struct Args {
    /// Leave providers out
    #[arg(long)]
    modules_only: bool,
    #[command(flatten)]
    platforms: Platforms,
    #[command(flatten)]
    installing: Installing,
}

pub fn run(
    Args { modules_only, platforms, installing }: Args,
    ui: &Ui,
) -> Result<ExitCode, Failure> {
    let project = installing.open(ui)?;
    let mut resolver = installing.resolver(&project)?;
    let config = installing.load(ui, &mut resolver, true)?;
    let resolution = match modules_only {
        true => resolver.finish_modules()?,
        false => resolver.finish(&config, None, &Inspector::new(ui)?)?,
    };
    super::get::warn_of_versions_on_git(&config, ui);
    packages::install(&resolution, ui)?;
    resolution.write_module_list()?;
    resolution.vendor(&if modules_only { Vec::new() } else { platforms.or_current() })?;
    packages::summarize(&resolution, ui);
    ui.say(format_args!("\nWrote {VENDOR_DIR}/. `wardian vendor --help` says how to use it."));
    Ok(ExitCode::SUCCESS)
}
