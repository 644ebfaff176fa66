//! The versions of a provider, from wherever a project would install it.

use std::sync::Arc;

use wardian_addr::ProviderAddr;

use super::stock::Stock;
use crate::{Catalogue, Listing, Options, Project, Resolver, Result, Versions};

impl Catalogue {
    pub fn provider_versions(
        self: &Arc<Self>,
        project: &Project,
        provider: &ProviderAddr,
    ) -> Result<Arc<Versions>> {
        let options = Options { offline: self.offline, ..Options::default() };
        let resolver = Resolver::with(project, options, self.clone());
        let stock = Stock::new(&resolver.chooser.picker, &self.discovery)?;
        if let Some(package) = stock.wardian_package(provider)? {
            return self.signed_versions(&package);
        }
        let source = stock.source(provider)?.signed_if_required();
        self.stock_providers.get(&source.listing.to_string(), || {
            let versions = source.versions()?.0.into_iter();
            Ok(Arc::new(versions.map(|version| (version, Listing::default())).collect()))
        })
    }
}
