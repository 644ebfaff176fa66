//! The documents of the module registry protocol.

use serde::{Deserialize, Serialize};
use wardian_package::Version;

#[derive(Deserialize)]
pub struct ModuleVersions {
    modules: Vec<Module>,
}

#[derive(Deserialize)]
struct Module {
    versions: Option<Vec<ModuleVersion>>,
}

#[derive(Serialize, Deserialize)]
pub struct ModuleVersion {
    /// [`version_in`] reads it.
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<Deprecation>,
}

#[derive(Serialize, Deserialize)]
pub struct Deprecation {
    pub reason: Option<String>,
}

/// Where a module is, from a registry that does not say so in a header.
#[derive(Deserialize)]
pub struct Located {
    pub location: String,
}

impl ModuleVersions {
    /// Only the first module of the list counts.
    pub fn into_versions(self) -> impl Iterator<Item = ModuleVersion> {
        self.modules.into_iter().take(1).flat_map(|module| module.versions).flatten()
    }
}

/// Registries may list a module's version with a `v`.
pub fn version_in(text: &str) -> Option<Version> {
    text.strip_prefix('v').unwrap_or(text).parse().ok()
}
