//! Hands the engine each provider's verified code, in the sandbox.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use wardian_addr::ProviderAddr;
use wardian_engine::Plugins;
use wardian_grants::Rights;
use wardian_lang::{Config, Requirement};
use wardian_provider::Plugin;
use wardian_report::Schemas;
use wardian_resolve::{Home, Installed, ProviderCode};
use wardian_sandbox::Sandbox;
use wardian_state::State;
use wardian_syntax::Diagnostic;

use crate::failure::Failure;

pub struct Providers {
    pub installed: Installed,
    pub required: BTreeMap<ProviderAddr, Vec<Requirement>>,
    sandbox: Sandbox,
    loaded: Mutex<BTreeMap<ProviderAddr, Arc<dyn Plugin>>>,
}

impl Providers {
    pub fn new(config: &Config, installed: Installed, rights: Arc<Rights>, home: &Home) -> Self {
        let sandbox = Sandbox::new(home.compile_cache(), rights);
        Self { installed, required: config.required_providers(), sandbox, loaded: Mutex::default() }
    }

    /// The schemas of these providers, and the built-in `terraform` one.
    pub fn schemas<'a>(
        &self,
        providers: impl IntoIterator<Item = &'a ProviderAddr>,
    ) -> Result<Schemas, Failure> {
        let mut schemas =
            Schemas::from([(ProviderAddr::terraform(), wardian_engine::terraform_schema())]);
        for provider in providers {
            if !schemas.contains_key(provider) {
                let schema = self.plugin(provider)?.schema();
                let schema =
                    schema.map_err(|problem| Failure::new(problem.summary, problem.detail))?;
                schemas.insert(provider.clone(), schema);
            }
        }
        Ok(schemas)
    }

    /// The schemas that the configuration and `state` use.
    pub fn all_schemas(&self, state: &State) -> Result<Schemas, Failure> {
        self.schemas(self.required.keys().chain(used_by(state)))
    }

    fn load(&self, provider: &ProviderAddr) -> Result<Arc<dyn Plugin>, Diagnostic> {
        let requirements = self.required.get(provider).map_or(&[][..], Vec::as_slice);
        let builtin = wardian_sandbox::builtin_version(provider);
        let unusable = |reason: String| {
            Diagnostic::error(format!("Cannot load the provider {provider}"), reason)
        };
        match self.installed.provider(provider, requirements, builtin)? {
            ProviderCode::Builtin => {
                self.sandbox.builtin(provider).ok_or_else(|| unusable("It is not built in.".into()))
            }
            ProviderCode::Native(_) => Err(unusable("Wardian cannot run stock providers.".into())),
            ProviderCode::Component(bytes) => {
                self.sandbox.component(provider, bytes).map_err(|error| unusable(error.to_string()))
            }
        }
    }
}

pub fn used_by(state: &State) -> impl Iterator<Item = &ProviderAddr> {
    state.objects.values().map(|object| &object.provider.provider)
}

impl Plugins for Providers {
    fn plugin(&self, provider: &ProviderAddr) -> Result<Arc<dyn Plugin>, Diagnostic> {
        let mut loaded = self.loaded.lock();
        if let Some(plugin) = loaded.get(provider) {
            return Ok(plugin.clone());
        }
        tracing::debug!(%provider, "loading a provider");
        self.load(provider).inspect(|plugin| drop(loaded.insert(provider.clone(), plugin.clone())))
    }
}
