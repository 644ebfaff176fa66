//! Finding packages, and who uses them. Times are seconds since the Unix epoch.

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::PackageName;

/// Packages in the order of their names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PackagePage {
    pub packages: Vec<FoundPackage>,
    /// The `after` of the next page, if there is one.
    pub next: Option<String>,
}

/// A package, as of its [current](current) version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoundPackage {
    pub name: String,
    /// `module` or `provider`.
    pub kind: String,
    pub version: String,
    /// As [`ListedVersion::status`](super::ListedVersion::status) gives it.
    pub status: String,
    pub published_at: i64,
    pub description: String,
}

/// The version that stands for a package: the highest that a new user would be given.
pub fn current<'a>(
    versions: impl IntoIterator<Item = &'a super::ListedVersion>,
) -> Option<&'a super::ListedVersion> {
    let rank = |it: &&'a super::ListedVersion| {
        (!it.is_withdrawn(), it.version.pre.is_empty(), &it.version)
    };
    versions.into_iter().max_by_key(rank)
}

/// Who uses each version of a package, lowest first, as far as the caller may know.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Usage {
    pub versions: Vec<VersionUsage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionUsage {
    pub version: Version,
    pub downloads: i64,
    /// The packages whose current version would be given this one.
    pub packages: Vec<Dependant>,
    pub roots: Vec<ReportedRoot>,
}

impl VersionUsage {
    pub fn users(&self) -> usize {
        self.packages.len() + self.roots.len()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dependant {
    pub package: PackageName,
    pub version: String,
    /// Its version constraint. Empty for any.
    pub requirement: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReportedRoot {
    pub name: String,
    pub account: String,
    pub reported_at: i64,
}

/// What a root module has locked of one registry's packages. It replaces the root's last report.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockReport {
    pub root: String,
    pub releases: Vec<LockedRelease>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedRelease {
    pub package: PackageName,
    pub version: Version,
}
