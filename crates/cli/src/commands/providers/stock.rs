//! `wardian providers lock` and `mirror`, and what `init` says about stock providers.

use std::path::PathBuf;
use std::process::ExitCode;

use wardian_addr::ProviderAddr;
use wardian_resolve::{HashSource, Lock, NativeSelection, Outcome, Platform, Resolution};

use crate::failure::{Failure, OrFail};
use crate::packages;
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct Platforms {
    /// Can be repeated [default: this machine's]
    #[arg(long, value_name = "OS_ARCH")]
    platform: Vec<Platform>,
}

impl Platforms {
    pub fn or_current(&self) -> Vec<Platform> {
        if self.platform.is_empty() { vec![Platform::current()] } else { self.platform.clone() }
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:
  wardian providers lock --platform linux_amd64 --platform darwin_arm64")]
pub struct LockArgs {
    /// Only these providers
    providers: Vec<ProviderAddr>,
    #[command(flatten)]
    platforms: Platforms,
    /// Look in this directory, and not in each provider's registry
    #[arg(long, value_name = "DIR", conflicts_with = "net_mirror")]
    fs_mirror: Option<PathBuf>,
    /// Look in this network mirror
    #[arg(long, value_name = "URL")]
    net_mirror: Option<String>,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian providers mirror --platform linux_amd64 /srv/mirror")]
pub struct MirrorArgs {
    dir: PathBuf,
    #[command(flatten)]
    platforms: Platforms,
}

pub fn lock(args: &LockArgs, ui: &Ui) -> Result<ExitCode, Failure> {
    let from = match (&args.fs_mirror, &args.net_mirror) {
        (Some(dir), _) => HashSource::Directory(dir.clone()),
        (_, Some(url)) => HashSource::Network(url.parse().or_fail("Invalid mirror")?),
        _ => HashSource::Registry,
    };
    let (project, platforms) = (packages::open(ui)?, args.platforms.or_current());
    let builds = wardian_resolve::lock_platforms(&project, &args.providers, &platforms, from)?;
    if builds.is_empty() && args.providers.is_empty() && !project.lock().providers.is_empty() {
        ui.say("Nothing to lock: each provider in wardian.lock is the same on every platform.");
        return Ok(ExitCode::SUCCESS);
    }
    report(&builds, ui)
}

pub fn mirror(args: &MirrorArgs, ui: &Ui) -> Result<ExitCode, Failure> {
    let (project, lock) = (packages::open(ui)?, Lock::read(Lock::FILE_NAME.as_ref())?);
    let platforms = args.platforms.or_current();
    report(&wardian_resolve::mirror_providers(&project, &lock, &platforms, &args.dir)?, ui)
}

fn report(builds: &[String], ui: &Ui) -> Result<ExitCode, Failure> {
    if builds.is_empty() {
        let detail = format!(
            "{} has no such provider. Run `wardian init`. For the stock build of a built-in \
             provider, first set `builtin = false` in its table in wardian.toml.",
            Lock::FILE_NAME
        );
        return Err(Failure::new("No stock provider is locked", detail));
    }
    builds.iter().for_each(|build| ui.say(format_args!("- {build}")));
    Ok(ExitCode::SUCCESS)
}

pub fn describe(resolution: &Resolution<'_>, ui: &Ui) {
    for NativeSelection { provider, previous, outcome } in &resolution.stock.selections {
        let Some(pin) = resolution.lock.providers[provider].native() else { continue };
        let previous = previous.as_ref().filter(|previous| **previous != pin.version);
        let before = previous.map(|version| format!("{version} -> ")).unwrap_or_default();
        let outcome = match outcome {
            Outcome::AlreadyInstalled => "verified",
            Outcome::Installed => "installed",
            Outcome::Repaired => "had been changed in the store; installed again",
        };
        let (version, signer) = (&pin.version, &pin.signer);
        ui.say(format_args!("- provider: {provider} {before}{version} ({outcome}; {signer})"));
    }
    if let Some(file) = resolution.stock.changed_file() {
        ui.say(format_args!("- {file}: brought into step"));
    }
}
