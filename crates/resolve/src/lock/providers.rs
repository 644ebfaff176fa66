//! A provider's entry in `wardian.lock`.

use std::fmt;

use serde::{Deserialize, Serialize};
use wardian_addr::ProviderAddr;
use wardian_grants::Capabilities;
use wardian_package::{Digest, PublicKey, Version};

use crate::Pin;
use crate::native::openpgp::Fingerprint;
use crate::native::{Hashes, Listing, OPENTOFU_HOST};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LockedProvider {
    /// Part of Wardian itself.
    Builtin,
    Component {
        pin: Box<Pin>,
        requests: Capabilities,
    },
    Native {
        pin: Box<NativePin>,
        requests: Capabilities,
    },
}

/// A release of a stock provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NativePin {
    pub version: Version,
    /// Which of the two public registries built it. `None` for any other provider.
    pub registry: Option<String>,
    /// For every platform. A package must have one of them.
    pub hashes: Hashes,
    pub signer: NativeSigner,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NativeSigner {
    Nobody,
    OpenPgp(Fingerprint),
    /// A Wardian registry's release, which lists the zips.
    Release(Box<Pin>),
}

impl NativePin {
    pub(crate) fn listing(&self, provider: &ProviderAddr) -> Listing {
        Listing::new(provider, self.registry.as_deref().unwrap_or(provider.host()))
    }

    pub(crate) fn openpgp(&self) -> Option<&Fingerprint> {
        if let NativeSigner::OpenPgp(key) = &self.signer { Some(key) } else { None }
    }

    pub(crate) fn release(&self) -> Option<&Pin> {
        if let NativeSigner::Release(pin) = &self.signer { Some(pin) } else { None }
    }
}

impl LockedProvider {
    /// The release, if it is from a Wardian registry.
    pub fn pin(&self) -> Option<&Pin> {
        match self {
            Self::Builtin => None,
            Self::Component { pin, .. } => Some(pin),
            Self::Native { pin, .. } => pin.release(),
        }
    }

    pub fn native(&self) -> Option<&NativePin> {
        if let Self::Native { pin, .. } = self { Some(pin) } else { None }
    }

    /// `None` for a built-in provider.
    pub fn version(&self) -> Option<&Version> {
        match self {
            Self::Builtin => None,
            Self::Component { pin, .. } => Some(&pin.version),
            Self::Native { pin, .. } => Some(&pin.version),
        }
    }

    /// This entry's line in the lock's digest.
    pub(super) fn identity(&self, provider: &ProviderAddr) -> Option<String> {
        match self {
            Self::Builtin => None,
            Self::Component { pin, .. } => Some(format!("{pin}\n")),
            Self::Native { pin, .. } => {
                let hashes: String = pin.hashes.iter().map(|hash| format!(" {hash}")).collect();
                Some(format!("{provider} {pin}{hashes}\n"))
            }
        }
    }
}

impl fmt::Display for NativeSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nobody => f.write_str("unsigned"),
            Self::OpenPgp(key) => write!(f, "signed by {key}"),
            Self::Release(pin) => write!(f, "signed by {}", pin.signer),
        }
    }
}

impl fmt::Display for NativePin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, {} hashes)", self.version, self.signer, self.hashes.len())
    }
}

impl fmt::Display for LockedProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin => f.write_str("built in"),
            Self::Component { pin, requests } => write!(f, "{pin} requesting {requests}"),
            Self::Native { pin, requests } => write!(f, "{pin} requesting {requests}"),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProviderTable {
    builtin: Option<bool>,
    version: Option<Version>,
    registry: Option<String>,
    digest: Option<Digest>,
    signer: Option<String>,
    endorsed_by: Option<PublicKey>,
    unsigned: Option<bool>,
    hashes: Option<Hashes>,
    #[serde(default, skip_serializing_if = "Capabilities::is_empty")]
    requests: Capabilities,
}

impl ProviderTable {
    pub(super) fn read(self, address: &ProviderAddr) -> Result<LockedProvider, String> {
        self.complete(address).ok_or_else(|| {
            format!(
                "providers.\"{address}\" needs either `builtin`; or a version, digest and signer; \
                 or a version and hashes, with a signer or `unsigned`"
            )
        })
    }

    fn complete(self, address: &ProviderAddr) -> Option<LockedProvider> {
        let Self { builtin, version, registry, digest, signer, endorsed_by, unsigned, .. } = self;
        let (hashes, requests) = (self.hashes, self.requests);
        let version = match (builtin, version) {
            (Some(true), None) if digest.is_none() && signer.is_none() && hashes.is_none() => {
                return Some(LockedProvider::Builtin);
            }
            (None, Some(version)) => version,
            _ => return None,
        };
        let signer = match (digest, signer, unsigned) {
            (Some(digest), Some(signer), None) => {
                let (source, signer) = (address.try_into().ok()?, signer.parse().ok()?);
                let version = version.clone();
                NativeSigner::Release(Box::new(Pin {
                    source,
                    version,
                    digest,
                    signer,
                    endorsed_by,
                }))
            }
            (None, Some(signer), None) => NativeSigner::OpenPgp(signer.parse().ok()?),
            (None, None, Some(true)) => NativeSigner::Nobody,
            _ => return None,
        };
        let is_placed = match registry.as_deref() {
            Some(host) => address.is_public() && [address.host(), OPENTOFU_HOST].contains(&host),
            None => !address.is_public(),
        };
        match (hashes, signer) {
            (None, NativeSigner::Release(pin)) => Some(LockedProvider::Component { pin, requests }),
            (Some(hashes), signer) if is_placed && !hashes.is_empty() => {
                let pin = NativePin { version, registry, hashes, signer };
                Some(LockedProvider::Native { pin: pin.into(), requests })
            }
            _ => None,
        }
    }
}

impl From<&LockedProvider> for ProviderTable {
    fn from(locked: &LockedProvider) -> Self {
        let (release, native) = (locked.pin(), locked.native());
        let signer = release.map(|pin| pin.signer.to_string());
        Self {
            builtin: (*locked == LockedProvider::Builtin).then_some(true),
            version: locked.version().cloned(),
            registry: native.and_then(|pin| pin.registry.clone()),
            digest: release.map(|pin| pin.digest),
            signer: signer.or_else(|| Some(native?.openpgp()?.to_string())),
            endorsed_by: release.and_then(|pin| pin.endorsed_by),
            unsigned: native.is_some_and(|pin| pin.signer == NativeSigner::Nobody).then_some(true),
            hashes: native.map(|pin| pin.hashes.clone()),
            requests: match locked {
                LockedProvider::Builtin => Capabilities::default(),
                LockedProvider::Component { requests, .. }
                | LockedProvider::Native { requests, .. } => requests.clone(),
            },
        }
    }
}
