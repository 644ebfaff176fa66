//! The part of `wardian init` that reports the lock.

use wardian_resolve::{Lock, LockReporter};

use crate::failure::Failure;
use crate::project;
use crate::ui::Ui;

pub(super) struct Reporter(LockReporter);

impl Reporter {
    pub(super) fn new(lock: &Lock, ui: &Ui) -> Result<Option<Self>, Failure> {
        Ok(LockReporter::new(lock, &project::settings(ui)?)?.map(Self))
    }

    /// A failure is only a warning.
    pub(super) fn report(self, ui: &Ui) {
        for (host, sent) in ui.home().iter().flat_map(|home| self.0.report(home)) {
            match sent {
                Ok(()) => ui.say(format_args!("Reported the lock to {host}, as {}.", self.0.root)),
                Err(error) => ui.warn(format_args!("The lock was not reported to {host}"), error),
            }
        }
    }
}
