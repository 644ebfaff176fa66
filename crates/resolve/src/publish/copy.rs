//! Copies a package's versions from another registry, under a signature of our own.
//!
//! Each version is verified as an install would verify it. Nothing is remembered between runs:
//! what the destination holds already says where to go on.

mod namespace;
mod original;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use wardian_package::api::{Lifecycle, Mark, Role};
use wardian_package::{PackageAddr, ReleaseNotes, SigningKey, Version, release_version};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

pub use self::namespace::Place;
use self::original::{Contents, Original};
use super::{Draft, Publisher};
use crate::client::Registry;
use crate::credentials::Credential;
use crate::fetch::Fetcher;
use crate::native::Hash;
use crate::{Catalogue, Project, Result, Versions};

pub struct Copier<'a> {
    original: Original<'a>,
    fetcher: Arc<Fetcher<'a>>,
    publisher: Publisher,
    destination: Registry,
    /// The marks that the destination's versions have.
    marks: BTreeMap<Version, Lifecycle>,
}

/// What was done about one version.
#[derive(Default)]
pub struct Copied {
    pub is_new: bool,
    /// It is too small a step for its changes, and went past the semver guard.
    pub is_breaking: bool,
    /// The marks that were added.
    pub marks: Vec<Mark>,
    /// A line for each file that a package cannot hold.
    pub omitted: Vec<String>,
}

impl<'a> Copier<'a> {
    /// `project` says which keys may have signed the original.
    pub fn open(project: &'a Project, from: &PackageAddr, to: &PackageAddr) -> Result<Self> {
        let fetcher = Arc::new(Fetcher::new(project, Catalogue::new(&project.home, false)));
        let original = Original::open(project, fetcher.clone(), from)?;
        let publisher = Publisher::open(&project.home, to)?;
        let destination = Registry::new(Credential::load(&project.home, &to.host)?)?;
        let is_begun = original.versions.keys().any(|version| publisher.has(version));
        let listed = if is_begun { destination.versions(&to.name)? } else { Vec::new() };
        let marks = listed.into_iter().map(|it| (it.version, it.lifecycle)).collect();
        Ok(Self { original, fetcher, publisher, destination, marks })
    }

    pub fn versions(&self) -> Arc<Versions> {
        self.original.versions.clone()
    }

    /// Call it lowest version first, so that the semver guard sees history as it happened.
    pub fn copy(
        &mut self,
        version: &Version,
        key: &SigningKey,
        (allowed_keys, sources): (&[PathBuf], &Sources),
    ) -> Result<Copied, Diagnostics> {
        release_version(&version.to_string()).map_err(|error| refusal(format!("{error}.")))?;
        let marks = self.versions().get(version).map(|it| it.lifecycle.clone()).unwrap_or_default();
        let is_new = !self.publisher.has(version);
        if is_new && marks.revoked.is_some() && self.role()? < Role::Owner {
            let detail = "It is revoked, and only an owner of the namespace could revoke the copy.";
            return Err(refusal(detail.into()).into());
        }
        let (to, mut copied) = (self.publisher.address().clone(), Copied::default());
        let (contents, notes) = self.original.read(version, &mut copied.omitted)?;
        let is_same = match contents {
            Contents::Zips(zips) if !is_new => self.hashes_there(version)? == zips.hashes,
            Contents::Zips(zips) => {
                let (draft, _dir) = self.original.native_draft(&zips, (&to.name, version), key)?;
                self.publisher.publish(version, &draft, notes, key).map(|_| true)?
            }
            Contents::Files(files) => {
                let draft = original::draft(files, &to.name, version, sources)?;
                if is_new {
                    draft.check_keys(allowed_keys)?;
                    copied.is_breaking = self.publish(version, &draft, notes, key)?;
                }
                self.publisher.holds(version, &draft)?
            }
        };
        if !is_same {
            let detail =
                format!("{to} {version} exists with other contents, and a version never changes.");
            return Err(refusal(detail).into());
        }
        // A mark is only ever added: the destination's owners may have reasons of their own.
        let held = self.marks.remove(version).unwrap_or_default();
        for (mark, notice) in marks.marks() {
            if held.marks().all(|(other, _)| other != mark) {
                self.destination.mark((&to.name, version), mark, Some(notice))?;
                copied.marks.push(mark);
            }
        }
        Ok(Copied { is_new, ..copied })
    }

    /// History cannot be renumbered, so a breach of the guard is recorded rather than refused.
    fn publish(
        &mut self,
        version: &Version,
        draft: &Draft,
        mut notes: ReleaseNotes,
        key: &SigningKey,
    ) -> Result<bool> {
        let is_breaking = !self.publisher.review(version, draft)?.breaches.is_empty();
        let copied =
            format!("Copied from {}, where it has this number", self.original.package.host);
        let reason = notes.guard_override.take().unwrap_or(copied);
        notes.guard_override = is_breaking.then_some(reason);
        self.publisher.publish(version, draft, notes, key).map(|_| is_breaking)
    }

    /// In the destination's namespace. Only an admin can publish to one that does not exist.
    fn role(&self) -> Result<Role> {
        let namespace = self.publisher.address().name.namespace();
        self.destination
            .role_in(namespace)?
            .map_or_else(|| Ok(self.destination.identity()?.role), Ok)
    }

    fn hashes_there(&self, version: &Version) -> Result<BTreeMap<String, Hash>> {
        let fetched = self.fetcher.fetch(self.publisher.address(), version)?;
        let release = fetched.contents.native_release().and_then(Result::ok);
        Ok(release.as_ref().map(original::hashes_of).unwrap_or_default())
    }
}

fn refusal(detail: String) -> Diagnostic {
    Diagnostic::error("Cannot copy a version", detail)
}
