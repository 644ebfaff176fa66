//! The code of each provider, verified against the lock.

use wardian_addr::ProviderAddr;
use wardian_lang::Requirement;
use wardian_package::Manifest;
use wardian_syntax::Diagnostic;

use super::{Installed, needs_init, verify};
use crate::native::openpgp;
use crate::native::shelf::{Found, Shelf};
use crate::providers::{self, Demands};
use crate::{Lock, LockedProvider, NativePin, NativeProgram, Platform, Result, trust};

/// All that the provider requests has been granted.
pub enum ProviderCode {
    Builtin,
    /// The very bytes that were hashed.
    Component(Vec<u8>),
    Native(NativeProgram),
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
        if demands.is_builtin(project, builtin) {
            return Ok(ProviderCode::Builtin);
        }
        let check_grant = |version, requests| {
            providers::check_grant(&project.settings, provider, version, requests, None)
        };
        match demands.locked(&project.lock).map_err(needs_init)? {
            LockedProvider::Builtin => Ok(ProviderCode::Builtin),
            LockedProvider::Component { pin, .. } => {
                let contents = verify(project, pin, &project.provider_dir(&pin.source))?;
                let invalid = |error| providers::invalid_package(pin, error);
                let (manifest, component) = contents.into_provider_files().map_err(invalid)?;
                let requests = Manifest::requests(&manifest).map_err(invalid)?;
                check_grant(&pin.version, &requests)?;
                Ok(ProviderCode::Component(component))
            }
            LockedProvider::Native { pin, requests } => {
                check_grant(&pin.version, requests)?;
                self.program(provider, pin).map(ProviderCode::Native)
            }
        }
    }

    fn program(&self, provider: &ProviderAddr, pin: &NativePin) -> Result<NativeProgram> {
        let build = pin.listing(provider).build(&pin.version, &Platform::current());
        match pin.release() {
            Some(release) => trust::check_pin(&self.project, release)?,
            None => openpgp::check_signer(&self.project, &build, pin.openpgp(), None)?,
        }
        match Shelf::new(&self.project.home, &build).find(&pin.hashes) {
            Found::Sound(package) => package.program(&build),
            Found::Absent => Err(needs_init(format_args!(
                "No package of {build} with a hash from {} is installed",
                Lock::FILE_NAME
            ))),
            Found::Damaged(findings) => Err(Diagnostic::error(
                "Installed package failed verification",
                format!(
                    "{findings}\n\nNone of it was run. Run `wardian init` to install {build} again."
                ),
            )),
        }
    }
}
