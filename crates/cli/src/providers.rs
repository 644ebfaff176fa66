//! Hands the engine each provider's verified code, in the sandbox or confined.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use wardian_addr::ProviderAddr;
use wardian_engine::Plugins;
use wardian_grants::Rights;
use wardian_lang::Requirement;
use wardian_native::{Native, Program};
use wardian_provider::Plugin;
use wardian_report::Schemas;
use wardian_resolve::{Home, Installed, NativeProgram, ProviderCode};
use wardian_sandbox::Sandbox;
use wardian_state::State;
use wardian_syntax::Diagnostic;

use crate::failure::Failure;

pub struct Providers {
    pub installed: Installed,
    pub required: BTreeMap<ProviderAddr, Vec<Requirement>>,
    pub rights: Arc<Rights>,
    sandbox: Sandbox,
    cache: PathBuf,
    stock: Mutex<BTreeMap<ProviderAddr, Arc<Native>>>,
    loaded: Mutex<BTreeMap<ProviderAddr, Arc<dyn Plugin>>>,
}

impl Providers {
    /// `required` is empty until the configuration has been loaded.
    pub fn new(installed: Installed, rights: Arc<Rights>, home: &Home) -> Self {
        Self {
            installed,
            required: BTreeMap::new(),
            sandbox: Sandbox::new(home.compile_cache(), rights.clone()),
            rights,
            cache: home.compile_cache().to_owned(),
            stock: Mutex::default(),
            loaded: Mutex::default(),
        }
    }

    /// Verifies and starts the locked stock providers, which then get ready side by side. Whatever
    /// goes wrong is reported when the provider is needed.
    pub fn start_stock(&self) {
        for (provider, locked) in &self.installed.lock().providers {
            if locked.native().is_some()
                && let Ok(ProviderCode::Native(program)) =
                    self.installed.provider(provider, &[], None)
            {
                self.native(provider, program).start_early();
            }
        }
    }

    fn native(&self, provider: &ProviderAddr, program: NativeProgram) -> Arc<Native> {
        let new = || {
            let (provider, rights) = (provider.clone(), self.rights.clone());
            let (path, digest) = (program.path, program.digest.hex());
            Arc::new(Native::new(Program { provider, path, digest, rights }, &self.cache))
        };
        self.stock.lock().entry(provider.clone()).or_insert_with(new).clone()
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
            ProviderCode::Native(program) => Ok(self.native(provider, program)),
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
