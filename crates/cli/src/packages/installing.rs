//! What `init`, `get` and `vendor` share: their options, and how they tell what they did.

use std::env;
use std::path::{Path, PathBuf};

use clap::ArgAction;
use clap::builder::NonEmptyStringValueParser;
use wardian_lang::Config;
use wardian_package::PackageAddr;
use wardian_resolve::{
    AllowRevoked, Lock, Move, Options, Outcome, Project, Resolution, Resolver, Selection,
};

use crate::failure::Failure;
use crate::flags;
use crate::options::{TestDirectory, Variables};
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct Installing {
    /// Fail if wardian.lock would have to change [default: true if CI is set and there is a lock]
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, conflicts_with = "upgrade")]
    locked: Option<bool>,
    /// Choose the highest matching versions, not the locked ones
    #[arg(long, alias = "update")]
    upgrade: bool,
    /// With --upgrade, move only these: packages, providers, or calls such as module.vpc
    #[arg(value_name = "ADDRESS", requires = "upgrade")]
    addresses: Vec<String>,
    /// Use only the local package store
    #[arg(long)]
    pub offline: bool,
    /// Take stock providers only from this mirror directory; can be repeated
    #[arg(long, value_name = "DIR")]
    plugin_dir: Vec<PathBuf>,
    /// Install this package even if its version is revoked; can be repeated
    #[arg(long, value_name = "ADDRESS", requires = "reason")]
    allow_revoked: Vec<PackageAddr>,
    /// Why, for the run's log
    #[arg(long, value_name = "TEXT", requires = "allow_revoked", value_parser = NonEmptyStringValueParser::new())]
    reason: Option<String>,
    /// Terraform's spelling of --locked
    #[arg(long, value_name = "MODE", value_parser = ["readonly"], conflicts_with = "upgrade")]
    lockfile: Option<String>,
    #[command(flatten)]
    pub variables: Variables,
    #[command(flatten)]
    tests: TestDirectory,
}

impl Installing {
    pub fn open(&self, ui: &Ui) -> Result<Project, Failure> {
        if let Some(dir) = self.plugin_dir.iter().find(|dir| !dir.is_dir()) {
            let detail = format_args!("{} is not a directory.", dir.display());
            return Err(Failure::new("Invalid -plugin-dir", detail));
        }
        let project = if self.is_locked() { super::open(ui) } else { super::open_merging(ui) };
        Ok(project?.with_plugin_dirs(&self.plugin_dir))
    }

    pub fn is_locked(&self) -> bool {
        let is_ci = env::var_os("CI")
            .is_some_and(|it| !it.is_empty() && flags::boolean(&it) != Some(false));
        let by_default = || is_ci && !self.upgrade && Path::new(Lock::FILE_NAME).exists();
        self.lockfile.is_some() || self.locked.unwrap_or_else(by_default)
    }

    pub fn resolver<'a>(&self, project: &'a Project) -> Result<Resolver<'a>, Failure> {
        let upgrade = self.upgrade && self.addresses.is_empty();
        let options = Options { locked: self.is_locked(), upgrade, offline: self.offline };
        let moves = self.addresses.iter().map(|name| Move::upgrading(name, project.lock()));
        let allowed = AllowRevoked {
            packages: self.allow_revoked.iter().cloned().collect(),
            reason: self.reason.clone().unwrap_or_default(),
        };
        let moves = moves.collect::<Result<_, _>>()?;
        Ok(Resolver::new(project, options).allowing_revoked(allowed).moving(moves))
    }

    pub fn load(
        &self,
        ui: &Ui,
        resolver: &mut Resolver,
        for_any_client: bool,
    ) -> Result<Config, Failure> {
        super::load(ui, resolver, &self.variables, &self.tests.test_directory, for_any_client)
    }
}

/// Installs, with a line for each package.
pub fn install(resolution: &Resolution<'_>, ui: &Ui) -> Result<(), Failure> {
    ui.check(resolution.warnings.clone())?;
    resolution.install()?.iter().for_each(|selection| ui.say(describe(selection)));
    crate::commands::providers::stock::describe(resolution, ui);
    Ok(())
}

/// Says what is new in the lock.
pub fn summarize(resolution: &Resolution<'_>, ui: &Ui) {
    for (namespace, keys) in &resolution.new_signers {
        ui.say(format_args!("\nFirst use of {namespace}. Its key is now pinned:"));
        keys.iter().for_each(|key| ui.say(format_args!("  {key}")));
        ui.say("Compare that with what `wardian key show` prints for the namespace's owner.");
    }
    if let Some(choices) = resolution.merged() {
        ui.say(format_args!("\nMerged both sides of the conflict in {}.", Lock::FILE_NAME));
        for choice in choices {
            ui.say(wardian_text::one_line(&format!("  They differed on {choice} is kept.")));
        }
    }
    if resolution.changes_lock() {
        ui.say(format_args!("\nWrote {}. Commit it.", Lock::FILE_NAME));
    }
}

fn describe(Selection { user, pinned, previous, outcome }: &Selection<'_>) -> String {
    let (source, label) = (pinned.address(), pinned.label());
    let before = previous.filter(|old| old.address() == source && old.label() != label);
    let before = before.map(|old| format!("{} -> ", old.label())).unwrap_or_default();
    let outcome = match outcome {
        Outcome::AlreadyInstalled => "verified",
        Outcome::Installed => "installed",
        Outcome::Repaired => "had been changed on disk; installed again",
    };
    let mark = if pinned.signed().is_some() { "" } else { ", unsigned" };
    wardian_text::one_line(&format!("- {user}: {source} {before}{label} ({outcome}{mark})"))
}
