//! Compares drafts with what a registry has, and sends them there.

use std::collections::BTreeMap;
use std::path::Path;

use wardian_interface::guard::{self, Breach, Neighbours};
use wardian_interface::{Change, Files, Interface, diff};
use wardian_package::api::Role;
use wardian_package::{
    Digest, Envelope, NotedRelease, PackageAddr, ReleaseNotes, ReleaseStatement, SigningKey,
    Version,
};
use wardian_syntax::{Diagnostic, Sources};

use super::Draft;
use crate::client::{Registry, printable};
use crate::credentials::Credential;
use crate::store::Expected;
use crate::{Home, Result, Upload};

/// One package in its registry.
pub struct Publisher {
    registry: Registry,
    address: PackageAddr,
    /// Every version, with what it holds once that has been read.
    releases: BTreeMap<Version, Option<Known>>,
}

#[derive(Clone)]
struct Known {
    digest: Digest,
    interface: Option<Interface>,
}

/// How a draft would fare as one version.
#[derive(Default)]
pub struct Review {
    /// The release before it, in any line, and the changes since.
    pub since: Option<(Version, Vec<Change>)>,
    pub breaches: Vec<Breach>,
}

pub enum Suggestion {
    /// The draft is what this release holds.
    Unchanged(Version),
    Next(Version),
}

impl Publisher {
    pub fn open(home: &Home, address: &PackageAddr) -> Result<Self> {
        let registry = Registry::new(Credential::load(home, &address.host)?)?;
        let versions = registry.published_versions(&address.name)?;
        let releases = versions.into_iter().map(|version| (version, None)).collect();
        Ok(Self { registry, address: address.clone(), releases })
    }

    pub fn address(&self) -> &PackageAddr {
        &self.address
    }

    pub fn has(&self, version: &Version) -> bool {
        self.releases.contains_key(version)
    }

    /// Whether the version exists, and holds exactly this draft.
    pub fn holds(&self, version: &Version, draft: &Draft) -> Result<bool> {
        let digest = match self.releases.get(version) {
            None => return Ok(false),
            Some(Some(known)) => known.digest,
            Some(None) => self.expected(version)?.tree,
        };
        Ok(digest == draft.tree().digest())
    }

    /// Read from the signed files, and not taken on the registry's word.
    pub fn interface(&mut self, version: &Version) -> Result<Option<Interface>> {
        if let Some(Some(known)) = self.releases.get(version) {
            return Ok(known.interface.clone());
        }
        let expected = self.expected(version)?;
        let archive = self.registry.download(&self.address.name, version)?;
        let mut files = Files::new(self.address.kind());
        let read = expected.read(&archive[..], |entry| files.keep(entry));
        read.map_err(|reason| self.unreadable(version, &reason))?;
        let interface = files.interface(Path::new("."), &Sources::default()).map_err(|errors| {
            self.unreadable(version, &errors.iter().map(ToString::to_string).collect::<String>())
        })?;
        let known = Known { digest: expected.tree, interface: interface.clone() };
        self.releases.insert(version.clone(), Some(known));
        Ok(interface)
    }

    /// Decides as the registry will.
    pub fn review(&mut self, version: &Version, draft: &Draft) -> Result<Review> {
        let Some(new) = self.offered(draft) else { return Ok(Review::default()) };
        let last = self.stable().rfind(|other| *other < version).cloned();
        let Neighbours { before, after } = Neighbours::among(version, self.releases.keys());
        let mut read = |version: Option<Version>| match version {
            Some(version) => Ok(self.interface(&version)?.map(|interface| (version, interface))),
            None => Result::<_>::Ok(None),
        };
        let since = read(last)?.map(|(version, old)| (version, diff(&old, new)));
        let neighbours = Neighbours { before: read(before)?, after: read(after)? };
        Ok(Review { since, breaches: guard::check(version, new, &neighbours) })
    }

    /// The version after the highest release, or after the highest in the line of `branched_from`.
    pub fn suggest(
        &mut self,
        draft: &Draft,
        branched_from: Option<&Version>,
    ) -> Result<Suggestion> {
        let Some(highest) = self.stable().next_back().cloned() else {
            return Ok(Suggestion::Next(Version::new(0, 1, 0)));
        };
        let in_line =
            branched_from.and_then(|from| self.stable().rfind(|it| guard::same_line(it, from)));
        let last = in_line.unwrap_or(&highest).clone();
        if self.holds(&last, draft)? {
            return Ok(Suggestion::Unchanged(last));
        }
        let interfaces = self.interface(&last)?.zip(self.offered(draft));
        let changes = interfaces.map(|(old, new)| diff(&old, new)).unwrap_or_default();
        let next = guard::next_version(&last, &changes);
        // A break on an old branch needs a line that nobody has used.
        let base = if guard::same_line(&last, &next) { &last } else { &highest };
        Ok(Suggestion::Next(guard::next_version(base, &changes)))
    }

    /// Counts the draft as published, so that a dry run of several releases checks each in turn.
    pub fn assume(&mut self, version: &Version, draft: &Draft) {
        let known = Known { digest: draft.tree().digest(), interface: draft.interface.clone() };
        self.releases.insert(version.clone(), Some(known));
    }

    pub fn publish(
        &mut self,
        version: &Version,
        draft: &Draft,
        notes: ReleaseNotes,
        key: &SigningKey,
    ) -> Result<Upload> {
        // A registry hangs up on an upload that the token does not allow, which can lose its reason.
        let identity = self.registry.identity()?;
        if identity.role < Role::Publisher {
            let host = &self.address.host;
            let detail = format!(
                "This token of {:?} can only read {host}. Log in with one that has the role \
                 publisher, which `wardian token create {host} NAME --role publisher` makes.",
                identity.name
            );
            return Err(Diagnostic::error("The token cannot publish", detail));
        }
        let (package, digest) = (self.address.name.clone(), draft.tree().digest());
        let release = ReleaseStatement { package, version: version.clone(), digest };
        let envelope = Envelope::sign(&NotedRelease { release, notes }, key);
        if let Some(native) = &draft.native {
            native.send_zips(&self.registry, &self.address.name)?;
        }
        let archive = draft.packed.archive.clone();
        let launcher = draft.launcher.map(|it| it.sign(&self.address.name, version, key));
        let signatures = (&envelope, launcher);
        let upload = self.registry.publish(&self.address.name, version, signatures, archive)?;
        self.assume(version, draft);
        Ok(upload)
    }

    fn offered<'d>(&self, draft: &'d Draft) -> Option<&'d Interface> {
        guard::offered(self.address.kind(), draft.interface.as_ref())
    }

    fn stable(&self) -> impl DoubleEndedIterator<Item = &Version> {
        self.releases.keys().filter(|version| version.pre.is_empty())
    }

    fn expected(&self, version: &Version) -> Result<Expected> {
        let release = self.registry.release(&self.address.name, version)?;
        let verified = release.envelope.verify_release(&self.address.name, version);
        let verified = verified.map_err(|error| self.unreadable(version, &error.to_string()))?;
        Ok(Expected { archive: Some(release.archive), tree: verified.statement.release.digest })
    }

    fn unreadable(&self, version: &Version, reason: &str) -> Diagnostic {
        let detail = format!("{} {version}: {}.", self.address, printable(reason));
        Diagnostic::error("Cannot read a release", detail)
    }
}
