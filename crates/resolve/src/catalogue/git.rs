//! Git repositories. Files are read from a commit's objects and never checked out, so no hook,
//! filter, attribute or line-ending setting can run or change a byte.

mod objects;
mod process;

use std::collections::BTreeMap;

use wardian_syntax::Diagnostic;

pub(super) use self::objects::{Commit, read_commit};
use self::process::Git;
use super::{Listing, Versions, cannot_fetch};
use crate::Result;
use crate::lock::{RefName, Revision};
use crate::source::GitSource;
use crate::store::Store;

/// The commit that each ref of a repository leads to.
pub(crate) struct Refs(BTreeMap<String, String>);

impl Refs {
    pub(super) fn list(source: &GitSource, store: &Store) -> Result<Self> {
        let listing = Git::new(source, store, None).and_then(|git| git.list_refs());
        let listing = listing.map_err(|reason| cannot_fetch(source.address(), reason))?;
        let mut refs = BTreeMap::new();
        // What an annotated tag points at comes after the tag, and takes its place.
        for (id, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            if Revision::is_commit(id) {
                refs.insert(name.trim_end_matches("^{}").to_owned(), id.to_owned());
            }
        }
        Ok(Self(refs))
    }

    pub(crate) fn tag(&self, name: &str) -> Option<&String> {
        self.0.get(&format!("refs/tags/{name}"))
    }

    /// What the source's `?ref=` names. A tag wins over a branch, and a full id over both. The
    /// id of a commit is left as short as it was written.
    pub(super) fn find(&self, source: &GitSource) -> Result<Revision> {
        let asked = source.reference().unwrap_or("HEAD");
        let named = ["refs/tags/", "refs/heads/", ""].iter().find_map(|kind| {
            let (full, commit) = self.0.get_key_value(&format!("{kind}{asked}"))?;
            let name = match full.strip_prefix("refs/tags/") {
                Some(tag) => RefName::Tag(tag.into()),
                None => RefName::Branch(full.strip_prefix("refs/heads/").unwrap_or(full).into()),
            };
            Some(Revision { commit: commit.clone(), name })
        });
        let is_id = asked.len() >= 4 && asked.bytes().all(|byte| byte.is_ascii_hexdigit());
        let by_id = is_id.then(|| Revision { commit: asked.to_lowercase(), name: RefName::None });
        named.filter(|_| !Revision::is_commit(asked)).or(by_id).ok_or_else(|| {
            let detail = format!("{} has no tag or branch {asked:?}.", source.address());
            Diagnostic::error("No such ref", detail)
        })
    }

    /// The tags in the same series as the source's `?ref=`. Without one, those that are named
    /// after the module's directory if there are any, and else those of the whole repository.
    pub(super) fn versions(&self, source: &GitSource, subdir: &str) -> Versions {
        let series = |prefix: &str| -> Versions {
            let tags = self.0.keys().filter_map(|name| name.strip_prefix("refs/tags/"));
            let listed = tags.filter_map(|tag| {
                let (_, version) = GitSource::split_tag(tag).filter(|it| it.0 == prefix)?;
                Some((version, Listing { tag: Some(tag.to_owned()), ..Listing::default() }))
            });
            listed.collect()
        };
        if let Some((prefix, _)) = source.reference().and_then(GitSource::split_tag) {
            return series(prefix);
        }
        let name = subdir.rsplit('/').next().unwrap_or(subdir);
        let prefixes = [format!("{subdir}/"), format!("{name}/"), String::new()];
        prefixes.iter().map(|prefix| series(prefix)).find(|it| !it.is_empty()).unwrap_or_default()
    }

    /// Ids are as long as this in the whole repository.
    pub(super) fn id_length(&self) -> usize {
        self.0.values().next().map_or(40, String::len)
    }
}
