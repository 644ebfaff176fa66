//! The providers that a module needs, with those of the modules that it calls in its package.

use std::collections::{BTreeMap, BTreeSet};

use wardian_addr::ProviderAddr;
use wardian_addr::version::Constraint;

use super::modules::Modules;
use super::{About, Pair, Report, pairs};
use crate::Subject;
use crate::guard::same_line;

pub(super) fn compare(old: &Modules, new: &Modules, directory: &str, report: &mut Report) {
    let (before, after) = (constraints(old, directory), constraints(new, directory));
    for (provider, pair) in pairs(&before, &after) {
        let name = match provider.is_public() {
            true => format!("{}/{}", provider.namespace(), provider.type_name()),
            false => provider.to_string(),
        };
        let it = &mut report.about(Subject::Provider, &name);
        match pair {
            Pair::Removed(_) => it.changes("is no longer needed"),
            Pair::Added(_) => it.changes("is now needed"),
            Pair::Both(old, new) if old != new => versions(&combined(old), &combined(new), it),
            Pair::Both(..) => {}
        }
        let [before, after] = [old, new].map(|modules| modules[directory].providers.get(provider));
        for alias in after.iter().flat_map(|requirement| &requirement.aliases) {
            if !before.is_some_and(|requirement| requirement.aliases.contains(alias)) {
                it.breaks(format_args!("must now be passed as {alias}"));
            }
        }
    }
}

fn versions(old: &Constraint, new: &Constraint, it: &mut About<'_>) {
    let (before, after) = (old.floor(), new.floor());
    // Many providers stay at 0.x for years, so there only a move out of the old range counts.
    let left_behind = after > before && !same_line(&before, &after) && !old.allows(&after);
    if after.major > before.major || left_behind {
        it.breaks(format_args!("needs a higher major version: \"{new}\", not \"{old}\""));
    } else if !new.allows(&before) && after.major < before.major {
        it.breaks(format_args!("needs a lower major version: \"{new}\", not \"{old}\""));
    } else {
        it.changes(format_args!("is now constrained to \"{new}\", not \"{old}\""));
    }
}

fn constraints<'a>(
    modules: &'a Modules,
    directory: &'a str,
) -> BTreeMap<&'a ProviderAddr, BTreeSet<&'a str>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    let (mut pending, mut seen) = (vec![directory], BTreeSet::new());
    while let Some(directory) = pending.pop() {
        let Some(module) = modules.get(directory).filter(|_| seen.insert(directory)) else {
            continue;
        };
        for (provider, requirement) in &module.providers {
            all.entry(provider)
                .or_default()
                .extend(requirement.versions.iter().map(String::as_str));
        }
        pending.extend(module.local_calls());
    }
    all
}

/// Parsing the module has already refused a malformed constraint.
fn combined(texts: &BTreeSet<&str>) -> Constraint {
    let parsed = texts.iter().filter_map(|text| Constraint::provider(text).ok());
    parsed.fold(Constraint::default(), |all, one| all.and(&one))
}
