//! Version lists, one at a time or many in one request.

use std::collections::HashMap;

use wardian_package::api::{ListedVersion, MOST_LISTS_TOGETHER, VersionList};
use wardian_package::{PackageName, Version};

use super::{Registry, package_path};
use crate::Result;

/// Proxies commonly refuse a request line past 8 KiB.
const QUERY_BYTES: usize = 4 << 10;

impl Registry {
    pub(crate) fn versions(&self, package: &PackageName) -> Result<Vec<ListedVersion>> {
        Ok(self.get::<VersionList>(&package_path(package))?.versions)
    }

    /// Withdrawn ones too, and none for a package that does not exist yet.
    pub(crate) fn published_versions(&self, package: &PackageName) -> Result<Vec<Version>> {
        let list: Option<VersionList> = self.get_if_present(&package_path(package))?;
        Ok(list.into_iter().flat_map(|list| list.versions).map(|listed| listed.version).collect())
    }

    /// For packages of one namespace. The registry may leave any of them out.
    pub(crate) fn version_lists(
        &self,
        namespace: &str,
        packages: &[&PackageName],
    ) -> Result<HashMap<PackageName, VersionList>> {
        let names = Vec::from_iter(packages.iter().map(ToString::to_string));
        let longest = names.iter().map(String::len).max().unwrap_or_default();
        let mut lists = HashMap::new();
        for names in names.chunks((QUERY_BYTES / (longest + 1)).clamp(1, MOST_LISTS_TOGETHER)) {
            let path = format!("namespaces/{namespace}/versions?packages={}", names.join(","));
            lists.extend(self.get::<HashMap<_, _>>(&path)?);
        }
        Ok(lists)
    }
}
