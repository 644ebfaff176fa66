//! Which changes a version may have.
//!
//! A *line* is the versions that Cargo calls compatible: `1.*`, `2.*`, `0.3.*`, and each `0.0.x` on
//! its own. Nothing may break within a line. A pre-release promises nothing, so it is compared with
//! the release before it, and nothing is compared with it.

use std::collections::{BTreeMap, BTreeSet};

use wardian_package::{Kind, Version};

use crate::{Change, Impact, Interface, diff};

/// The longest list of reasons that a refusal gives.
const LISTED_REASONS: usize = 40;

pub fn same_line(a: &Version, b: &Version) -> bool {
    a.major == b.major
        && (a.major > 0 || (a.minor == b.minor && (a.minor > 0 || a.patch == b.patch)))
}

/// The lowest version after `last` that suits these changes.
pub fn next_version(last: &Version, changes: &[Change]) -> Version {
    let has = |impact| changes.iter().any(|change| change.impact == impact);
    let Version { major, minor, patch, .. } = *last;
    let next = |number: u64| number.saturating_add(1);
    match (major, minor) {
        (1.., _) if has(Impact::Breaking) => Version::new(next(major), 0, 0),
        (1.., _) if !changes.is_empty() => Version::new(major, next(minor), 0),
        (0, 1..) if has(Impact::Breaking) => Version::new(0, next(minor), 0),
        _ => Version::new(major, minor, next(patch)),
    }
}

/// The releases on either side of a new version, in its line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Neighbours<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

impl Neighbours<Version> {
    pub fn among<'a>(new: &Version, existing: impl Iterator<Item = &'a Version> + Clone) -> Self {
        let line = existing.filter(|version| version.pre.is_empty() && same_line(version, new));
        Self {
            before: line.clone().filter(|version| *version < new).max().cloned(),
            after: line.filter(|version| new.pre.is_empty() && *version > new).min().cloned(),
        }
    }
}

/// What a new version breaks, going from one release to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub from: Version,
    pub to: Version,
    /// Never empty.
    pub changes: Vec<Change>,
}

/// What a new release is judged by. A policy set offers no module, and so cannot follow one in its
/// line. A native provider is not judged.
pub fn offered(kind: Kind, read: Option<&Interface>) -> Option<&Interface> {
    static NO_MODULES: Interface = Interface::Modules(BTreeMap::new());
    read.or((kind == Kind::Module).then_some(&NO_MODULES))
}

/// Empty when the version may be published.
pub fn check(
    version: &Version,
    new: &Interface,
    neighbours: &Neighbours<(Version, Interface)>,
) -> Vec<Breach> {
    let breaking = |old, new| diff(old, new).into_iter().filter(Change::is_breaking);
    let mut breaches = Vec::new();
    if let Some((from, before)) = &neighbours.before {
        let changes = breaking(before, new).collect();
        breaches.push(Breach { from: from.clone(), to: version.clone(), changes });
    }
    if let Some((to, after)) = &neighbours.after {
        // What the later release broke already, by an override, is not this version's doing.
        let before = neighbours.before.iter();
        let known: BTreeSet<_> = before.flat_map(|(_, before)| breaking(before, after)).collect();
        let changes = breaking(new, after).filter(|change| !known.contains(change)).collect();
        breaches.push(Breach { from: version.clone(), to: to.clone(), changes });
    }
    breaches.retain(|breach| !breach.changes.is_empty());
    breaches
}

/// Why `version` is refused and what to do, as lines of text.
pub fn refusal(version: &Version, breaches: &[Breach]) -> Vec<String> {
    let mut lines = Vec::new();
    for Breach { from, to, changes } in breaches {
        lines.push(format!("Going from {from} to {to} would break callers:"));
        lines.extend(changes.iter().take(LISTED_REASONS).map(|change| format!("  - {change}")));
        if let Some(more @ 1..) = changes.len().checked_sub(LISTED_REASONS) {
            lines.push(format!("  - and {more} more, which `wardian diff` lists"));
        }
    }
    let first = breaches.first().map_or(&[][..], |breach| &breach.changes);
    lines.push(format!(
        "Publish this as {} or later, or have an owner of the namespace add --allow-breaking REASON",
        next_version(version, first)
    ));
    lines
}
