//! The changes between two interfaces.

mod addresses;
mod modules;
mod providers;
mod requirements;
mod types;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use crate::{Change, Impact, Interface, Subject};

/// What a caller meets when it moves from `old` to `new`, the gravest first.
pub fn diff(old: &Interface, new: &Interface) -> Vec<Change> {
    let mut report = Report::default();
    match (old, new) {
        (Interface::Modules(old), Interface::Modules(new)) => {
            modules::compare(old, new, &mut report)
        }
        (Interface::Provider(old), Interface::Provider(new)) => {
            providers::compare(old, new, &mut report);
        }
        _ => report.about(Subject::Package, "").breaks("is of another kind"),
    }
    report.changes.into_iter().collect()
}

#[derive(Default)]
struct Report {
    /// The module that is being compared.
    directory: String,
    changes: BTreeSet<Change>,
    /// How many parts of changed types have been compared.
    type_steps: usize,
}

/// Records the changes of one thing.
struct About<'a> {
    report: &'a mut Report,
    subject: Subject,
    name: &'a str,
}

impl Report {
    fn about<'a>(&'a mut self, subject: Subject, name: &'a str) -> About<'a> {
        About { report: self, subject, name }
    }
}

impl About<'_> {
    fn record(&mut self, impact: Impact, detail: impl Display) {
        self.report.changes.insert(Change {
            impact,
            directory: self.report.directory.clone(),
            subject: self.subject,
            name: shortened(self.name).into_owned(),
            detail: detail.to_string(),
        });
    }

    fn breaks(&mut self, detail: impl Display) {
        self.record(Impact::Breaking, detail);
    }

    fn changes(&mut self, detail: impl Display) {
        self.record(Impact::Changed, detail);
    }

    fn adds(&mut self, detail: impl Display) {
        self.record(Impact::Added, detail);
    }
}

enum Pair<T> {
    Removed(T),
    Added(T),
    Both(T, T),
}

/// Every key of either map.
fn pairs<'a, K: Ord, T>(
    old: &'a BTreeMap<K, T>,
    new: &'a BTreeMap<K, T>,
) -> impl Iterator<Item = (&'a K, Pair<&'a T>)> {
    let earlier = old.iter().map(|(key, old)| {
        (key, new.get(key).map_or(Pair::Removed(old), |new| Pair::Both(old, new)))
    });
    let added = new.iter().filter(|(key, _)| !old.contains_key(key));
    earlier.chain(added.map(|(key, new)| (key, Pair::Added(new))))
}

/// The path of an attribute inside `parent`.
fn joined(parent: &str, name: &str) -> String {
    let separator = if parent.is_empty() { "" } else { "." };
    shortened(&format!("{parent}{separator}{name}")).into_owned()
}

/// Keeps only the end of an absurd name, so that a report cannot be far larger than its packages.
fn shortened(name: &str) -> Cow<'_, str> {
    const NAME_BYTES: usize = 400;
    match name.len().checked_sub(NAME_BYTES) {
        None => name.into(),
        Some(excess) => format!("...{}", &name[name.ceil_char_boundary(excess)..]).into(),
    }
}
