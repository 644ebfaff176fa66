//! Public modules, and their variables and outputs.

use std::collections::BTreeMap;

use super::addresses::Refactoring;
use super::{About, Pair, Report, pairs, requirements, types};
use crate::Subject;
use crate::module::{Module, Output, Traits, Variable};

pub(super) type Modules = BTreeMap<String, Module>;

pub(super) fn compare(old: &Modules, new: &Modules, report: &mut Report) {
    let mut refactoring = Refactoring::new(old, new);
    for (directory, pair) in pairs(old, new) {
        report.directory.clone_from(directory);
        match pair {
            Pair::Removed(old) if old.public => {
                report.about(Subject::Module, "").breaks("was removed")
            }
            Pair::Added(new) if new.public => report.about(Subject::Module, "").adds("is new"),
            Pair::Both(before, after) if before.public => {
                for (name, pair) in pairs(&before.variables, &after.variables) {
                    variable(pair, &mut report.about(Subject::Variable, name));
                }
                for (name, pair) in pairs(&before.outputs, &after.outputs) {
                    output(pair, &mut report.about(Subject::Output, name));
                }
                refactoring.compare(directory, report);
                requirements::compare(old, new, directory, report);
            }
            _ => {}
        }
    }
}

fn variable(pair: Pair<&Variable>, it: &mut About<'_>) {
    let (old, new) = match pair {
        Pair::Removed(_) => return it.breaks("was removed"),
        Pair::Added(Variable { default: None, .. }) => return it.breaks("is new and required"),
        Pair::Added(_) => return it.adds("is new"),
        Pair::Both(old, new) => (old, new),
    };
    let comparison =
        types::Comparison { is_secret: old.traits.is_secret() || new.traits.is_secret() };
    comparison.shapes("", &old.shape, &new.shape, it);
    match (&old.default, &new.default) {
        (Some(_), None) => it.breaks("lost its default, and so is now required"),
        (None, Some(_)) => it.adds("is now optional"),
        (Some(old), Some(new)) => comparison.defaults("", old, new, it),
        (None, None) => {}
    }
    match (old.nullable, new.nullable, &new.default) {
        (true, false, None) => it.breaks("no longer accepts null"),
        (true, false, Some(_)) => it.changes("now takes its default when given null"),
        (false, true, Some(_)) => it.changes("no longer takes its default when given null"),
        (false, true, None) => it.adds("now accepts null"),
        _ => {}
    }
    if old.traits.ephemeral && !new.traits.ephemeral {
        it.breaks("no longer accepts ephemeral values");
    }
    if new.traits.sensitive && !old.traits.sensitive {
        it.changes("is now sensitive");
    }
    if new.validations > old.validations {
        it.changes("has more validation rules");
    }
    deprecation(&old.traits, &new.traits, it);
}

fn output(pair: Pair<&Output>, it: &mut About<'_>) {
    let (old, new) = match pair {
        Pair::Removed(_) => return it.breaks("was removed"),
        Pair::Added(_) => return it.adds("is new"),
        Pair::Both(old, new) => (old, new),
    };
    let marks =
        [("sensitive", old.sensitive, new.sensitive), ("ephemeral", old.ephemeral, new.ephemeral)];
    for (mark, before, after) in marks {
        match (before, after) {
            (false, true) => it.breaks(format_args!("is now {mark}")),
            (true, false) => it.changes(format_args!("is no longer {mark}")),
            _ => {}
        }
    }
    deprecation(old, new, it);
}

fn deprecation(old: &Traits, new: &Traits, it: &mut About<'_>) {
    if let (None, Some(advice)) = (&old.deprecated, &new.deprecated) {
        it.changes(format_args!("is now deprecated: {advice}"));
    }
}

impl Traits {
    fn is_secret(&self) -> bool {
        self.sensitive || self.ephemeral
    }
}
