//! One place in an object, before and after a change.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};
use wardian_value::{Fields, Marks, Path, Step, Str, Value};

use super::align;
use crate::is_secret;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::text) enum Edit {
    Keep,
    Add,
    Remove,
    Change,
}

/// A side is `None` where there is nothing, which is not the same as a null element.
#[derive(Clone, Copy, Default)]
pub(in crate::text) struct Pair<'a> {
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
}

impl<'a> Pair<'a> {
    pub fn new(before: Option<&'a Value>, after: Option<&'a Value>) -> Self {
        Self { before, after }
    }

    pub fn both(before: &'a Value, after: &'a Value) -> Self {
        Self::new(Some(before), Some(after))
    }

    /// For attributes, where null means not set.
    pub fn without_nulls(self) -> Self {
        let set = |value: &&Value| !value.is_null();
        Self::new(self.before.filter(set), self.after.filter(set))
    }

    pub fn removal(self) -> Self {
        Self::new(self.before, None)
    }

    pub fn addition(self) -> Self {
        Self::new(None, self.after)
    }

    pub fn sides(self) -> impl Iterator<Item = &'a Value> {
        self.before.into_iter().chain(self.after)
    }

    pub fn is_empty(self) -> bool {
        self.before.is_none() && self.after.is_none()
    }

    pub fn marks(self) -> Marks {
        self.sides().fold(Marks::NONE, |marks, value| marks | value.marks())
    }

    pub fn is_secret(self) -> bool {
        is_secret(self.marks())
    }

    pub fn becomes_unknown(self) -> bool {
        self.after.is_some_and(|after| !after.is_known())
    }

    pub fn edit(self) -> Edit {
        match (self.before, self.after) {
            (None, None) => Edit::Keep,
            (None, Some(_)) => Edit::Add,
            (Some(_), None) => Edit::Remove,
            (Some(before), Some(after)) if is_unchanged(before, after) => Edit::Keep,
            _ => Edit::Change,
        }
    }

    /// Needs no search if `key` is at `index`, as it is in an object that fits its schema.
    pub fn get(self, index: usize, key: &Str) -> Self {
        let get = |side: Option<&'a Value>| match side?.fields()? {
            fields if fields.keys().get(index) == Some(key) => fields.values().get(index),
            fields => fields.get(key),
        };
        Self::new(get(self.before), get(self.after))
    }

    /// The entries of maps or objects, by key.
    pub fn entries(self) -> Vec<(&'a Str, Self)> {
        let entries = |side: Option<&'a Value>| {
            side.and_then(Value::fields).into_iter().flat_map(Fields::iter).peekable()
        };
        let (mut old, mut new) = (entries(self.before), entries(self.after));
        std::iter::from_fn(|| {
            let order = match (old.peek(), new.peek()) {
                (Some(old), Some(new)) => old.0.cmp(new.0),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let (old, new) = (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge()));
            Some((old.or(new)?.0, Self::new(old.map(|old| old.1), new.map(|new| new.1))))
        })
        .collect()
    }

    fn elements(self) -> (&'a [Value], &'a [Value]) {
        let elements = |side: Option<&'a Value>| side.and_then(Value::elements).unwrap_or(&[]);
        (elements(self.before), elements(self.after))
    }

    /// The elements of lists, with those that stayed side by side.
    pub fn aligned(self) -> Vec<Self> {
        let (old, new) = self.elements();
        let related = |old: &Value, new: &Value, same_length: bool| {
            // A secret hides what it replaces, which may be the same secret before it was marked.
            same_length
                || (old.fields().is_some() && new.fields().is_some())
                || is_secret(old.deep_marks() | new.deep_marks())
        };
        align::rows(old, new, related).into_iter().map(|(old, new)| Self::new(old, new)).collect()
    }

    /// The elements of lists, by position.
    pub fn zipped(self) -> Vec<Self> {
        let (old, new) = self.elements();
        (0..old.len().max(new.len())).map(|at| Self::new(old.get(at), new.get(at))).collect()
    }

    /// The elements of sets: the old ones, then those that are new.
    pub fn members(self) -> Vec<Self> {
        let (old, new) = self.elements();
        if old.is_empty() || new.is_empty() {
            return self.zipped();
        }
        let (had, has): (HashSet<_>, HashMap<_, _>) =
            (old.iter().collect(), new.iter().map(|member| (member, member)).collect());
        let added = new.iter().filter(|member| !had.contains(member));
        old.iter()
            .map(|member| Self::new(Some(member), has.get(member).copied()))
            .chain(added.map(|member| Self::new(None, Some(member))))
            .collect()
    }
}

fn is_unchanged(before: &Value, after: &Value) -> bool {
    after.is_wholly_known() && before == after && is_equally_sensitive(before, after)
}

/// For values that are otherwise equal.
fn is_equally_sensitive(before: &Value, after: &Value) -> bool {
    if before.is_null() || !(before.deep_marks() | after.deep_marks()).contains(Marks::SENSITIVE) {
        return true;
    }
    match [before, after].map(|value| value.marks().contains(Marks::SENSITIVE)) {
        [false, false] => {
            before.children().iter().zip(after.children()).all(|(a, b)| is_equally_sensitive(a, b))
        }
        [before, after] => before == after,
    }
}

/// What remains, below some place, of the paths whose changes force a replacement.
#[derive(Clone, Default)]
pub(in crate::text) struct Forcing<'a>(Vec<&'a [Step]>);

impl<'a> Forcing<'a> {
    pub fn new(paths: &'a [Path]) -> Self {
        Self::sorted(paths.iter().map(|path| path.0.as_slice()).collect())
    }

    fn sorted(mut paths: Vec<&'a [Step]>) -> Self {
        paths.sort_by_key(|path| Place::first(path));
        Self(paths)
    }

    pub fn here(&self) -> bool {
        self.0.first().is_some_and(|path| path.is_empty())
    }

    pub fn here_or_below(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn key(&self, key: &str) -> Self {
        self.descend(Place::Key(key))
    }

    pub fn index(&self, index: usize) -> Self {
        self.descend(Place::Index(index as u64))
    }

    /// The same, and forcing at this very place if `forced`.
    pub fn or_here(mut self, forced: bool) -> Self {
        if forced {
            self.0.insert(0, &[]);
        }
        self
    }

    fn descend(&self, place: Place<'_>) -> Self {
        let start = self.0.partition_point(|path| Place::first(path) < Some(place));
        let below = self.0[start..].iter().take_while(|path| Place::first(path) == Some(place));
        Self::sorted(below.map(|path| &path[1..]).collect())
    }
}

/// A step, whether it was spelled as an attribute or as a key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place<'a> {
    Key(&'a str),
    Index(u64),
}

impl<'a> Place<'a> {
    fn first(path: &'a [Step]) -> Option<Self> {
        path.first().map(|step| match step {
            Step::Attr(key) | Step::Key(key) => Self::Key(key),
            Step::Index(index) => Self::Index(*index),
        })
    }
}
