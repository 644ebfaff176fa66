//! Tests through the real binaries, with a module for each topic.

// Clippy excuses only the #[test] functions themselves, not their helpers.
#![allow(clippy::unwrap_used)]

#[path = "../api/mod.rs"]
mod api;
mod approvals;
mod backends;
mod backup;
mod bumps;
mod capabilities;
mod commands;
mod configuration;
#[cfg(target_os = "linux")]
mod confinement;
mod copying;
mod crashes;
mod fleet;
mod fmt;
mod history;
mod http_provider;
mod installs;
mod limits;
mod logins;
mod manual;
mod mirror;
mod network;
mod policy;
mod reports;
mod rest_provider;
mod sandbox;
mod scenarios;
mod serving;
mod state_safety;
mod stock_providers;
mod stored;
mod supply_chain;
mod testing;
mod time_provider;
mod tls_provider;
mod variants;
mod webhooks;

/// What the API tests run on.
fn deployment() -> wardian_tests::Registry {
    deployment_with(&[])
}

fn deployment_with(flags: &[&str]) -> wardian_tests::Registry {
    wardian_tests::Registry::start_with(flags)
}
mod encryption;
mod engine;
