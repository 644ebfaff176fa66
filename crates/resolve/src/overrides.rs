//! Tells a consumer when a release breaks callers although its version says that it does not.

use std::collections::{BTreeMap, BTreeSet};

use wardian_interface::guard::same_line;
use wardian_package::api::GuardOverride;
use wardian_package::{PackageAddr, Version};
use wardian_syntax::Diagnostic;

use crate::Result;
use crate::client::printable;
use crate::fetch::Fetcher;
use crate::install::Placement;
use crate::{Catalogue, Pinned};

/// A chosen release has its reason in its signed statement, so no registry can hide it. Those that
/// an upgrade passes over are on the registry's word.
pub(crate) fn warnings(fetcher: &Fetcher<'_>, placements: &[Placement]) -> Result<Vec<Diagnostic>> {
    let Catalogue { offline, registries, .. } = &*fetcher.catalogue;
    let steps = placements.iter().filter_map(|Placement { pinned, previous, .. }| {
        let (pin, previous) = (pinned.signed()?, previous.as_ref().and_then(Pinned::signed));
        let locked = previous.filter(|it| it.source == pin.source && it.version < pin.version);
        Some((&pin.source, locked.map(|it| &it.version), &pin.version))
    });
    let mut reasons = BTreeMap::new();
    for (package, locked, chosen) in steps.collect::<BTreeSet<_>>() {
        if let Some(locked) = locked.filter(|locked| !offline && same_line(locked, chosen)) {
            let passed = registries.ask(&package.host, |r| r.guard_overrides(&package.name))?;
            for GuardOverride { version, reason } in passed {
                if *locked < version && version < *chosen && version.pre.is_empty() {
                    reasons.entry((package, version)).or_insert(reason);
                }
            }
        }
        if let Some(reason) = fetcher.fetch(package, chosen)?.notes.guard_override {
            reasons.insert((package, chosen.clone()), reason);
        }
    }
    Ok(reasons.iter().map(|((package, version), why)| warning(package, version, why)).collect())
}

fn warning(package: &PackageAddr, version: &Version, reason: &str) -> Diagnostic {
    let detail = format!(
        "{package} {version} has breaking changes that its version does not show. The owner's \
         reason:\n  {}\n\nTo list them, run `wardian diff {package}@OLD {package}@{version}`.",
        printable(reason),
    );
    Diagnostic::warning("Breaking release", detail)
}
