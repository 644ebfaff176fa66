//! Gets packages from a registry into a project, and proves that they are still the same.
//!
//! [`Resolver`] is `init`: it chooses versions, verifies what it fetches, and then installs it and
//! writes the [`Lock`]. [`Installed`] serves every other command: it never uses the network, and
//! hands out only bytes that it has just checked against the lock. [`Draft`] is `publish`.

mod calls;
mod cli_config;
mod client;
mod contents;
mod credentials;
mod discovery;
mod fetch;
mod files;
mod home;
mod install;
mod installed;
mod keys;
mod lifecycle;
mod lock;
mod native;
mod overrides;
mod project;
mod providers;
mod publish;
mod registries;
mod resolver;
mod source;
mod steward;
mod store;
mod trust;

pub use client::access::Access;
pub use client::{Upload, printable};
pub use credentials::login;
pub use home::Home;
pub use install::{Outcome, Resolution, Selection};
pub use installed::{Installed, ProviderCode};
pub use keys::{generate_signing_key, signing_key};
pub use lifecycle::AllowRevoked;
pub use lock::{Lock, LockedProvider, NativePin, NativeSigner, Pin};
pub use native::openpgp::{Fingerprint, trust_openpgp};
pub use native::platforms::{HashSource, lock_platforms, mirror_providers};
pub use native::{Hash, NativeProgram, Platform};
pub use project::Project;
pub use providers::Components;
pub use publish::{
    Checkout, Draft, Makeup, Member, Provenance, Publisher, Repository, Review, Suggestion, Tag,
    in_dependency_order,
};
pub use resolver::{NativeSelection, Options, Resolver, StockChanges};
pub use steward::Steward;
pub use trust::trust;

type Result<T, E = wardian_syntax::Diagnostic> = std::result::Result<T, E>;
