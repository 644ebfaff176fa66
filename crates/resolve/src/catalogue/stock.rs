//! The module registry protocol, for registries that have no signatures.

use std::sync::Arc;

use wardian_package::api::{Lifecycle, Notice};
use wardian_package::{PackageAddr, Version, limits};
use wardian_stock::{Deprecation, Located, ModuleVersion, ModuleVersions, version_in};
use wardian_syntax::Diagnostic;

use super::{Catalogue, Listing, Versions, cannot_fetch, web};
use crate::discovery::{NOT_A_REGISTRY, Services, no_answer};
use crate::{Result, Source, credentials};

const SERVICE: &str = "modules.v1";

pub(super) struct StockRegistry(Arc<Services>);

impl StockRegistry {
    /// `None` if there is any sign that the host is a Wardian registry.
    pub(super) fn find(catalogue: &Catalogue, package: &PackageAddr) -> Result<Option<Self>> {
        let (home, host) = (&catalogue.home, &package.host);
        if credentials::is_logged_in(home, host) {
            return Ok(None);
        }
        let services = match catalogue.discovery.services(host) {
            // Wardian's own API needs no discovery, and a proxy may pass on nothing else.
            Err(error) if error.summary == NOT_A_REGISTRY => return Ok(None),
            services => services?,
        };
        // A `host` block takes the place of the document in which a registry would say so.
        let is_hidden = home.cli_config()?.services(host).is_some()
            && services.url(SERVICE, "")?.authority() == host.to_string()
            && catalogue.keys(&package.namespace()).is_ok();
        Ok((!services.is_wardian() && !is_hidden).then_some(Self(services)))
    }

    pub(super) fn versions(&self, package: &PackageAddr) -> Result<Versions> {
        let url = self.0.url(SERVICE, &format!("{}/versions", package.name))?;
        let (list, _): (ModuleVersions, _) =
            self.0.get_json(&url)?.ok_or_else(|| absent(package))?;
        let versions = list.into_versions().filter_map(|ModuleVersion { version, deprecation }| {
            let version = version_in(&version)?;
            let deprecated = deprecation.map(|Deprecation { reason }| {
                let reason = reason.unwrap_or_else(|| "no reason was given".into());
                Box::new(Notice { reason, ..Notice::default() })
            });
            let lifecycle = Lifecycle { deprecated, ..Lifecycle::default() };
            Some((version, Listing { lifecycle, ..Listing::default() }))
        });
        Ok(versions.collect())
    }

    /// Where the files are. The registry's token is not sent there.
    pub(super) fn location(&self, package: &PackageAddr, version: &Version) -> Result<Source> {
        let release = format!("{package} {version}");
        let url = self.0.url(SERVICE, &format!("{}/{version}/download", package.name))?;
        let response = self.0.get(&url)?.ok_or_else(|| absent(&release))?;
        let (page, header) = (response.url().clone(), response.headers().get(web::LOCATION_HEADER));
        let text = match header.and_then(|value| value.to_str().ok()) {
            Some(text) => text.to_owned(),
            None => {
                let body = wardian_net::read(response, limits::MIB).map_err(|e| no_answer(&e))?;
                let located = serde_json::from_slice::<Located>(&body);
                located
                    .map_err(|_| cannot_fetch(&release, "the registry gave no location"))?
                    .location
            }
        };
        web::source_from(&page, &text).map_err(|reason| cannot_fetch(&release, reason))
    }
}

fn absent(what: impl std::fmt::Display) -> Diagnostic {
    let detail = format!("There is no {what}. Check the address, and that your token may read it.");
    Diagnostic::error("Not found in the registry", detail)
}
