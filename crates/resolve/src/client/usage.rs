//! What a registry knows about a package and its users.

use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;
use wardian_interface::Interface;
use wardian_package::api::{ListedVersion, LockReport, Release, Usage};
use wardian_package::{PackageName, ReleaseNotes, Version};

use super::access::Access;
use super::package_path;
use crate::Result;

/// `init` has done its work by then, and should not wait long for a courtesy.
const REPORT_TIMEOUT: Duration = Duration::from_secs(5);

/// The registry's word on a release.
#[derive(Deserialize)]
pub struct ReleaseDetails {
    #[serde(flatten)]
    pub notes: ReleaseNotes,
    pub description: String,
    pub readme: Option<String>,
    pub interface: Option<Interface>,
}

impl Access {
    pub fn versions(&self, package: &PackageName) -> Result<Vec<ListedVersion>> {
        self.0.versions(package)
    }

    pub fn release(&self, package: &PackageName, version: &Version) -> Result<Release> {
        self.0.release(package, version)
    }

    pub fn details(&self, package: &PackageName, version: &Version) -> Result<ReleaseDetails> {
        self.0.get(&format!("{}/{version}/details", package_path(package)))
    }

    pub fn usage(&self, package: &PackageName) -> Result<Usage> {
        self.0.get(&format!("{}/usage", package_path(package)))
    }

    /// Sends nothing without a token.
    pub fn report_lock(&self, report: &LockReport) -> Result<()> {
        if self.0.credential.token().is_none() {
            return Err(crate::credentials::not_logged_in(self.0.host()));
        }
        let request = self.0.request(Method::PUT, "roots").timeout(REPORT_TIMEOUT);
        self.0.send(request.json(report)).map(drop)
    }
}
