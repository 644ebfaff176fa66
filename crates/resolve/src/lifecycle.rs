//! What `init` makes of deprecated, yanked and revoked versions.

use std::collections::BTreeSet;

use wardian_package::api::{Lifecycle, Mark, Notice};
use wardian_package::{PackageAddr, Version};
use wardian_syntax::Diagnostic;

use crate::Result;
use crate::client::printable;
use crate::warnings::Warnings;

/// The packages whose revoked versions may be installed in this run, and why.
#[derive(Clone, Debug, Default)]
pub struct AllowRevoked {
    pub packages: BTreeSet<PackageAddr>,
    pub reason: String,
}

impl AllowRevoked {
    /// Whether a new resolution may fall back on this withdrawn version.
    pub(crate) fn excuses(&self, package: &str, lifecycle: &Lifecycle) -> bool {
        lifecycle.revoked.is_some() && self.packages.iter().any(|it| it.to_string() == package)
    }

    /// Refuses a chosen version, or notes what its user should know.
    pub(crate) fn review(
        &self,
        package: &str,
        version: &Version,
        lifecycle: &Lifecycle,
        warnings: &Warnings,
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
                    format!("\n\nAllowed for this run: {}", printable(&self.reason)),
                ),
            };
            let detail = format!("{package} {}{advice}", describe(version, mark, notice));
            warnings.add(summary, detail);
        }
        Ok(())
    }
}

pub(crate) fn describe(version: &Version, mark: Mark, notice: &Notice) -> String {
    format!("{version} is {mark}: {}", printable(&notice.to_string()))
}
