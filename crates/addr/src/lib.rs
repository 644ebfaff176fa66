//! Addresses of modules, resources and providers.
//!
//! A block and its instances are different types. All are cheap to clone, and their `Ord` is the
//! order in which plans and states list them.

/// Stores an address as the text that users write.
macro_rules! serde_as_text {
    ($($address:ty),*) => {$(
        impl serde::Serialize for $address {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $address {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

mod module;
mod parse;
mod provider;
mod resource;
mod target;
pub mod version;

pub use module::{InstanceKey, ModuleInstance, ModulePath, ModuleStep, Origin};
pub use parse::{AddressError, Quoted, is_name};
pub use provider::{ProviderAddr, ProviderConfigAddr};
pub use resource::{AbsResource, ConfigResource, Mode, Resource, ResourceInstance};
pub use target::Target;

type Str = smol_str::SmolStr;

serde_as_text!(
    ModulePath,
    ModuleInstance,
    ConfigResource,
    ResourceInstance,
    Target,
    ProviderAddr,
    ProviderConfigAddr
);
