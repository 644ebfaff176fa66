//! A provider's entry in `wardian.lock`.

use std::fmt;

use serde::{Deserialize, Serialize};
use wardian_addr::ProviderAddr;
use wardian_grants::Capabilities;
use wardian_package::{Digest, PublicKey, Version};

use crate::Pin;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LockedProvider {
    /// Part of Wardian itself.
    Builtin,
    Component {
        pin: Box<Pin>,
        requests: Capabilities,
    },
}

impl LockedProvider {
    pub fn pin(&self) -> Option<&Pin> {
        match self {
            Self::Builtin => None,
            Self::Component { pin, .. } => Some(pin),
        }
    }

    /// This entry's line in the lock's digest.
    pub(super) fn identity(&self, _: &ProviderAddr) -> Option<String> {
        self.pin().map(|pin| format!("{pin}\n"))
    }
}

impl fmt::Display for LockedProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin => f.write_str("built in"),
            Self::Component { pin, requests } => write!(f, "{pin} requesting {requests}"),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProviderTable {
    builtin: Option<bool>,
    version: Option<Version>,
    digest: Option<Digest>,
    signer: Option<PublicKey>,
    endorsed_by: Option<PublicKey>,
    #[serde(default, skip_serializing_if = "Capabilities::is_empty")]
    requests: Capabilities,
}

impl ProviderTable {
    pub(super) fn read(self, address: &ProviderAddr) -> Result<LockedProvider, String> {
        self.complete(address).ok_or_else(|| {
            format!(
                "providers.\"{address}\" needs either `builtin`, or a version, digest and signer"
            )
        })
    }

    fn complete(self, address: &ProviderAddr) -> Option<LockedProvider> {
        match (self.builtin, self.version, self.digest, self.signer) {
            (Some(true), None, None, None) => Some(LockedProvider::Builtin),
            (None, Some(version), Some(digest), Some(signer)) => {
                let (source, endorsed_by) = (address.try_into().ok()?, self.endorsed_by);
                let pin = Pin { source, version, digest, signer, endorsed_by };
                Some(LockedProvider::Component { pin: pin.into(), requests: self.requests })
            }
            _ => None,
        }
    }
}

impl From<&LockedProvider> for ProviderTable {
    fn from(locked: &LockedProvider) -> Self {
        match locked {
            LockedProvider::Builtin => Self { builtin: Some(true), ..Self::default() },
            LockedProvider::Component { pin, requests } => Self {
                builtin: None,
                version: Some(pin.version.clone()),
                digest: Some(pin.digest),
                signer: Some(pin.signer),
                endorsed_by: pin.endorsed_by,
                requests: requests.clone(),
            },
        }
    }
}
