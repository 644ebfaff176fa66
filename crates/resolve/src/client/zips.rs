//! The zips that a release of a stock provider lists.

use std::io::{self, Read, Write};

use reqwest::Method;
use wardian_package::{PackageName, PlatformZip, Version};
use wardian_syntax::Diagnostic;

use super::{Registry, package_path};
use crate::Result;

impl Registry {
    /// Stops one byte past the signed size, which leaves the refusal to the check of its hash.
    pub(crate) fn download_zip(
        &self,
        (package, version): (&PackageName, &Version),
        zip: &PlatformZip,
        to: &mut impl Write,
    ) -> Result<()> {
        let path = format!("{}/{version}/zips/{}", package_path(package), zip.digest);
        let response = self.send(self.request(Method::GET, &path))?;
        io::copy(&mut response.take(zip.size.saturating_add(1)), to).map(drop).map_err(|error| {
            let detail = format!("{}/{package} {version}: {error}.", self.host());
            Diagnostic::error("Download failed", detail)
        })
    }
}
