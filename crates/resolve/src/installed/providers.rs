//! The code of each provider, verified against the lock.

use wardian_addr::ProviderAddr;
use wardian_lang::Requirement;
use wardian_package::Manifest;

use super::{Installed, needs_init, verify};
use crate::Result;
use crate::providers::{self, Demands};

pub enum ProviderCode {
    Builtin,
    /// The very bytes that were hashed. All that the provider requests has been granted.
    Component(Vec<u8>),
}

impl Installed {
    /// `requirements` is empty for a provider that only the state mentions. `builtin_version` is
    /// the sandbox's answer for this address.
    pub fn provider(
        &self,
        provider: &ProviderAddr,
        requirements: &[Requirement],
        builtin_version: Option<&str>,
    ) -> Result<ProviderCode> {
        let demands = Demands::new(provider, requirements)?;
        self.provider_code(&demands, builtin_version).map_err(|error| demands.locate(error))
    }

    fn provider_code(&self, demands: &Demands<'_>, builtin: Option<&str>) -> Result<ProviderCode> {
        let (project, provider) = (&self.project, demands.provider);
        let Some(package) = demands.package(builtin)? else { return Ok(ProviderCode::Builtin) };
        let pin = demands.locked(&project.lock).map_err(needs_init)?;
        let contents = verify(project, pin, &project.provider_dir(&package))?;
        let invalid = |error| providers::invalid_package(pin, error);
        let (manifest, component) = contents.provider_files().map_err(invalid)?;
        let requests = Manifest::requests(manifest).map_err(invalid)?;
        providers::check_grant(&project.settings, provider, &pin.version, &requests, None)?;
        Ok(ProviderCode::Component(component.to_vec()))
    }
}
