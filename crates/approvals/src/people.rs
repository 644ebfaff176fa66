//! The `[approvers]` table, as distinct people.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wardian_package::PublicKey;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Person {
    /// In lower case. Never empty.
    names: BTreeSet<String>,
    keys: BTreeSet<PublicKey>,
    groups: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    keys: BTreeSet<PublicKey>,
    #[serde(default)]
    groups: BTreeSet<String>,
}

/// No two of them share a name or a key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct People(Vec<Person>);

impl People {
    /// Entries that share a name or a key are one person.
    pub fn add(&mut self, name: &str, Entry { keys, groups }: Entry) {
        let name = name.trim().to_lowercase();
        let is_same = |it: &mut Person| it.names.contains(&name) || !it.keys.is_disjoint(&keys);
        let same = Vec::from_iter(self.0.extract_if(.., is_same));
        let mut person = Person { names: [name].into(), keys, groups };
        for Person { names, keys, groups } in same {
            person.names.extend(names);
            person.keys.extend(keys);
            person.groups.extend(groups);
        }
        self.0.push(person);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those in a group, or everyone.
    pub fn within(&self, group: Option<&str>) -> impl Iterator<Item = &Person> {
        self.0.iter().filter(move |person| group.is_none_or(|group| person.groups.contains(group)))
    }
}

impl Person {
    pub fn name(&self) -> &str {
        self.names.first().map_or("", String::as_str)
    }

    pub fn holds(&self, key: &PublicKey) -> bool {
        self.keys.contains(key)
    }
}
