//! What `init` makes of deprecated, yanked and revoked versions.

use std::collections::{BTreeSet, HashSet};

use wardian_package::api::{Lifecycle, Mark, Notice};
use wardian_package::{PackageAddr, Version};
use wardian_syntax::{Diagnostic, Diagnostics};

use crate::Result;
use crate::client::printable;

/// The packages whose revoked versions may be installed in this run, and why.
#[derive(Clone, Debug, Default)]
pub struct AllowRevoked {
    pub packages: BTreeSet<PackageAddr>,
    pub reason: String,
}

#[derive(Default)]
pub(crate) struct Review {
    pub(crate) allowed: AllowRevoked,
    /// So that a release with many callers is reported once.
    reported: HashSet<(PackageAddr, Version)>,
    warnings: Diagnostics,
}

impl Review {
    /// Whether a new resolution may fall back on this withdrawn version.
    pub(crate) fn excuses(&self, package: &PackageAddr, lifecycle: &Lifecycle) -> bool {
        lifecycle.revoked.is_some() && self.allowed.packages.contains(package)
    }

    /// Refuses a chosen version, or notes what its user should know.
    pub(crate) fn check(
        &mut self,
        package: &PackageAddr,
        version: &Version,
        lifecycle: &Lifecycle,
    ) -> Result<()> {
        if lifecycle.revoked.is_some() && !self.excuses(package, lifecycle) {
            let marks = lifecycle.marks().map(|(mark, notice)| describe(version, mark, notice));
            let detail = format!(
                "{package} {}\n\nRun `wardian init --upgrade` to move to another version. To \
                 install this one while you plan your way out, run:\n  \
                 wardian init --allow-revoked {package} --reason TEXT",
                marks.collect::<Vec<_>>().join("\n"),
            );
            return Err(Diagnostic::error("Revoked version", detail));
        }
        if lifecycle.is_empty() || !self.reported.insert((package.clone(), version.clone())) {
            return Ok(());
        }
        for (mark, notice) in lifecycle.marks() {
            let (summary, advice) = match mark {
                Mark::Deprecated => ("Deprecated version", String::new()),
                Mark::Yanked => (
                    "Yanked version",
                    "\n\nIt installs only from a lock. `wardian init --upgrade` moves to another \
                     version, if one fits."
                        .to_owned(),
                ),
                Mark::Revoked => (
                    "Revoked version allowed",
                    format!("\n\nAllowed for this run: {}", printable(&self.allowed.reason)),
                ),
            };
            let detail = format!("{package} {}{advice}", describe(version, mark, notice));
            self.warnings.push(Diagnostic::warning(summary, detail));
        }
        Ok(())
    }

    pub(crate) fn warn(&mut self, summary: &str, detail: String) {
        self.warnings.push(Diagnostic::warning(summary.to_owned(), detail));
    }

    pub(crate) fn into_warnings(self) -> Diagnostics {
        self.warnings
    }
}

pub(crate) fn describe(version: &Version, mark: Mark, notice: &Notice) -> String {
    format!("{version} is {mark}: {}", printable(&notice.to_string()))
}
