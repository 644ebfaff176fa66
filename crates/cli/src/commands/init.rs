//! `wardian init`

mod backend;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::ArgAction;
use clap::builder::NonEmptyStringValueParser;
use wardian_addr::ProviderAddr;
use wardian_grants::{Capabilities, Grantee};
use wardian_package::{PackageAddr, Version};
use wardian_resolve::{
    AllowRevoked, Lock, LockedProvider, Options, Outcome, Pin, Resolver, Selection,
};

use self::backend::BackendOptions;
use crate::failure::Failure;
use crate::options::{TestDirectory, Variables};
use crate::packages::{self, Inspector};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian init             install what is locked, and lock what is new
  wardian init --locked    in CI: install exactly what is locked, or fail
  wardian init --upgrade   move to the highest versions that the constraints allow")]
pub struct Args {
    /// Fail if wardian.lock would have to change
    #[arg(long, conflicts_with = "upgrade")]
    locked: bool,
    /// Choose the highest matching versions, not the locked ones
    #[arg(long)]
    upgrade: bool,
    /// Use only the local package store
    #[arg(long)]
    offline: bool,
    /// Install this package even if its version is revoked; can be repeated
    #[arg(long, value_name = "ADDRESS", requires = "reason")]
    allow_revoked: Vec<PackageAddr>,
    /// Why, for the run's log
    #[arg(long, value_name = "TEXT", requires = "allow_revoked", value_parser = NonEmptyStringValueParser::new())]
    reason: Option<String>,
    /// Terraform's spelling of --locked
    #[arg(long, value_name = "MODE", value_parser = ["readonly"], conflicts_with = "upgrade")]
    lockfile: Option<String>,
    /// With false, the same as --offline
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    get: bool,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    backend: BackendOptions,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let options = Options {
        locked: args.locked || args.lockfile.is_some(),
        upgrade: args.upgrade,
        offline: args.offline || !args.get,
    };
    let project = packages::open(ui)?;
    let allowed = AllowRevoked {
        packages: args.allow_revoked.into_iter().collect(),
        reason: args.reason.unwrap_or_default(),
    };
    let consent = |provider: &ProviderAddr, version: &Version, missing: &Capabilities| {
        let answer = ask_to_grant(provider, version, missing, ui);
        answer.inspect_err(|failure| ui.report(&failure.0)).unwrap_or(false)
    };
    let mut resolver = Resolver::new(&project, options).allowing_revoked(allowed);
    if ui.may_ask() && !options.locked && io::stdin().is_terminal() && io::stdout().is_terminal() {
        resolver.ask_with(&consent);
    }
    let config = packages::load(ui, &mut resolver, &args.variables, &args.tests.test_directory)?;
    let in_state = args.backend.initialize(ui, &config.module, &args.variables)?;
    let resolution = resolver.finish(&config, in_state, &Inspector::new(ui)?)?;
    ui.check(resolution.warnings.clone())?;

    resolution.install()?.iter().for_each(|selection| ui.say(describe(selection)));
    super::providers::stock::describe(&resolution, ui);
    for (provider, locked) in &resolution.lock.providers {
        if *locked == LockedProvider::Builtin {
            ui.say(format_args!("- provider: {provider} (built in)"));
        }
    }
    for (namespace, keys) in &resolution.new_signers {
        ui.say(format_args!("\nFirst use of {namespace}. Its key is now pinned:"));
        keys.iter().for_each(|key| ui.say(format_args!("  {key}")));
        ui.say("Compare that with what `wardian key show` prints for the namespace's owner.");
    }
    if resolution.changes_lock() {
        ui.say(format_args!("\nWrote {}. Commit it.", Lock::FILE_NAME));
    }
    ui.say("\nWardian has been successfully initialized!");
    Ok(ExitCode::SUCCESS)
}

fn ask_to_grant(
    provider: &ProviderAddr,
    version: &Version,
    missing: &Capabilities,
    ui: &Ui,
) -> Result<bool, Failure> {
    ui.say(format_args!("The provider {provider} {version} asks to:"));
    missing.in_words().for_each(|line| ui.say(format_args!("  - {line}")));
    let agreed = ui.confirm("\nGrant this in wardian.toml?", "`wardian grant`")?;
    if agreed {
        super::grant::grant(&Grantee::Provider(provider.clone()), missing, ui)?;
    }
    Ok(agreed)
}

fn describe(selection: &Selection<'_>) -> String {
    let Selection { user, pin: Pin { source, version, .. }, previous, outcome } = selection;
    let before = match previous {
        Some(old) if old.source == *source && old.version != *version => {
            format!("{} -> ", old.version)
        }
        _ => String::new(),
    };
    let outcome = match outcome {
        Outcome::AlreadyInstalled => "verified",
        Outcome::Installed => "installed",
        Outcome::Repaired => "had been changed on disk; installed again",
    };
    format!("- {user}: {source} {before}{version} ({outcome})")
}
