//! One root's use of one package, and the text that limits its version.

use std::sync::Arc;

use wardian_addr::{ModulePath, ProviderAddr};
use wardian_package::api::Lifecycle;
use wardian_package::{Kind, Version};
use wardian_resolve::{GitSource, Source, Versions};

use crate::constraint;
use crate::edit::Literal;

pub struct Usage {
    /// For git, with the directory, since each may have its own tags.
    pub address: String,
    /// What `init` would install. `None` for a branch, a commit or an archive.
    pub current: Option<Version>,
    /// What the lock has: a version, or else a commit or a digest.
    pub locked: Option<String>,
    pub(crate) user: User,
    pub(crate) demands: Vec<Demand>,
    pub(crate) versions: Arc<Versions>,
}

pub(crate) enum User {
    Call(ModulePath, Box<Source>),
    Provider(ProviderAddr),
}

pub(crate) struct Demand {
    pub(crate) form: Form,
    pub(crate) text: String,
    /// `None` if it is computed, or not in the repository.
    pub(crate) literal: Option<Arc<Literal>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Form {
    Constraint(Kind),
    /// A git source whose `?ref=` is a tag.
    Tag,
}

impl Usage {
    /// A module call's address, or "provider".
    pub fn user(&self) -> String {
        match &self.user {
            User::Call(path, _) => path.to_string(),
            User::Provider(_) => "provider".to_owned(),
        }
    }

    /// The address that a lock has for it.
    pub(crate) fn package(&self) -> String {
        match &self.user {
            User::Call(_, source) => source.address(),
            User::Provider(provider) => provider.to_string(),
        }
    }

    /// Without the host.
    pub(crate) fn short_name(&self) -> String {
        let place = self.address.split_once("://").map_or(&*self.address, |(_, place)| place);
        let path = place.split_once('/').map_or(place, |(_, path)| path).replace(".git", "");
        let parts = path.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
        let parts = Vec::from_iter(parts.filter(|part| !part.is_empty()));
        parts[parts.len().saturating_sub(3)..].join("/")
    }

    /// Whether `name` is this package's address, in any spelling that a configuration may use.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        match &self.user {
            User::Provider(address) => name.parse().is_ok_and(|it: ProviderAddr| it == *address),
            User::Call(_, source) => Source::parse(name).is_ok_and(|named| {
                named.address() == source.address()
                    && ["", source.subdir.as_str()].contains(&named.subdir.as_str())
            }),
        }
    }

    pub fn newest(&self) -> Option<&Version> {
        self.offered().find(|version| version.pre.is_empty()).max(self.current.as_ref())
    }

    pub fn newest_allowed(&self) -> Option<&Version> {
        let allows =
            |version: &&Version| self.demands.iter().all(|it| it.allows(&it.text, version));
        self.offered().find(allows)
    }

    /// The marks of the current version.
    pub fn lifecycle(&self) -> Option<&Lifecycle> {
        Some(&self.versions.get(self.current.as_ref()?)?.lifecycle).filter(|it| !it.is_empty())
    }

    pub fn is_outdated(&self) -> bool {
        self.lifecycle().is_some()
            || self.current.is_some() && self.newest() > self.current.as_ref()
    }

    /// Highest first.
    pub(crate) fn offered(&self) -> impl Iterator<Item = &Version> {
        let listed = self.versions.iter().rev();
        listed.filter(|(_, it)| it.lifecycle.withdrawal().is_none()).map(|(version, _)| version)
    }

    /// What a demand that now reads `text` must read to allow `to`.
    pub(crate) fn admit(&self, demand: &Demand, text: &str, to: &Version) -> Option<String> {
        match demand.form {
            _ if demand.allows(text, to) => Some(text.to_owned()),
            _ if demand.literal.is_none() => None,
            Form::Constraint(kind) => constraint::admit(text, kind, to),
            Form::Tag => retag(text, self.versions.get(to)?.tag.as_deref()?),
        }
    }

    /// The demand that no edit can bring round to `to`.
    pub(crate) fn obstacle(&self, to: &Version) -> Option<String> {
        let demand = self.demands.iter().find(|it| self.admit(it, &it.text, to).is_none())?;
        Some(match (demand.form, &demand.literal) {
            (Form::Constraint(_), Some(it)) => {
                format!("{:?} in {}", demand.text, it.file.display())
            }
            (Form::Constraint(_), None) => format!("{:?}, which {NOT_OURS}", demand.text),
            // A source is not quoted, since it can hold a password.
            (Form::Tag, _) => format!("its ref, which {NOT_OURS}"),
        })
    }
}

const NOT_OURS: &str = "is computed or is outside the repository's own files";

impl Demand {
    pub(crate) fn allows(&self, text: &str, version: &Version) -> bool {
        match self.form {
            Form::Constraint(kind) => constraint::allows(text, kind, version),
            Form::Tag => tagged_version(text).as_ref() == Some(version),
        }
    }

    pub(crate) fn veto(&self, version: &Version) -> Option<&str> {
        let Form::Constraint(kind) = self.form else { return None };
        constraint::veto(&self.text, kind, version)
    }
}

pub(crate) fn tagged_version(source: &str) -> Option<Version> {
    Source::parse(source).ok()?.git()?.version()
}

/// Changes only the version at the end of the ref, so that its prefix keeps its spelling.
fn retag(source: &str, tag: &str) -> Option<String> {
    let start = source.rfind("&ref=").or_else(|| source.rfind("?ref="))?;
    let end = source[start + 1..].find('&').map_or(source.len(), |length| start + 1 + length);
    let head = source[..end].strip_suffix(&tagged_version(source)?.to_string())?;
    let version = tag.strip_prefix(GitSource::split_tag(tag)?.0)?;
    Some([head.strip_suffix('v').unwrap_or(head), version, &source[end..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_version_in_a_ref_changes() {
        for (query, tag, expected) in [
            ("ref=v1.0.0", "v1.1.0", "ref=v1.1.0"),
            ("depth=1&ref=v1.0.0", "1.1.0", "depth=1&ref=1.1.0"),
            ("ref=refs/tags/dev%2F1.0.0&depth=1", "dev/2.0.0", "ref=refs/tags/dev%2F2.0.0&depth=1"),
        ] {
            let source = |query| format!("git::https://git.test/v1.0.0.git//v1.0.0?{query}");
            assert_eq!(retag(&source(query), tag), Some(source(expected)));
        }
    }
}
