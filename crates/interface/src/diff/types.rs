//! Whether a variable's new type takes every value that its old one took.

use std::collections::BTreeMap;

use super::{About, Pair, joined, pairs};
use crate::{Member, Shape};

/// The longest default that a change quotes.
const QUOTED_BYTES: usize = 80;
/// Each element of a tuple may be compared with one large type, which this keeps from taking long.
const TYPE_STEPS: usize = 200_000;

pub(super) struct Comparison {
    pub(super) is_secret: bool,
}

impl Comparison {
    /// `path` leads from the variable to these types, and is empty at the top.
    pub(super) fn shapes(&self, path: &str, old: &Shape, new: &Shape, it: &mut About<'_>) {
        use Shape::{Any, Bool, List, Map, Number, Object, Set, String, Tuple};
        let retyped = |verb: &str| format!("{verb} from {old} to {new}{}", at(path));
        let each = || format!("{path}[*]");
        if old == new {
            return;
        }
        it.report.type_steps += if let Object(members) = new { members.len() } else { 1 };
        match (old, new) {
            _ if it.report.type_steps > TYPE_STEPS => it.breaks("changed too much to compare"),
            (_, Any) | (Bool | Number, String) => it.adds(retyped("was widened")),
            (List(old), List(new)) | (Set(old), Set(new)) | (Map(old), Map(new)) => {
                self.shapes(&each(), old, new, it);
            }
            (List(old), Set(new)) | (Set(old), List(new)) => {
                it.changes(retyped("changed"));
                self.shapes(&each(), old, new, it);
            }
            (Tuple(old), Tuple(new)) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    self.shapes(&format!("{path}[{index}]"), old, new, it);
                }
            }
            (Tuple(old), List(new) | Set(new)) if fit_together(old.iter(), new) => {
                it.changes(retyped("changed"));
                old.iter().for_each(|old| self.shapes(&each(), old, new, it));
            }
            (Object(old), Map(new)) if fit_together(old.values().map(|old| &old.shape), new) => {
                it.changes(retyped("changed"));
                for (name, old) in old {
                    self.shapes(&joined(path, name), &old.shape, new, it);
                }
            }
            (Object(old), Object(new)) => self.members(path, old, new, it),
            _ => it.breaks(retyped("was narrowed")),
        }
    }

    fn members(
        &self,
        parent: &str,
        old: &BTreeMap<String, Member>,
        new: &BTreeMap<String, Member>,
        it: &mut About<'_>,
    ) {
        for (name, pair) in pairs(old, new) {
            let path = joined(parent, name);
            match pair {
                // Conversion drops an attribute that the type lacks, so callers keep working.
                Pair::Removed(_) => it.changes(format_args!("now ignores the attribute {path}")),
                Pair::Added(Member { optional: true, .. }) => {
                    it.adds(format_args!("has the new attribute {path}"));
                }
                Pair::Added(_) => it.breaks(format_args!("requires the new attribute {path}")),
                Pair::Both(old, new) => {
                    match (old.optional, new.optional) {
                        (true, false) => {
                            it.breaks(format_args!("now requires the attribute {path}"))
                        }
                        (false, true) => {
                            it.adds(format_args!("no longer requires the attribute {path}"))
                        }
                        (true, true) => {
                            let [old, new] =
                                [old, new].map(|it| it.default.as_deref().unwrap_or("null"));
                            self.defaults(&path, old, new, it);
                        }
                        (false, false) => {}
                    }
                    self.shapes(&path, &old.shape, &new.shape, it);
                }
            }
        }
    }

    pub(super) fn defaults(&self, path: &str, old: &str, new: &str, it: &mut About<'_>) {
        let is_digest = |text: &str| text.starts_with("sha256:");
        let can_quote = |text: &str| text.len() <= QUOTED_BYTES && !is_digest(text);
        let digest = |text: &str| match is_digest(text) {
            true => text.to_owned(),
            false => wardian_package::Digest::of(text).to_string(),
        };
        if old == new || digest(old) == digest(new) || is_only_fuller(old, new) {
            return;
        }
        if !self.is_secret && can_quote(old) && can_quote(new) {
            it.changes(format_args!("changed its default{} from {old} to {new}", at(path)));
        } else {
            it.changes(format_args!("changed its default{}", at(path)));
        }
    }
}

/// A new optional attribute shows up in a converted default as a null, which changes nothing.
fn is_only_fuller(old: &str, new: &str) -> bool {
    fn without_nulls(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Array(items) => items.iter_mut().for_each(without_nulls),
            serde_json::Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                fields.values_mut().for_each(without_nulls);
            }
            _ => {}
        }
    }
    let read = |text| {
        let mut value = serde_json::from_str(text).ok()?;
        without_nulls(&mut value);
        Some(value)
    };
    old.matches("null").count() != new.matches("null").count()
        && read(old).is_some_and(|old| Some(old) == read(new))
}

/// The elements of a collection of `any` must still have one type between them.
fn fit_together<'a>(mut members: impl Iterator<Item = &'a Shape> + Clone, element: &Shape) -> bool {
    let first = members.clone().next();
    *element != Shape::Any
        || members.clone().all(|member| Some(member) == first && *member != Shape::Any)
        || (members.clone().all(Shape::is_primitive) && members.any(|it| *it == Shape::String))
}

fn at(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!(" at {path}") }
}
