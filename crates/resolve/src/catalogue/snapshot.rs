//! One version's files, for those who compare versions without installing them.

use std::collections::BTreeMap;
use std::sync::Arc;

use wardian_package::{Digest, PackageAddr, PublicKey, Version};
use wardian_syntax::Diagnostic;

use super::Catalogue;
use crate::fetch::Fetcher;
use crate::store::Expected;
use crate::{Project, Result, Source};

pub struct Snapshot {
    pub digest: Digest,
    /// `None` for an unsigned source.
    pub signer: Option<PublicKey>,
    /// The trusted key that leads to the signer, unless that is trusted itself.
    pub endorsed_by: Option<PublicKey>,
    pub commit: Option<String>,
    /// The committer's word, in seconds since the Unix epoch.
    pub committed_at: Option<i64>,
    /// The directory of the module that the source names. Empty for the top.
    pub subdir: String,
    /// Every file of the package, by its path.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Snapshot {
    /// The module's own changelog, or else the package's.
    pub fn changelog(&self) -> Option<String> {
        let text = [self.subdir.as_str(), ""].into_iter().find_map(|dir| {
            self.files.iter().find_map(|(path, text)| {
                let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
                let stem = name.split('.').next()?.to_ascii_lowercase();
                (parent == dir && ["changelog", "changes"].contains(&stem.as_str())).then_some(text)
            })
        });
        Some(String::from_utf8_lossy(text?).into_owned())
    }
}

impl Catalogue {
    /// One of the source's [`versions`](Self::versions). Only the store is written to. A signed
    /// release is held to the keys that `project` trusts, and fails as "Untrusted signer".
    pub fn snapshot(
        self: &Arc<Self>,
        project: &Project,
        source: &Source,
        version: &Version,
    ) -> Result<Snapshot> {
        let fetcher = Fetcher::new(project, self.clone());
        if let Some(package) = fetcher.signed_package(source)? {
            let snapshot = self.signed_snapshot(project, package, version)?;
            return Ok(Snapshot { subdir: source.subdir.clone(), ..snapshot });
        }
        let download = self.download(source, Some(version), None)?;
        let subdir = wardian_interface::descend(&download.subdir, &source.subdir);
        Ok(Snapshot {
            commit: download.revision.map(|revision| revision.commit),
            committed_at: download.committed_at,
            subdir: download.contents.expand(&subdir.unwrap_or_default()),
            ..read(&fetcher, Expected::tree(download.digest))?
        })
    }

    /// The same, for a module or a provider in a Wardian registry.
    pub fn signed_snapshot(
        self: &Arc<Self>,
        project: &Project,
        package: &PackageAddr,
        version: &Version,
    ) -> Result<Snapshot> {
        let fetcher = Fetcher::new(project, self.clone());
        let fetched = fetcher.fetch(package, version)?;
        let (signer, endorsed_by) = (Some(fetched.pin.signer), fetched.pin.endorsed_by);
        Ok(Snapshot { signer, endorsed_by, ..read(&fetcher, fetched.expected)? })
    }
}

fn read(fetcher: &Fetcher<'_>, expected: Expected) -> Result<Snapshot> {
    let mut files = BTreeMap::new();
    let read = fetcher.store.read(expected, |mut entry| {
        entry.read_all().map(|bytes| drop(files.insert(entry.path.to_string(), bytes)))
    });
    read.map_err(|reason| Diagnostic::error("Stored package failed verification", reason))?;
    let (signer, endorsed_by, commit, committed_at, subdir) = Default::default();
    Ok(Snapshot { digest: expected.tree, signer, endorsed_by, commit, committed_at, subdir, files })
}
