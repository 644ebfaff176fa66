//! `wardian sbom`

use std::env;
use std::process::ExitCode;

use wardian_resolve::{Dependency, sbom};

use crate::failure::{Failure, OrFail};
use crate::options::{TestDirectory, Variables};
use crate::packages;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian sbom --name network-prod > bom.cdx.json")]
pub struct Args {
    /// What to call the root module [default: its directory's name]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    tests: TestDirectory,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (installed, config) = packages::load_installed(ui, &args.variables, &args.tests)?;
    let dir = env::current_dir().or_fail("Cannot find the working directory")?;
    let name =
        args.name.unwrap_or_else(|| dir.file_name().unwrap_or_default().display().to_string());
    let lock = installed.lock();
    ui.say(format_args!("{:#}", sbom(&name, &Dependency::of(&config, lock), lock)));
    Ok(ExitCode::SUCCESS)
}
