//! `wardian init`

mod backend;
mod usage;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::ArgAction;
use wardian_addr::ProviderAddr;
use wardian_grants::{Capabilities, Grantee};
use wardian_package::Version;
use wardian_resolve::LockedProvider;

use self::backend::BackendOptions;
use crate::failure::Failure;
use crate::packages::{self, Inspector, Installing};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian init              # install what is locked, and lock what is new
  wardian init --locked     # in CI: install exactly what is locked, or fail
  wardian init --upgrade    # move to the highest versions that the constraints allow
  wardian init --upgrade module.vpc    # move only that call, or that package")]
pub struct Args {
    #[command(flatten)]
    installing: Installing,
    /// With false, the same as --offline
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    get: bool,
    /// Do not report the lock, whatever [usage] in wardian.toml says
    #[arg(long)]
    no_report: bool,
    #[command(flatten)]
    backend: BackendOptions,
}

pub fn run(mut args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    args.installing.offline |= !args.get;
    let project = args.installing.open(ui)?;
    let reporter = usage::Reporter::new(project.lock(), ui)?;
    let reporter = reporter.filter(|_| !args.no_report && !args.installing.offline);
    let consent = |provider: &ProviderAddr, version: &Version, missing: &Capabilities| {
        let answer = ask_to_grant(provider, version, missing, ui);
        answer.inspect_err(|failure| ui.report(&failure.0)).unwrap_or(false)
    };
    let mut resolver = args.installing.resolver(&project)?;
    let is_attended = ui.may_ask() && io::stdin().is_terminal() && io::stdout().is_terminal();
    if is_attended && !args.installing.is_locked() {
        resolver.ask_with(&consent);
    }
    let config = args.installing.load(ui, &mut resolver, false)?;
    let in_state = args.backend.initialize(ui, &config.module)?;
    let resolution = resolver.finish(&config, in_state, &Inspector::new(ui)?)?;
    packages::install(&resolution, ui)?;
    for (provider, locked) in &resolution.lock.providers {
        if *locked == LockedProvider::Builtin {
            ui.say(format_args!("- provider: {provider} (built in)"));
        }
    }
    packages::summarize(&resolution, ui);
    if let Some(reporter) = reporter {
        reporter.report(ui);
    }
    if config.files.files.is_empty() {
        let detail = "This directory has no .tf files. For the root modules below it, use \
                      `wardian -chdir=DIR init` or `wardian run --all init`.";
        ui.warn("No configuration files", detail);
    }
    ui.say("\nWardian has been successfully initialized!");
    // The process is about to end, and freeing every module would be a tenth of a warm run.
    std::mem::forget(config);
    Ok(ExitCode::SUCCESS)
}

fn ask_to_grant(
    provider: &ProviderAddr,
    version: &Version,
    missing: &Capabilities,
    ui: &Ui,
) -> Result<bool, Failure> {
    ui.say(format_args!("The provider {provider} {version} asks to:"));
    let list = |line| ui.say(format_args!("  - {line}"));
    match wardian_grants::shipped_request(provider).is_empty() {
        true => missing.in_words().for_each(list),
        false => missing.in_words_confined().for_each(list),
    }
    let agreed = ui.confirm("\nGrant this in wardian.toml?", "`wardian grant`")?;
    if agreed {
        super::grant::grant(&Grantee::Provider(provider.clone()), missing, ui)?;
    }
    Ok(agreed)
}
