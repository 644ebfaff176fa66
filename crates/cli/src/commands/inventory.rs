//! `wardian inventory`

use std::process::ExitCode;

use wardian_fleet::inventory::Inventory;

use crate::failure::Failure;
use crate::options::{StateFile, UnusedVariables};
use crate::storage::Storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  wardian inventory --list
  printf '#!/bin/sh\nexec wardian -chdir=envs/prod inventory "$@"\n' > hosts && chmod +x hosts
  ansible-inventory -i hosts --graph"#)]
pub struct Args {
    /// Print every group and host, which is the default
    #[arg(long = "list")]
    _list: bool,
    /// Print only this host's variables
    #[arg(long, value_name = "NAME", conflicts_with = "_list")]
    host: Option<String>,
    /// Connect to a machine's private address even if it has a public one
    #[arg(long)]
    private: bool,
    #[command(flatten)]
    file: StateFile,
    #[command(flatten)]
    _variables: UnusedVariables,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let inventory =
        Inventory::of(&Storage::find(ui)?.reading(&args.file).require()?, args.private)?;
    ui.report(&inventory.warnings);
    let answer = args.host.map_or_else(|| inventory.list(), |name| inventory.host(&name));
    ui.say(format_args!("{answer:#}"));
    Ok(ExitCode::SUCCESS)
}
