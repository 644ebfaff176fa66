//! Gets packages from registries, repositories and archives into a project, and proves that they are still the same.
//!
//! [`Resolver`] is `init`: it chooses versions, verifies what it fetches, and then installs it and
//! writes the [`Lock`]. [`Installed`] serves every other command: it never uses the network, and
//! hands out only bytes that it has just checked against the lock. [`Releaser`] is `publish`.

mod calls;
mod catalogue;
mod checkouts;
mod cli_config;
mod client;
mod contents;
mod credentials;
mod dependencies;
mod discovery;
mod fetch;
mod files;
mod home;
mod install;
mod installed;
mod keys;
mod lifecycle;
mod listing;
mod lock;
mod native;
mod overrides;
mod parallel;
mod policies;
mod project;
mod providers;
mod prune;
mod publish;
mod registries;
mod resolver;
mod sbom;
mod source;
mod steward;
mod store;
mod transfer;
mod trust;
mod usage;
mod vendor;
mod warnings;

pub use catalogue::{Catalogue, Listing, Snapshot, Versions};
pub use client::Upload;
pub use client::access::Access;
pub use client::browser::login_in_browser;
pub use client::usage::ReleaseDetails;
pub use credentials::{login, logout};
pub use dependencies::Dependency;
pub use home::Home;
pub use install::{Outcome, Resolution, Selection};
pub use installed::{Installed, ProviderCode};
pub use keys::{generate_signing_key, signing_key};
pub use lifecycle::AllowRevoked;
pub use lock::{
    Lock, LockedProvider, NativePin, NativeSigner, Pin, Pinned, RefName, Revision, UnsignedPin,
};
pub use native::openpgp::{Fingerprint, trust_openpgp};
pub use native::platforms::{HashSource, lock_platforms, mirror_providers};
pub use native::{Hash, NativeProgram, Platform};
pub use parallel::in_parallel;
pub use project::Project;
pub use providers::{Components, require_grant};
pub use prune::{Pruned, prune};
pub use publish::{
    Copied, Copier, CopyPlace, Draft, Makeup, Provenance, Publisher, ReleaseEvent, ReleaseOptions,
    Releaser,
};
pub use resolver::{
    Move, NativeSelection, Options, Progress, Resolver, StockChanges, load_root, relock,
};
pub use sbom::sbom;
pub use source::{ArchiveSource, GitSource, Location, Source, may_hold_secret};
pub use steward::Steward;
pub use trust::trust;
pub use usage::LockReporter;
pub use vendor::DIR as VENDOR_DIR;

type Result<T, E = wardian_syntax::Diagnostic> = std::result::Result<T, E>;
