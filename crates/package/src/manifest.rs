use serde::{Deserialize, Serialize};
use wardian_grants::Capabilities;

use crate::limits;

const FORMAT: u64 = 1;
/// How a WebAssembly component begins. A core module differs in the last four bytes.
const COMPONENT_PREAMBLE: [u8; 8] = *b"\0asm\x0d\0\x01\0";

/// What a provider component says about itself, written down at publish so that the registry and
/// reviewers can read it without running anything. Clients check it against the component.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    format: u64,
    pub capabilities: Capabilities,
    /// One provider's part of `providers schema -json`.
    pub schema: serde_json::Value,
    /// The attributes whose change replaces an object, as `TYPE.PATH`. The schema's standard form
    /// has no place for them.
    pub forces_replacement: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("{file} is malformed: {0}", file = Manifest::FILE)]
    Malformed(#[from] serde_json::Error),
    #[error("{file} has format {0}, which needs a newer Wardian", file = Manifest::FILE)]
    Format(u64),
    #[error("{} is larger than the limit of {} MiB", Manifest::FILE, limits::MANIFEST_BYTES / limits::MIB)]
    TooLarge,
    #[error("a provider package must hold {} and {}", Manifest::FILE, Manifest::COMPONENT_FILE)]
    Incomplete,
    #[error("it is not a WebAssembly component")]
    NotComponent,
}

impl Manifest {
    pub const FILE: &str = "manifest.json";
    pub const COMPONENT_FILE: &str = "provider.wasm";

    pub fn new(
        capabilities: Capabilities,
        schema: serde_json::Value,
        forces_replacement: Vec<String>,
    ) -> Self {
        Self { format: FORMAT, capabilities, schema, forces_replacement }
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec_pretty(self).expect("a manifest has only string keys")
    }

    pub fn from_json(json: &[u8]) -> Result<Self, ManifestError> {
        Self::requests(json)?;
        Ok(serde_json::from_slice(json)?)
    }

    /// Reads the requested capabilities alone, without building the schema in memory.
    pub fn requests(json: &[u8]) -> Result<Capabilities, ManifestError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        #[derive(Deserialize)]
        struct Requests {
            capabilities: Capabilities,
        }
        if json.len() as u64 > limits::MANIFEST_BYTES {
            return Err(ManifestError::TooLarge);
        }
        match serde_json::from_slice::<Versioned>(json)?.format {
            FORMAT => Ok(serde_json::from_slice::<Requests>(json)?.capabilities),
            other => Err(ManifestError::Format(other)),
        }
    }

    /// Checks the first bytes of a file, which is as far as one can tell without compiling it.
    pub fn check_component(start: &[u8]) -> Result<(), ManifestError> {
        start.starts_with(&COMPONENT_PREAMBLE).then_some(()).ok_or(ManifestError::NotComponent)
    }
}
