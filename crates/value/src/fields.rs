//! The table behind maps, objects and object types.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::Str;

/// Sorted, distinct keys. Objects of one schema share this allocation.
pub type Keys = Arc<[Str]>;

/// An immutable table, sorted by key.
#[derive(Clone)]
pub struct Fields<T> {
    keys: Keys,
    values: Box<[T]>,
}

impl<T> Fields<T> {
    /// Pairs sorted, distinct `keys` with as many `values`.
    pub fn with_keys(keys: Keys, values: Vec<T>) -> Self {
        assert_eq!(keys.len(), values.len(), "a table needs one value for each key");
        debug_assert!(keys.is_sorted_by(|a, b| a < b));
        Self { keys, values: values.into() }
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        // Comparing lengths rules out most keys, which makes a scan the faster search in a small table.
        if self.keys.len() <= 12 {
            return self.keys.iter().position(|candidate| candidate == key);
        }
        self.keys.binary_search_by(|candidate| candidate.as_str().cmp(key)).ok()
    }

    pub fn get(&self, key: &str) -> Option<&T> {
        self.position(key).map(|index| &self.values[index])
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Str, &T)> + ExactSizeIterator + Clone {
        self.into_iter()
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn same_keys<U>(&self, other: &Fields<U>) -> bool {
        Arc::ptr_eq(&self.keys, &other.keys) || self.keys == other.keys
    }

    /// A table of new values under the same, shared keys.
    pub fn map<'a, U>(&'a self, mut f: impl FnMut(&'a Str, &'a T) -> U) -> Fields<U> {
        Fields {
            keys: self.keys.clone(),
            values: self.iter().map(|(key, value)| f(key, value)).collect(),
        }
    }

    pub fn try_map<'a, U, E>(
        &'a self,
        mut f: impl FnMut(&'a Str, &'a T) -> Result<U, E>,
    ) -> Result<Fields<U>, E> {
        let mut values = Vec::with_capacity(self.len());
        for (key, value) in self {
            values.push(f(key, value)?);
        }
        Ok(Fields { keys: self.keys.clone(), values: values.into() })
    }
}

impl<T> Default for Fields<T> {
    fn default() -> Self {
        Self { keys: Keys::default(), values: Box::default() }
    }
}

/// Sorts the entries. Of several with one key, the last wins.
impl<T> FromIterator<(Str, T)> for Fields<T> {
    fn from_iter<I: IntoIterator<Item = (Str, T)>>(entries: I) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        let keys = entries.iter_mut().map(|entry| std::mem::take(&mut entry.0)).collect();
        let mut values = Vec::with_capacity(entries.len());
        values.extend(entries.into_iter().map(|entry| entry.1));
        Self { keys, values: values.into() }
    }
}

impl<'a, T> IntoIterator for &'a Fields<T> {
    type Item = (&'a Str, &'a T);
    type IntoIter = std::iter::Zip<std::slice::Iter<'a, Str>, std::slice::Iter<'a, T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.keys.iter().zip(&self.values)
    }
}

impl<T: PartialEq> PartialEq for Fields<T> {
    fn eq(&self, other: &Self) -> bool {
        self.same_keys(other) && self.values == other.values
    }
}

impl<T: Eq> Eq for Fields<T> {}

impl<T: Hash> Hash for Fields<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.keys.hash(state);
        self.values.hash(state);
    }
}

impl<T: fmt::Debug> fmt::Debug for Fields<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}
