//! Version lists, one at a time or many in one request.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use wardian_package::api::{ListedVersion, MOST_LISTS_TOGETHER, VersionList};
use wardian_package::{PackageName, Version};

use super::{Registry, package_path};
use crate::Result;
use crate::parallel::Memo;

/// Proxies commonly refuse a request line past 8 KiB.
const QUERY_BYTES: usize = 4 << 10;

/// By namespace: each package that has been asked about, and its list until that is wanted.
pub(super) type Foreseen = Memo<String, Arc<Mutex<HashMap<PackageName, Option<VersionList>>>>>;

impl Registry {
    pub(crate) fn versions(&self, package: &PackageName) -> Result<Vec<ListedVersion>> {
        let asked = self.foreseen.get(&package.namespace().to_owned(), Arc::default);
        let foreseen = asked.lock().insert(package.clone(), None).flatten();
        Ok(foreseen.map_or_else(|| self.get(&package_path(package)), Ok)?.versions)
    }

    /// Withdrawn ones too, and none for a package that does not exist yet.
    pub(crate) fn published_versions(&self, package: &PackageName) -> Result<Vec<Version>> {
        let list: Option<VersionList> = self.get_if_present(&package_path(package))?;
        Ok(list.into_iter().flat_map(|list| list.versions).map(|listed| listed.version).collect())
    }

    /// Spares [`versions`](Self::versions) a request for each of these packages of one namespace.
    /// It still asks about any that the registry leaves out.
    pub(crate) fn foresee(&self, namespace: &str, packages: &[&PackageName]) -> Result<()> {
        let asked = self.foreseen.get(&namespace.to_owned(), Arc::default);
        // Held throughout, so that the roots of one run wait for an answer and do not ask again.
        let mut asked = asked.lock();
        let new = packages.iter().filter(|package| !asked.contains_key(package));
        let names: Vec<String> = new.map(ToString::to_string).collect();
        let longest = names.iter().map(String::len).max().unwrap_or_default();
        for names in names.chunks((QUERY_BYTES / (longest + 1)).clamp(1, MOST_LISTS_TOGETHER)) {
            let path = format!("namespaces/{namespace}/versions?packages={}", names.join(","));
            let lists: HashMap<PackageName, VersionList> = self.get(&path)?;
            asked.extend(lists.into_iter().map(|(package, list)| (package, Some(list))));
        }
        Ok(())
    }
}
