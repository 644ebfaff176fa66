//! Runs a WebAssembly component as a provider.
//!
//! A guest reaches the clock, randomness, and whatever [`Rights`] allows it. Its memory, time and
//! answers are limited, and nothing that it says is believed until it has been checked.

mod cache;
mod codegen;
mod decode;
mod encode;
mod exec;
mod http;
mod imports;
mod plugin;
mod pool;
mod provider;
mod runtime;
mod schema;
mod session;
#[cfg(test)]
mod tests;
mod wasi;

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use wardian_addr::ProviderAddr;
use wardian_grants::{Capabilities, Rights};
use wardian_provider::{Plugin, Problem, ProviderSchema, text};

use crate::cache::Code;
use crate::plugin::ComponentPlugin;
use crate::runtime::Runtime;
use crate::session::Principal;

mod wit {
    wasmtime::component::bindgen!({ path: "../../wit", imports: { default: trappable } });

    pub use self::exports::wardian::provider::lifecycle;
    pub use self::wardian::provider::{exec, files, host, network, schema, values};
}

/// An embedded component, which stands in for one release of a stock provider.
struct Builtin {
    name: &'static str,
    version: &'static str,
    digest: &'static str,
    bytes: &'static [u8],
    compiled: Option<&'static [u8]>,
}

static BUILTINS: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

fn find_builtin(address: &ProviderAddr) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| address.is_stock() && builtin.name == address.type_name())
}

/// The version of the stock provider that an embedded component stands in for.
pub fn builtin_version(address: &ProviderAddr) -> Option<&'static str> {
    find_builtin(address).map(|builtin| builtin.version)
}

/// What a component says about itself.
#[derive(Clone, Debug)]
pub struct Description {
    pub schema: Arc<ProviderSchema>,
    pub capabilities: Capabilities,
}

/// Why some bytes cannot be used as a provider.
#[derive(Clone, Debug)]
pub struct LoadError(Problem);

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.detail)
    }
}

impl std::error::Error for LoadError {}

/// Reads a component's description, in a sandbox with no rights at all.
pub fn describe(bytes: &[u8], cache_dir: Option<PathBuf>) -> Result<Description, LoadError> {
    let runtime = Arc::new(Runtime::new(cache_dir));
    let plugin = ComponentPlugin::new(runtime, hashed(bytes.to_vec()), Principal::anonymous());
    plugin.description().cloned().map_err(LoadError)
}

fn hashed(bytes: Vec<u8>) -> Code {
    let digest = hex::encode(Sha256::digest(&bytes));
    Code { digest: digest.into(), bytes: Cow::Owned(bytes), compiled: None }
}

/// Makes plugins from components. It costs nothing until one is used.
pub struct Sandbox {
    runtime: Arc<Runtime>,
    rights: Arc<Rights>,
}

impl Sandbox {
    pub fn new(cache_dir: impl Into<PathBuf>, rights: Arc<Rights>) -> Self {
        let cache_dir = cache_dir.into();
        // The cache holds machine code, so writing to it would be a way out.
        rights.protect(&cache_dir);
        Self { runtime: Arc::new(Runtime::new(Some(cache_dir))), rights }
    }

    /// An embedded provider. Each call runs with the rights of the module that it is made for.
    pub fn builtin(&self, address: &ProviderAddr) -> Option<Arc<dyn Plugin>> {
        let Builtin { digest, bytes, compiled, .. } = *find_builtin(address)?;
        let code = Code { digest: digest.into(), bytes: bytes.into(), compiled };
        let principal = Principal::builtin(address, &self.rights);
        Some(Arc::new(ComponentPlugin::new(self.runtime.clone(), code, principal)))
    }

    /// A third-party provider, which may do what it requests and the project grants.
    pub fn component(
        &self,
        address: &ProviderAddr,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<Arc<dyn Plugin>, LoadError> {
        self.described_component(address, bytes).map(|(plugin, _)| plugin)
    }

    /// Like [`component`](Self::component), with the description to check a manifest against.
    pub fn described_component(
        &self,
        address: &ProviderAddr,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<(Arc<dyn Plugin>, Description), LoadError> {
        let principal = Principal::third_party(address, &self.rights);
        let plugin = ComponentPlugin::new(self.runtime.clone(), hashed(bytes.into()), principal);
        let description = plugin.description().map_err(LoadError)?.clone();
        Ok((Arc::new(plugin), description))
    }
}
