//! What stock registries serve, and how it is checked. The client and the registry's mirror both
//! read it here, so they accept the same things and arrive at the same digests.

mod loose;
mod modules;
mod openpgp;
mod providers;
mod unpack;

pub use loose::Loose;
pub use modules::{Deprecation, Located, ModuleVersion, ModuleVersions, version_in};
pub use openpgp::{Fingerprint, Signed};
pub use providers::{
    Download, OPENTOFU_HOST, Platform, ProviderVersion, ProviderVersions, Verified, Wanted,
};
pub use unpack::{Format, SPECIAL, unpack};
