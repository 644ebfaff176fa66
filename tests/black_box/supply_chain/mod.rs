//! From `publish` to verified code: the registry, the resolver and the lock.

mod fixtures;
mod guard;
mod keys;
mod lifecycle;
mod monorepo;
mod providers;
mod publishing;
mod registry;
mod resolving;
mod stock_providers;
mod story;
mod tampering;
