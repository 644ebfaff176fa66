//! Which backend a working directory uses, and how it changes to another.
//!
//! A [`Setup`] is what the configuration asks for. The [`Directory`] completes it with what `init`
//! was given, and refuses it if the states may still be elsewhere, until a [`Migration`] moves them.

mod migration;
mod planned;
mod record;
mod setup;

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;

use wardian_state::{Backend, LocalBackend, Workspace};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

pub use self::migration::{Migration, Operator};
pub use self::planned::Planned;
use self::record::Record;
pub use self::setup::{Setup, may_hide_backend, remote_state};
use crate::Target;
use crate::target::LOCAL;

type Result<T, E = Diagnostics> = std::result::Result<T, E>;

pub struct Directory {
    /// Usually `.terraform`.
    pub data_dir: PathBuf,
    /// The user's own directory, which takes the secrets, or why there is none.
    pub private: Result<PathBuf, Diagnostic>,
}

/// What `init` is to do about the states in a backend that was used before.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Unstated,
    Migrate,
    /// Also over other states in the new backend, without asking.
    Overwrite,
    Forget,
}

impl Directory {
    /// Where the settings lead, whichever backend was used before.
    pub fn locate(&self, mut setup: Setup) -> Result<Target> {
        Record::load(self)?.iter().try_for_each(|record| record.complete(self, &mut setup))?;
        Ok(setup.target(&self.data_dir)?)
    }

    /// Refuses a backend other than the last one used here, where the states may still be. With the
    /// backend comes whether it has yet to be [noted](Self::note).
    pub fn resume(&self, setup: &mut Setup) -> Result<(Target, bool)> {
        let record = Record::load(self)?;
        record.iter().try_for_each(|record| record.complete(self, setup))?;
        let target = setup.target(&self.data_dir)?;
        let is_unnoted = record.is_none() && matches!(target, Target::Remote(_));
        let previous = match record {
            Some(record) => (record.identity != target.identity()).then_some(record.location),
            None if is_unnoted => forgotten_local_state()?,
            None => None,
        };
        match previous {
            Some(previous) => Err(changed(&previous, &target).into()),
            None => Ok((target, is_unnoted)),
        }
    }

    /// The backend that `init` sets up, and the migration that must come before it is noted.
    /// `options` are those of `-backend-config`, and replace all that an earlier `init` was given.
    pub fn initialize(
        &self,
        setup: &mut Setup,
        (options, sources): (&[String], &Sources),
        intent: Intent,
    ) -> Result<(Target, Option<Migration>)> {
        let record = if intent == Intent::Forget { None } else { Record::load(self)? };
        if options.is_empty() {
            record.iter().try_for_each(|record| record.complete(self, setup))?;
        } else if setup.is_implied() {
            let detail = "-backend-config completes a backend block, and the configuration has none. \
                          Add one, such as `terraform { backend \"s3\" {} }`.";
            return Err(Diagnostic::error("Missing backend configuration", detail).into());
        }
        for option in options.iter().filter(|option| !option.is_empty()) {
            setup.add_option(sources, option)?;
        }
        let target = setup.target(&self.data_dir)?;
        let from = match record {
            Some(record) if record.identity == target.identity() => None,
            Some(record) if intent != Intent::Unstated || record.kind == LOCAL => {
                Some(record.target(self)?)
            }
            Some(record) => return Err(changed(&record.location, &target).into()),
            None if intent == Intent::Forget => None,
            None => Some(Target::Local(LocalBackend::default())),
        };
        let from = from.filter(|from| from.identity() != target.identity());
        let migration = |from| {
            let (to, data_dir) = (target.clone(), self.data_dir.clone());
            Migration { from, to, intent, data_dir }
        };
        let migration = from.map(migration);
        Ok((target, migration))
    }

    /// Lets a later change be noticed. A directory that has never had a backend needs no note.
    pub fn note(&self, setup: &Setup, target: &Target) -> Result<()> {
        if !setup.is_implied() || record::is_present(&self.data_dir) {
            Record::save(self, setup, target)?;
        }
        Ok(())
    }
}

fn changed(previous: &str, target: &Target) -> Diagnostic {
    let next = Some(target.location(&Workspace::default())).filter(|next| next != previous);
    let next = next.unwrap_or("that name on another server, or with workspaces elsewhere".into());
    let detail = format!(
        "This directory kept its state in {previous}, and the settings now lead to {next}.\n\n\
         To copy the states there, run `wardian init -migrate-state`.\n\
         To use what is there, and leave the old states as they are, run `wardian init -reconfigure`."
    );
    Diagnostic::error("Backend configuration changed", detail)
}

/// A state from before the configuration had a backend. It may be encrypted, so it is not parsed.
fn forgotten_local_state() -> Result<Option<String>> {
    let local = LocalBackend::default();
    let workspaces = local.workspaces().map_err(failed)?;
    let mut paths = workspaces.iter().map(|workspace| local.state_path(workspace));
    let found = paths.find(|path| fs::metadata(path).is_ok_and(|file| file.len() > 0));
    Ok(found.map(|path| path.display().to_string()))
}

fn failed(error: wardian_state::Error) -> Diagnostic {
    Diagnostic::error(error.summary(), error.to_string())
}

/// Makes an error's own text the detail under this summary.
fn cannot<E: Display>(summary: impl Display) -> impl FnOnce(E) -> Diagnostic {
    move |error| Diagnostic::error(summary.to_string(), error.to_string())
}
