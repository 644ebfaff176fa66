//! The modules of a repository: their addresses, their tags, and the order to release them in.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use wardian_lang::ModuleFiles;
use wardian_package::{PackageAddr, Version};
use wardian_syntax::Diagnostic;

use super::bundle::inside;
use super::git::{Repository, Tag};
use super::{Draft, unpublishable};
use crate::Result;
use crate::files::cannot;

/// A package that is released from a repository.
pub struct Member {
    pub path: PathBuf,
    pub address: PackageAddr,
    /// From the repository's top.
    directory: String,
    /// What its tags may begin with. The first is for new ones.
    prefixes: Vec<String>,
}

impl Member {
    /// In an address, stands for the name of each directory that holds a module.
    const NAME: &str = "{name}";

    /// The package at `path`, or with [`NAME`](Self::NAME) in the address, each module in it.
    pub fn all(repository: &Repository, path: &Path, address: &str) -> Result<Vec<Self>> {
        let parse = |address: &str| {
            let invalid = |error| Diagnostic::error("Invalid address", format!("{error}."));
            address.parse::<PackageAddr>().map_err(invalid)
        };
        if !address.contains(Self::NAME) {
            return Ok(vec![Self::one(repository, path, parse(address)?)?]);
        }
        let mut members = Vec::new();
        for entry in fs::read_dir(path).map_err(cannot("read", path))? {
            let entry = entry.map_err(cannot("read", path))?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_dir = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_dir && !name.starts_with(['.', '_']) && holds_module(&entry.path())? {
                let address = parse(&address.replace(Self::NAME, &name))?;
                members.push(Self::new(repository, &entry.path(), address)?);
            }
        }
        if members.is_empty() {
            return Err(unpublishable(path, "no directory in it holds a module"));
        }
        members.sort_by(|a, b| a.address.cmp(&b.address));
        Ok(members)
    }

    /// Tags with no prefix are its own too, until it has one with a prefix.
    pub fn one(repository: &Repository, path: &Path, address: PackageAddr) -> Result<Self> {
        let mut member = Self::new(repository, path, address)?;
        let tags = repository.tags()?;
        let has_plain_tags = tags.iter().any(|tag| tag.prefix().is_empty());
        if member.tags(&tags).is_empty() && (has_plain_tags || member.directory.is_empty()) {
            member.prefixes = vec![String::new()];
        }
        Ok(member)
    }

    fn new(repository: &Repository, path: &Path, address: PackageAddr) -> Result<Self> {
        let directory = if path.is_dir() { repository.path_of(path)? } else { String::new() };
        let last = directory.rsplit('/').next().unwrap_or_default();
        let prefixes = [address.name.name(), last, &directory].map(str::to_owned);
        let prefixes = prefixes.into_iter().filter(|prefix| !prefix.is_empty()).collect();
        Ok(Self { path: path.to_owned(), address, directory, prefixes })
    }

    /// Those of `all` that are this package's.
    pub fn tags<'a>(&self, all: &'a [Tag]) -> Vec<&'a Tag> {
        all.iter().filter(|tag| self.prefixes.iter().any(|own| own == tag.prefix())).collect()
    }

    pub fn tag_name(&self, version: &Version) -> String {
        super::bundle::join(&self.prefixes[0], &format!("v{version}"))
    }

    /// Whether a draft bundles this module, or calls it by its address.
    pub fn is_used_by(&self, draft: &Draft) -> bool {
        draft.makeup.registry_calls.contains(&self.address)
            || draft.makeup.bundled.iter().any(|dir| inside(&self.directory, dir).is_some())
    }
}

fn holds_module(dir: &Path) -> Result<bool> {
    let mut entries = fs::read_dir(dir).map_err(cannot("read", dir))?.flatten();
    Ok(entries.any(|entry| ModuleFiles::is_configuration(&entry.file_name().to_string_lossy())))
}

/// The numbers below `count`, each after those that it uses. A cycle is cut where it closes: it is
/// no fault, since one module's examples may call another that calls it.
pub fn in_dependency_order(count: usize, uses: impl Fn(usize, usize) -> bool) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
    for start in 0..count {
        let mut path = Vec::from_iter(seen.insert(start).then_some((start, 0..count)));
        while let Some((user, candidates)) = path.last_mut() {
            match candidates.find(|used| uses(*user, *used) && seen.insert(*used)) {
                Some(used) => path.push((used, 0..count)),
                None => order.extend(path.pop().map(|(done, _)| done)),
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn everything_comes_once_and_after_what_it_uses(
            ranks in prop::array::uniform8(0..8),
            edges in prop::array::uniform8(any::<[bool; 8]>()),
        ) {
            let mut cyclic = in_dependency_order(8, |user, used| edges[user][used]);
            cyclic.sort_unstable();
            prop_assert_eq!(cyclic, Vec::from_iter(0..8));

            let uses = |user: usize, used: usize| edges[user][used] && ranks[user] > ranks[used];
            let order = in_dependency_order(8, uses);
            for (position, user) in order.iter().enumerate() {
                prop_assert!(!order[position..].iter().any(|later| uses(*user, *later)));
            }
        }
    }
}
