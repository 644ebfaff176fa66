//! From `publish` to verified code: the registry, the resolver and the lock.

mod fixtures;
mod keys;
mod lifecycle;
mod guard;
mod monorepo;
mod providers;
mod publishing;
mod registry;
mod resolving;
mod story;
mod tampering;
