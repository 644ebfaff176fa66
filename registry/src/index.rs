//! Finds packages by their names and descriptions.
//!
//! A package takes a few hundred bytes here, and a pass over them all is quicker than either
//! database's own text search. Each search first asks the database for what has changed, so no
//! replica answers from an old list.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use memchr::memmem::Finder;
use tokio::sync::{RwLock, RwLockReadGuard};
use wardian_package::api::FoundPackage;

use crate::caller::Caller;
use crate::db::Database;

/// Which namespaces somebody may read.
pub struct Sight {
    pub caller: Option<Caller>,
    pub public: Arc<HashSet<String>>,
}

impl Sight {
    pub fn reads(&self, namespace: &str) -> bool {
        self.public.contains(namespace)
            || self.caller.as_ref().is_some_and(|caller| caller.role_in(namespace).is_some())
    }
}

#[derive(Default)]
pub struct Index(RwLock<Packages>);

#[derive(Default)]
pub struct Packages {
    /// The highest that has been read.
    revision: Option<i64>,
    namespaces: BTreeMap<String, Shelf>,
}

/// The packages of one namespace, in the order of their names.
#[derive(Default)]
struct Shelf {
    packages: Vec<FoundPackage>,
    /// A line for each package: its name and its description, in lower case.
    text: String,
    /// Where each line ends.
    ends: Vec<usize>,
}

/// How well a package matches, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// A word is the package's own name, as `vpc` is of `acme/vpc/aws`.
    Exact,
    InName,
    InDescription,
}

impl Index {
    pub async fn current(&self, database: &Database) -> Result<RwLockReadGuard<'_, Packages>> {
        let known = self.0.read().await.revision;
        let changed = database.packages_after(known.unwrap_or(-1)).await?;
        if !changed.is_empty() {
            self.0.write().await.update(changed);
        }
        Ok(self.0.read().await)
    }
}

impl Packages {
    fn update(&mut self, changed: Vec<(i64, FoundPackage)>) {
        // Another search may have brought newer news in the meantime.
        let known = self.revision;
        let mut by_namespace = BTreeMap::<String, Vec<_>>::new();
        for (revision, package) in changed.into_iter().filter(|it| Some(it.0) > known) {
            self.revision = self.revision.max(Some(revision));
            let namespace = package.name.split('/').next().unwrap_or_default();
            by_namespace.entry(namespace.to_owned()).or_default().push(package);
        }
        for (namespace, mut packages) in by_namespace {
            let shelf = self.namespaces.entry(namespace).or_default();
            packages.append(&mut shelf.packages);
            packages.sort_by(|a, b| a.name.cmp(&b.name));
            packages.dedup_by(|older, newer| older.name == newer.name);
            *shelf = Shelf::of(packages);
        }
    }

    pub fn in_namespace(&self, namespace: &str) -> &[FoundPackage] {
        self.namespaces.get(namespace).map_or(&[], |shelf| &shelf.packages)
    }

    /// The readable packages that have every word of the query, namespace by namespace.
    pub fn search(&self, query: &str, sight: &Sight) -> Vec<(Fit, &FoundPackage)> {
        let query = query.to_lowercase();
        let words = BTreeSet::from_iter(query.split_whitespace());
        let mut words = Vec::from_iter(words.into_iter().map(Finder::new));
        // The longest is likely the rarest, and it leads.
        words.sort_by_key(|word| std::cmp::Reverse(word.needle().len()));
        let mut found = Vec::new();
        for (_, shelf) in self.namespaces.iter().filter(|(name, _)| sight.reads(name)) {
            shelf.search(&words, &mut found);
        }
        found
    }
}

impl Shelf {
    fn of(packages: Vec<FoundPackage>) -> Self {
        let (mut text, mut ends) = (String::new(), Vec::new());
        for FoundPackage { name, description, .. } in &packages {
            text += &format!("{name} {}\n", description.to_lowercase());
            ends.push(text.len());
        }
        Self { packages, text, ends }
    }

    fn search<'a>(&'a self, words: &[Finder<'_>], found: &mut Vec<(Fit, &'a FoundPackage)>) {
        let Some(first) = words.first() else {
            return found.extend(self.packages.iter().map(|package| (Fit::InName, package)));
        };
        let (text, mut from, mut line) = (self.text.as_bytes(), 0, 0);
        while let Some(offset) = first.find(&text[from..]) {
            while self.ends[line] <= from + offset {
                line += 1;
            }
            let start = line.checked_sub(1).map_or(0, |before| self.ends[before]);
            let package = &self.packages[line];
            let (first_at, end) = (from + offset - start, self.ends[line]);
            let mut others = words[1..].iter().map(|word| word.find(&text[start..end]));
            if let Some(last) = others.try_fold(first_at, |last, at| Some(last.max(at?))) {
                found.push((fit(&package.name, words, last), package));
            }
            from = end;
        }
    }
}

/// `last` is where in the package's line the last of the words first appears.
fn fit(name: &str, words: &[Finder<'_>], last: usize) -> Fit {
    if last >= name.len() {
        return Fit::InDescription;
    }
    let own_name = name.split('/').nth(1).map(str::as_bytes);
    if words.iter().any(|word| Some(word.needle()) == own_name) { Fit::Exact } else { Fit::InName }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(revision: i64, name: &str, description: &str) -> (i64, FoundPackage) {
        let [name, description, kind, version, status] =
            [name, description, "module", "1.0.0", "active"].map(str::to_owned);
        (revision, FoundPackage { name, kind, version, status, published_at: 0, description })
    }

    #[test]
    fn every_word_must_match_and_a_late_update_changes_nothing() {
        let mut packages = Packages::default();
        packages.update(vec![
            package(2, "acme/app/aws", "Runs in a VPC"),
            package(3, "acme/vpc/aws", ""),
            package(4, "acme/vpc-peering/aws", ""),
            package(5, "secret/vpc/aws", ""),
        ]);
        packages.update(vec![package(1, "acme/app/aws", "Outdated")]);
        let sight = Sight { caller: None, public: Arc::new(["acme".to_owned()].into()) };
        let fits = |query| Vec::from_iter(packages.search(query, &sight).iter().map(|it| it.0));
        assert_eq!(fits("Vpc"), [Fit::InDescription, Fit::InName, Fit::Exact]);
        assert_eq!(fits("vpc runs"), [Fit::InDescription]);
        assert_eq!(fits("outdated"), []);
        assert_eq!(fits("acme app aws runs in a vpc run missing"), []);
        assert_eq!(fits("").len(), 3);
    }
}
